package site

import (
	"cmp"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// Staff sometimes bend a rule, and say so in the chat. Such a visit is made by the same code as an
// intruder's, so that only the chat tells them apart.

// bentAt is when the visit broke its rule.
func (v *Visit) bentAt() sim.Time { return cmp.Or(v.brokeRuleAt, v.Began[0]) }

func (s *Site) isSpokenFor(p *person, at sim.Time) bool {
	return s.spokenFor[personDay{p, s.dayOf(at, p.zone)}]
}

// thread is what is said in the chat about one visit.
type thread struct {
	*attempt
	visit   *Visit
	person  *person
	wording *wording
	// day is the visit's, in the person's zone.
	day int
}

func (a *attempt) threadAbout(way *wayIn, v *Visit) *thread {
	p := a.personNamed(v.Who)
	t := &thread{a, v, p, excuses[way], a.dayOf(v.bentAt(), p.zone)}
	a.spokenFor[personDay{p, t.day}] = true
	return t
}

// fill words a message about a day, as its author would at the time.
func (t *thread) fill(text string, author *person, at sim.Time, day int) string {
	return strings.NewReplacer("DAY", t.dayFrom(t.dice, t.dayOf(at, author.zone), day), "HOST", t.visit.Host.Name).Replace(text)
}

// momentIn finds a time at which one of some people is at work.
func (t *thread) momentIn(when span, people ...*person) (_ moment, found bool) {
	return drawMoment(t.dice, people, func(m moment) bool { return m.at > when.from && m.at < when.to })
}

// timeNear is one at which the person might speak of a day.
func (t *thread) timeNear(day int) sim.Time {
	if m, found := t.momentIn(span{t.noonOf(day) - 60*sim.Hour, t.noonOf(day) + 60*sim.Hour}, t.person); found {
		return m.at
	}
	return t.visit.bentAt()
}

func weekBefore(at sim.Time) span { return span{at - 6*sim.Day, at - 20*sim.Minute} }

func daysAfter(at sim.Time) span { return span{at + sim.Minute, at + 4*sim.Day} }

// cite adds a line to the visit's proofs. A search for the person's login finds their own.
func (t *thread) cite(line string) {
	t.visit.Proofs = append(t.visit.Proofs, Proof{ChatPath, " " + t.person.login + " [", line})
}

func (t *thread) citeDevice(d *device) {
	t.visit.Proofs = append(t.visit.Proofs, Proof{DevicesPath, t.person.login, d.row()})
}

// introduce says whose a new device is. That proves something only if it is said from an older one.
func (t *thread) introduce(d, from *device) {
	text := strings.Replace(draw.Pick(t.dice, introductions), "DEVICE", d.id, 1)
	t.cite(t.say(from, d.enrolled+sim.During(t.dice, sim.Minute, 15*sim.Minute), text))
}

// ownDevice is often one that the person has only just signed in, and not always from where they work.
func (t *thread) ownDevice(at sim.Time) *device {
	m, found := t.momentIn(weekBefore(at), t.person)
	if !found || t.dice.OneIn(3) {
		return t.person.deviceAt(t.dice, at)
	}
	if t.dice.OneIn(3) {
		return t.signIn(t.dice, m, m.outside)
	}
	d := t.signIn(t.dice, m, t.records.NewAddress(t.dice))
	t.introduce(d, t.person.devices[0])
	t.citeDevice(d)
	return d
}

// announce posts an excuse for a day.
func (t *thread) announce(says *wording, day int, at sim.Time, d *device) {
	t.spokenFor[personDay{t.person, day}] = true
	t.cite(t.say(d, at, t.fill(draw.Pick(t.dice, says.own), t.person, at, day)))
}

func (t *thread) announceOwn(says *wording, day int) {
	at := t.timeNear(day)
	t.announce(says, day, at, t.ownDevice(at))
}

// exchange is a colleague's question, and the time of the person's next chance to answer it.
type exchange struct {
	asked    moment
	answered sim.Time
}

func (t *thread) findExchange(besides *person) (_ exchange, found bool) {
	colleagues := those(t.staff, func(p *person) bool { return p != t.person && p != besides })
	asked, found := t.momentIn(daysAfter(t.visit.bentAt()+longestVisit), colleagues...)
	if !found || t.asked[[2]*person{asked.person, t.person}] {
		return exchange{}, false
	}
	answer, found := t.momentIn(daysAfter(asked.at), t.person)
	return exchange{asked, answer.at}, found
}

// ask is the only such question between these two people, so that a reply can mean only this.
func (t *thread) ask(e exchange, matter string) {
	asker := e.asked.person
	t.asked[[2]*person{asker, t.person}] = true
	text := strings.NewReplacer("NAME", t.person.firstName, "WHAT", matter).Replace(draw.Pick(t.dice, questions))
	line := t.say(asker.deviceAt(t.dice, e.asked.at), e.asked.at, t.fill(text, asker, e.asked.at, t.day))
	t.visit.Proofs = append(t.visit.Proofs, Proof{ChatPath, "] " + t.person.firstName + ", ", line})
}

func (t *thread) confirm(e exchange, d *device) {
	t.cite(t.say(d, e.answered, strings.Replace(draw.Pick(t.dice, confirmations), "NAME", e.asked.person.firstName, 1)))
}

// bendRules adds the staff's excused visits.
func (s *Site) bendRules() {
	for n := range s.perTenDays(s.Excuses) {
		a := &attempt{s, &intruder{}, s.stream("excused", n), s.Hosts}
		for _, way := range draw.Shuffled(a.dice, waysIn) {
			if excuses[way] != nil && a.allows(way.Technique) && a.bend(way) {
				break
			}
		}
		for _, p := range s.staff {
			p.abused = false
		}
	}
}

func (a *attempt) bend(way *wayIn) (made bool) {
	v := way.enter(a)
	if v == nil {
		return false
	}
	t := a.threadAbout(way, v)
	if e, found := t.findExchange(nil); found && !a.dice.OneIn(3) {
		t.ask(e, t.wording.seen)
		t.confirm(e, t.ownDevice(e.answered))
	} else {
		t.announceOwn(t.wording, t.day)
	}
	v.Family, v.Stolen, v.Excused = way.family, nil, true
	v.Finding = "That bends a rule, but " + v.Who + " owned up to it in the chat, from a device of their own. It is harmless."
	if v.Authority.Files == "" {
		v.Authority = v.Proofs[len(v.Proofs)-1]
	}
	a.Visits = append(a.Visits, v)
	return true
}
