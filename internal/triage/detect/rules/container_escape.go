package rules

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	hostRootBind = regexp.MustCompile(`"/:/[^":]*(:rw[^"]*)?"`)
	hostControl  = regexp.MustCompile(`"Privileged"\s*:\s*true|"[^"]*docker\.sock:[^"]*"`)
)

var containerEscape = &Rule{
	Name: "container_escape", Agent: "disk", Stage: finding.Escalation, Technique: "T1611",
	Looks: "A container that can write to the host's root file system, is privileged, or has Docker's socket mounted",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Settings(config.Container), func(file *evidence.File) *Trace {
			text := h.Text(file)
			t := fileTrace(h, file, shell.Routine, "Container with control of the host: %s", file.Path)
			if at := hostRootBind.FindStringIndex(text); at != nil {
				t.raise(shell.Odd).say("It mounts the host's root folder with write access.").cite(facts.Around(file, text, at[0]))
			}
			if at := hostControl.FindStringIndex(text); at != nil {
				t.say("Its settings include %s.", brief(text[at[0]:at[1]])).cite(facts.Around(file, text, at[0]))
			}
			if len(t.Marks) == 0 {
				return nil
			}
			return t
		})
	},
}
