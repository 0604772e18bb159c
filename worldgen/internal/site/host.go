package site

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// Host is one of a site's servers.
type Host struct {
	*sim.Machine
	Journal, Audited bool
	// LogsFrom and wtmpFrom are the times from which those records survive.
	LogsFrom, wtmpFrom sim.Time
	// Settings is the file of the application's secrets, which its account can read.
	Settings string

	// public means that its SSH port is open to the internet.
	public         bool
	keepsNoHistory bool
	// service is the process of the role's software.
	service int
	// busy holds the visits that change things. They never overlap, so a change's time tells whose it is.
	busy    []span
	touched []string
	managed []*managedFile
	// releases holds the application's, oldest first.
	releases []*release
	// daemons holds the services from before the records, and agents those of them that are the staff's.
	daemons, agents []*agent

	jobVariables []string
	jobWords     map[string]bool
	variableFor  map[string]string
}

// Path gives one of the host's paths from the site's root.
func (h *Host) Path(name string) string { return "/hosts/" + h.Name + name }

func (h *Host) isFree(at sim.Time) bool {
	return !slices.ContainsFunc(h.busy, visitFrom(at).overlaps)
}

func (s *Site) buildHosts(dice draw.Stream) {
	roles := append(draw.Shuffled(dice, []sim.Role{sim.Web, sim.Database, sim.CIRunner}), sim.Bastion, sim.Web, sim.Database, sim.Web, sim.CIRunner)
	roles = roles[:dice.Between(s.Size.Hosts[0], s.Size.Hosts[1])]
	for i, role := range roles {
		h := s.buildHost(s.stream("host plan", i), role, i == 0)
		s.Hosts = append(s.Hosts, h)
	}
	slices.SortFunc(s.Hosts, func(a, b *Host) int { return strings.Compare(a.Name, b.Name) })
	s.shareDatabasePassword(dice)
}

// buildHost gives the first host auditd and a public port, so that every family fits somewhere.
func (s *Site) buildHost(dice draw.Stream, role sim.Role, first bool) *Host {
	h := &Host{
		Journal: dice.OneIn(3), Audited: first || dice.OneIn(2), LogsFrom: s.Start, wtmpFrom: s.Start,
		public:   first || role == sim.Web || role == sim.Bastion,
		jobWords: map[string]bool{}, variableFor: map[string]string{},
	}
	plan := sim.HostPlan{
		Distro: draw.Pick(dice, s.Distros), Role: role, Staff: s.staffAccounts(), Journal: h.Journal, Audited: h.Audited,
		Scale: sim.Scale{Days: s.Days, Rotates: s.Days > 7, Furnishing: 1, Traffic: s.Traffic},
		Robot: sim.Account{Name: RobotName, UID: 996, GID: 996, Home: "/var/lib/" + RobotName, Shell: "/bin/bash", Admin: true},
	}
	if h.public {
		plan.Scale.Guesses = 6
	}
	plan.Name, plan.Address = s.records.NewHostName(dice, role)
	source := s.source.Part(plan.Name)
	h.Machine = s.records.NewHost(source, plan)
	h.Live(source)
	s.loseRecords(dice, h)
	s.manageFiles(dice, h)
	return h
}

func (s *Site) staffAccounts() (accounts []sim.Account) {
	for _, p := range s.staff {
		accounts = append(accounts, sim.Account{
			Name: p.login, Home: "/home/" + p.login, Shell: "/bin/bash", Admin: p.admin, Key: p.key,
			// A bastion's proxy draws its clients from here at any hour, so they must not be people.
			Usual: []string{s.records.Peers[3].Address},
		})
	}
	return accounts
}

// loseRecords leaves either the logs or wtmp whole, so that each login is on record somewhere.
func (s *Site) loseRecords(dice draw.Stream, h *Host) {
	h.keepsNoHistory = dice.Percent(s.LossPercent)
	if !dice.Percent(s.LossPercent) {
		return
	}
	length := s.End - s.Start
	before := s.Start + sim.During(dice, length/4, length/2)
	if dice.OneIn(2) {
		h.LogsFrom = h.LoseLogs(before)
		return
	}
	h.wtmpFrom = before
	h.LoseWtmp(before)
}

// shareDatabasePassword gives each application its settings. All use one database account.
func (s *Site) shareDatabasePassword(dice draw.Stream) {
	database := s.records.Peers[0].Name
	if h := pickAny(dice, s.Hosts, func(h *Host) bool { return h.Role == sim.Database }); h != nil {
		database = h.Name
	}
	text := "DB_HOST=" + database + "\nDB_USER=app\nDB_PASSWORD=" + dice.Token(draw.Mixed, 24) + "\n"
	for _, h := range s.Hosts {
		h.Settings = "/etc/" + h.App + "/app.env"
		h.Create(h.Settings, 0o640, h.Root, h.LongAgo(), sim.Text(text)).GID = h.Service.GID
		h.Secrets = append(h.Secrets, h.Settings)
	}
}

func (s *Site) writeHostList() {
	const row = "%-12s %-15s %-16s %-14s %s\n"
	var list strings.Builder
	fmt.Fprintf(&list, row, "HOST", "ADDRESS", "ROLE", "SYSTEM", "SSH OPEN TO")
	for _, h := range s.Hosts {
		reach := "the site"
		if h.public {
			reach = "the internet"
		}
		fmt.Fprintf(&list, row, h.Name, h.Address, h.Role, h.Distro.Title, reach)
	}
	list.WriteString("\nThe office reaches the hosts as " + s.office.inside + ", and the internet as " + s.office.outside + ".\n" +
		"The VPN leases addresses from " + leaseAddress(0) + " to " + leaseAddress(leaseCount-1) + ".\n" +
		"The hosts, the providers' too, reach the internet as " + s.robot.outside + ".\n" +
		"The robot runs on " + s.robot.homeName + " (" + s.robot.address + ").\n" +
		"Secrets are backed up to " + vault + ", and reviewed scripts are served from " + mirror + ".\n\nPart of the site, but run by providers and not collected:\n")
	for _, peer := range s.records.Peers {
		list.WriteString(peer.Name + " " + peer.Address + "\n")
	}
	s.writeRecord(HostsPath, s.Start-12*sim.Day, list.String())
}

var renderers = []sim.Renderer{
	(*sim.Machine).RenderSessions,
	(*sim.Machine).RenderProcesses,
	(*sim.Machine).RenderHistories,
	(*sim.Machine).RenderLoginRecords,
	(*sim.Machine).RenderAudit,
}

// finish gives copies of the host's files under its folder. Links are made relative, so that they stay inside it.
func (h *Host) finish() (files []*sim.File) {
	h.writeJobSettings()
	for _, daemon := range h.daemons {
		daemon.logCalls()
	}
	for _, f := range h.Finish(renderers) {
		moved := *f
		if path.IsAbs(f.Link) {
			moved.Link = strings.Repeat("../", strings.Count(f.Path, "/")-1) + f.Link[1:]
		}
		moved.Path = strings.TrimSuffix(h.Path(f.Path), "/")
		files = append(files, &moved)
	}
	return files
}

// AuthLogs is a pattern for the files that hold the host's logins.
func (h *Host) AuthLogs() string { return h.withRotated(h.Auth) }

// SystemLogs is a pattern for the files that hold what its services say.
func (h *Host) SystemLogs() string { return h.withRotated(h.Syslog) }

func (h *Host) withRotated(log *sim.Log) string { return h.Path(log.Path()) + "*" }

// edited names a log that an intruder edited at some time, as it was called then and as it is now.
func (h *Host) edited(log *sim.Log, at sim.Time) []string {
	return h.paths([]string{log.Path(), log.PathAt(at)})
}
