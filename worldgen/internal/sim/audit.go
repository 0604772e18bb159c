package sim

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
)

// AuditRulesPath is where the audit rules are kept.
const AuditRulesPath = "/etc/audit/rules.d/audit.rules"

// AuditLogPath is where auditd writes.
const AuditLogPath = "/var/log/audit/audit.log"

const auditRules = `-D
-b 8192
-a never,user -F subj_type=crond_t
-a always,exit -F arch=b64 -S execve -F euid=0 -F auid!=unset -k root_commands
`

// auditTrail holds events until they can be numbered in time order.
type auditTrail struct {
	events    []auditEvent
	stoppedAt Time
}

type auditEvent struct {
	at     Time
	number int
	weight Weight
	// records alternates each record's type and its fields.
	records []string
}

const (
	unsetID      = "4294967295"
	sshdContext  = " subj=system_u:system_r:sshd_t:s0-s0:c0.c1023"
	shellContext = " subj=unconfined_u:unconfined_r:unconfined_t:s0-s0:c0.c1023"
)

func (m *Machine) runsAuditd() bool {
	if m.member != nil {
		return m.member.Audited
	}
	return !m.Distro.Debian
}

// subject gives an SELinux context, or what a kernel without SELinux logs in its place.
func (m *Machine) subject(context string) string { return m.Distro.Either(" subj=unconfined", context) }

func (t *auditTrail) add(at Time, weight Weight, records ...string) {
	t.events = append(t.events, auditEvent{at, len(t.events), weight, records})
}

// StopAudit turns auditing off for good.
func (m *Machine) StopAudit(s *Session) {
	m.audit.add(s.Now+20*Millisecond, Notable, "CONFIG_CHANGE", "op=set audit_enabled=0 old=1 "+s.auditIDs()+shellContext+" res=1")
	m.audit.stoppedAt = s.Now + Second
}

func (s *Session) auditIDs() string {
	if s.NoLogin && s.Inside == nil {
		return "auid=" + unsetID + " ses=" + unsetID
	}
	return "auid=" + strconv.Itoa(s.Account.UID) + " ses=" + strconv.Itoa(s.number)
}

func (m *Machine) auditLogin(s *Session) {
	if !m.runsAuditd() {
		return
	}
	sshd := "pid=" + strconv.Itoa(m.PID(s.Start)) + " uid=0 " + s.auditIDs() + m.subject(sshdContext) + " msg='op=login id=" + strconv.Itoa(s.Account.UID) +
		` exe="/usr/sbin/sshd" hostname=`
	m.audit.add(s.Start+30*Millisecond, Notable, "USER_LOGIN", sshd+s.From+" addr="+s.From+" terminal=/dev/"+s.tty+" res=success'")
	m.audit.add(s.Now, Notable, "USER_LOGOUT", sshd+"? addr=? terminal=/dev/"+s.tty+" res=success'")
}

func (m *Machine) auditFailure(at Time, weight Weight, pid int, user, from string, known bool) {
	if !m.runsAuditd() {
		return
	}
	if !known {
		user = "(unknown)"
	}
	m.audit.add(at, weight, "USER_LOGIN", "pid="+strconv.Itoa(pid)+" uid=0 auid="+unsetID+" ses="+unsetID+m.subject(sshdContext)+
		` msg='op=login acct="`+user+`" exe="/usr/sbin/sshd" hostname=? addr=`+from+" terminal=ssh res=failed'")
}

// The rule leaves out processes that no login started. A site has other rules, which RenderProcesses follows.
func (m *Machine) audits(s *Session, c Command) bool {
	return m.member == nil && m.runsAuditd() && !s.NoLogin && c.As.UID == 0
}

func (m *Machine) auditCommand(s *Session, c Command) {
	arguments, pid := c.Arguments(), m.PID(c.At)
	program := arguments[0]
	arguments[0] = path.Base(program)
	m.audit.add(c.At+5*Millisecond, Notable,
		"SYSCALL", "arch=c000003e syscall=59 success=yes exit=0 a0=55d0c1a4e2b0 a1=55d0c1a51f40 a2=55d0c1a3c870 a3=0 items=0 ppid="+strconv.Itoa(pid)+
			" pid="+strconv.Itoa(pid+1)+" auid="+strconv.Itoa(s.Account.UID)+" uid=0 gid=0 euid=0 suid=0 fsuid=0 egid=0 sgid=0 fsgid=0 tty="+
			strings.Replace(s.tty, "/", "", 1)+" ses="+strconv.Itoa(s.number)+` comm="`+arguments[0][:min(len(arguments[0]), 15)]+`" exe="`+program+`"`+
			shellContext+` key="root_commands"`,
		"EXECVE", execveRecord(arguments),
		"CWD", `cwd="`+s.Account.Home+`"`)
}

func execveRecord(arguments []string) string {
	record := strconv.AppendInt(append(make([]byte, 0, 256), "argc="...), int64(len(arguments)), 10)
	for i, argument := range arguments {
		record = append(strconv.AppendInt(append(record, " a"...), int64(i), 10), '=')
		if strings.ContainsAny(argument, ` "`) {
			record = fmt.Appendf(record, "%X", argument)
		} else {
			record = append(append(append(record, '"'), argument...), '"')
		}
	}
	return string(record)
}

// RenderAudit writes auditd's log, on a host that has one.
func (m *Machine) RenderAudit() {
	if !m.runsAuditd() {
		return
	}
	log := m.newLog(AuditLogPath, 0o600, 0)
	m.audit.add(m.Start+2*Second, Noise, "DAEMON_START", "op=start ver=3.1.2 format=raw kernel="+m.Distro.Kernel+" auid="+unsetID+
		" pid=588 uid=0 ses="+unsetID+m.subject(" subj=system_u:system_r:auditd_t:s0")+" res=success")
	slices.SortFunc(m.audit.events, func(a, b auditEvent) int { return cmp.Or(cmp.Compare(a.at, b.at), a.number-b.number) })
	for serial, event := range m.audit.events {
		if m.audit.stoppedAt != 0 && event.at > m.audit.stoppedAt {
			break
		}
		for record := range slices.Chunk(event.records, 2) {
			log.line(event.at, event.weight).words("type=", record[0], " msg=audit(").number(int(event.at / Second)).words(".")
			log.extendTo(appendDigits(log.text, int(event.at%Second/Millisecond), 3))
			log.words(":").number(100+serial).words("): ", record[1])
		}
	}
}
