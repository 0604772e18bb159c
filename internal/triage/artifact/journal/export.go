package journal

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// maxExported bounds what is kept of one entry.
const maxExported = 8 << 20

// ExportParser reads journalctl -o export: a field to a line, or a name and a length before a value that is not text.
var ExportParser = &artifact.Parser{
	Name: "journal_export", Topic: artifact.System, TimeIs: "Logged",
	Provides: artifact.Logins | artifact.Commands,
	Matches:  regexp.MustCompile(`^(?:\x{feff})?(?:[^\n]*\n){0,40}?__REALTIME_TIMESTAMP=\d+\r?\n`).Match,
	Parse:    parseExport,
}

var fieldName = regexp.MustCompile(`^[A-Z_][A-Z\d_]{0,63}$`)

type exportReader struct {
	in      *artifact.Input
	stream  *bufio.Reader
	offset  int64
	entries *entries
	entry   exported
	kept    int
}

func parseExport(in *artifact.Input) error {
	content, err := in.File.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	p := exportReader{in: in, stream: bufio.NewReaderSize(content, artifact.MaxLine), entries: newEntries(in)}
	defer p.entries.Close()
	for err == nil && !in.Stopped() {
		err = p.readField()
	}
	p.finish()
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

func (p *exportReader) readField() error {
	start := p.offset
	line, err := p.readLine()
	name, value, isText := strings.Cut(strings.TrimPrefix(line, "\ufeff"), "=")
	end := start + int64(len(line))
	switch {
	case line == "":
		p.finish()
		return err
	case !fieldName.MatchString(name):
		p.in.Skip(start, "a line that is no journal field")
		return err
	case name == "__CURSOR" || name == "__REALTIME_TIMESTAMP" && p.entry.micros != 0:
		p.finish() // the blank line before it may have been lost
	case !isText && err == nil:
		value, err = p.readBinary(start)
		end = p.offset
	}
	if p.entry.end == 0 {
		p.entry.offset = start
	}
	p.entry.end = end
	p.kept += len(value)
	room := maxExported
	if name == "MESSAGE" {
		room *= 2
	}
	if p.kept > room {
		value = cutMark
	}
	p.entry.add(name, value)
	return err
}

// readLine keeps the first MiB of a longer line.
func (p *exportReader) readLine() (string, error) {
	start := p.offset
	part, err := p.stream.ReadSlice('\n')
	p.offset += int64(len(part))
	line := string(bytes.TrimRight(part, "\r\n"))
	if errors.Is(err, bufio.ErrBufferFull) {
		p.in.Skip(start, "the end of a line of over 1 MiB")
	}
	for errors.Is(err, bufio.ErrBufferFull) {
		part, err = p.stream.ReadSlice('\n')
		p.offset += int64(len(part))
	}
	return line, err
}

func (p *exportReader) readBinary(start int64) (string, error) {
	// No field is as large as 4 GiB, so any other bytes are the next line, after a name that was cut short.
	header, _ := p.stream.Peek(8)
	if len(header) < 8 || le.Uint64(header) > math.MaxUint32 {
		p.in.Skip(start, "a field with no value")
		return "", nil
	}
	size := int64(le.Uint64(header))
	_, _ = p.stream.Discard(len(header))
	var value strings.Builder
	kept, err := io.CopyN(&value, p.stream, min(size, maxObject))
	var passed int64
	if err == nil {
		passed, err = io.CopyN(io.Discard, p.stream, size-kept+int64(len("\n")))
	}
	p.offset += 8 + kept + passed
	if errors.Is(err, io.EOF) {
		p.in.Skip(start, "a field that runs past the end of the file")
	}
	if size > maxObject {
		value.WriteString(cutMark)
	}
	return value.String(), err
}

func (p *exportReader) finish() {
	if p.entry.end > 0 {
		p.entries.put(p.in, &p.entry)
	}
	p.kept = 0
}
