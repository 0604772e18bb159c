package detect

import (
	"math"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// ExaminedHost is one host, and the periods around its findings.
type ExaminedHost struct {
	*facts.Host
	// periods are in order, and do not overlap.
	periods []period
	// moments are the Unix times of its findings, in order, by how fast distance grows around them.
	moments [len(distanceScales)][]int64
}

// distanceScales go by the rank of a severity, so a second from a critical finding is the shortest.
var distanceScales = [...]int64{256, 32, 4, 2, 1}

// beforeScale favours what followed a finding over what led up to it.
const beforeScale = 3

func newExaminedHost(h *facts.Host, found []*judged) ExaminedHost {
	s := ExaminedHost{Host: h, periods: periodsAround(found)}
	for _, j := range found {
		moments := &s.moments[j.severity.Rank()]
		if !j.At.IsZero() {
			*moments = append(*moments, j.At.Unix())
		}
		if j.hasSuspect() {
			*moments = append(*moments, j.actor.Start.Unix())
		}
	}
	for _, moments := range s.moments {
		slices.Sort(moments)
	}
	return s
}

func (j *judged) hasSuspect() bool { return j.actor != nil && j.actor.Trust >= facts.Suspect }

// Distance says how far a period is from the findings, in seconds that are scaled by their severity.
// It is false if no part of the period is around one.
func (s *ExaminedHost) Distance(from, to time.Time) (distance int64, around bool) {
	if !s.Overlaps(from, to) {
		return 0, false
	}
	distance = math.MaxInt64 - 1
	for rank, moments := range s.moments {
		next, _ := slices.BinarySearch(moments, from.Unix())
		if next < len(moments) {
			distance = min(distance, (max(0, moments[next]-to.Unix())*beforeScale+1)*distanceScales[rank])
		}
		if next > 0 {
			distance = min(distance, (from.Unix()-moments[next-1]+1)*distanceScales[rank])
		}
	}
	return distance, true
}

type period struct{ from, to time.Time }

// Overlaps reports whether any part of a period is around a finding.
func (s *ExaminedHost) Overlaps(from, to time.Time) bool {
	i, _ := slices.BinarySearchFunc(s.periods, from, func(p period, at time.Time) int { return p.to.Compare(at) })
	return i < len(s.periods) && !s.periods[i].from.After(to)
}

// LogsAround lists the logs that may have records around a finding, those with the fewest records first.
func (s *ExaminedHost) LogsAround() []*facts.Log {
	logs := filter(s.Logs, func(log *facts.Log) bool { return s.Overlaps(log.From, log.To) })
	slices.SortStableFunc(logs, func(a, b *facts.Log) int { return a.Records - b.Records })
	return logs
}

func periodsAround(found []*judged) (merged []period) {
	var periods []period
	for _, j := range found {
		margin := time.Minute
		if j.severity.AtLeast(finding.Medium) {
			margin = 15 * time.Minute
		}
		if j.hasSuspect() {
			periods = append(periods, period{j.actor.Start.Add(-margin), j.actor.End.Add(margin)})
		}
		if !j.At.IsZero() {
			periods = append(periods, period{j.At.Add(-margin), j.At.Add(margin)})
		}
	}
	slices.SortFunc(periods, func(a, b period) int { return a.from.Compare(b.from) })
	for _, next := range periods {
		if n := len(merged); n == 0 || next.from.After(merged[n-1].to) {
			merged = append(merged, next)
		} else if next.to.After(merged[n-1].to) {
			merged[n-1].to = next.to
		}
	}
	return merged
}
