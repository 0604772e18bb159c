// Package timeline writes records in time order, one to a line, in the shape that Timesketch imports.
package timeline

import (
	"bufio"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Format is how lines are written.
type Format string

// The formats.
const (
	JSONL Format = "jsonl"
	CSV   Format = "csv"
)

// Timeline collects lines from any number of adders.
type Timeline struct {
	format      Format
	showSecrets bool

	schema schema

	mu    sync.Mutex
	lines sorter
}

// New starts a timeline. If it outgrows memory, it calls scratch for a folder that Close removes.
func New(format Format, scratch func() (string, error), showSecrets bool) *Timeline {
	return &Timeline{format: format, showSecrets: showSecrets, lines: sorter{scratch: scratch, limit: maxHeld, fanIn: maxOpenRuns}}
}

// Adder adds the records of one file. It is for one goroutine.
type Adder struct {
	timeline *Timeline
	order    int
	encoder  encoder
	err      error
}

// Adder returns a new one. Among lines of the same time, those of a lower order come first.
func (t *Timeline) Adder(order int) *Adder {
	a := &Adder{timeline: t, order: order, encoder: encoder{format: t.format, showSecrets: t.showSecrets}}
	if t.format != CSV {
		a.encoder.schema = &t.schema
	}
	return a
}

// Add keeps nothing of the record. The host is used if the record names none.
func (a *Adder) Add(host string, r *artifact.Record) error {
	at, line := a.encoder.line(host, r)
	a.timeline.mu.Lock()
	defer a.timeline.mu.Unlock()
	a.err = a.timeline.lines.add(key{at.Unix(), int64(a.order), int32(at.Nanosecond())}, line)
	return a.err
}

// AddFile adds a line for each distinct time that is known of a file.
func (a *Adder) AddFile(host string, f *evidence.File) error {
	r := artifact.Record{File: f, Parser: "filestat", Message: f.String(), Extra: []artifact.Field{
		{Name: "mode", Value: evidence.ModeString(f.Mode)}, {Name: "size", Value: f.Size}, {Name: "link", Value: f.Link},
	}}
	if f.UID != evidence.Unknown {
		r.Extra = append(r.Extra, artifact.Field{Name: "uid", Value: int64(f.UID)}, artifact.Field{Name: "gid", Value: int64(f.GID)})
	}
	times := []time.Time{f.Modified, f.Accessed, f.Changed, f.Born}
	for i := range times {
		if r.Time = times[i]; r.Time.IsZero() {
			continue
		}
		var which []string
		for j, name := range []string{"Modified", "Accessed", "Changed", "Born"} {
			if times[j].Equal(r.Time) {
				which, times[j] = append(which, name), time.Time{}
			}
		}
		r.TimeIs = strings.Join(which, ", ")
		if err := a.Add(host, &r); err != nil {
			return err
		}
	}
	return nil
}

// Close reports whether any line was lost.
func (a *Adder) Close() error { return a.err }

// WriteTo writes every line added so far.
func (t *Timeline) WriteTo(w io.Writer) (int64, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	counted := &counter{Writer: w}
	out := bufio.NewWriterSize(counted, bufferSize)
	if t.format == CSV {
		_, _ = out.WriteString(strings.Join(columns, ",") + ",fields\n") // Flush reports a failure
	}
	contested := t.schema.conflicts()
	var settled []byte
	err := t.lines.each(func(_ key, line []byte) error {
		if contested.mayTouch(line) {
			settled = contested.settle(settled[:0], line)
			line = settled
		}
		_, err := out.Write(line)
		return err
	})
	if err == nil {
		err = out.Flush()
	}
	return counted.n, err
}

// Close frees its memory and scratch space.
func (t *Timeline) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lines.close()
}

type counter struct {
	io.Writer
	n int64
}

func (c *counter) Write(p []byte) (int, error) {
	n, err := c.Writer.Write(p)
	c.n += int64(n)
	return n, err
}
