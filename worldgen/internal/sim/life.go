package sim

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

// Live fills the whole span of the logs with what happens on any day: jobs, upgrades, the
// role's traffic and the internet's failed logins.
func (m *Machine) Live(source draw.Source) {
	m.Syslog.Say(m.Start+Second, "kernel", "Linux version ", m.Distro.Kernel)
	m.Auth.Say(m.Start+6*Second, "sshd", "Server listening on 0.0.0.0 port 22.")
	m.runJobs(source.Stream("jobs"))
	m.upgrade(source.Stream("upgrades"))
	m.lookUpNames(source.Stream("names"))
	m.sufferGuesses(source.Stream("guesses"))
	roles[m.Role].live(m, source.Stream("role"))
}

// Schedule is a cron job's timing: every so many hours, at a minute past.
type Schedule struct{ Minute, Hours int }

func (s Schedule) String() string {
	if s.Hours == 1 {
		return strconv.Itoa(s.Minute) + " * * * *"
	}
	return strconv.Itoa(s.Minute) + " */" + strconv.Itoa(s.Hours) + " * * *"
}

// Hourly gives the times at which cron.hourly runs.
func (d *Distro) Hourly() Schedule {
	if d.Debian {
		return Schedule{17, 1}
	}
	return Schedule{1, 1}
}

// Ticks lists the times at which a schedule fires, from some time on.
func (m *Machine) Ticks(s Schedule, from Time) (ticks []Time) {
	for at := m.Zone.Midnight(from) + Time(s.Minute)*Minute + Second; at < m.End-Minute; at += Time(s.Hours) * Hour {
		if at > from {
			ticks = append(ticks, at+at/Minute%977*Millisecond)
		}
	}
	return ticks
}

// firstEachDay marks a repeated event notable once per local day, and so once per rotated file.
func (m *Machine) firstEachDay(times []Time, i int) Weight {
	if i == 0 || m.Zone.Midnight(times[i]) != m.Zone.Midnight(times[i-1]) {
		return Notable
	}
	return Noise
}

// CronRan logs the runs of a job.
func (m *Machine) CronRan(ticks []Time, account *Account, command string) {
	who := account.withID()
	for i, at := range ticks {
		pid := m.PID(at) + len(command)%64 // jobs of the same minute differ
		m.cron.say(at+2*Millisecond, m.firstEachDay(ticks, i), m.Distro.Either("CRON", "CROND"), pid+1, "(", account.Name, ") CMD (", command, ")")
		if m.Distro.Debian {
			m.Auth.say(at, Noise, "CRON", pid, "pam_unix(cron:session): session opened for user ", who, " by (uid=0)")
			m.Auth.say(at+60*Millisecond, Noise, "CRON", pid, "pam_unix(cron:session): session closed for user ", account.Name)
		} else {
			m.cron.say(at+60*Millisecond, Noise, "CROND", pid, "(", account.Name, ") CMDEND (", command, ")")
		}
	}
}

// CronLog gives the log that cron and at write to.
func (m *Machine) CronLog() *Log { return m.cron }

// TimerRan logs the runs of a timer's service.
func (m *Machine) TimerRan(ticks []Time, unit, description string) {
	for i, at := range ticks {
		m.Syslog.say(at, m.firstEachDay(ticks, i), "systemd", 1, m.UnitStarted(unit, description))
		m.Syslog.say(at+300*Millisecond, Noise, "systemd", 1, unit, ": Deactivated successfully.")
	}
}

// LookUp logs queries for a name.
func (m *Machine) LookUp(kind, name string, times ...Time) {
	if m.member != nil {
		m.lookUpOnSite(kind, name, times)
		return
	}
	const resolverPID = 701
	for i, at := range times {
		m.Resolver.line(at+90*Millisecond, m.firstEachDay(times, i))
		m.Resolver.extendTo(m.calendar.appendYearless(m.Resolver.text, at+90*Millisecond))
		m.Resolver.words(" dnsmasq[").number(resolverPID).words("]: query[", kind, "] ", name, " from 127.0.0.1")
	}
}

func (m *Machine) runJobs(dice draw.Stream) {
	m.CronRan(m.Ticks(m.Distro.Hourly(), m.Start), m.Root, hourlyJobs(m.Distro))

	for range 1 + m.Scale.Furnishing {
		name, monitor := m.NewName(dice), m.NewDomain(dice)
		program, state, at := dice.Of("/usr/local/bin/", "/usr/local/sbin/")+name, "/var/lib/"+name+"/last-run", m.LongAgo()
		schedule := Schedule{dice.Between(0, 59), dice.Between(1, 3)}
		m.Create(program, 0o755, m.Root, at, Text("#!/bin/sh\ndf -P / > "+state+"\ncurl -fsS https://"+monitor+"/ping/"+dice.Token(draw.Hex, 12)+"\n"))
		m.Create("/etc/cron.d/"+name, 0o644, m.Root, at+Minute, Text(schedule.String()+" root "+program+"\n"))
		ticks := m.Ticks(schedule, m.Start)
		m.CronRan(ticks, m.Root, program)
		m.LookUp("A", monitor, ticks...)
		m.Create(state, 0o644, m.Root, at+Hour, Content{}).Rewrite(ticks[len(ticks)-1], Text("/dev/vda1 41152736 "+dice.Number(4e6, 3e7)+" /\n"))
	}
	daily := func() []Time { return m.Ticks(Schedule{dice.Between(0, 59), 24}, m.Start) }
	m.TimerRan(daily(), "systemd-tmpfiles-clean.service", "Cleanup of Temporary Directories")
	m.TimerRan(m.Ticks(Schedule{0, 24}, m.Start), "logrotate.service", "Rotate log files")
}

func (m *Machine) upgrade(dice draw.Stream) {
	for _, p := range draw.Sample(dice, m.packages[firstUpgradable:], 1+m.Scale.Furnishing) {
		// The timer fires soon after six in the morning.
		at := m.Zone.Midnight(During(dice, m.Start+Day, m.End-8*Hour)) + During(dice, 6*Hour, 7*Hour)
		m.TimerRan([]Time{at - 20*Second}, m.Distro.Either("apt-daily-upgrade.service", "dnf-automatic.service"), "Automatic package upgrades")
		m.Install(p, at, "/usr/bin/unattended-upgrade", nil)
	}
}

func (m *Machine) lookUpNames(dice draw.Stream) {
	for range 3 + 2*m.Scale.Furnishing {
		name := m.NewDomain(dice)
		if dice.OneIn(3) {
			name = draw.Pick(dice, m.Peers).Name
		}
		m.LookUp("A", name, m.Ticks(Schedule{dice.Between(0, 59), draw.Pick(dice, []int{4, 6, 12})}, m.Start)...)
	}
}

var guessedNames = strings.Fields("root root root admin admin test user ubuntu oracle git pi ftpuser guest deploy support mysql jenkins")

// GuessedName draws an account that a scanner would try. On a busy host, some know the staff's.
func (m *Machine) GuessedName(dice draw.Stream) string {
	if m.Scale.Furnishing > 0 && dice.OneIn(10) {
		return draw.Pick(dice, m.Staff).Name
	}
	return draw.Pick(dice, guessedNames)
}

func (m *Machine) sufferGuesses(dice draw.Stream) {
	for range m.Scale.Guesses * m.Scale.Days {
		from, at := m.NewAddress(dice), m.AnyTime(dice)
		for range dice.Between(1, 4) {
			at = m.Fail(dice, at, Noise, m.GuessedName(dice), from, dice.Between(1, 2)) + During(dice, Second, 40*Second)
		}
	}
}

var routine = strings.Split("id;w;uptime;df -h;free -m;ls -la;ps aux;ss -tlnp;uname -a;ip a;last -n 10;ls /tmp;top;cat /etc/os-release;hostname", ";")

// LookAround runs commands that change nothing.
func (s *Session) LookAround(least, most int) {
	for _, line := range draw.Sample(s.dice, routine, s.dice.Between(least, most)) {
		s.Run(s.Account, line)
	}
}

// Visit is a login in which a person only looks.
func (m *Machine) Visit(dice draw.Stream, person *Account, at Time) *Session {
	s := m.Login(dice, person, at)
	s.LookAround(1, 3)
	if person.Admin && dice.OneIn(2) {
		s.Run(m.Root, dice.Of("journalctl -n 50", "systemctl --failed", "tail -n 100 "+m.Syslog.path, "du -sh /var/log", "ss -tnp"))
	}
	if person.Admin && dice.OneIn(4) {
		s.Run(m.Root, "bash")
		shell := len(s.Commands) - 1
		s.RootShell = true
		for _, line := range draw.Sample(dice, routine, dice.Between(1, 4)) {
			s.Run(m.Root, line)
		}
		s.Commands[shell].Done = s.Now + 5*Second
	}
	s.Wait(20*Second, 25*Minute)
	return s
}

// Mail delivers a message to root.
func (m *Machine) Mail(at Time, from, subject, body string) {
	m.Create("/var/mail/root", 0o600, m.Root, at, Text("From "+from+" "+m.Zone.Format(at, "Mon Jan _2 15:04:05 2006")+
		"\nFrom: "+from+"\nTo: root@"+m.Name+"\nSubject: "+subject+"\n\n"+body+"\n"))
}
