package rules

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

// These compile code, or regular expressions, as they run.
var justInTime = regexp.MustCompile(`(?i)^(java|node|python|php|ruby|chrom|firefox|gnome|gjs|mono|dotnet|qemu|polkitd|luajit|nginx|beam|mongo|postgres|unattended|networkd-disp|firewalld|tuned|Xorg|Isolated|Web|apache2|httpd|haproxy|envoy|maria|mysqld|suricata|clamd|deno$|bun$|electron|pwsh|sqlservr)`)

var injectedCode = &Rule{
	Name: "injected_code", Agent: "memory", Stage: finding.Evasion, Technique: "T1055",
	Looks: "Process memory that is both writable and executable, if the process has no just-in-time compiler or the memory holds a whole program",
	Find: func(h *facts.Host) []*Trace {
		regions := injectedRegions(h)
		return eachRunning(h, func(p *facts.RunningProcess) *Trace {
			region, found := regions[regionKey{p.PID, p.ShortName}]
			compiles := justInTime.MatchString(p.Name()) || p.Executable.Value == "" && justInTime.MatchString(p.ShortName)
			if !found || compiles && !region.isProgram {
				return nil
			}
			t := runningTrace(p, shell.Odd, "Injected code in %s", nameOf(p)).say("It has a region of memory with the permissions %s.", region.protection).cite(region.Mark).malware()
			if region.isProgram {
				t.say("The region starts with the header of an executable file.")
			}
			return t
		})
	},
}

type regionKey struct {
	pid  int
	name string
}

type injectedRegion struct {
	facts.Mark
	protection string
	// isProgram is set if it starts with the header of an ELF file, which no compiler puts in memory.
	isProgram bool
}

// injectedRegions has the most telling region of each process.
func injectedRegions(h *facts.Host) map[regionKey]injectedRegion {
	regions := map[regionKey]injectedRegion{}
	for _, image := range h.Images {
		for _, row := range image.Rows[memory.Injected] {
			key := regionKey{int(row.Number("PID")), row.Text("Process")}
			isProgram := strings.HasPrefix(row.Text("Hexdump"), "7f 45 4c 46") && row.Text("Protection") == "rwx"
			if kept, known := regions[key]; !known || isProgram && !kept.isProgram {
				regions[key] = injectedRegion{image.Mark(memory.Injected, row), row.Text("Protection"), isProgram}
			}
		}
	}
	return regions
}
