package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var hiddenProcess = &Rule{
	Name: "hidden_process", Agent: "memory", Stage: finding.Evasion, Technique: "T1014",
	Looks: "A process that other listings show and `ps` does not, or whose folder in `/proc` is covered by a mount",
	Find: func(h *facts.Host) []*Trace {
		return eachRunning(h, func(p *facts.RunningProcess) *Trace {
			if p.Hidden.Value == "" {
				return nil
			}
			t := runningTrace(p, shell.Grave, "Hidden process: %s", nameOf(p)).About(p.PID).cite(p.Hidden.Mark).malware()
			// UAC also lists a process that ended while it looked. It reads hashes and sockets after that.
			livedOn := len(p.Hashes) > 0 || len(p.Sockets) > 0
			cameBefore := p.Executable.Value != "" && p.PID < h.Live.CollectorPID
			switch {
			case p.Hidden.Value == artifact.HiddenByMount:
				return t.say("Something is mounted over its folder in /proc, which keeps it out of every listing.")
			case p.Listed:
				return nil
			case livedOn:
				return t.say("It is missing from every ps listing, although /proc has it and it was still running afterwards.")
			case cameBefore:
				t.Weight = shell.Odd
				return t.say("It is missing from every ps listing, although /proc has it and its process id shows that it started before the collector.")
			}
			return nil
		})
	},
}
