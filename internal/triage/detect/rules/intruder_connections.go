package rules

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

var intruderConnections = &Rule{
	Name: "intruder_connections", Agent: "log", Stage: finding.Control, Technique: "T1071.001",
	Looks: "Outside addresses that the intruder's processes connected to, and any other process that connected to the intruder's addresses",
	Follow: func(h *facts.Host, known *Intrusion) []*Trace {
		seen := map[[2]string]bool{}
		return collect(h.System.Connections, func(c *facts.Connection) *Trace {
			key := [2]string{c.Process.Program, c.Destination}
			if seen[key] || !known.Values[c.Destination] && !isIntrudersCall(h, c) {
				return nil
			}
			seen[key] = true
			t := newTrace(shell.Trivial, c.At, "%s connected to %s", c.Process.Name(), c.Destination).About(c.Process.Name()).
				say("Process %d, running as %s, connected to port %d.", c.Process.PID, c.Process.As, c.Port).remote(c.Destination).cite(c.Mark)
			t.Process, t.User = c.Process, c.Process.LoggedIn
			return t
		})
	},
}

// isIntrudersCall leaves out a taken service's own calls, and a package manager's to its mirrors.
func isIntrudersCall(h *facts.Host, c *facts.Connection) bool {
	if !intel.Outside(c.Destination) || c.Process.Implied || c.Process.UnderPackageManager() {
		return false
	}
	session := h.SessionOfProcess(c.Process, c.At)
	if session == nil || session.Trust != facts.Intruder {
		return false
	}
	if len(session.In) > 0 {
		return true
	}
	for ancestor := range c.Process.Lineage() {
		if ancestor.Command != nil && (shell.InTemp(ancestor.Program) || ancestor.Command.Weighs(shell.Odd)) {
			return true
		}
	}
	return false
}
