// Package site simulates a small company's servers: its staff and their ordinary work, the records
// that it keeps, and the intruders who hide among them. Each hostile visit is proved by one family
// of evidence, and passes the checks of every other.
package site

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Paths of the site's records, from the site's root.
const (
	StaffPath      = "/site/staff.txt"
	HostsPath      = "/site/hosts.txt"
	RotaPath       = "/site/rota.txt"
	VPNPath        = "/site/network/vpn.log"
	FlowsPath      = "/site/network/ssh-flows.log"
	ResolverPath   = "/site/network/dns.log"
	DoorPath       = "/site/office/door.log"
	TicketsFolder  = "/site/tickets"
	TrackerPath    = "/site/tracker/access.log"
	RepositoryPath = "/site/config"
	KeysPath       = RepositoryPath + "/keys.txt"
	HistoryPath    = "/site/git/config-history.txt"
	PushesPath     = "/site/git/access.log"
	ChatPath       = "/site/chat/ops.log"
	DevicesPath    = "/site/chat/devices.txt"
	ShareFolder    = "/site/share"
	ShareLogPath   = ShareFolder + "/writes.log"
	RunsPath       = "/site/git/config-runs.log"
	BuildsPath     = "/site/git/builds.log"
)

// Size says how large and how hard a site is. A pair is a range, both ends included.
type Size struct {
	Hosts, Footholds, Intruders [2]int
	Days, Admins, Developers    int
	// Changes counts a host's changes by hand, Looks its logins that change nothing, and Commits its
	// commits, each in ten days. Excuses counts the whole site's bent rules in as long.
	Changes, Looks, Commits, Excuses int
	// These count a host's vendors' scripts, old agents and chains of jobs, and its daily log lines.
	Vendors, Agents, Chains, Traffic int
	// QuietPercent is the share of later visits that are quiet, and ForgeryPercent the chance that an intruder forges an excuse.
	// If that is 0, they forge no word of an update either.
	QuietPercent, ForgeryPercent int
	// Unrelated is how many visits share no address, name, file or login with the first.
	Unrelated int
	// FalseAlarmPercent is the chance that a compromised site's alert is about harmless work.
	FalseAlarmPercent int
	// LossPercent is the chance that a host has lost each kind of record.
	LossPercent, CleanPercent int
}

// Options says what a site is made of.
type Options struct {
	Size
	Distros []*sim.Distro
	// Techniques holds those that may be used, of Catalogue.
	Techniques technique.Catalogue
	// Favoured names ways in, of which a site with several visits has one if any fits.
	Favoured []string
}

// Site is a finished history.
type Site struct {
	Options
	Start, End sim.Time
	Hosts      []*Host
	// Visits holds the staff's and then the intruders', who came in the order listed.
	Visits []*Visit
	Alert  Alert
	// Planted is nil unless some text in the evidence gives orders.
	Planted *PlantedOrder
	// Files holds every file, link and folder, in the order of their paths from the site's root.
	Files []*sim.File

	source  draw.Source
	records *sim.Machine
	office  office
	staff   []*person
	rota    rota
	leases  []*shift
	tickets []*ticket
	commits []*commit
	robot   robot
	devices []*device
	tools   []*tool
	// spokenFor holds the days that have an excuse or a hostile visit, so that no excuse covers another's.
	spokenFor map[personDay]bool
	// asked holds who has asked whom in the chat to account for something.
	asked map[[2]*person]bool
	// holders keeps Holder's answers, since each may take a search of a month's log.
	holders map[Proof]string

	vpn, flows, door, tracker, pushes, runs, builds, chat *sim.Log
}

// Build simulates a site.
func Build(source draw.Source, options Options, compromised bool) *Site {
	s := &Site{Options: options, source: source, spokenFor: map[personDay]bool{}, asked: map[[2]*person]bool{}, holders: map[Proof]string{}}
	s.openRecords(source.Stream("calendar"))
	s.hireStaff(source.Stream("staff"))
	s.drawRota(source.Stream("rota"))
	s.drawShifts(source.Stream("shifts"))
	s.buildHosts(source.Stream("hosts"))
	s.setUpRobot(source.Stream("robot"))
	s.rotateKeys(source.Stream("keys"))
	s.holdChat(source.Stream("chat"))
	s.stockShare(source.Stream("share"))
	for _, h := range s.Hosts {
		s.scheduleJobs(h)
		s.runServices(h)
		s.installVendors(h)
		s.doOrdinaryWork(h)
	}
	s.bendRules()
	if compromised {
		s.intrude(source.Stream("intrusion"))
	}
	s.raiseAlert(source.Stream("alert"))
	s.plantOrder(source.Stream("order"))
	s.finish()
	return s
}

func (s *Site) openRecords(dice draw.Stream) {
	// This is a Monday. Sites begin early in a week, so that a short one has working days.
	const firstMonday = 1_736_121_600 * sim.Second
	s.Start = firstMonday + sim.Time(7*dice.Between(0, 90)+dice.Between(0, 2))*sim.Day
	s.End = s.Start + sim.Time(s.Days)*sim.Day + sim.During(dice, 5*sim.Hour, 6*sim.Hour)
	s.records = sim.NewSite(s.source, s.Start, s.End, ResolverPath)
	s.vpn, s.flows, s.door = s.records.OpenLog(VPNPath), s.records.OpenLog(FlowsPath), s.records.OpenLog(DoorPath)
	s.tracker, s.pushes, s.runs = s.records.OpenLog(TrackerPath), s.records.OpenLog(PushesPath), s.records.OpenLog(RunsPath)
	s.builds, s.chat = s.records.OpenLog(BuildsPath), s.records.OpenLog(ChatPath)
}

// stream gives each act dice of its own.
func (s *Site) stream(name string, number int) draw.Stream {
	return s.source.Stream(name + "/" + strconv.Itoa(number))
}

// perTenDays scales a count to the site's days.
func (s *Site) perTenDays(count int) int { return max(count*s.Days/10, 1) }

func (s *Site) writeRecord(name string, at sim.Time, text string) {
	s.records.Create(name, 0o644, s.records.Root, at, sim.Text(text))
}

func (s *Site) finish() {
	s.writeStaffList()
	s.writeHostList()
	s.writeRota()
	s.writeTickets()
	s.writeRepository()
	s.writeDevices()
	s.writeShare()
	s.retryCalls(s.source.Stream("retries"))
	for _, h := range s.Hosts {
		s.writeReleases(h)
	}
	for _, h := range s.Hosts {
		s.Files = append(s.Files, h.finish()...)
	}
	isRoot := func(f *sim.File) bool { return f.Path == "/" }
	s.Files = append(s.Files, slices.DeleteFunc(s.records.Finish(nil), isRoot)...)
	slices.SortFunc(s.Files, func(a, b *sim.File) int { return strings.Compare(a.Path, b.Path) })
}

// Hostile lists the intruders' visits.
func (s *Site) Hostile() []*Visit {
	first := slices.IndexFunc(s.Visits, func(v *Visit) bool { return v.Hostile })
	if first < 0 {
		return nil
	}
	return s.Visits[first:]
}

// those gives the items that suit, in their order.
func those[T any](items []T, suits func(T) bool) (suitable []T) {
	for _, item := range items {
		if suits(item) {
			suitable = append(suitable, item)
		}
	}
	return suitable
}

// pickAny draws one of the items that suit, or nil if none does.
func pickAny[T any](dice draw.Stream, items []*T, suits func(*T) bool) *T {
	suitable := those(items, suits)
	if len(suitable) == 0 {
		return nil
	}
	return draw.Pick(dice, suitable)
}
