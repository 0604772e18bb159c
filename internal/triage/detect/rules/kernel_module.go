package rules

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var kernelModule = &Rule{
	Name: "kernel_module", Agent: "disk", Stage: finding.Persistence, Technique: "T1547.006",
	Looks: "A kernel module that no package owns and DKMS did not build, and the settings that load it",
	Find: func(h *facts.Host) []*Trace {
		modules := collect(h.OwnFiles(), func(file *evidence.File) *Trace {
			name, _, isModule := strings.Cut(file.Name()+".", ".ko.")
			if !isModule || !isOwn(h, file) || strings.Contains(file.Path, "/dkms/") || h.Stat("/var/lib/dkms/"+name) != nil || strings.Contains(file.Path, "/weak-updates/") || inCrowd(h, file) {
				return nil
			}
			t := fileTrace(h, file, shell.Routine, "Kernel module: %s", file.Path).say("%s", provenance(h, file)).hash(file).malware()
			same := func(other string) bool {
				return strings.ReplaceAll(other, "-", "_") == strings.ReplaceAll(name, "-", "_")
			}
			for _, list := range h.Settings(config.ModuleList) {
				for _, line := range config.Lines(h.Text(list)) {
					if same(line.Text) {
						t.raise(shell.Odd).say("%s loads it at boot.", list.Path).line(list, line).path(list.Path)
					}
				}
			}
			if i := slices.IndexFunc(h.System.Events(artifact.ModuleTaint), func(e *facts.Event) bool { return same(e.Name) }); i >= 0 {
				t.raise(shell.Odd).say("The kernel logged that it was loaded.").cite(h.System.Events(artifact.ModuleTaint)[i].Mark)
			}
			return t
		})
		return append(modules, startups(h, "Module setting", shell.Trivial, config.ModuleList)...)
	},
}
