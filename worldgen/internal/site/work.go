package site

import (
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// doOrdinaryWork fills a host's days with what the staff do, all of it within the site's rules.
func (s *Site) doOrdinaryWork(h *Host) {
	repeat := func(name string, count int, do func(draw.Stream, *Host)) {
		for i := range count {
			do(s.stream(name+"/"+h.Name, i), h)
		}
	}
	repeat("agents", s.Agents+s.stream("agent count/"+h.Name, 0).Between(-1, 1), s.runOldAgent)
	repeat("looks", s.perTenDays(s.Looks), s.look)
	repeat("changes", s.perTenDays(s.Changes), s.changeByHand)
	repeat("commits", s.perTenDays(s.Commits), s.changeByCommit)
	repeat("mistakes", 1, s.mistypePassword)
	if h.Role == sim.Web {
		repeat("posts", s.perTenDays(15), s.postToPages)
	}
	if h.Role == sim.Database {
		repeat("queries", s.perTenDays(15), s.queryAtWork)
	}
	if h.Role == sim.CIRunner {
		repeat("jobs", s.perTenDays(6), s.startJobAtWork)
	}
}

func anyMoment(moment) bool { return true }

func (s *Site) mistypePassword(dice draw.Stream, h *Host) {
	if m, found := drawMoment(dice, s.staff, anyMoment); found {
		at := h.Fail(dice, m.at, sim.Noise, m.person.login, m.inside, 1)
		s.logIn(dice, h, m.person.login, at+20*sim.Second, m.inside, nil).logOut()
	}
}

func (s *Site) look(dice draw.Stream, h *Host) {
	m, found := drawMoment(dice, s.staff, anyMoment)
	if !found {
		return
	}
	l := s.logInAtWork(dice, h, m)
	l.LookAround(1, 4)
	v := l.visit()
	if m.person.admin && dice.OneIn(2) {
		l.Run(h.Root, dice.Of("journalctl -n 50", "systemctl --failed", "du -sh /var/log", "ss -tnp"))
	}
	if m.person.admin && dice.OneIn(4) {
		s.work(newWorker(dice, h, l.Session), v, isSecretRead)
	}
	l.logOut()
	s.noteOrdinary(v, m)
}

func isSecretRead(step technique.Step) bool { return step.Name == "secret_read" }

// isErrand is true of work that leaves files and no way in, such as a backup.
func isErrand(step technique.Step) bool {
	return step.Stage == stage.Exfiltration || step.Stage == stage.Credentials && !isSecretRead(step)
}

func (s *Site) changeByHand(dice draw.Stream, h *Host) {
	// Whoever is on call does a good share of the work.
	onCall := dice.OneIn(4)
	m, found := drawMoment(dice, s.admins(), func(m moment) bool { return h.isFree(m.at) && (!onCall || s.isOnCall(m.person, m.at)) })
	if !found {
		return
	}
	l := s.logInAtWork(dice, h, m)
	v := l.visit()
	v.Authority = s.authorise(dice, l, m.person)
	h.busy = append(h.busy, visitFrom(l.Start))
	l.LookAround(0, 3)
	w := newWorker(dice, h, l.Session)
	if dice.OneIn(5) {
		l.Run(l.Account, "tmux new-session")
		w.session = l.secondTerminal(dice, l.Run(l.Account, "tmux new-window")+sim.Second)
	}
	s.doSomeWork(w, v)
	if dice.OneIn(4) {
		w.session.Wait(10*sim.Second, 6*sim.Minute)
		s.work(w, v, isPersistence)
		s.doExtras(w, v)
	}
	l.Now = w.session.Now
	l.logOut()
	s.noteOrdinary(v, m)
}

// doSomeWork is the staff's counterpart of plant, with the same extras as often.
func (s *Site) doSomeWork(w worker, v *Visit) {
	switch kind := w.dice.Between(0, 11); {
	case kind < 2:
		s.hotFix(w, v)
	case kind < 4:
		w.campaign.Housekeeping = true
		s.work(w, v, canRunAScript)
	case kind < 5:
		w.campaign.Owner = w.host.Service
		s.work(w, v, isPersistence)
		w.campaign.Owner = w.session.Account
	case kind < 8:
		s.installTool(w, v)
	default:
		s.work(w, v, isPersistence)
	}
	w.campaign.Housekeeping = false
	if w.dice.OneIn(7) {
		s.publish(w.dice, draw.Pick(w.dice, s.tools), w.host, w.session)
	}
	s.doExtras(w, v)
}

func (s *Site) doExtras(w worker, v *Visit) {
	if w.dice.OneIn(3) {
		s.work(w, v, isSecretRead)
	}
	if w.dice.OneIn(5) {
		s.work(w, v, isErrand)
	}
	w.session.LookAround(0, 2)
}

// hotFix edits a managed file, and commits the line at the start of the author's next shift.
func (s *Site) hotFix(w worker, v *Visit) {
	author := s.personNamed(v.Who)
	next := slices.IndexFunc(author.shifts, func(sh *shift) bool { return sh.from > w.session.Now })
	if next < 0 || author.shifts[next].from > w.session.Now+3*sim.Day {
		s.work(w, v, isPersistence)
		return
	}
	f, morning := s.pickManaged(w.dice, w.host, false), author.shifts[next]
	e := f.editByHand(w.dice, w.host, w.session)
	c := f.commitOf(w.dice, w.host, e, morning.from+sim.During(w.dice, 5*sim.Minute, sim.Hour), moment{shift: morning}.pusher())
	c.subject = w.dice.Of("Hot fix: ", "Already live: ") + c.subject
	if w.dice.OneIn(2) {
		c.branch = "hotfix/" + strconv.Itoa(100+len(s.commits))
	} else {
		e.inRepository = c.at
	}
	pushed := s.push(w.dice, c)
	pushed.credits = s.creditsFor(w.dice, pushed)
	v.Changes = append(v.Changes, f.add(w.host, e))
	v.Paths = append(v.Paths, HistoryPath, f.repositoryPath(w.host))
	if e.inRepository == 0 {
		v.seemsToFail(Drift, Proof{HistoryPath, e.line, "+" + e.line},
			w.host.Path(f.pathOn(w.host))+" has a line that the repository lacks.",
			"Commit "+pushed.id+" holds that line, on a branch that waits to be merged. It is a hot fix.")
	}
}

func (s *Site) personNamed(login string) *person {
	return s.staff[slices.IndexFunc(s.staff, func(p *person) bool { return p.login == login })]
}

func (s *Site) changeByCommit(dice draw.Stream, h *Host) {
	m, found := drawMoment(dice, s.admins(), anyMoment)
	if !found {
		return
	}
	by := m.pusher()
	if dice.OneIn(4) {
		by = s.robot.pusher()
	}
	v, c := s.roll(dice, h, s.pickManaged(dice, h, false), m.at, by)
	v.Addresses = []string{by.from}
	if by.from == m.outside && m.isAtANewAddress() {
		v.Outside = m.outside
		v.seemsToFail(Channel, m.connection(), "Commit "+c.id+" was pushed from "+m.outside+", an address new to "+by.user+".",
			by.user+" was on the VPN from "+m.outside+" at the time, so the push is their own.")
	}
	s.Visits = append(s.Visits, v)
}
