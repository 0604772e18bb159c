package rules

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	// ps puts brackets round the name of a process that has no command line, as a kernel thread has none.
	bracketedName = regexp.MustCompile(`^\[([\w/:.+-]+)\]`)
	threadName    = regexp.MustCompile(`^(kworker|kthread|ksoftirqd|kswapd|kdevtmpfs|khugepaged|khungtaskd|kcompactd|kauditd|kblockd|kintegrityd|kstrp|ksmd$|rcu_|migration/|watchdog/|cpuhp/|jbd2/|irq/|scsi_eh_|mm_percpu_wq|netns$)`)
)

var posingProcess = &Rule{
	Name: "posing_process", Agent: "memory", Stage: finding.Evasion, Technique: "T1036.005",
	Looks: "A running program that takes the name of a kernel thread, or a script or unknown program that takes the name of a daemon",
	Find: func(h *facts.Host) []*Trace {
		return eachRunning(h, func(p *facts.RunningProcess) *Trace {
			why := whyNoKernelThread(p)
			weight, name := poseOf(p)
			if why == "" || name == "" {
				return posingAsDaemon(h, p)
			}
			if isOutOfPlace(p.Program) {
				weight = shell.Grave
			}
			return runningTrace(p, weight, "A program poses as the kernel thread %s", name).About(name).say("%s", why).malware()
		})
	},
}

// poseOf returns the kernel thread's name that a process goes by, if any.
func poseOf(p *facts.RunningProcess) (_ shell.Weight, name string) {
	first, _, _ := strings.Cut(p.CommandLine(), " ")
	bracketed := bracketedName.FindStringSubmatch(first)
	switch {
	case bracketed != nil && threadName.MatchString(bracketed[1]):
		return shell.Grave, bracketed[0]
	case bracketed != nil && p.ShortName != "" && !strings.HasPrefix(bracketed[1], p.ShortName):
		return shell.Odd, bracketed[0]
	}
	for _, name := range []string{p.ShortName, p.Name(), first} {
		if threadName.MatchString(name) {
			return shell.Odd, name
		}
	}
	return shell.Trivial, ""
}

// whyNoKernelThread is empty for a process that may be one.
func whyNoKernelThread(p *facts.RunningProcess) string {
	const kthreadd = 2
	switch {
	case p.Executable.Value != "":
		return "It runs " + p.Executable.Value + ", but a real kernel thread has no program file."
	case p.HasMemory:
		return "It has memory of its own, but a real kernel thread has none."
	case !p.NoMemory && p.PID != kthreadd && p.ParentPID != 0 && p.ParentPID != kthreadd && !strings.HasSuffix(p.CommandLine(), "<defunct>"):
		return "Its parent is not kthreadd, which starts every kernel thread."
	}
	return ""
}

// servers are compiled, like the daemons, so no script has their names.
var servers = strings.Fields("apache2 httpd nginx mysqld named ntpd chronyd acpid klogd")

func posingAsDaemon(h *facts.Host, p *facts.RunningProcess) *Trace {
	claimed, _, _ := strings.Cut(p.CommandLine(), " ")
	name := strings.TrimSuffix(path.Base(claimed), ":")
	isDaemonsName := slices.Contains(daemons, name) || slices.Contains(servers, name)
	isTrue := strings.Contains(p.Name(), name) || h.Resolve(claimed, true) == p.Program || name == "init"
	if p.Executable.Value == "" || !isDaemonsName || isTrue {
		return nil
	}
	// Sandboxes and multi-call programs are linked to under many names, but from a system's folders.
	isStranger := hasOwnProgram(h, p) && (isOutOfPlace(p.Program) || !isSystemPlace(p.Program) && !strings.HasPrefix(p.Program, "/nix/"))
	if !shell.IsInterpreter(p.Name()) && !isStranger {
		return nil
	}
	return runningTrace(p, shell.Odd, "%s poses as %s", p.Name(), claimed).About(claimed).say("The file that it runs is %s.", p.Program).malware()
}
