package rules

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
)

// webStays opens the stays of those who came in through the web server.
type webStays struct {
	h *facts.Host
	// visits has each client's visits to pages that few use, in time order. It is made when first needed.
	visits map[string][]*facts.Visit
}

func newWebStays(h *facts.Host) *webStays { return &webStays{h: h} }

// openAt gives a client's stay at a time, or nil.
func (w *webStays) openAt(client string, at time.Time) *facts.Login {
	for _, login := range w.h.System.OpenAt(at) {
		if login.Method == facts.ViaWeb && login.Source == client {
			return login
		}
	}
	return nil
}

// open starts a stay at a request. It lasts while the client keeps coming back, since what a page starts may outlive the request.
// The later requests are those to a page that many use, whose visits are not kept.
func (w *webStays) open(client, account string, from facts.Moment, later ...*facts.Hit) *facts.Login {
	stay := &facts.Login{
		User: account, Source: client, Method: facts.ViaWeb, Start: from.At, End: from.At.Add(facts.VisitPause),
		Marks: []facts.Mark{from.Mark}, Trust: facts.Unfamiliar,
	}
	const afterLast = 5 * time.Minute
	for _, hit := range later {
		if !hit.At.After(stay.End) {
			stay.End = facts.Latest(stay.End, hit.At.Add(facts.VisitPause))
		}
	}
	for _, visit := range w.visitsOf(client) {
		if !visit.First.At.After(stay.End) && !visit.First.At.Before(stay.Start) {
			stay.End = facts.Latest(stay.End, visit.Last.At.Add(afterLast))
		}
	}
	w.h.System.AddStay(stay)
	return stay
}

func (w *webStays) visitsOf(client string) []*facts.Visit {
	if w.visits == nil {
		w.visits = map[string][]*facts.Visit{}
		for script := range w.h.Web.Scripts.All() {
			for _, visit := range script.Visits {
				if !script.Popular() {
					w.visits[visit.Client] = append(w.visits[visit.Client], visit)
				}
			}
		}
		for _, visits := range w.visits {
			slices.SortStableFunc(visits, func(a, b *facts.Visit) int { return a.First.At.Compare(b.First.At) })
		}
	}
	return w.visits[client]
}

// during ties a trace to the stay that it happened in.
func (t *Trace) during(stay *facts.Login) *Trace {
	t.Login, t.During = stay, stay != nil
	return t
}
