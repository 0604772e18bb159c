package facts

import (
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/injection"
)

// Request is a Hit that was read again, with its whole target.
type Request struct {
	Hit
	Target string
}

// Ran reports whether a page may have run for it: the server neither refused it nor lacked the page.
func (r *Request) Ran() bool { return r.Status/100 != 4 || timedOut(r.Status) }

// RequestsBetween reads the web logs again for a short period. Of a flood, it gives the start and the attacks.
func (h *Host) RequestsBetween(from, to time.Time) (requests []*Request) {
	const most = 20_000
	wanted := func(first, last time.Time) bool { return !last.Before(from) && !first.After(to) }
	for _, log := range h.Logs {
		if log.Yielded&artifact.Requests == 0 || !wanted(log.From, log.To) {
			continue
		}
		log.Reread(h.ctx, h.Clock, wanted, func(r *artifact.Record) bool {
			if r.Action != artifact.Request || !wanted(r.Time, r.Time) {
				return true
			}
			if attack := injection.InRequest(r); len(requests) < most || attack.Family != "" {
				page, _ := injection.SplitTarget(r.URL)
				requests = append(requests, &Request{*newHit(r, page, attack), strings.Clone(r.URL)})
			}
			return len(requests) < 2*most
		})
	}
	return requests
}

// CommandsBetween lists the dated commands of a period, in time order.
func (s *System) CommandsBetween(from, to time.Time) []*Command {
	if s.commandsByTime == nil {
		s.commandsByTime = slices.SortedStableFunc(slices.Values(s.Commands), func(a, b *Command) int { return a.At.Compare(b.At) })
	}
	byTime := func(command *Command, at time.Time) int { return command.At.Compare(at) }
	first, _ := slices.BinarySearchFunc(s.commandsByTime, from, byTime)
	end, _ := slices.BinarySearchFunc(s.commandsByTime, to, byTime)
	return s.commandsByTime[first:end]
}
