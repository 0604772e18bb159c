package rules

import (
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var udevRule = &Rule{
	Name: "udev_rule", Agent: "disk", Stage: finding.Persistence, Technique: "T1546.017",
	Looks: "A udev rule that runs a command and that no package installed",
	Find:  func(h *facts.Host) []*Trace { return startups(h, "Udev rule", shell.Routine, config.UdevRules) },
}
