// Package sim simulates a Linux server. Callers make things happen on a Machine, in any order;
// Finish then renders that one history into files, so every record of an event agrees.
package sim

import (
	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Scale says how large and how busy a host is.
type Scale struct {
	// Days is how far back the logs reach.
	Days int
	// Rotates says whether logs were rotated in that time.
	Rotates bool
	// Furnishing, from 0 to 2, adds packages, documents and addresses per person.
	Furnishing int
	Admins     int
	Developers int
	// Guesses counts the bursts of failed logins a day; Traffic, the daily lines of the role's log.
	Guesses, Traffic int
}

// Machine is a host whose history is being written.
type Machine struct {
	Distro *Distro
	Role   Role
	Zone   Zone
	Scale  Scale
	// Name is the host's; Address is its own, on a private network that it shares with Peers.
	Name, Address string
	Peers         []Peer
	// The system was built at Installed, last booted at Start, and collected at End.
	Installed, Start, End Time

	Root  *Account
	Staff []*Account
	// Service runs the role's software. App names what it serves, which lives in AppFolder.
	Service        *Account
	App, AppFolder string

	Auth, Syslog, Resolver, RoleLog *Log

	// Secrets lists the files of credentials.
	Secrets []string

	// member is nil unless the host belongs to a site.
	member *member

	dice               draw.Stream
	accounts           []*Account
	files              map[string]*File
	used               map[string]bool
	draft              *draft
	calendar           calendar
	logs               []*Log
	cron, packageLog   *Log
	aptHistory, errors *Log
	audit              auditTrail
	sessions           []*Session
	failures           []loginRecord
	wtmpReplaced       Time
	network            string
	firstPID           int
	timedHistory       bool
	histories          map[*Account]*history
	packages           []*Package
}

// Peer is another host of the same owner.
type Peer struct{ Name, Address string }

// New builds a host as it stood when its logs begin.
func New(source draw.Source, distro *Distro, role Role, scale Scale) *Machine {
	dice := source.Stream("machine")
	m := &Machine{
		Distro: distro, Role: role, Scale: scale, Zone: draw.Pick(dice, zones), dice: dice,
		Start:    During(dice, newYear(2025), newYear(2026)+300*Day),
		firstPID: dice.Between(900, 1400), timedHistory: dice.OneIn(2),
		files: make(map[string]*File, 512), used: make(map[string]bool, 512), histories: map[*Account]*history{},
		failures: make([]loginRecord, 0, 64*scale.Days),
	}
	m.End = m.Start + Time(scale.Days)*Day + During(dice, 2*Hour, 8*Hour)
	m.Installed = m.Start - During(dice, 90*Day, 300*Day)
	m.network = "10." + dice.Number(0, 40) + "." + dice.Number(0, 250) + "."
	m.Name, m.Address = draw.Pick(dice, roles[role].hostnames)+"-"+dice.Number(10, 49), m.network+dice.Number(10, 19)
	for range 8 {
		m.Peers = append(m.Peers, m.NewPeer(dice))
	}

	m.createSystemAccounts()
	m.createStaff()
	m.install()
	return m
}

func (m *Machine) install() {
	m.createFolders()
	m.openLogs()
	m.installPackages()
	m.configure()
	m.createHomes()
	roles[m.Role].install(m)
	m.addDocuments()
}

// LongAgo draws a time after the installation and well before the logs begin.
func (m *Machine) LongAgo() Time { return During(m.dice, m.Installed+Day, m.Start-20*Day) }

// AnyTime draws a time that the logs cover.
func (m *Machine) AnyTime(dice draw.Stream) Time {
	return During(dice, m.Start+5*Minute, m.End-20*Minute)
}

// PID gives the id of a process that started at the time.
func (m *Machine) PID(at Time) int {
	const belowPIDMax = 4_190_000
	return m.firstPID + int((at-m.Start)/(700*Millisecond))%belowPIDMax
}

// Renderer turns one part of a machine's history into files or log lines.
type Renderer func(*Machine)

// Finish runs the renderers in order, writes out the logs, and gives every file, link and folder
// in path order. The machine must not be used again.
func (m *Machine) Finish(renderers []Renderer) []*File {
	for _, render := range renderers {
		render(m)
	}
	m.renderLogs()
	return m.sortedFiles()
}
