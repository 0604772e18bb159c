package auditd

import (
	"strconv"
	"strings"
	"time"

	"github.com/elastic/go-libaudit/v2/auparse"
)

// ID is what the lines of one event share. The stamp is seconds.millis:serial.
type ID struct{ Node, Stamp string }

// Line is one audit record, without its ID.
type Line struct {
	Kind, Body string
	// Apart is set for a line that a citation of its event would not show.
	Apart *Place
}

// Event is the lines of one ID.
type Event struct {
	ID
	Time   time.Time
	Serial int64
	Lines  []Line

	// command stands in for arguments that a log has already joined.
	command string
	// offset and end span its first unbroken run of lines.
	offset, end int64
	size        int
	// interpreted is set for what ausearch -i printed.
	interpreted bool
}

// ReadStamp sets the time and serial number from the ID, and reports whether it has them.
func (e *Event) ReadStamp() bool {
	seconds, rest, _ := strings.Cut(e.Stamp, ".")
	fraction, rest, _ := strings.Cut(rest, ":")
	whole, err1 := strconv.ParseUint(seconds, 10, 34)
	millis, err2 := strconv.ParseUint(fraction, 10, 10)
	serial, err3 := strconv.ParseInt(rest, 10, 64)
	if err1 != nil || err2 != nil || err3 != nil {
		return false
	}
	e.Time = time.UnixMilli(int64(whole*1000 + millis)).UTC()
	e.Serial = serial
	return true
}

// Cut splits the daemon's "node=web type=CWD msg=audit(1700000000.123:45): cwd=...", and the kernel's
// "type=1307 audit(1700000000.123:45): cwd=...".
func Cut(text string) (id ID, l Line, ok bool) {
	if rest, named := strings.CutPrefix(text, "node="); named {
		id.Node, text, _ = strings.Cut(rest, " ")
	}
	if text, ok = strings.CutPrefix(text, "type="); !ok {
		return id, l, false
	}
	l.Kind, text, _ = strings.Cut(text, " ")
	text, byDaemon := strings.CutPrefix(text, "msg=")
	if text, ok = strings.CutPrefix(text, "audit("); !ok {
		return id, l, false
	}
	if !byDaemon {
		l.Kind = kindOf(l.Kind)
	}
	id.Stamp, text, ok = strings.Cut(text, ")")
	l.Body = strings.TrimLeft(text, ": ")
	return id, l, ok
}

// CutBare splits journald's wording, which has no ID: "CWD cwd=...", or "<audit-1307> cwd=..." in old releases.
func CutBare(text string) (l Line, ok bool) {
	kind, body, _ := strings.Cut(text, " ")
	if number, old := strings.CutPrefix(kind, "<audit-"); old {
		kind = strings.TrimSuffix(number, ">")
	}
	kind = kindOf(strings.TrimPrefix(kind, "AUDIT"))
	isOdd := func(r rune) bool { return r != '_' && (r < 'A' || r > 'Z') && (r < '0' || r > '9') }
	return Line{Kind: kind, Body: body}, kind != "" && !strings.ContainsFunc(kind, isOdd)
}

func kindOf(nameOrNumber string) string {
	if nameOrNumber == "" || nameOrNumber[0] > '9' {
		return nameOrNumber
	}
	if number, err := strconv.ParseUint(nameOrNumber, 10, 16); err == nil {
		return auparse.AuditMessageType(number).String()
	}
	return nameOrNumber
}

// StartsProgram reports whether a SYSCALL line is that of a program's start, and gives the program's name.
func (l Line) StartsProgram() (name string, ok bool) {
	p := Interpreter{fields: collect(nil, l.Body)}
	return p.get("comm"), strings.HasPrefix(p.systemCall(), "execve") && p.get("success") == "yes"
}

// FollowsCall reports whether the line only adds to the SYSCALL line before it.
func (l Line) FollowsCall() bool {
	switch l.Kind {
	case "EXECVE", "CWD", "PATH", "PROCTITLE", "SOCKADDR", "BPRM_FCAPS", "EOE":
		return true
	}
	return false
}
