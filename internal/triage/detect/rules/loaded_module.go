package rules

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var loadedModule = &Rule{
	Name: "loaded_module", Agent: "memory", Stage: finding.Persistence, Technique: "T1547.006",
	Looks: "A loaded kernel module that has no file under `/lib/modules`",
	Find: func(h *facts.Host) []*Trace {
		if len(h.Live.Modules) == 0 {
			return nil
		}
		installed := installedModules(h)
		traces := collect(h.Live.Modules, func(module *facts.Entry) *Trace {
			if installed[module.Name] {
				return nil
			}
			t := newTrace(shell.Routine, time.Time{}, "Loaded kernel module with no file: %s", module.Name).About(module.Name).cite(module.Mark).
				say("No module of that name is under /lib/modules.")
			if strings.Contains(module.Value, "E") {
				t.raise(shell.Odd).malware().say("The kernel marks it as unsigned.")
			}
			return t
		})
		// If most are missing, so is the running kernel's folder, as in a container or a partial copy.
		if 2*len(traces) > len(h.Live.Modules) {
			return nil
		}
		return traces
	},
}

// installedModules has the names as the kernel spells them.
func installedModules(h *facts.Host) map[string]bool {
	installed := map[string]bool{}
	for _, folder := range []string{"/lib/modules", "/usr/lib/modules"} {
		for _, file := range h.Under(folder) {
			if name, _, isModule := strings.Cut(file.Name()+".", ".ko."); isModule {
				installed[strings.ReplaceAll(name, "-", "_")] = true
			}
		}
	}
	return installed
}
