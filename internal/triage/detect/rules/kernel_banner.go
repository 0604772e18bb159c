package rules

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
)

var kernelBanner = &Rule{
	Name: "kernel_banner", Agent: "memory", Stage: finding.Execution,
	Looks: "The kernel version of a memory image, for choosing a symbol table",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Images, func(image *facts.Image) *Trace {
			if len(image.Banners) == 0 {
				return nil
			}
			t := background(kernelVersion, time.Time{}, "Kernel in %s", image.File.Path).About(image.File.Path).say("The memory image holds %s. Volatility needs a symbol table for the kernel that was running.", facts.Count(len(image.Banners), "kernel version string"))
			for _, banner := range image.Banners {
				t.cite(facts.Mark{File: image.File, Offset: banner.Offset, Length: int64(len(banner.Text))})
			}
			return t
		})
	},
}

// eachRow makes traces of a plugin's rows in every image.
func eachRow(h *facts.Host, plugin memory.Plugin, find func(memory.Row) *Trace) (traces []*Trace) {
	for _, image := range h.Images {
		traces = append(traces, collect(image.Rows[plugin], func(row memory.Row) *Trace {
			if t := find(row); t != nil {
				return t.cite(image.Mark(plugin, row))
			}
			return nil
		})...)
	}
	return traces
}
