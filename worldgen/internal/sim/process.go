package sim

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// ProcessListPath holds the processes that were running when a site's host was collected.
const ProcessListPath = "/var/log/collection/ps.txt"

// Process is one run of a program on a site's host.
type Process struct {
	At          Time
	PID, Parent int
	As          *Account
	Line        string
	// Session is nil if no login started it.
	Session *Session
}

func (m *Machine) processRules() string {
	const execve = "-a always,exit -F arch=b64 -S execve "
	return "-D\n-b 8192\n" +
		execve + "-F auid>=1000 -F auid!=unset -k exec\n" +
		execve + "-F uid=" + m.Service.Name + " -k exec\n" +
		"-w /usr/bin/ssh -p x -k exec\n-w /usr/bin/tmux -p x -k exec\n"
}

// StartDaemon adds a process that runs until the collection, and gives its id. One that is older
// than the logs starts at boot.
func (m *Machine) StartDaemon(at Time, as *Account, line string) (pid int) {
	pid = m.PID(at)
	if at <= m.Start {
		at = m.Start + During(m.dice, 2*Second, 9*Second)
		pid, _ = strconv.Atoi(m.unique(func() string { return m.Name + "/" + m.dice.Number(400, 600) })[len(m.Name)+1:])
	}
	m.member.daemons = append(m.member.daemons, Process{At: at, PID: pid, Parent: 1, As: as, Line: line})
	return pid
}

// Exec records the start of a process, on a host that runs auditd.
func (m *Machine) Exec(p Process) {
	if !m.runsAuditd() {
		return
	}
	arguments := Command{Line: p.Line}.Arguments()
	program := arguments[0]
	arguments[0] = path.Base(program)
	m.audit.add(p.At, Noise, "SYSCALL", m.syscallRecord(p, program), "EXECVE", execveRecord(arguments))
}

func (m *Machine) syscallRecord(p Process, program string) string {
	login, session, terminal := unsetID, unsetID, "(none)"
	if s := p.Session; s != nil {
		login, session, terminal = strconv.Itoa(s.Account.UID), strconv.Itoa(s.number), strings.Replace(s.tty, "/", "", 1)
	}
	name, uid := path.Base(program), strconv.Itoa(p.As.UID)
	return "arch=c000003e syscall=59 success=yes exit=0 items=0 ppid=" + strconv.Itoa(p.Parent) + " pid=" + strconv.Itoa(p.PID) +
		" auid=" + login + " uid=" + uid + " gid=" + uid + " euid=" + uid + " tty=" + terminal + " ses=" + session +
		` comm="` + name[:min(len(name), 15)] + `" exe="` + program + `"` + m.subject(shellContext) + ` key="exec"`
}

// ServiceRuns records a line that a service has a shell run.
func (m *Machine) ServiceRuns(at Time, service int, line string) {
	shell := m.PID(at)
	m.Exec(Process{At: at, PID: shell, Parent: service, As: m.Service, Line: "sh -c '" + line + "'"})
	m.Exec(Process{At: at + 3*Millisecond, PID: shell + 1, Parent: shell, As: m.Service, Line: line})
}

// RenderProcesses audits each session's commands, and lists the daemons. It follows RenderSessions.
func (m *Machine) RenderProcesses() {
	for _, s := range m.sessions {
		if s.Parent == 0 {
			m.execShell(s)
			continue
		}
		for _, c := range s.Commands {
			m.ServiceRuns(c.At, s.Parent, c.Line)
		}
	}
	m.startEnabledServices()
	m.listDaemons()
}

func (m *Machine) execShell(s *Session) {
	if s.Account.UID < 1000 {
		return
	}
	shell := m.PID(s.Start) + 2
	m.Exec(Process{At: s.Start + 40*Millisecond, PID: shell, Parent: shell - 1, As: s.Account, Line: "bash", Session: s})
	for _, c := range s.Commands {
		if c.Forged {
			continue
		}
		p := Process{At: c.At, PID: m.PID(c.At), Parent: shell, As: s.Account, Line: c.Typed(), Session: s}
		if c.Sudo {
			m.Exec(p)
			p.At, p.Parent, p.PID = p.At+5*Millisecond, p.PID, p.PID+1
		}
		p.As, p.Line = c.As, c.Line
		m.Exec(p)
	}
}

// startEnabledServices starts the long-running units that were added while the logs ran.
func (m *Machine) startEnabledServices() {
	for _, f := range m.sortedFiles() {
		isNewDaemon := f.Birth > m.Start && strings.HasSuffix(f.Path, ".service") && strings.Contains(f.Text, "Restart=always")
		if isNewDaemon {
			_, settings, _ := strings.Cut(f.Text, "ExecStart=")
			line, _, _ := strings.Cut(settings, "\n")
			m.StartDaemon(f.MTime+20*Second, m.Root, line)
		}
	}
}

func (m *Machine) listDaemons() {
	daemons := m.member.daemons
	slices.SortStableFunc(daemons, func(a, b Process) int { return cmp.Compare(a.PID, b.PID) })
	const row = "%-10s %7v %7v %-20s %s\n"
	var list strings.Builder
	fmt.Fprintf(&list, row, "USER", "PID", "PPID", "STARTED", "COMMAND")
	fmt.Fprintf(&list, row, "root", 1, 0, m.Start, "/sbin/init")
	for _, p := range daemons {
		fmt.Fprintf(&list, row, p.As.Name, p.PID, p.Parent, p.At, p.Line)
	}
	m.Create(ProcessListPath, 0o600, m.Root, m.End, Text(list.String()))
}
