package rules

import (
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var rootWithoutSudo = &Rule{
	Name: "root_without_sudo", Agent: "log", Stage: finding.Escalation, Technique: "T1068",
	Looks: "A process that becomes uid 0 without sudo, su or a similar tool, and a shell or unpackaged program that runs setuid (T1548.001)",
	Find: func(h *facts.Host) []*Trace {
		seen := map[[3]string]bool{}
		return collect(h.System.Processes, func(p *facts.Process) *Trace {
			if p.As != "root" || p.Account == "" || p.Command == nil {
				return nil
			}
			t := gainedRoot(h, p)
			if t == nil {
				t = runsSetuid(p)
			}
			if t == nil {
				return nil
			}
			key := [3]string{t.Title, p.LoggedIn, p.At.Format(time.DateOnly)}
			if seen[key] {
				return nil
			}
			seen[key] = true
			return byCommand(t, p.Command)
		})
	},
}

// grantsRoot matches the programs whose job is to run another as root.
var grantsRoot = regexp.MustCompile(`^(sudo(edit|-rs|\.ws)?|su(-rs)?|doas|pkexec|ksu|run0|runuser|super|dzdo|pbrun|userhelper|newgrp|sg|login|sshd(-session)?|crontab|at|dbus-daemon-launch-helper|polkit-agent-helper-1|snap-confine|firejail|bwrap|Xorg(\.wrap)?)$`)

func isGrantor(p *facts.Process) bool { return grantsRoot.MatchString(p.Name()) && p.IsSystemProgram() }

func gainedRoot(h *facts.Host, p *facts.Process) *Trace {
	before := p.Parent
	if p.Account != "root" || before == nil || before.Account == "" || before.Account == "root" || !isSurelyParent(before, p) {
		return nil
	}
	tricked := isGrantor(before) && isMisnamed(before)
	isOwnHelper := before.IsSystemProgram() && !shell.GivesShell(before.Name())
	if !tricked && (isOwnHelper || isGrantor(p)) {
		return nil
	}
	t := newTrace(shell.Grave, p.At, "%s became root without sudo", before.Account).
		say("Process %d ran %s as %s, and then %s ran with uid 0.", before.PID, before.Program, before.Account, p.Program).
		ioc(finding.Account, before.Account)
	if tricked {
		t.say("%s was started under another name, which is how its known exploits start it.", before.Name())
	} else if before.As != "root" {
		// Rules that log only some programs can miss a sudo in between.
		t.Weight = weightIfSudoLogged(h, before.Account, p.At)
	}
	for ancestor := range before.Lineage() {
		if ancestor.PID != before.PID {
			break
		}
		t.cite(ancestor.Mark)
		if !isSystemPlace(ancestor.Program) {
			t.say("The process first ran %s.", ancestor.Program).path(ancestor.Program).malware()
		}
	}
	return t.cite(p.Mark)
}

// isSurelyParent is false where a pid may have passed to another process in between, unlogged.
func isSurelyParent(parent, child *facts.Process) bool {
	switch {
	case parent.Implied || parent.Running != child.Running:
		return false
	case parent.Session != child.Session && !child.Running:
		return false // gaining root opens no session
	case child.Running, parent.Session > 0:
		return true
	}
	return child.At.Sub(parent.At) < time.Minute
}

// isMisnamed reports whether a program's first argument is not its own name.
func isMisnamed(p *facts.Process) bool {
	if p.Command == nil {
		return false
	}
	called, _, _ := strings.Cut(p.Command.Text, " ")
	return !p.Running && !grantsRoot.MatchString(strings.TrimPrefix(path.Base(called), "-"))
}

func weightIfSudoLogged(h *facts.Host, account string, at time.Time) shell.Weight {
	if h.System.Borrowed(account, at) {
		return shell.Trivial
	}
	return shell.Grave
}

// runsSetuid finds a program that has root's rights for someone who is not root, and could do anything with them.
func runsSetuid(p *facts.Process) *Trace {
	inherited := p.Parent != nil && p.Parent.As == "root" && p.Parent.Account == p.Account
	if p.Account == "root" || inherited || isSystemPlace(p.Program) && !shell.GivesShell(p.Name()) || p.Program == "" {
		return nil
	}
	t := newTrace(shell.Odd, p.At, "%s ran as root without sudo", p.Program).About(p.Program).as(finding.Escalation, "T1548.001").
		say("It had effective uid 0, and was started by %s.", p.Account).cite(p.Mark)
	if !isSystemPlace(p.Program) {
		t.path(p.Program)
	}
	return t
}
