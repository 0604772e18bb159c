package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var systemdGenerator = &Rule{
	Name: "systemd_generator", Agent: "disk", Stage: finding.Persistence, Technique: "T1543.002",
	Looks: "A systemd generator that no package installed",
	Find:  func(h *facts.Host) []*Trace { return startups(h, "Systemd generator", shell.Odd, config.Generator) },
}
