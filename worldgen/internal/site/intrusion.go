package site

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// wayIn is a technique that begins a visit.
type wayIn struct {
	*technique.Technique
	family Family
	// enter gives nil, having changed nothing, if the site has no opportunity for it.
	enter func(*attempt) *Visit
	// quiet is 0 unless the host's own records show nothing amiss, so that no alert can be about it.
	// It is then the weight with which it is drawn from among such ways.
	quiet int
}

// intruder is what one intruder carries from visit to visit.
type intruder struct {
	address  string
	campaign technique.Campaign
}

// attempt is an intruder's try at one way in.
type attempt struct {
	*Site
	*intruder
	dice draw.Stream
	// targets holds the hosts that may be taken. The others stay clean.
	targets []*Host
}

// maxVisits ends the search for more footholds on a site that has no room for them.
const maxVisits = 24

func (s *Site) intrude(dice draw.Stream) {
	intruders := make([]*intruder, dice.Between(s.Intruders[0], s.Intruders[1]))
	for i := range intruders {
		intruders[i] = &intruder{}
	}
	targets := draw.Shuffled(dice, s.Hosts)
	if len(targets) > 2 {
		targets = targets[dice.Between(1, len(targets)/3):]
	}
	footholds := dice.Between(s.Footholds[0], s.Footholds[1])
	visits := max(len(intruders), min(1+s.Unrelated, footholds))
	for n := 0; n < maxVisits && (n < visits || s.countFootholds() < footholds); n++ {
		a := &attempt{s, intruders[n%len(intruders)], s.stream("visit", n), targets}
		if n > 0 && n <= s.Unrelated {
			a.intruder = &intruder{}
		}
		if !a.visit() {
			return
		}
	}
}

func (s *Site) countFootholds() (count int) {
	secrets := map[string]bool{}
	for _, v := range s.Hostile() {
		count += min(len(v.Flaw), 1) + len(those(v.Changes, func(c *Change) bool { return c.Lasts }))
		for _, stolen := range v.Stolen {
			secrets[stolen.Identity()] = true
		}
	}
	return count + len(secrets)
}

func (a *attempt) visit() (made bool) {
	for _, way := range a.waysToTry() {
		if v := way.enter(a.as(way)); v != nil {
			v.Hostile, v.Family, v.WayIn, v.isQuiet = true, way.family, way.Technique, way.quiet > 0
			a.noteSecretsRead(v)
			if excuses[way] != nil {
				a.seemExcused(way, v)
			}
			a.Visits = append(a.Visits, v)
			return true
		}
	}
	return false
}

// as gives a quiet visit an address and servers of its own, so that no other visit leads to it.
func (a *attempt) as(way *wayIn) *attempt {
	if way.quiet == 0 {
		return a
	}
	return &attempt{a.Site, &intruder{}, a.dice, a.targets}
}

// waysToTry puts first the sort of visit that is due, and within that the families that the site has used least.
func (a *attempt) waysToTry() []*wayIn {
	earlier := a.Hostile()
	uses := func(suits func(*Visit) bool) int { return len(those(earlier, suits)) }
	isFavoured := func(name string) bool { return slices.Contains(a.Favoured, name) }
	wantsFavoured := len(earlier) == 1 && !isFavoured(earlier[0].WayIn.Name)
	wantsQuiet := uses(func(v *Visit) bool { return v.isQuiet })*100 < a.QuietPercent*(len(earlier)-1)
	order := draw.Shuffled(a.dice, families)
	luck := map[*wayIn]int{}
	for _, way := range waysIn {
		luck[way] = a.dice.Between(100, 1000)
	}
	rank := func(way *wayIn) []int {
		switch {
		case wantsFavoured && isFavoured(way.Name):
			return []int{0}
		case way.quiet > 0 && wantsQuiet:
			return []int{1, luck[way] * (1 + uses(func(v *Visit) bool { return v.WayIn == way.Technique })) / way.quiet}
		}
		return []int{2, uses(func(v *Visit) bool { return v.Family == way.family }), slices.Index(order, way.family)}
	}
	ways := those(draw.Shuffled(a.dice, waysIn), func(way *wayIn) bool { return a.allows(way.Technique) && (way.quiet == 0 || earlier != nil) })
	slices.SortStableFunc(ways, func(x, y *wayIn) int { return slices.Compare(rank(x), rank(y)) })
	return ways
}

func (a *attempt) noteSecretsRead(v *Visit) {
	for _, c := range v.Changes {
		for _, names := range c.Read {
			if secret, found := a.SecretIn(c.Host, names[0]); found {
				v.Stolen = append(v.Stolen, secret)
			}
		}
	}
}

// SecretIn describes the secret in a host's file, given from the site's root. A reused one has a name for each copy.
func (s *Site) SecretIn(h *Host, file string) (_ Credential, found bool) {
	if file != h.Path(h.Settings) {
		return Credential{Names: []string{file}}, slices.Contains(h.paths(h.Secrets), file)
	}
	shared := Credential{Names: []string{file, "app", "DB_PASSWORD"}}
	for _, other := range those(s.Hosts, func(other *Host) bool { return other != h }) {
		shared.Names = append(shared.Names, other.Path(other.Settings))
	}
	return shared, true
}

// outsideAddress is the intruder's own, which they keep from visit to visit.
func (a *attempt) outsideAddress() string {
	if a.address == "" {
		a.address = a.records.NewAddress(a.dice)
	}
	return a.address
}

func anyHost(*Host) bool { return true }

func isPublic(h *Host) bool { return h.public }

func (a *attempt) pickHost(suits func(*Host) bool) *Host { return pickAny(a.dice, a.targets, suits) }

// victims are the administrators whom no intruder has yet passed for, so that visits share no login.
func (a *attempt) victims() []*person {
	if unused := those(a.admins(), func(p *person) bool { return !p.abused }); len(unused) > 0 {
		return unused
	}
	return a.admins()
}

// opportunity is a host, and a moment in an administrator's shift at which nobody is changing it.
type opportunity struct {
	host *Host
	moment
}

// findOpportunity looks on each suitable host in turn.
func (a *attempt) findOpportunity(hostSuits func(*Host) bool, suits func(opportunity) bool) (_ opportunity, found bool) {
	for _, h := range draw.Shuffled(a.dice, those(a.targets, hostSuits)) {
		isOpen := func(m moment) bool {
			return h.isFree(m.at) && !a.isSpokenFor(m.person, m.at) && suits(opportunity{h, m})
		}
		if m, found := drawMoment(a.dice, a.victims(), isOpen); found {
			return opportunity{h, m}, true
		}
	}
	return opportunity{}, false
}

func anyOpportunity(opportunity) bool { return true }

// isLogged means that more than wtmp survives of a login made then.
func isLogged(o opportunity) bool { return o.at-10*sim.Minute > o.host.LogsFrom }

// passFor does an intruder's work in a login that the site's rules seem to allow.
func (a *attempt) passFor(l *login, p *person) *Visit {
	authority := a.authorise(a.dice, l, p)
	v := a.workIn(l, p)
	v.Authority = authority
	return v
}

// workIn does an intruder's work in a login made with a person's key or password, and logs out.
func (a *attempt) workIn(l *login, p *person) *Visit {
	v := l.visit()
	v.Stolen = []Credential{a.credentialOf(p, l.Key)}
	p.abused = true
	l.LookAround(0, 3)
	a.plant(v)
	l.logOut()
	return v
}

func (a *attempt) workerIn(v *Visit) worker {
	a.campaign.Tidy, a.campaign.Owner = true, v.Session.Account
	return worker{a.dice, v.Host, v.Session, &a.campaign}
}

// plant leaves a way back in. What the records would not show, it does not do.
func (a *attempt) plant(v *Visit) {
	v.Host.busy = append(v.Host.busy, visitFrom(v.Session.Start))
	w := a.workerIn(v)
	a.work(w, v, isPersistence)
	if v.LoggedCommands() {
		a.doExtras(w, v)
	}
}

// prove says what decides a visit.
func (v *Visit) prove(suspicion, finding string, proofs ...Proof) *Visit {
	v.Suspicion, v.Finding, v.Proofs = sentence(suspicion), finding, append(v.Proofs, proofs...)
	return v
}
