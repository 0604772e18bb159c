package site

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Beside a hostile visit the chat has something that might pass for an excuse. Each function
// here gives the reason why it does not, or "" if the chat has no room for it.

func (a *attempt) seemExcused(way *wayIn, v *Visit) {
	t := a.threadAbout(way, v)
	var kinds []func() string
	if a.ForgeryPercent > 0 {
		kinds = draw.Shuffled(a.dice, []func() string{t.excuseAnotherDay, t.excuseAnotherRule, t.excuseAndRetract, t.answerAnotherQuestion})
	}
	if a.dice.Percent(a.ForgeryPercent) {
		kinds = slices.Insert(kinds, 0, t.forge)
	}
	for _, try := range append(kinds, t.sayNothing) {
		if reason := try(); reason != "" {
			v.Finding += " " + reason
			return
		}
	}
}

func (t *thread) sayNothing() string {
	t.cite("")
	return "Nothing that they said in the chat excuses it."
}

func (t *thread) excuseAnotherDay() string {
	day := t.day + draw.Pick(t.dice, []int{-2, -1, 1, 2})
	if t.spokenFor[personDay{t.person, day}] {
		return ""
	}
	t.announceOwn(t.wording, day)
	return "Their excuse in the chat is for another day."
}

func (t *thread) excuseAnotherRule() string {
	other := excuses[draw.Pick(t.dice, []*wayIn{retiredKey, uncommittedEdit})]
	if other == t.wording {
		return ""
	}
	t.announceOwn(other, t.day)
	return "Their excuse in the chat is for another rule."
}

func (t *thread) excuseAndRetract() string {
	at := t.timeNear(t.day)
	later, found := t.momentIn(daysAfter(max(at, t.visit.bentAt())), t.person)
	if !found || t.hasSpokenOf(t.visit.Host) {
		return ""
	}
	t.announce(t.wording, t.day, at, t.ownDevice(at))
	t.cite(t.say(t.person.deviceAt(t.dice, later.at), later.at, t.fill(draw.Pick(t.dice, retractions), t.person, later.at, t.day)))
	return "They took their excuse in the chat back."
}

// hasSpokenOf reports whether the person has a true excuse that a retraction might be taken to mean.
func (t *thread) hasSpokenOf(h *Host) bool {
	return slices.ContainsFunc(t.Visits, func(v *Visit) bool { return v.Excused && v.Who == t.person.login && v.Host == h })
}

func (t *thread) answerAnotherQuestion() string {
	ignored, found := t.findExchange(nil)
	if !found {
		return ""
	}
	answered, found := t.findExchange(ignored.asked.person)
	if !found {
		return ""
	}
	t.ask(ignored, t.wording.seen)
	t.ask(answered, draw.Pick(t.dice, otherMatters))
	t.confirm(answered, t.ownDevice(answered.answered))
	return "They never answered " + ignored.asked.person.firstName + ", who asked about it. Their yes is to another question."
}

// forge posts from a device that was signed in from where its supposed owner was not.
func (t *thread) forge() string {
	p, v := t.person, t.visit
	e, isAsked := t.findExchange(nil)
	isAsked = isAsked && !t.dice.OneIn(3)
	if !isAsked {
		e.answered = t.timeNear(t.day)
	}
	m, found := t.momentIn(weekBefore(e.answered), p)
	if !found {
		return ""
	}
	d := t.signIn(t.dice, m, t.borrowAddress(m))
	if !t.dice.OneIn(3) {
		t.introduce(d, d)
	}
	if isAsked {
		t.ask(e, t.wording.seen)
		t.confirm(e, d)
	} else {
		t.announce(t.wording, t.day, e.answered, d)
	}
	t.citeDevice(d)
	v.Proofs = append(v.Proofs, m.whereabouts())
	v.Addresses, v.Moments, v.Paths = append(v.Addresses, d.from), append(v.Moments, m.at, e.answered), append(v.Paths, ChatPath, DevicesPath)
	return "The excuse in the chat is forged. Its device " + d.id + " was signed in from " + d.from + " while " + p.login + " worked from " + m.outside +
		", and no device of theirs vouches for it."
}

// borrowAddress is not the person's at this time. It is new, the office's, or that of a café where a colleague has worked.
func (t *thread) borrowAddress(m moment) string {
	isElsewhere := func(sh *shift) bool { return sh.person != m.person && sh.outside != sh.person.home }
	visited := pickAny(t.dice, t.leases, isElsewhere)
	switch {
	case visited == nil || t.dice.OneIn(2):
		return t.records.NewAddress(t.dice)
	case !m.atOffice && t.dice.OneIn(2):
		return t.office.outside
	}
	return visited.outside
}
