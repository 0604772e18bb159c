package rules

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var bootScript = &Rule{
	Name: "boot_script", Agent: "disk", Stage: finding.Persistence, Technique: "T1037.004",
	Looks: "An `rc.local`, init script or network hook that no package installed",
	Find: func(h *facts.Host) []*Trace {
		return slices.DeleteFunc(startups(h, "Boot script", shell.Routine, config.BootScript), func(t *Trace) bool {
			lines := config.Lines(h.Text(t.File))
			return len(lines) == 1 && lines[0].Text == "exit 0"
		})
	},
}
