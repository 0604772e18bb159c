package rules

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var strayProgram = &Rule{
	Name: "stray_program", Agent: "disk", Stage: finding.Execution, Technique: "T1105", Fallback: true,
	Looks: "A program that no package owns, in a temporary folder or among the system's programs",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.OwnFiles(), func(file *evidence.File) *Trace {
			inTemp := shell.InTemp(file.Path) && strings.Count(file.Path, "/") <= 4
			if !inTemp && (!facts.IsSystemProgram(file) || !isOwn(h, file)) || isHidden(file) || !h.IsProgram(file) {
				return nil
			}
			t := fileTrace(h, file, shell.Routine, "Program in a temporary folder: %s", file.Path).say("%s", provenance(h, file)).hash(file).malware()
			if t.ByPackage = !inTemp; !inTemp {
				t.Title = "Unknown program among the system's: " + file.Path
			}
			if strings.Contains(file.Path, "/shm/") || inTemp && h.IsService(h.Owner(file)) {
				t.raise(shell.Odd)
			}
			return t
		})
	},
}
