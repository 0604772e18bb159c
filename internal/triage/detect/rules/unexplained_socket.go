package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// relays do with a connection whatever their arguments say.
var relays = []string{"nc", "ncat", "netcat", "nc.openbsd", "nc.traditional", "socat"}

var unexplainedSocket = &Rule{
	Name: "unexplained_socket", Agent: "memory", Stage: finding.Control, Technique: "T1571",
	Looks: "A listening port, outside connection or packet socket that is held by an unpackaged program, by netcat, or by code given on a command line",
	Find: func(h *facts.Host) []*Trace {
		return eachRunning(h, func(p *facts.RunningProcess) *Trace {
			held, does := notableSocket(p)
			if does == "" {
				return nil
			}
			t := runningTrace(p, shell.Routine, "%s %s", nameOf(p), does).socket(held).About(held.Protocol, held.IsListening())
			switch {
			case hasOwnProgram(h, p):
				file := fileOrName(h, p.Program)
				t.Title = "Unknown program " + does + ": " + p.Program
				t.say("%s", provenance(h, file))
				if answer := h.Live.Unowned(file.Path); answer != nil {
					t.cite(answer.Mark)
				}
				if isOutOfPlace(p.Program) || facts.IsSystemProgram(file) {
					t.raise(shell.Odd)
				}
			case slices.Contains(relays, p.Name()):
			case shell.HasInlineCode(p.CommandLine()) && !shell.IsShell(p.Name()):
				t.say("Its code is on its command line, and in no file.")
			default:
				return nil
			}
			return t
		})
	},
}

// notableSocket returns the socket that tells most, and what the process does with it.
func notableSocket(p *facts.RunningProcess) (_ facts.Descriptor, does string) {
	if held, found := socketWhere(p, func(held facts.Descriptor) bool { return held.Protocol == "packet" }); found {
		return held, "reads raw packets"
	}
	if held, found := socketWhere(p, listensToOthers); found {
		return held, "listens on a port"
	}
	if held, found := socketWhere(p, reachesOutside); found {
		return held, "talks to an outside address"
	}
	return facts.Descriptor{}, ""
}
