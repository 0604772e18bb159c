package worldgen

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
)

// logFile takes lines in any order and renders them in time order.
type logFile struct {
	text  []byte
	lines []logLine
}

type logLine struct {
	at         Time
	start, end int
}

// Scratch space is most of what a world allocates, so it is reused.
var logFiles = sync.Pool{New: func() any { return new(logFile) }}

func newLogFile() *logFile { return logFiles.Get().(*logFile) }

// add records a line that starts with its time.
func (l *logFile) add(at Time, parts ...string) { l.addAfter("", at, parts...) }

// addAfter records a line whose time follows a prefix.
func (l *logFile) addAfter(prefix string, at Time, parts ...string) {
	start := len(l.text)
	l.text = at.UTC().AppendFormat(append(l.text, prefix...), time.RFC3339)
	for _, part := range parts {
		l.text = append(l.text, part...)
	}
	l.text = append(l.text, '\n')
	l.lines = append(l.lines, logLine{at, start, len(l.text)})
}

// finish renders the log, which must not be used again.
func (l *logFile) finish(path string, mode Mode, uid, gid uint32) File {
	slices.SortFunc(l.lines, func(a, b logLine) int {
		return cmp.Or(cmp.Compare(a.at, b.at), cmp.Compare(a.start, b.start))
	})
	var text strings.Builder
	text.Grow(len(l.text))
	for _, line := range l.lines {
		text.Write(l.text[line.start:line.end])
	}
	file := textFile(path, mode, l.lines[len(l.lines)-1].at, text.String()).ownedBy(uid, gid)
	l.text, l.lines = l.text[:0], l.lines[:0]
	logFiles.Put(l)
	return file
}

func textFile(path string, mode Mode, written Time, text string) File {
	return File{
		Path: path, Text: text, Size: int64(len(text)), Mode: Regular | mode,
		MTime: written, ATime: written, CTime: written,
	}
}

func (f File) ownedBy(uid, gid uint32) File {
	f.UID, f.GID = uid, gid
	return f
}
