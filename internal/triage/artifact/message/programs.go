package message

import (
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/access"
	"github.com/postmortem/postmortem/internal/triage/artifact/sysmon"
)

// role is how a program's messages are read.
type role int

const (
	unknown role = iota
	sshd
	sudo
	cron
	dnsmasq
	systemd
	kernel
	audit
	webServer
	// byPattern programs are in rareMessages.
	byPattern
)

// nameOf drops the folder of /usr/sbin/cron, and the module of an old PAM's sshd(pam_unix).
func nameOf(program string) string {
	if strings.HasSuffix(program, ")") {
		program, _, _ = strings.Cut(program, "(")
	}
	return program[strings.LastIndexByte(program, '/')+1:]
}

func roleOf(name string) role {
	switch name {
	case "sshd", "sshd-session", "sshd-auth":
		return sshd
	case "sudo", "sudo-rs":
		return sudo
	case "CRON", "CROND", "cron", "crond":
		return cron
	case "dnsmasq":
		return dnsmasq
	case "systemd", "systemd-logind", "systemd-shutdown":
		return systemd
	case "kernel":
		return kernel
	case "audit", "audispd", "audisp-syslog":
		return audit
	case "nginx", "openresty", "apache", "apache2", "httpd", "lighttpd", "caddy", "haproxy", "traefik":
		return webServer
	}
	if rareMessages[name] != nil {
		return byPattern
	}
	return unknown
}

// roleOf remembers the last answer, since a program's lines come in runs.
func (s *Stream) roleOf(program string) role {
	if program != s.lastProgram {
		s.lastProgram, s.lastRole = program, roleOf(nameOf(program))
	}
	return s.lastRole
}

// Known reports whether a program is one of the system's own whose messages are understood.
func Known(program string) bool {
	role := roleOf(nameOf(program))
	return role != unknown && role != webServer
}

// understand sets the Action of an entry, and its fields. It reports whether an earlier entry took this one in.
func (s *Stream) understand(e *Entry) (absorbed bool) {
	role := s.roleOf(e.Program)
	e.Text = respaced(artifact.WithoutColours(e.Text), role)
	e.unfold()
	if s.unwrap(e, role) {
		role = s.roleOf(e.Program)
		e.Text = respaced(e.Text, role)
		e.unfold()
	}
	r, text := &e.Record, e.Text
	if role != kernel && role != unknown {
		text = withoutLevel(text)
	}
	if strings.HasSuffix(e.Program, ")") {
		text = inPresentWording(e.Program, text)
	}
	switch role {
	case sshd:
		s.understandSSH(e, text)
	case sudo:
		return s.understandSudo(e, text)
	case cron:
		understandCron(r, text)
	case dnsmasq:
		understandDnsmasq(r, text)
	case systemd:
		understandSystemd(r, text)
	case kernel:
		if !s.understandAudit(e, withoutKernelPrefix(text)) {
			matchRare(r, text, kernelMessages)
		}
	case audit:
		s.understandAudit(e, text)
	case webServer:
		s.understandRequest(e)
	case byPattern:
		matchRare(r, text, rareMessages[nameOf(e.Program)])
		if e.Unprivileged && r.Action.Kind() == artifact.Logins {
			r.Action = ""
		}
	case unknown:
		s.understandCarried(e)
	}
	return false
}

// understandCarried reads the lines of audit logs and access logs that are passed on under any name.
func (s *Stream) understandCarried(e *Entry) {
	switch {
	case e.Program == "sysmon":
		s.understandSysmon(e)
	case strings.HasPrefix(e.Text, "type=") || strings.HasPrefix(e.Text, "node="):
		if s.mayRelay(e) {
			s.understandAudit(e, e.Text)
		}
	case e.Container != "" || e.Program == "" || namesWebLog(e.Program):
		s.understandRequest(e)
	}
}

func (s *Stream) understandSysmon(e *Entry) {
	if e.Unprivileged {
		return
	}
	if s.sysmon == nil {
		s.sysmon = sysmon.NewReader(s.in.File.Host)
	}
	s.sysmon.Understand(&e.Record, e.Text)
}

func namesWebLog(tag string) bool {
	return strings.HasSuffix(tag, "access") || strings.HasPrefix(tag, "nginx") || strings.HasPrefix(tag, "apache") || strings.HasPrefix(tag, "httpd")
}

func (s *Stream) understandRequest(e *Entry) {
	s.request = artifact.Record{Extra: s.request.Extra[:0]}
	if access.Read(&s.request, e.Text, s.in.Clock.Zone) {
		s.request.Message = e.Message
		if !e.Time.IsZero() {
			s.request.Time = e.Time
		}
		e.adopt(&s.request)
	}
}

// unfold reads rsyslog's "message repeated 2 times: [ ...]".
func (e *Entry) unfold() {
	if folded, ok := strings.CutPrefix(e.Text, "message repeated "); ok {
		count, inner, _ := strings.Cut(folded, " times: [")
		e.Text = strings.TrimSpace(strings.TrimSuffix(inner, "]"))
		if e.Count == 0 {
			e.Count = Repeats(count)
		}
	}
}

const maxRepeats = 1_000_000

// Repeats reads how many times a folded message came.
func Repeats(count string) int {
	n, _ := strconv.Atoi(count)
	return min(n, maxRepeats)
}

// inPresentWording turns "sshd(pam_unix): session opened" into "pam_unix(sshd:session): session opened".
func inPresentWording(program, text string) string {
	service, module, _ := strings.Cut(strings.TrimSuffix(program, ")"), "(")
	if !strings.HasPrefix(module, "pam_") {
		return text
	}
	switch first, _ := cutWord(text); {
	case first == "session":
		return module + "(" + service + ":session): " + text
	case first == "password":
		return module + "(" + service + ":chauthtok): " + text
	case number(first) > 0:
		return "PAM " + text
	}
	return module + "(" + service + ":auth): " + text
}

func understandCron(r *artifact.Record, text string) {
	user, rest := cutWord(strings.TrimPrefix(text, "crond: "))
	if command, ok := strings.CutPrefix(rest, "CMD ("); ok {
		r.Action, r.User, r.Command = artifact.JobRan, strings.Trim(user, "()"), strings.TrimSpace(strings.TrimSuffix(command, ")"))
	} else if who, command, ok := strings.Cut(rest, " cmd "); ok && user == "USER" { // BusyBox
		r.Action, r.User, r.Command = artifact.JobRan, word(who), command
	}
}

func understandDnsmasq(r *artifact.Record, text string) {
	if _, query, ok := strings.Cut(text, "query["); ok {
		if words := strings.Fields(query); len(words) == 4 {
			r.Action, r.Name, r.Source = artifact.Lookup, words[1], words[3]
		}
	}
}

func understandSystemd(r *artifact.Record, text string) {
	announced := strings.HasPrefix(text, "System is rebooting") || strings.HasPrefix(text, "System is powering down")
	if announced || r.PID == 1 && text == "Shutting down." {
		r.Action = artifact.Shutdown
	}
}
