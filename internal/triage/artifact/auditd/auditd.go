// Package auditd reads the Linux audit daemon's logs, raw or enriched, and joins their lines into events.
package auditd

import (
	"strconv"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/utmp"
)

// An event waits for more of its lines until this many others, or this many bytes, are waiting too.
const windowEvents, windowBytes = 512, 16 << 20

// Parser reads audit.log, and what ausearch prints without --interpret.
var Parser = &artifact.Parser{
	Name: "auditd", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Commands,
	Named:    func(name string) bool { return name == "audit.log" },
	Matches: func(head []byte) bool {
		found := false
		return artifact.Mostly(head, func(text string) bool {
			id, _, _ := cutLine(text)
			_, _, ok := readStamp(id.stamp)
			found = found || ok
			return ok || isDivider(text)
		}) && found
	},
	Parse: parse,
}

// identity is what the lines of one event share. The stamp is seconds.millis:serial.
type identity struct{ node, stamp string }

type line struct{ kind, body string }

type event struct {
	identity
	millis, serial int64
	// offset and end span its first unbroken run of lines.
	offset, end int64
	lines       []line
	size        int
}

func parse(in *artifact.Input) error {
	var (
		queue   []*event
		waiting = map[identity]*event{}
		size    int
		meaning = interpreter{users: utmp.AccountsOf(in.File.Host).ByUID, counted: map[attempt]time.Time{}}
	)
	emitOldest := func() {
		oldest := queue[0]
		queue[0], queue = nil, queue[1:]
		delete(waiting, oldest.identity)
		size -= oldest.size
		in.Emit(meaning.record(oldest))
	}
	err := in.Lines(func(text artifact.Line) bool {
		id, l, ok := cutLine(text.Text)
		e := waiting[id]
		if ok && e == nil {
			e = &event{identity: id, offset: text.Offset, end: text.Offset, lines: make([]line, 0, 6)}
			if e.millis, e.serial, ok = readStamp(id.stamp); ok {
				waiting[id], queue = e, append(queue, e)
			}
		}
		if !ok {
			if !isDivider(text.Text) {
				in.Skip(text.Offset, "a line that is no audit record")
			}
			return true
		}
		if text.Offset-e.end <= int64(len("\r\n")) {
			e.end = text.End()
		}
		e.lines, e.size, size = append(e.lines, l), e.size+len(text.Text), size+len(text.Text)
		for len(queue) > windowEvents || size > windowBytes {
			emitOldest()
		}
		return true
	})
	for len(queue) > 0 {
		emitOldest()
	}
	return err
}

func isDivider(text string) bool { return text == "----" || strings.HasPrefix(text, "time->") }

// cutLine splits "node=web type=CWD msg=audit(1700000000.123:45): cwd=...".
func cutLine(text string) (id identity, l line, ok bool) {
	if rest, named := strings.CutPrefix(text, "node="); named {
		id.node, text, _ = strings.Cut(rest, " ")
	}
	if text, ok = strings.CutPrefix(text, "type="); !ok {
		return id, l, false
	}
	l.kind, text, _ = strings.Cut(text, " ")
	if text, ok = strings.CutPrefix(text, "msg=audit("); !ok {
		return id, l, false
	}
	id.stamp, text, ok = strings.Cut(text, ")")
	l.body = strings.TrimLeft(text, ": ")
	return id, l, ok
}

func readStamp(stamp string) (millis, serial int64, ok bool) {
	seconds, rest, _ := strings.Cut(stamp, ".")
	fraction, rest, _ := strings.Cut(rest, ":")
	whole, err1 := strconv.ParseUint(seconds, 10, 34)
	part, err2 := strconv.ParseUint(fraction, 10, 10)
	serial, err3 := strconv.ParseInt(rest, 10, 64)
	return int64(whole*1000 + part), serial, err1 == nil && err2 == nil && err3 == nil
}
