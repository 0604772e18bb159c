package rules

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

var hiddenModule = &Rule{
	Name: "hidden_module", Agent: "memory", Stage: finding.Evasion, Technique: "T1014",
	Looks: "A kernel module that has removed itself from the kernel's list of modules",
	Find: func(h *facts.Host) []*Trace {
		return eachRow(h, memory.HiddenModules, func(row memory.Row) *Trace {
			return newTrace(shell.Grave, time.Time{}, "Hidden kernel module: %s", row.Text("Module Name")).About(row.Text("Module Name")).say("The kernel shows it in sysfs, but leaves it out of its list of loaded modules.").malware()
		})
	},
}
