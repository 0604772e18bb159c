package site

import (
	"cmp"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// Staff sometimes bend a rule, and say so in the chat. Such a visit is made by the same code as an
// intruder's, so that only the excuse tells them apart. An intruder may forge one.

// excuses holds, by way in, what its harmless counterpart is announced with.
var excuses = map[*wayIn][]string{
	outsideLogin: {
		"my line at home is being repaired, so DAY it's plain ssh to HOST over my phone's hotspot",
		"for the record: one login to HOST DAY from a second line at home, outside the VPN",
		"if you see me on HOST from an odd address DAY, that's me tethering",
	},
	retiredKey: {
		"new laptop is with IT, so DAY I'm on the old one and its key for HOST",
		"DAY it's my previous key on HOST, the new one is stuck on a dead token",
	},
	loginOnLeave: {
		"I know I'm down as away DAY, but count me in for one job on HOST",
		"sorry, leave or not, HOST needs an hour of me DAY",
	},
	secondPlace: {
		"split day for me DAY: an hour in the office without my badge, and the tunnel left up at home",
		"for the door log: reception lets me in DAY, and my home machine stays on the VPN meanwhile",
	},
	uncommittedEdit: {
		"my edit on HOST DAY stays out of the repository until the vendor confirms it",
		"not committing the line that goes on HOST DAY, it's a trial",
	},
	stretchedTicket: {
		"the ticket doesn't quite fit my work on HOST DAY, agreed by phone with the approver",
		"HOST DAY is outside what my ticket says. I have a verbal OK",
	},
	forgedTicket: {
		"the ticket for HOST goes in from my phone DAY, so mobile data and not my desk",
		"my ticket for HOST DAY is from my tablet, on another network",
	},
	stolenToken: {
		"git won't work over this wifi, so my push for HOST DAY is from my phone's hotspot",
		"the commit for HOST DAY comes from a second line, not my usual address",
	},
}

// bentAt is when the visit broke its rule.
func (v *Visit) bentAt() sim.Time { return cmp.Or(v.brokeRuleAt, v.Began[0]) }

func (s *Site) isSpokenFor(p *person, at sim.Time) bool {
	return s.spokenFor[personDay{p, s.dayOf(at, p.zone)}]
}

// excuseFor words an excuse for a day, and picks a moment near that day at which to post it.
func (s *Site) excuseFor(dice draw.Stream, way *wayIn, v *Visit, day int) (text string, posted moment) {
	p := s.personNamed(v.Who)
	s.spokenFor[personDay{p, day}] = true
	posted, found := drawMoment(dice, []*person{p}, func(m moment) bool { return max(m.at-s.noonOf(day), s.noonOf(day)-m.at) < 60*sim.Hour })
	if !found {
		posted.at = v.bentAt()
	}
	when := s.dayFrom(dice, s.dayOf(posted.at, p.zone), day)
	text = strings.NewReplacer("DAY", when, "HOST", v.Host.Name).Replace(draw.Pick(dice, excuses[way]))
	return text, posted
}

func chatOf(p *person, line string) Ground { return Ground{ChatPath, " " + p.login + " [", line} }

// postOwnExcuse has the person say it, often from a device that they have only just signed in.
func (s *Site) postOwnExcuse(dice draw.Stream, way *wayIn, v *Visit, day int) Ground {
	p := s.personNamed(v.Who)
	text, posted := s.excuseFor(dice, way, v, day)
	d := p.deviceAt(dice, posted.at)
	if m, found := shortlyBefore(dice, p, posted.at, anyMoment); found && dice.OneIn(2) {
		d = s.signIn(dice, m, m.outside)
	}
	return chatOf(p, s.say(d, posted.at, text))
}

func shortlyBefore(dice draw.Stream, p *person, at sim.Time, suits func(moment) bool) (_ moment, found bool) {
	return drawMoment(dice, []*person{p}, func(m moment) bool { return m.at < at-2*sim.Minute && m.at > at-6*sim.Day && suits(m) })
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
	excuse := a.postOwnExcuse(a.dice, way, v, a.dayOf(v.bentAt(), a.personNamed(v.Who).zone))
	v.Family, v.Stolen, v.Excused, v.Grounds = way.family, nil, true, append(v.Grounds, excuse)
	v.Finding = "That bends a rule, but " + v.Who + " said so in the chat, for that day and from a device of their own. It is harmless."
	if v.Authority.Files == "" {
		v.Authority = excuse
	}
	a.Visits = append(a.Visits, v)
	return true
}

// seemExcused surrounds a hostile visit with what might pass for an excuse.
func (a *attempt) seemExcused(way *wayIn, v *Visit) {
	p := a.personNamed(v.Who)
	day := a.dayOf(v.bentAt(), p.zone)
	a.spokenFor[personDay{p, day}] = true
	if a.dice.Percent(a.ForgeryPercent) && a.forgeExcuse(way, v, day) {
		return
	}
	otherDay := day + draw.Pick(a.dice, []int{-2, -1, 1, 2})
	if a.ForgeryPercent > 0 && !a.spokenFor[personDay{p, otherDay}] {
		v.Grounds = append(v.Grounds, a.postOwnExcuse(a.dice, way, v, otherDay))
		v.Finding += " Their excuse in the chat is for another day."
		return
	}
	v.Grounds = append(v.Grounds, chatOf(p, ""))
	v.Finding += " Nothing that they said in the chat excuses it."
}

// forgeExcuse posts one from a device that was signed in from where its supposed owner was not.
func (a *attempt) forgeExcuse(way *wayIn, v *Visit, day int) (forged bool) {
	p := a.personNamed(v.Who)
	text, posted := a.excuseFor(a.dice, way, v, day)
	m, found := shortlyBefore(a.dice, p, posted.at, func(m moment) bool { return !a.isSpokenFor(p, m.at) })
	if !found {
		return false
	}
	a.spokenFor[personDay{p, a.dayOf(m.at, p.zone)}] = true
	from := a.borrowAddress(m)
	d := a.signIn(a.dice, m, from)
	v.Grounds = append(v.Grounds, chatOf(p, a.say(d, posted.at, text)), Ground{DevicesPath, p.login, d.row()}, m.whereabouts())
	v.Addresses, v.Moments = append(v.Addresses, from), append(v.Moments, m.at, posted.at)
	v.Paths = append(v.Paths, ChatPath, DevicesPath)
	v.Finding += " The excuse in the chat is forged: its device " + d.id + " was signed in from " + from + " while " + p.login + " worked from " + m.outside + "."
	return true
}

// borrowAddress is one that the site's records know, though not as this person's at this time: the
// office's, or that of a café where a colleague has worked.
func (a *attempt) borrowAddress(m moment) string {
	if !m.atOffice && a.dice.OneIn(2) {
		return a.office.outside
	}
	isElsewhere := func(sh *shift) bool { return sh.person != m.person && sh.outside != sh.person.home }
	if visited := pickAny(a.dice, a.leases, isElsewhere); visited != nil {
		return visited.outside
	}
	return a.records.NewAddress(a.dice)
}
