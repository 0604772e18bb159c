package sigma

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Group is matches of one rule that have one origin and lie close in time.
type Group struct {
	Rule *Rule
	Origin
	First, Last Match
	Count       int
	// Text is the start of what the first match was about: a command, a path, a request or a message.
	Text string
	// Reported is for the caller to set, once a finding starts with this group.
	Reported bool
}

// Origin is whose doing a record says that it was.
type Origin struct {
	// User logged in, and As is the account whose rights were used.
	User, As, Terminal string
	Session            int64
	// Client sent a request or began a flow. Destination is where a connection went.
	Client, Destination string
	// Inbound is set for a request to a web server, and Refused if it was not answered with success.
	Inbound, Refused bool
}

// Match is a record that matched.
type Match struct {
	File             *evidence.File
	Offset, Length   int64
	Parser, Rendered string
	Time             time.Time
	// Record is the offset of the whole record, if the match is one line of it.
	Record int64
}

// maxGroups bounds those of one topic of one host.
const maxGroups = 30_000

// spans are the seconds that one group may cover. A rule moves to the next when it has too many groups.
var spans = [...]int64{1, 60, 3600, 86400}

// groups keeps matches in bounded memory. It is not yet known who was logged in, so it keeps them
// as far apart as there is room for.
type groups struct {
	byRule map[*Rule]*ruleGroups
	rules  []*ruleGroups
	count  int
}

type ruleGroups struct {
	span  int
	list  []*Group
	byKey map[groupKey]*Group
	// rest has the matches whose origins were forgotten: those that were refused, and the others.
	rest map[bool]*Group
}

type groupKey struct {
	Origin
	undatedIn *evidence.File
	period    int64
	// text parts the undated rows of a memory image, which have no offset.
	text string
}

func (r *ruleGroups) keyOf(g *Group) groupKey {
	if m := &g.First; m.Time.IsZero() {
		return groupKey{g.Origin, m.File, m.Offset / spans[r.span], g.Text[:min(len(g.Text), maxText)]}
	}
	return groupKey{Origin: g.Origin, period: g.First.Time.Unix() / spans[r.span]}
}

// maxText leaves room for a secret to be masked before the text is shortened for a sentence.
const maxText = 640

// detached is a copy that keeps no line of a log alive.
func (g Group) detached() *Group {
	for _, text := range [...]*string{&g.Text, &g.User, &g.As, &g.Terminal, &g.Client, &g.Destination} {
		*text = strings.Clone((*text)[:min(len(*text), maxText)])
	}
	return &g
}

func (g *groups) add(match Group) {
	r := g.byRule[match.Rule]
	if r == nil {
		r = &ruleGroups{byKey: map[groupKey]*Group{}, rest: map[bool]*Group{}}
		g.byRule[match.Rule] = r
		g.rules = append(g.rules, r)
	}
	if known := r.byKey[r.keyOf(&match)]; known != nil {
		known.Absorb(&match)
		return
	}
	r.insert(match.detached())
	if g.count++; g.count > maxGroups {
		largest := slices.MaxFunc(g.rules, func(a, b *ruleGroups) int { return len(a.list) - len(b.list) })
		g.count -= largest.halve()
	}
}

// Absorb adds the matches of another group.
func (g *Group) Absorb(other *Group) {
	g.Count += other.Count
	if !other.Last.Time.Before(g.Last.Time) {
		g.Last = other.Last
	}
}

func (r *ruleGroups) insert(group *Group) {
	key := r.keyOf(group)
	if known := r.byKey[key]; known != nil {
		known.Absorb(group)
		return
	}
	r.byKey[key] = group
	r.list = append(r.list, group)
}

func (r *ruleGroups) regroup(list []*Group) {
	r.list, r.byKey = nil, map[groupKey]*Group{}
	for _, group := range list {
		r.insert(group)
	}
}

func (r *ruleGroups) halve() (freed int) {
	before := len(r.list)
	for len(r.list) > before/2 && r.span < len(spans)-1 {
		r.span++
		r.regroup(r.list)
	}
	if len(r.list) > before/2 {
		r.keepRarest(before / 2)
	}
	return before - len(r.list)
}

// keepRarest forgets the origins of refused requests first, and then of what is done again and again, as by a job.
func (r *ruleGroups) keepRarest(room int) {
	type habit struct{ user, as, text string }
	repeats := map[habit]int{}
	for _, group := range r.list {
		repeats[habit{group.User, group.As, group.Text}]++
	}
	dullness := func(group *Group) int {
		if group.Refused {
			return maxGroups + 1
		}
		return repeats[habit{group.User, group.As, group.Text}]
	}
	slices.SortStableFunc(r.list, func(a, b *Group) int { return cmp.Compare(dullness(a), dullness(b)) })
	for _, group := range r.list[room:] {
		if rest := r.rest[group.Refused]; rest != nil {
			rest.Absorb(group)
		} else {
			group.Origin = Origin{Inbound: group.Inbound, Refused: group.Refused}
			r.rest[group.Refused] = group
		}
	}
	r.regroup(r.list[:room])
}

func (g *groups) all() (list []*Group, forgot bool) {
	for _, r := range g.rules {
		list = append(list, r.list...)
		for _, refused := range [...]bool{false, true} {
			if rest := r.rest[refused]; rest != nil {
				list, forgot = append(list, rest), true
			}
		}
	}
	return list, forgot
}
