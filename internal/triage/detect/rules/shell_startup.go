package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var shellStartup = &Rule{
	Name: "shell_startup", Agent: "disk", Stage: finding.Persistence, Technique: "T1546.004",
	Looks: "Lines in `.bashrc` or a similar file that start a program and are not in the `/etc/skel` template",
	Find: func(h *facts.Host) []*Trace {
		return startups(h, "Shell start-up file", shell.Trivial, config.ShellStartup)
	},
}
