package rules

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var intruderTakings = &Rule{
	Name: "intruder_takings", Agent: "log", Stage: finding.Exfiltration, Technique: "T1005",
	Looks: "The host's data that the intruder packed, copied, sent away or passed to one of their own programs",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		seen := map[string]bool{}
		return collect(h.System.Commands, func(command *facts.Command) *Trace {
			runsTheirs := slices.ContainsFunc(command.Programs, func(name string) bool { return known.Values[name] })
			if !runsTheirs && !command.Copies {
				return nil
			}
			var taken []string
			for _, name := range command.Paths {
				if file := h.Stat(name); file != nil && !seen[name] && !known.Values[name] && !slices.Contains(command.Changes, name) && isData(h, file) {
					taken = append(taken, name)
				}
			}
			login := h.SessionOf(command)
			if len(taken) == 0 || (login == nil || login.Trust != facts.Intruder) && !slices.ContainsFunc(command.Paths, func(name string) bool { return known.Values[name] }) {
				return nil
			}
			for _, name := range taken {
				seen[name] = true
			}
			t := byCommand(newTrace(shell.Trivial, command.At, "Data gathered: %s", facts.Some(taken, 3)), command)
			t.Victims = true
			return t.say("It ran %s.", brief(command.Text)).path(taken...).cite(command.Mark)
		})
	},
}

func isData(h *facts.Host, file *evidence.File) bool {
	return h.Packages.Owner(file.Path) == nil && h.Kind(file) == "" && !h.IsProgram(file) && !facts.IsLog(file.Path+"/") && !shell.InTemp(file.Path+"/") &&
		(strings.Count(file.Path, "/") > 1 || file.Mode.IsRegular()) && (!isSystemPlace(file.Path) || strings.HasPrefix(file.Path, "/etc/"))
}
