// Package ecar reads the extended Cyber Analytics Repository model, in which endpoint sensors
// log processes, files, flows and logins. See ecar.md in github.com/FiveDirections/OpTC-data.
package ecar

import (
	"cmp"
	"path"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Parser gives one record for each event. Those of Windows hosts are skipped, since no rule could judge them.
var Parser = &artifact.Parser{
	Name: "ecar", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Named:    func(name string) bool { return name == "ecar.json" || strings.HasSuffix(name, ".ecar.json") },
	Matches: func(head []byte) bool {
		return artifact.Mostly(head, func(line string) bool {
			e, ok := readEvent(line)
			return ok && e.objectID != ""
		})
	},
	Parse: parse,
}

const (
	maxSessions = 1 << 16
	// systemLogon is the logon_id of what no user started.
	systemLogon = "0x3e7"
)

type sessionKey struct {
	host   string
	number int64
}

type reader struct {
	r artifact.Record
	// owners has who logged in to each open session, since sudo changes a process's principal.
	owners map[sessionKey]string
}

func parse(in *artifact.Input) error {
	p := reader{owners: map[sessionKey]string{}}
	return in.Lines(func(line artifact.Line) bool {
		e, ok := readEvent(line.Text)
		switch {
		case !ok:
			in.Skip(line.Offset, "a line that is not a whole eCAR event")
			return true
		case e.isOfWindows():
			in.Skip(line.Offset, "an event of a Windows host")
			return true
		}
		p.r = artifact.Record{
			Offset: line.Offset, Length: line.Length(), Time: e.time, Host: e.host, PID: e.pid,
			Extra: append(p.r.Extra[:0], artifact.Field{Name: "object", Value: e.object}, artifact.Field{Name: "operation", Value: e.action}),
		}
		p.understand(&e)
		return in.Emit(&p.r)
	})
}

var fileChanges = map[string]string{
	"CREATE": artifact.Created, "WRITE": artifact.Written, "MODIFY": artifact.Written, "DELETE": artifact.Deleted, "RENAME": artifact.Renamed,
}

func (p *reader) understand(e *event) {
	r := &p.r
	subject := cmp.Or(e.command, e.image)
	switch e.object {
	case "USER_SESSION":
		p.understandSession(e)
		subject = cmp.Or(r.Source, "the console")
	case "PROCESS":
		p.describeProcess(e)
		if e.action == "CREATE" && subject != "" {
			r.Action, r.Name, r.Command = artifact.Executed, e.image, subject
		}
	case "FILE":
		p.describeProcess(e)
		r.Name, r.Method = cmp.Or(e.newPath, e.path), fileChanges[e.action]
		subject = r.Name
		if r.Name != "" && r.Method != "" {
			r.Action = artifact.FileChanged
		} else if r.Name != "" && e.action == "READ" {
			r.Action = artifact.FileRead
		}
	case "FLOW":
		p.describeProcess(e)
		p.understandFlow(e)
		subject = r.Source + " > " + r.Destination + " port " + strconv.Itoa(r.DestinationPort)
	}
	r.Message = e.object + " " + e.action + " " + subject
	if e.principal != "" {
		r.Message += " (" + e.principal + ")"
	}
}

func (p *reader) describeProcess(e *event) {
	r := &p.r
	r.Process = &artifact.Process{
		Program: e.image, Folder: e.folder, Account: e.principal, Session: e.session,
		ParentPID: e.parentPID, ParentProgram: e.parentImage, ParentCommand: e.parentCommand,
	}
	r.As, r.Command = e.principal, e.command
	if e.image != "" {
		r.Program = path.Base(e.image)
	}
	switch {
	case e.session > 0:
		r.User = cmp.Or(p.owners[sessionKey{e.host, e.session}], e.principal)
	case strings.EqualFold(e.logon, systemLogon):
		r.Process.Session = artifact.NoSession
	}
}

func (p *reader) understandSession(e *event) {
	r := &p.r
	r.User, r.Source, r.SourcePort = e.principal, e.source, e.sourcePort
	r.Process = &artifact.Process{Account: e.principal, Session: e.session}
	key := sessionKey{e.host, e.session}
	switch {
	case r.User == "":
	case e.action == "LOGIN" && e.failed:
		r.Action = artifact.LoginFailed
	case e.action == "LOGIN":
		r.Action = artifact.Login
		if len(p.owners) < maxSessions {
			p.owners[sessionKey{strings.Clone(e.host), e.session}] = strings.Clone(r.User)
		}
	case e.action == "LOGOUT":
		r.Action = artifact.Logout
		delete(p.owners, key)
	}
}

var transports = map[string]string{"1": "icmp", "6": "tcp", "17": "udp"}

func (p *reader) understandFlow(e *event) {
	r := &p.r
	r.Source, r.SourcePort, r.Destination, r.DestinationPort = e.source, e.sourcePort, e.destination, e.destinationPort
	r.Method = cmp.Or(transports[e.transport], strings.ToLower(e.transport))
	if e.failed {
		r.Extra = append(r.Extra, artifact.Field{Name: "outcome", Value: "failure"})
	}
	begins := e.action == "CONNECT" || e.action == "START"
	switch {
	case !begins || r.Destination == "":
	case strings.EqualFold(e.direction, "outbound"):
		r.Action = artifact.Connected
	case strings.EqualFold(e.direction, "inbound"):
		r.Action = artifact.Accepted
	}
}
