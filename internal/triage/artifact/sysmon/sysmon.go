// Package sysmon reads the XML events of Sysmon for Linux, one to a line. They are mostly messages in
// a system log, and sometimes exported to a file of their own.
package sysmon

import (
	"cmp"
	"html"
	"path"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Parser reads a file of nothing but events.
var Parser = &artifact.Parser{
	Name: "sysmon", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Commands,
	Matches:  func(head []byte) bool { return artifact.Mostly(head, isEvent) },
	Parse: func(in *artifact.Input) error {
		reader := NewReader(in.File.Host)
		var r artifact.Record
		return in.Lines(func(line artifact.Line) bool {
			r = artifact.Record{Offset: line.Offset, Length: line.Length(), Message: line.Text}
			if !reader.Understand(&r, line.Text) {
				in.Skip(line.Offset, "a line that is not a whole event of Sysmon for Linux")
				return true
			}
			return in.Emit(&r)
		})
	},
}

func isEvent(text string) bool {
	const providerWithin = 200
	return strings.HasPrefix(text, "<Event") && strings.Contains(text[:min(len(text), providerWithin)], "Linux-Sysmon")
}

const (
	processCreate  = "1"
	networkConnect = "3"
	fileCreate     = "11"
	fileDelete     = "23"

	unsetSession = "4294967295"
	maxSessions  = 1 << 16
)

// Reader understands the events of one file.
type Reader struct {
	users map[int64]string
	// owners has the first account but root that was seen in each session.
	owners map[int64]string
}

// NewReader names login uids by the host's accounts.
func NewReader(host *evidence.Host) *Reader {
	return &Reader{users: utmp.AccountsOf(host).ByUID, owners: map[int64]string{}}
}

// Understand fills in a record, and reports whether the text is a whole event. It keeps a time and a host that are set.
func (p *Reader) Understand(r *artifact.Record, text string) bool {
	header, data, _ := strings.Cut(text, "<EventData>")
	if !isEvent(text) || !strings.HasSuffix(strings.TrimSpace(data), "</Event>") {
		return false
	}
	if r.Time.IsZero() {
		r.Time, _ = time.Parse(time.RFC3339Nano, strings.Trim(between(header, "SystemTime=", "/>"), `"' `))
	}
	r.Host = cmp.Or(r.Host, between(header, "<Computer>", "<"))
	e := readData(data)
	switch between(header, "<EventID>", "<") {
	case processCreate:
		r.Action, r.Name, r.Command = artifact.Executed, e.image, withScriptQuoted(cmp.Or(e.command, e.image))
	case networkConnect:
		if e.initiated != "true" {
			return true
		}
		r.Action, r.Method = artifact.Connected, e.transport
		r.Source, r.Destination = strings.TrimPrefix(e.source, "::ffff:"), strings.TrimPrefix(e.destination, "::ffff:")
		r.SourcePort, r.DestinationPort = number(e.sourcePort), number(e.destinationPort)
	case fileCreate:
		r.Action, r.Method, r.Name = artifact.FileChanged, artifact.Created, e.target
	case fileDelete:
		r.Action, r.Method, r.Name = artifact.FileChanged, artifact.Deleted, e.target
	default:
		return true
	}
	p.describeProcess(r, &e)
	return true
}

func (p *Reader) describeProcess(r *artifact.Record, e *event) {
	r.PID, r.As = number(e.pid), e.user
	r.Process = &artifact.Process{
		Program: e.image, Folder: e.folder, Account: e.user,
		ParentPID: number(e.parentPID), ParentProgram: e.parentImage, ParentCommand: e.parentCommand,
	}
	if e.image != "" {
		r.Program = path.Base(e.image)
	}
	switch e.session {
	case "":
	case unsetSession:
		r.Process.Session = artifact.NoSession
	default:
		r.Process.Session = int64(number(e.session))
		r.User = p.loggedIn(r.Process.Session, e)
	}
}

func (p *Reader) loggedIn(session int64, e *event) string {
	if e.loginUID == "0" {
		return "root"
	}
	if e.user != "root" && p.owners[session] == "" && len(p.owners) < maxSessions {
		p.owners[session] = strings.Clone(e.user)
	}
	if uid := number(e.loginUID); uid > 0 && p.users[int64(uid)] != "" {
		return p.users[int64(uid)]
	}
	return cmp.Or(p.owners[session], e.user)
}

// event is the EventData. What it does not give is empty.
type event struct {
	pid, image, command, folder, user, loginUID, session string
	parentPID, parentImage, parentCommand                string
	source, sourcePort, destination, destinationPort     string
	transport, initiated, target                         string
}

func readData(data string) (e event) {
	for element := range strings.SplitSeq(data, "</Data>") {
		start := strings.LastIndex(element, "<Data Name=")
		if start < 0 {
			continue
		}
		name, value, _ := strings.Cut(element[start+len("<Data Name="):], ">")
		if field := e.fieldOf(strings.Trim(name, `"'`)); field != nil && value != "-" {
			*field = html.UnescapeString(value)
		}
	}
	// Some versions mark a path with a plus sign.
	e.target = strings.TrimPrefix(e.target, "+")
	return e
}

func (e *event) fieldOf(name string) *string {
	switch name {
	case "ProcessId":
		return &e.pid
	case "Image":
		return &e.image
	case "CommandLine":
		return &e.command
	case "CurrentDirectory":
		return &e.folder
	case "User":
		return &e.user
	case "LogonId":
		return &e.loginUID
	case "TerminalSessionId":
		return &e.session
	case "ParentProcessId":
		return &e.parentPID
	case "ParentImage":
		return &e.parentImage
	case "ParentCommandLine":
		return &e.parentCommand
	case "SourceIp":
		return &e.source
	case "SourcePort":
		return &e.sourcePort
	case "DestinationIp":
		return &e.destination
	case "DestinationPort":
		return &e.destinationPort
	case "Protocol":
		return &e.transport
	case "Initiated":
		return &e.initiated
	case "TargetFilename":
		return &e.target
	}
	return nil
}

var beforeScript = regexp.MustCompile(`^(?:\S*/)?(?:(?:ba|da|z|k)?sh(?: -\w+)*? -[il]*c(?: --)?|python[\d.]* -c|(?:perl|ruby) -e|php -r) `)

// withScriptQuoted makes one argument again of what follows sh -c, since Sysmon joins arguments with bare spaces.
func withScriptQuoted(command string) string {
	start := beforeScript.FindString(command)
	if start == "" {
		return command
	}
	return start + "'" + strings.ReplaceAll(command[len(start):], "'", `'\''`) + "'"
}

func between(text, before, after string) string {
	_, text, _ = strings.Cut(text, before)
	text, _, _ = strings.Cut(text, after)
	return text
}

func number(text string) int {
	n, _ := strconv.Atoi(text)
	return max(n, 0)
}
