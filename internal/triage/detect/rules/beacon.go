package rules

import (
	"math"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

const (
	beaconCalls  = 10
	beaconJitter = 0.2
)

var beacon = &Rule{
	Name: "beacon", Agent: "network", Stage: finding.Control, Technique: "T1071.001",
	Looks: "Connections to one outside service at a steady interval",
	Find: func(h *facts.Host) []*Trace {
		return collect(slices.Collect(h.Network.Pairs.All()), func(pair *facts.Pair) *Trace {
			keepsTime := pair.Port == 123 || pair.Port == 53 || pair.Transport != "tcp" && pair.Transport != "udp"
			if len(pair.Starts) < beaconCalls || keepsTime || !intel.Outside(pair.Destination) || intel.Outside(pair.Source) && pair.Port == 22 {
				return nil
			}
			interval, steady := rhythm(pair.Starts)
			if !steady {
				return nil
			}
			t := flowTrace(h, pair, shell.Routine, "%s calls %s every %s", pair.Source, pair.Destination, facts.Lasting(interval)).About(interval).cite(pair.Marks()...).
				say("It made %d connections to port %d between %s and %s.", pair.Count, pair.Port, facts.Stamp(pair.First.At), facts.Stamp(pair.Last.At))
			if h.Network.Names[pair.Destination] == "" {
				return t.raise(shell.Odd).say("No DNS lookup led to that address, whereas update checks and monitoring agents mostly connect by name.")
			}
			return t.say("Update checks and monitoring agents also connect at fixed intervals.")
		})
	},
}

// rhythm returns the median interval, and whether three in four intervals are near it.
func rhythm(starts []int64) (time.Duration, bool) {
	starts = slices.Sorted(slices.Values(starts))
	var intervals []int64
	for i := 1; i < len(starts); i++ {
		intervals = append(intervals, starts[i]-starts[i-1])
	}
	slices.Sort(intervals)
	median, near := intervals[len(intervals)/2], 0
	for _, interval := range intervals {
		if math.Abs(float64(interval-median)) <= beaconJitter*float64(median) {
			near++
		}
	}
	return time.Duration(median) * time.Millisecond, median >= 2000 && 4*near >= 3*len(intervals)
}

func flowTrace(h *facts.Host, pair *facts.Pair, weight shell.Weight, title string, args ...any) *Trace {
	t := newTrace(weight, pair.First.At, title, args...).About(pair.Source).remote(pair.Destination)
	t.Machine = pair.Source
	if pair.Proxy != "" {
		t.say("The timing of the two requests suggests that the proxy %s connected on its behalf.", pair.Proxy)
	}
	if name := h.Network.Names[pair.Destination]; name != "" {
		t.say("The name %s pointed to that address.", name).remote(name)
	}
	return t
}
