package sigma

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/docker"
	"github.com/postmortem/postmortem/internal/triage/artifact/journal"
	"github.com/postmortem/postmortem/internal/triage/artifact/syslog"
	"github.com/postmortem/postmortem/internal/triage/artifact/vsftpd"
	"github.com/postmortem/postmortem/internal/triage/artifact/zeek"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// scanner turns records, one at a time, into the events that rules are written for.
type scanner struct {
	// found is given each event of the subject, with its services and the audit line that it was, if any.
	found func(e *event, of services, line *auditd.Line)
	// events is by the name of their kind. The fixed kinds are also kept by themselves, to spare a lookup.
	events map[string]*event
	fixed  map[*kind]*event

	subject subject
	parents parents
	line    auditd.Line

	// These are of the file that is being read.
	file        *evidence.File
	ofFile      services
	hasMessages bool
	zeekLog     string
	lastLog     string
	lastZeek    *event
}

func newScanner(set *Set, found func(*event, services, *auditd.Line)) *scanner {
	s := &scanner{found: found, events: map[string]*event{}, fixed: map[*kind]*event{}}
	for name, t := range set.tables {
		s.events[name] = set.newEvent(name)
		s.fixed[t.kind] = s.events[name]
	}
	return s
}

var zeekFileName = regexp.MustCompile(`^[a-z][a-z0-9]*(_[a-z][a-z0-9]*)*`)

func (s *scanner) open(r *artifact.Record) {
	s.file, s.ofFile = r.File, servicesOfFile(r)
	s.zeekLog = zeekFileName.FindString(strings.ToLower(r.File.Name()))
	s.hasMessages = slices.ContainsFunc(messageLogs, func(p *artifact.Parser) bool { return p.Name == r.Parser })
}

// messageLogs hold free text, unlike the logs of logins, packages and typed commands.
var messageLogs = []*artifact.Parser{
	syslog.Parser, syslog.JSONParser, syslog.SSHParser, syslog.SudoParser, vsftpd.Parser,
	journal.Parser, journal.JSONParser, journal.ExportParser, journal.VerboseParser,
	docker.Parser, docker.CRIParser, docker.TimestampsParser,
}

func (s *scanner) scan(topic artifact.Topic, r *artifact.Record) {
	if r.File != s.file {
		s.open(r)
	}
	s.subject = subject{Record: r}
	switch topic {
	case artifact.System:
		s.scanSystem(r)
	case artifact.Web:
		s.scanWeb(r)
	case artifact.Network:
		s.scanNetwork(r)
	default:
	}
}

// try fills in and matches an event of a kind whose fields are fixed.
func (s *scanner) try(k *kind, of services) {
	e := s.fixed[k]
	if e == nil {
		return
	}
	e.reset()
	for slot, read := range e.readers {
		if read == nil {
			continue
		}
		if value := read(&s.subject); value != "" {
			e.put(slot, value)
		}
	}
	s.found(e, of, nil)
}

func (s *scanner) scanSystem(r *artifact.Record) {
	audited := auditd.EventOf(r)
	if r.Action != "" {
		s.scanAction(r, audited)
	}
	if audited != nil {
		s.scanAudit(audited)
	}
	switch {
	case audited != nil || r.Action == artifact.Typed || r.Action == artifact.Executed:
		s.try(messages, anyService)
	case s.hasMessages:
		s.try(messages, anyService|ofSyslog|s.ofFile|servicesOfProgram(r.Program)|servicesOfFacility(r))
	}
}

func (s *scanner) scanAction(r *artifact.Record, audited *auditd.Event) {
	s.subject.commandLine = r.Command
	// The audit parser quotes arguments as a shell would need them, and rules expect them bare.
	if audited != nil && r.Action == artifact.Executed && strings.Contains(r.Command, "'") {
		s.subject.commandLine = cmp.Or(audited.CommandLine(), r.Command)
	}
	if r.Process != nil && r.Action != artifact.Running {
		s.subject.process = *r.Process
		s.parents.complete(&s.subject)
		s.parents.note(&s.subject)
	}
	switch r.Action {
	case artifact.Boot:
		s.parents = parents{}
	case artifact.Executed:
		s.subject.process.Program = cmp.Or(s.subject.process.Program, r.Name)
		s.try(processes, anyService)
	case artifact.Sudo:
		s.scanSudo(r)
	case artifact.Connected:
		s.try(connections, anyService)
	case artifact.FileChanged:
		s.scanFileChange(r)
	case artifact.Lookup:
		s.try(lookups, anyService)
	}
}

// scanSudo takes the command for a process, since on most hosts no other log has it.
func (s *scanner) scanSudo(r *artifact.Record) {
	program, _, _ := strings.Cut(r.Command, " ")
	s.subject.process = artifact.Process{Program: program, Folder: sudoFolder(&s.subject)}
	s.try(processes, anyService)
}

func (s *scanner) scanFileChange(r *artifact.Record) {
	switch r.Method {
	case artifact.Created, artifact.Written, artifact.Renamed:
		s.try(writtenFiles, anyService)
	case artifact.Deleted:
		s.try(deletedFiles, anyService)
	}
}

func (s *scanner) scanAudit(audited *auditd.Event) {
	e := s.fixed[auditLines]
	if e == nil {
		return
	}
	for s.line = range audited.Entries() {
		fillAudit(e, s.line)
		s.found(e, anyService, &s.line)
	}
}

func fillAudit(e *event, line auditd.Line) {
	e.reset()
	e.putNamed("type", line.Kind)
	var arch, call string
	hadHex := line.Fields(func(name, value string) {
		switch {
		case name == "arch":
			arch = value
		case name == "syscall":
			call = value
		case value == "" && line.Kind != "EXECVE":
			return
		}
		e.putNamed(name, value)
	})
	if call != "" {
		e.putNamed(callName, auditd.CallName(arch, call))
	}
	if e.keywords {
		e.put(wholeText, auditText(line, hadHex))
	}
}

// auditText is the line without its stamp. One that has hex is written again without it.
func auditText(line auditd.Line, hadHex bool) string {
	if !hadHex {
		return "type=" + line.Kind + " " + line.Body
	}
	var text strings.Builder
	text.WriteString("type=" + line.Kind)
	line.Fields(func(name, value string) { text.WriteString(" " + name + `="` + value + `"`) })
	return text.String()
}

func (s *scanner) scanWeb(r *artifact.Record) {
	if r.Action != artifact.Request && s.hasMessages { // a container's output
		s.scanSystem(r)
		return
	}
	if r.Action != artifact.Request {
		s.try(webErrors, cmp.Or(webServers[r.Program], ofApache|ofNginx))
		return
	}
	s.try(webRequests, anyService)
	if host, _ := splitTarget(r); host != "" {
		s.try(proxyRequests, anyService)
	}
}

func (s *scanner) scanNetwork(r *artifact.Record) {
	if r.Parser == zeek.Parser.Name {
		s.scanZeek(r)
	}
	s.scanTraffic(r)
	for _, carried := range r.Within {
		s.scanTraffic(carried)
	}
}

func (s *scanner) scanTraffic(r *artifact.Record) {
	s.subject.Record = r
	switch r.Action {
	case artifact.Request:
		s.try(proxyRequests, anyService)
	case artifact.Lookup:
		s.try(lookups, anyService)
	}
}

func (s *scanner) scanZeek(r *artifact.Record) {
	log, _ := r.Field("_path").(string)
	if log = cmp.Or(log, s.zeekLog); log != s.lastLog {
		name, _, _ := strings.Cut(log, "-")
		s.lastLog, s.lastZeek = strings.Clone(log), s.events[zeekPrefix+name]
	}
	e := s.lastZeek
	if e == nil {
		return
	}
	e.reset()
	var values []string
	for _, column := range r.Extra {
		if slot := e.slots[column.Name]; slot != wholeText {
			e.put(slot, extraText(column.Value))
		}
		if e.keywords {
			values = append(values, extraText(column.Value))
		}
	}
	if e.keywords {
		e.put(wholeText, strings.Join(values, "\t"))
	}
	s.found(e, anyService, nil)
}
