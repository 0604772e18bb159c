package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var temporaryJob = &Rule{
	Name: "temporary_job", Agent: "log", Stage: finding.Persistence, Technique: "T1053.003",
	Looks: "A job in cron's log that ran a program from a temporary folder, and that is in none of the collected crontabs",
	Find: func(h *facts.Host) []*Trace {
		scheduled := scheduledCommands(h)
		seen := map[string]bool{}
		return collect(h.System.Commands, func(job *facts.Command) *Trace {
			if job.Action != artifact.JobRan || scheduled[job.Text] {
				return nil
			}
			for _, program := range job.Programs {
				if !shell.InTemp(program) || seen[program] {
					continue
				}
				seen[program] = true
				t := newTrace(shell.Odd, job.At, "A cron job of %s ran %s", job.User, program).About(job.User, program).say("Anyone can write to that folder.").malware()
				if shell.HiddenInTemp(program) {
					t.raise(shell.Grave).say("It is hidden there.")
				}
				t.Touches = job.Paths
				return describeCommand(t, job.Text, job.Meaning).cite(job.Mark)
			}
			return nil
		})
	},
}
