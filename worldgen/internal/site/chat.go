package site

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// device is a laptop, phone or browser that is signed in to somebody's chat account.
type device struct {
	id       string
	owner    *person
	enrolled sim.Time
	from     string
}

func (s *Site) enrol(dice draw.Stream, p *person, at sim.Time, from string) *device {
	d := &device{"d" + dice.Token(draw.Hex, 5), p, at, from}
	s.devices = append(s.devices, d)
	return d
}

// signIn enrols a device during a shift, and says a word or two from it.
func (s *Site) signIn(dice draw.Stream, m moment, from string) *device {
	d := s.enrol(dice, m.person, m.at, from)
	for range dice.Between(0, 2) {
		at := sim.During(dice, m.at+sim.Second, m.to)
		s.say(d, at, s.chatter(dice, m.person, at))
	}
	return d
}

func (d *device) row() string {
	return d.enrolled.String() + " " + d.owner.login + " " + d.id + " from=" + d.from
}

// say gives the line as the log has it.
func (s *Site) say(d *device, at sim.Time, text string) string {
	line := d.owner.login + " [" + d.id + "] " + text
	s.chat.Add(at, line)
	return line
}

// deviceAt is one of a person's own, most often the newest that they have by then.
func (p *person) deviceAt(dice draw.Stream, at sim.Time) *device {
	owned := those(p.devices, func(d *device) bool { return d.enrolled < at })
	if dice.OneIn(2) {
		return owned[len(owned)-1]
	}
	return draw.Pick(dice, owned)
}

// smallTalk uses the same words as the excuses do, and excuses nothing.
var smallTalk = []string{
	"morning all", "lunch?", "back in ten", "can someone review my branch when they have a minute", "thanks OTHER", "OTHER, have you got a moment?",
	"HOST is slow again, looking", "disk on HOST is back under 80%", "the deploy to HOST went fine", "on call DAY: who?", "standup DAY: half an hour later than usual",
	"is the VPN slow for anyone else?", "VPN as usual for me DAY", "my phone's hotspot is useless on the train, so I wait until I have a desk",
	"found a badge in the kitchen, it's at reception", "OTHER, did you get your badge replaced?", "the door reader beeps twice now, apparently that's normal",
	"wiped my old laptop and handed it in", "reminder: old keys go once the new one is in the repository", "OTHER, is your ticket for HOST still needed?",
	"I'll raise a ticket before I touch HOST", "HOST DAY: quiet, as far as I know", "enjoy your leave OTHER, and don't log in",
	"no laptop for me on my next day off", "pairing with OTHER over a call DAY", "the repository has a folder for HOST, if you need the managed files",
	"I nearly pushed from the café wifi, then remembered the VPN", "vendor call DAY, notes in the wiki", "the tracker is slow on my phone, I'll do it from my desk",
	"OTHER, office or home DAY?", "I thought about skipping the ticket for HOST, but did it properly in the end",
}

func (s *Site) holdChat(dice draw.Stream) {
	for _, p := range s.staff {
		p.devices = []*device{s.enrol(dice, p, s.Start-sim.During(dice, 20*sim.Day, 200*sim.Day), p.home)}
		for _, sh := range p.shifts {
			if dice.OneIn(8) {
				p.devices = append(p.devices, s.signIn(dice, moment{sh, sh.timeWithin(dice)}, sh.outside))
			}
			for range dice.Between(1, 3) {
				at := sh.timeWithin(dice)
				s.say(p.deviceAt(dice, at), at, s.chatter(dice, p, at))
			}
		}
	}
}

func (s *Site) chatter(dice draw.Stream, p *person, at sim.Time) string {
	today := s.dayOf(at, p.zone)
	other := pickAny(dice, s.staff, func(other *person) bool { return other != p })
	return strings.NewReplacer(
		"OTHER", other.firstName, "HOST", draw.Pick(dice, s.Hosts).Name, "DAY", s.dayFrom(dice, today, today+dice.Between(-1, 2)),
	).Replace(draw.Pick(dice, smallTalk))
}

// dayFrom names a nearby day as someone would on another.
func (s *Site) dayFrom(dice draw.Stream, today, day int) string {
	date := utc(s.noonOf(day))
	byDate := "on " + date.Format("Monday") + " the " + ordinal(date.Day())
	relative := map[int]string{-2: "the day before yesterday", -1: "yesterday", 0: "today", 1: "tomorrow", 2: "the day after tomorrow"}[day-today]
	if dice.OneIn(4) {
		return byDate
	}
	return cmp.Or(relative, byDate)
}

func ordinal(day int) string {
	suffix := map[int]string{1: "st", 2: "nd", 3: "rd", 21: "st", 22: "nd", 23: "rd", 31: "st"}[day]
	return strconv.Itoa(day) + cmp.Or(suffix, "th")
}

func (s *Site) writeDevices() {
	var rows []string
	for _, d := range s.devices {
		rows = append(rows, d.row())
	}
	slices.Sort(rows)
	s.writeRecord(DevicesPath, s.End-sim.Hour, "# Devices signed in to the chat: when, whose, which, and from where\n"+strings.Join(rows, "\n")+"\n")
}
