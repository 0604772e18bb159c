package rules

import (
	"path"
	"regexp"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var runningProcess = &Rule{
	Name: "running_process", Agent: "memory", Stage: finding.Execution, Technique: "T1059.004",
	Looks: "Running processes, from a live listing or a memory image, that show one of the behaviours below, run from a temporary folder, or are a shell on a socket",
	Find: func(h *facts.Host) []*Trace {
		return slices.Concat(eachRunning(h, byCommandLine), eachRunning(h, fromTemporaryFolder), eachRunning(h, shellOnSocket))
	},
}

func byCommandLine(p *facts.RunningProcess) *Trace {
	if p.Command == nil || len(p.Command.Behaviours) == 0 || p.Command.Behaviours[0].Weight == shell.Trivial {
		return nil
	}
	worst := p.Command.Behaviours[0]
	t := runningTrace(p, worst.Weight, "A running %s %s", nameOf(p), worst.Does).as(worst.Stage, worst.Technique)
	t.Malware = worst.Weight == shell.Grave && worst.Stage != finding.Persistence
	return describeCommand(t, p.Command.Text, p.Command.Meaning)
}

func fromTemporaryFolder(p *facts.RunningProcess) *Trace {
	name := temporaryProgram(p)
	if name == "" || name == p.Program && p.Deleted { // deleted_program has that
		return nil
	}
	t := runningTrace(p, shell.Odd, "Running from a temporary folder: %s", name).path(name).malware()
	_, isOnNetwork := socketWhere(p, func(held facts.Descriptor) bool { return reachesOutside(held) || listensToOthers(held) })
	isHiddenName := isHidden(fileNamed(name))
	switch {
	case unpackedByTool.MatchString(name):
		t.Weight = shell.Routine
	case isHiddenName && isOnNetwork:
		t.raise(shell.Grave).say("It is hidden, and uses the network.")
	case name != p.Program && !isHiddenName && !isOnNetwork: // people and tools run scripts from there all day
		t.Weight = shell.Routine
	}
	return t
}

// temporaryProgram is the program or script that a process runs, if that is in a temporary folder.
func temporaryProgram(p *facts.RunningProcess) string {
	if shell.InTemp(p.Program) {
		return p.Program
	}
	if p.Command == nil || !shell.IsInterpreter(p.Name()) {
		return ""
	}
	for _, name := range p.Command.Programs {
		if !path.IsAbs(name) {
			name = path.Join(p.Folder, name)
		}
		if shell.InTemp(name) {
			return name
		}
	}
	return ""
}

// superServers hand each connection to a new program as its input.
var superServers = []string{"systemd", "init", "xinetd", "inetd", "inetutils-inetd", "tcpserver"}

func shellOnSocket(p *facts.RunningProcess) *Trace {
	isShell := shell.IsShell(p.Name())
	if !isShell && !shell.IsInterpreter(p.Name()) {
		return nil
	}
	held, isInput := socketWhere(p, func(held facts.Descriptor) bool { return held.Peer != "" && held.Number == 0 })
	if !isInput {
		return shellWithSocket(p, isShell)
	}
	isServed := held.Listener != nil && slices.Contains(superServers, held.Listener.Name())
	t := runningTrace(p, shell.Grave, "%s takes its input from %s", p.Name(), held.Peer).About(held.Peer).as(finding.Control, "T1059.004").
		say("Its standard input is a network connection.").socket(held).malware()
	switch {
	case held.Inbound && !isShell: // FastCGI and the like
		return nil
	case isServed && runsScript(p):
		t.Weight = shell.Routine
		t.say("%s started it to answer on that port.", held.Listener.Name())
	case !held.IsLocal():
		t.remote(held.Peer)
	}
	return t
}

// shellWithSocket is for a connection that is not known to be a shell's input. A shell also inherits those that its parent left open.
func shellWithSocket(p *facts.RunningProcess, isShell bool) *Trace {
	held, found := socketWhere(p, func(held facts.Descriptor) bool { return held.IsOutbound() && !held.IsLocal() })
	if !isShell || !found {
		return nil
	}
	t := runningTrace(p, shell.Routine, "%s holds a connection to %s", p.Name(), held.Peer).About(held.Peer).as(finding.Control, "T1059.004").socket(held)
	if !runsScript(p) {
		t.raise(shell.Odd).say("It was not given a script to run, so it probably takes its commands from that connection.")
	}
	return t
}

// runsScript reports whether a shell was given something to run.
func runsScript(p *facts.RunningProcess) bool {
	return hasOperand.MatchString(p.CommandLine())
}

var hasOperand = regexp.MustCompile(` [^- ]`)
