package rules

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// These compile code as they run.
var justInTime = regexp.MustCompile(`(?i)^(java|node|python|php|ruby|chrom|firefox|gnome|gjs|mono|dotnet|qemu|polkitd|luajit|nginx|beam|mongo|postgres|unattended|networkd-disp|firewalld|tuned|Xorg|Isolated|Web)`)

var injectedCode = &Rule{
	Name: "injected_code", Agent: "memory", Stage: finding.Evasion, Technique: "T1055",
	Looks: "Memory that is writable and executable, in a process with no compiler of its own",
	Find: func(h *facts.Host) []*Trace {
		regions := injectedRegions(h)
		return eachRunning(h, func(p *facts.RunningProcess) *Trace {
			region, found := regions[regionKey{p.PID, p.ShortName}]
			// A script has a name of its own, and its interpreter's compiler.
			if !found || justInTime.MatchString(p.ShortName) || justInTime.MatchString(p.Name()) {
				return nil
			}
			return runningTrace(p, shell.Odd, "Injected code in %s", nameOf(p)).say("It has a region with the protection %s.", region.Value).cite(region.Mark).malware()
		})
	},
}

type regionKey struct {
	pid  int
	name string
}

// injectedRegions has the protection of the first such region in each process.
func injectedRegions(h *facts.Host) map[regionKey]facts.Detail {
	regions := map[regionKey]facts.Detail{}
	for _, image := range h.Images {
		for _, row := range image.Rows[memory.Injected] {
			key := regionKey{int(row.Number("PID")), row.Text("Process")}
			if _, known := regions[key]; !known {
				regions[key] = facts.Detail{Mark: image.Mark(memory.Injected, row), Value: row.Text("Protection")}
			}
		}
	}
	return regions
}
