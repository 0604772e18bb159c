package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var motdScript = &Rule{
	Name: "motd_script", Agent: "disk", Stage: finding.Persistence, Technique: "T1037",
	Looks: "A message-of-the-day script that no package installed",
	Find: func(h *facts.Host) []*Trace {
		return startups(h, "Script that runs at each login", shell.Routine, config.LoginScript)
	},
}
