package rules

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var failedLogins = &Rule{
	Name: "failed_logins", Agent: "log", Stage: finding.Access, Technique: "T1110.001",
	Looks: "Failed logins from addresses that never got in, all in one finding",
	Find: func(h *facts.Host) []*Trace {
		entered := map[string]bool{"": true}
		passwords := 0
		for _, login := range h.System.Logins {
			if entered[login.Source] = true; login.Method == "password" {
				passwords++
			}
		}
		for _, run := range h.System.Failed() {
			entered[run.Source] = entered[run.Source] || mayHaveGotIn(h, run)
		}
		bySource := map[string][]*facts.Failures{}
		runs := slices.DeleteFunc(slices.Clone(h.System.Failed()), func(run *facts.Failures) bool { return entered[run.Source] })
		for _, run := range runs {
			bySource[run.Source] = append(bySource[run.Source], run)
		}
		counts := map[string]int{}
		for source, own := range bySource {
			counts[source] = total(own).Count
		}
		sources := slices.SortedFunc(maps.Keys(counts), func(a, b string) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
		all := total(runs)
		if all.Count < 5 {
			return nil
		}
		t := background(failedGuesses, all.First.At, "%s from %s that never got in", facts.Count(all.Count, "failed login"), facts.Count(len(sources), "source")).About(all.Count, len(sources)).
			say("The attempts ran from %s to %s. Every server that the internet can reach sees this, and it is not a compromise.", facts.Stamp(all.First.At), facts.Stamp(all.Last.At))
		t.Counts = true
		var busiest []string
		for _, source := range sources[:min(len(sources), 5)] {
			busiest = append(busiest, fmt.Sprintf("%s (%d)", source, counts[source]))
			t.remote(source).cite(bySource[source][0].First.Mark)
		}
		t.say("The sources with the most attempts: %s.", facts.Some(busiest, 5))
		if passwords > 0 {
			t.rate(failedButPossible)
			t.say("The host does accept passwords (%s used one), so a guess could succeed.", facts.Count(passwords, "login"))
		}
		return []*Trace{t}
	},
}
