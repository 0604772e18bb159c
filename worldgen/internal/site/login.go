package site

import (
	"strconv"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// login is an SSH session on one of the hosts.
type login struct {
	*sim.Session
	host *Host
	// via is the login on another host from which this one was made, if any.
	via *login
	// isCover means that an implant has added commands to it.
	isCover bool
}

// logIn is one event, which the host and the network both record.
func (s *Site) logIn(dice draw.Stream, h *Host, account string, at sim.Time, from string, key *sim.Key) *login {
	session := h.Login(dice, h.Account(account), at)
	session.From, session.Key = from, key
	session.NoHistory = h.keepsNoHistory || dice.OneIn(4)
	s.flows.Add(at, from, ":", strconv.Itoa(session.Port()), " -> ", h.Address, ":22")
	return &login{Session: session, host: h}
}

// logInAs uses a person's own key or password.
func (s *Site) logInAs(dice draw.Stream, h *Host, p *person, at sim.Time, from string) *login {
	key := p.keyAt(at)
	if p.prefersPassword && !dice.OneIn(4) {
		key = nil
	}
	return s.logIn(dice, h, p.login, at, from, key)
}

// logInAtWork takes any of the routes that the site allows.
func (s *Site) logInAtWork(dice draw.Stream, h *Host, m moment) *login {
	switch {
	case h.public && !m.atOffice && dice.OneIn(2):
		return s.logInAs(dice, h, m.person, m.at, m.outside)
	case len(s.Hosts) > 1 && dice.OneIn(4):
		return s.hop(dice, pickAny(dice, s.Hosts, func(other *Host) bool { return other != h }), h, m)
	}
	return s.logInAs(dice, h, m.person, m.at, m.inside)
}

func (s *Site) hop(dice draw.Stream, first, second *Host, m moment) *login {
	key := m.person.keyAt(m.at)
	via := s.logIn(dice, first, m.person.login, m.at-5*sim.Minute, m.inside, key)
	via.LookAround(0, 3)
	via.Now = m.at - 31*sim.Second
	l := s.logIn(dice, second, m.person.login, via.Run(via.Account, "ssh "+second.Name)+sim.Second/2, first.Address, key)
	l.via = via
	return l
}

func (l *login) logOut() {
	l.Wait(10*sim.Second, 6*sim.Minute)
	if l.via != nil {
		l.via.Commands[len(l.via.Commands)-1].Done = l.Now
		l.via.Now = l.Now
		l.via.Wait(3*sim.Second, sim.Minute)
	}
}

// secondTerminal opens a window in a terminal multiplexer that the login started.
func (l *login) secondTerminal(dice draw.Stream, at sim.Time) *sim.Session {
	window := l.host.Login(dice, l.Account, at)
	window.NoLogin, window.Inside, window.NoHistory = true, l.Session, l.NoHistory
	return window
}

// record is the host's best surviving line for the login.
func (l *login) record() Proof {
	if l.Start < l.host.LogsFrom {
		return Proof{l.host.Path(sim.WtmpPath), l.Account.Name, l.From}
	}
	return Proof{l.host.AuthLogs(), "for " + l.Account.Name + " from " + l.From, l.Accepted()}
}

// describe is how a responder would refer to the login.
func (l *login) describe() string {
	return "the login of " + l.Account.Name + " to " + l.host.Name + " from " + l.From + " on " + dateOf(l.Start)
}

func (l *login) visit() *Visit {
	return &Visit{
		Host: l.host, Session: l.Session, Who: l.Account.Name, Began: []sim.Time{l.Start},
		Proofs: []Proof{l.record()}, Addresses: []string{l.From}, login: l,
	}
}
