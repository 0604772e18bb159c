package rules

import (
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var sudoDenied = &Rule{
	Name: "sudo_denied", Agent: "log", Stage: finding.Escalation, Technique: "T1548.003",
	Looks: "An account that tried sudo and was refused",
	Find: func(h *facts.Host) []*Trace {
		type refusal struct {
			user          string
			byApplication bool
		}
		grouped := map[refusal]*Trace{}
		return collect(h.System.Events(artifact.SudoDenied), func(event *facts.Event) *Trace {
			isDaemon := h.IsService(event.User)
			key := refusal{event.User, isDaemon && isApplicationsCall(event)}
			if t := grouped[key]; t != nil {
				t.cite(event.Mark)
				return nil
			}
			t := newTrace(shell.Trivial, event.At, "%s was refused by sudo", event.User).say("The attempt failed.").ioc(finding.Account, event.User).cite(event.Mark)
			t.User, t.Failed = event.User, true
			grouped[key] = t
			switch {
			case key.byApplication:
				t.raise(shell.Routine).say("That is a service account. It had no terminal and asked for %s, as an application does when its sudo rule is missing.", brief(event.Command))
			case isDaemon:
				t.raise(shell.Odd).say("That is a service account, which has no reason to use sudo.")
			}
			return t
		})
	},
}

// rightsProbes are what someone who has just got a shell tries sudo with. "list" is sudo -l.
var rightsProbes = strings.Fields("list validate id whoami su sudo true ls cat chmod chown passwd useradd usermod pkexec")

// isApplicationsCall reports whether a refused command had no terminal, and would have given no shell, rights or secrets.
func isApplicationsCall(event *facts.Event) bool {
	words := strings.Fields(event.Command)
	hasTerminal := strings.ContainsAny(event.Terminal, "0123456789")
	if len(words) == 0 || hasTerminal || shell.InTemp(words[0]) {
		return false
	}
	program := path.Base(words[0])
	asksStatus := program == "systemctl" && (slices.Contains(words, "status") || slices.Contains(words, "is-active"))
	givesRights := shell.GivesShell(program) && !asksStatus || slices.Contains(rightsProbes, program)
	matters := func(b *shell.Behaviour) bool { return b.Weight > shell.Trivial }
	return !givesRights && !slices.ContainsFunc(shell.Read(event.Command).Behaviours, matters)
}
