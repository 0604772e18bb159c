package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var packageHook = &Rule{
	Name: "package_hook", Agent: "disk", Stage: finding.Persistence, Technique: "T1546.016",
	Looks: "An apt, dpkg or dnf hook that no package installed",
	Find: func(h *facts.Host) []*Trace {
		return startups(h, "Package manager hook", shell.Routine, config.PackageHook)
	},
}
