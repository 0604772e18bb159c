// Package auditd reads the Linux audit daemon's logs, raw or enriched, and joins their lines into events.
package auditd

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// An event waits for more of its lines until this many others, or this many bytes, are waiting too.
const windowEvents, windowBytes = 512, 16 << 20

// Parser reads audit.log, and what ausearch prints.
var Parser = &artifact.Parser{
	Name: "auditd", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Commands,
	Named:    func(name string) bool { return name == "audit.log" },
	Matches: func(head []byte) bool {
		found := false
		return artifact.Mostly(head, func(text string) bool {
			id, _, _ := Cut(text)
			_, _, interpreted := stamp.Cut(id.Stamp)
			ok := interpreted || (&Event{ID: id}).ReadStamp()
			found = found || ok
			return ok || isDivider(text)
		}) && found
	},
	Parse: parse,
}

type reader struct {
	in      *artifact.Input
	meaning *Interpreter
	dates   *stamp.Calendar
	queue   []*Event
	waiting map[ID]*Event
	size    int
}

func parse(in *artifact.Input) error {
	p := reader{in: in, meaning: NewInterpreter(in.File.Host), dates: stamp.NewCalendar(in, findDate), waiting: map[ID]*Event{}}
	err := in.Lines(func(text artifact.Line) bool {
		for text.Text != "" {
			var first artifact.Line
			first, text = p.cutTorn(text)
			p.read(first)
		}
		return true
	})
	for len(p.queue) > 0 {
		p.emitOldest()
	}
	return err
}

func (p *reader) read(text artifact.Line) {
	id, l, ok := Cut(text.Text)
	e := p.waiting[id]
	if ok && e == nil {
		e = &Event{ID: id, offset: text.Offset, end: text.Offset, Lines: make([]Line, 0, 6)}
		ok = e.ReadStamp() || e.readDate(p.dates)
		if ok {
			p.waiting[id] = e
			p.queue = append(p.queue, e)
		}
	}
	if !ok {
		if !isDivider(text.Text) {
			p.in.Skip(text.Offset, "a line that is no audit record")
		}
		return
	}
	if text.Offset-e.end <= int64(len("\r\n")) {
		e.end = text.End()
	}
	if text.End() > min(e.end, e.offset+quotedBytes) {
		l.Apart = &Place{Offset: text.Offset, Length: text.Length()}
	}
	e.Lines = append(e.Lines, l)
	e.size += len(text.Text)
	p.size += len(text.Text)
	for len(p.queue) > windowEvents || p.size > windowBytes {
		p.emitOldest()
	}
}

func (p *reader) emitOldest() {
	oldest := p.queue[0]
	p.queue[0] = nil
	p.queue = p.queue[1:]
	delete(p.waiting, oldest.ID)
	p.size -= oldest.size
	if oldest.interpreted {
		p.meaning.makeRaw(oldest)
	}
	p.in.Emit(p.meaning.Record(oldest))
}

func isDivider(text string) bool { return text == "----" || strings.HasPrefix(text, "time->") }
