package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var roguePackage = &Rule{
	Name: "rogue_package", Agent: "log", Stage: finding.Persistence, Technique: "T1546.016",
	Looks: "A package that was installed directly with dpkg, and not through apt",
	Find: func(h *facts.Host) []*Trace {
		runs := slices.SortedFunc(slices.Values(h.System.Events(artifact.PackageRun)), func(a, b *facts.Event) int { return a.At.Compare(b.At) })
		var last time.Time
		return collect(h.System.Events(artifact.PackageChanged), func(event *facts.Event) *Trace {
			after, _ := slices.BinarySearchFunc(runs, event.At.Add(time.Second), func(run *facts.Event, at time.Time) int { return run.At.Compare(at) })
			if event.Parser != "dpkg_log" || event.Method != "install" || after == 0 || !event.At.After(runs[after-1].End.Add(5*time.Second)) {
				return nil
			}
			// Of several in one go, the first stands for all.
			together := event.At.Sub(last).Abs() < 10*time.Second
			if last = event.At; together {
				return nil
			}
			t := newTrace(shell.Routine, event.At, "The package %s was installed without apt", event.Name).About(event.Name).say("apt's history has no run at that time, so it was installed from a local package file.").cite(event.Mark)
			t.User = "root"
			for _, step := range []string{"preinst", "postinst"} {
				if script := h.Stat("/var/lib/dpkg/info/" + event.Name + "." + step); script != nil {
					follow(h, t, script, 1)
				}
			}
			return t
		})
	},
}
