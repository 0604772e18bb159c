package sim

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// HostPlan is what a site decides for one of its hosts.
type HostPlan struct {
	Name, Address string
	Distro        *Distro
	Role          Role
	Scale         Scale
	// Staff are copied, since each host numbers its own accounts.
	Staff []Account
	// Robot is the account that automation logs in to.
	Robot Account
	// Journal means that the host has a journal in place of syslog's files, and Audited that it runs auditd.
	Journal, Audited bool
}

// member is what a host has because it belongs to a site.
type member struct {
	HostPlan
	site      *Machine
	robot     *Account
	daemons   []Process
	wtmpBegun Time
}

// NewSite makes the keeper of what a site's hosts share: their clock, their names, and the records
// that are kept off them. It has files and logs, and no system.
func NewSite(source draw.Source, start, end Time, resolverLog string) *Machine {
	dice := source.Stream("site")
	m := &Machine{
		Distro: Debian12, Zone: zones[0], Root: &Account{Name: "root"}, dice: dice,
		Start: start, End: end, Installed: start - 320*Day,
		files: map[string]*File{}, used: make(map[string]bool, 4096),
		network: "10." + dice.Number(10, 40) + "." + dice.Number(0, 250) + ".",
	}
	m.Folder("/", 0o755, m.Root, m.Installed)
	m.draft, m.calendar = newDraft(), newCalendar(m.Zone, start, end)
	m.Resolver = m.OpenLog(resolverLog)
	for range 8 {
		m.Peers = append(m.Peers, m.NewPeer(dice))
	}
	return m
}

// OpenLog adds a log that is never rotated.
func (m *Machine) OpenLog(path string) *Log { return m.newLog(path, 0o644, 0) }

// Add writes a line that begins with the time in UTC.
func (l *Log) Add(at Time, words ...string) {
	l.line(at, Noise)
	l.extendTo(append(l.machine.calendar.appendISO(l.text, at, 'T'), 'Z', ' '))
	l.words(words...)
}

// NewHostName names a site's next host, and gives its address.
func (m *Machine) NewHostName(dice draw.Stream, role Role) (name, address string) {
	name = m.unique(func() string { return draw.Pick(dice, roles[role].hostnames) + "-" + dice.Number(10, 49) })
	return name, m.unique(func() string { return m.network + dice.Number(110, 149) })
}

// NewHost builds one of a site's hosts, as it stood when its logs begin.
func (m *Machine) NewHost(source draw.Source, plan HostPlan) *Machine {
	dice := source.Stream("machine")
	host := &Machine{
		Distro: plan.Distro, Role: plan.Role, Scale: plan.Scale, Zone: draw.Pick(dice, zones), dice: dice,
		Name: plan.Name, Address: plan.Address, Peers: m.Peers, network: m.network, used: m.used,
		Start: m.Start, End: m.End, Installed: m.Start - During(dice, 90*Day, 300*Day),
		firstPID: dice.Between(900, 1400), timedHistory: dice.OneIn(2),
		files: make(map[string]*File, 512), histories: map[*Account]*history{},
		member: &member{HostPlan: plan, site: m},
	}
	host.createSystemAccounts()
	host.member.robot = new(plan.Robot)
	host.accounts = append(host.accounts, host.member.robot)
	for i, person := range draw.Shuffled(dice, plan.Staff) {
		person.UID, person.GID = 1000+i, 1000+i
		host.Staff = append(host.Staff, &person)
	}
	host.accounts = append(host.accounts, host.Staff...)
	host.install()
	host.configureMember()
	return host
}

func (m *Machine) configureMember() {
	delete(m.files, "/etc/dnsmasq.conf")
	delete(m.files, AuditRulesPath)
	m.Stock("/etc/resolv.conf", 0o644, "nameserver "+m.network+"2\n")
	if m.member.Audited {
		m.Stock(AuditRulesPath, 0o600, m.processRules())
	}
	m.CreateHome(m.member.robot, m.Installed+Hour)
}

// Account gives the account of a member of staff, or the robot's.
func (m *Machine) Account(name string) *Account {
	return m.accounts[slices.IndexFunc(m.accounts, func(a *Account) bool { return a.Name == name })]
}

func (m *Machine) openMemberLogs() {
	m.Resolver = m.member.site.Resolver
	m.openPackageLogs()
	if m.member.Journal {
		journal := m.newLog(journalPath, 0o640, 0)
		journal.isJournal = true
		m.Auth, m.Syslog, m.cron = journal, journal, journal
		return
	}
	m.Auth, m.Syslog = m.newLog(m.Distro.authLog, 0o640, week), m.newLog(m.Distro.syslog, 0o640, week)
	m.openCronLog()
}

func (m *Machine) lookUpOnSite(kind, name string, times []Time) {
	for _, at := range times {
		m.Resolver.Add(at, "query[", kind, "] ", name, " from ", m.Address)
	}
}

// LoseLogs drops the oldest of the system's logs, and gives the time from which they are whole.
// That is no later than the time given, since a rotated log is lost a file at a time.
func (m *Machine) LoseLogs(before Time) (keptFrom Time) {
	keptFrom = before
	if !m.member.Journal {
		keptFrom = m.Start
		if generation := m.Auth.generationAt(before); generation > 0 {
			keptFrom = m.Auth.rotations[generation-1]
		}
	}
	m.Auth.keptFrom, m.Syslog.keptFrom, m.cron.keptFrom = keptFrom, keptFrom, keptFrom
	return keptFrom
}

// LoseWtmp drops the login records before a time.
func (m *Machine) LoseWtmp(before Time) { m.member.wtmpBegun = before }

func (m *Machine) wtmpKeptFrom() Time {
	if m.member == nil {
		return 0
	}
	return m.member.wtmpBegun
}

func (m *Machine) withoutLost(logins []*Session) []*Session {
	return slices.DeleteFunc(slices.Clone(logins), func(s *Session) bool { return s.Start < m.wtmpKeptFrom() })
}

// Port gives the port that the login came from.
func (s *Session) Port() int { return s.port }

// Surname draws one that no other person of the site has.
func (m *Machine) Surname(dice draw.Stream) string {
	return m.unique(func() string { return draw.Pick(dice, surnames) })
}

// DayStamp is how the host's syslog begins the lines of a day.
func (m *Machine) DayStamp(at Time) string {
	if m.Distro.rfc3339 {
		return m.calendar.day(at).iso
	}
	return m.calendar.day(at).yearless
}

// AddToRoleLog writes a line of a database's or a runner's log, in that log's layout.
func (m *Machine) AddToRoleLog(at Time, message string) {
	if m.Role == CIRunner {
		m.JobSaid(at, at, Noise, message)
		return
	}
	m.databaseSaid(at, m.PID(at), message)
}
