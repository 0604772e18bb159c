package syslog

import (
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/artifact/stamp"
)

// After a crash or a full disk, the next record is written straight after a half-written one. It may be long in coming.
const (
	longestPause = 30 * 24 * time.Hour
	clockStep    = time.Hour
	// longestStamp is in bytes, with the space after it.
	longestStamp = 48
	// maxTears bounds how often one line is read again.
	maxTears = 16
)

func cutAt(line artifact.Line, at int) (first, rest artifact.Line) {
	first = artifact.Line{Text: line.Text[:at], Offset: line.Offset}
	return first, artifact.Line{Text: line.Text[at:], Offset: first.End()}
}

// findTear returns where in a line another record starts, or 0. Rest is what follows the line's date.
// Text that someone may have chosen is never split, and is reported if it would have meant something.
func (p *reader) findTear(r *artifact.Record, line artifact.Line, rest string) int {
	if !holdsTimeOfDay(rest) {
		return 0
	}
	host := r.Host
	if r.Program == "" && p.held != nil {
		host = p.held.Host // the line's own may be what was cut
	}
	// A header that is whole holds no other.
	searched := rest
	if r.Program != "" && r.PID != 0 && strings.HasSuffix(rest, r.Message) {
		searched = r.Message
	}
	start, inner := findHeader(searched, host, r.Time, p.in.Clock)
	if inner == nil {
		return 0
	}
	left := len(searched) - start
	if left == len(r.Message) && r.Program == "" {
		return 0 // the line was stamped twice
	}
	var first artifact.Record
	message.ReadHeader(&first, stamp.Stamp{Priority: -1}, rest[:len(rest)-left])
	// In a line that lost its colours or had its spaces changed, a place in the text is none in the file.
	asWritten := line.Dropped == 0 && strings.HasSuffix(line.Text, rest)
	if asWritten && message.EndsInOwnWords(&first) && !message.RunsIntoName(rest, len(rest)-left) {
		return len(line.Text) - left
	}
	if message.Known(inner.Program) {
		p.in.Skip(line.End()-int64(left), "what may be a record inside another")
	}
	return 0
}

// withoutCutAddress drops an address that a half-written message ends in, since a part of one may be another.
func withoutCutAddress(text string) string {
	for _, lead := range []string{" from ", " rhost="} {
		if at := strings.LastIndex(text, lead); at >= 0 && !strings.Contains(text[at+len(lead):], " ") {
			return text[:at]
		}
	}
	return text
}

// holdsTimeOfDay is the one test that most lines get.
func holdsTimeOfDay(text string) bool {
	for {
		at := strings.IndexByte(text, ':')
		if at < 0 || at+3 >= len(text) {
			return false
		}
		if text[at+3] == ':' {
			return true
		}
		text = text[at+1:]
	}
}

// findTearInHeader is for a line that was cut within its date.
func (p *reader) findTearInHeader(text string) int {
	if p.held == nil {
		return 0
	}
	start, inner := findHeader(text, p.held.Host, p.held.Time, p.in.Clock)
	if inner == nil || start > longestStamp {
		return 0
	}
	return start
}

// findHeader finds the first date, soon after a time, that the host's name and a tag follow.
func findHeader(text, host string, after time.Time, clock artifact.Clock) (start int, header *artifact.Record) {
	const shortestStamp, maxTried = len("Jan 2 15:04:05 "), 16
	for from, tried := shortestStamp, 0; host != "" && from < len(text) && tried < maxTried; tried++ {
		found := strings.Index(text[from:], host)
		if found < 0 {
			break
		}
		at := from + found
		from = at + len(host)
		if last := text[at-2]; text[at-1] != ' ' || last != 'Z' && (last < '0' || last > '9') {
			continue
		}
		for start = at - shortestStamp; start >= max(0, at-longestStamp); start-- {
			s, rest, ok := stamp.Cut(text[start:])
			if !ok || len(rest) != len(text)-at {
				continue
			}
			pause := s.Near(after, clock).Sub(after)
			header = new(artifact.Record)
			message.ReadHeader(header, s, rest)
			if header.Host == host && header.Program != "" && pause > -clockStep && pause < longestPause {
				return start, header
			}
		}
	}
	return 0, nil
}
