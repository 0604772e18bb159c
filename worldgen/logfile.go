package worldgen

import (
	"slices"
	"strconv"
	"strings"
	"sync"
)

// logFile takes lines in any order and renders them in time order.
type logFile struct {
	text []byte
	// starts holds where each line begins in text.
	starts []int
	// order holds each line's second in its high bits and its number in the low ones, because
	// plain integers sort fastest.
	order []int64
}

const lineNumberBits = 24

// Scratch space is most of what a world allocates, so it is reused.
var logFiles = sync.Pool{New: func() any { return new(logFile) }}

func newLogFile() *logFile { return logFiles.Get().(*logFile) }

// line begins a line, which the methods below extend.
func (l *logFile) line(at Time) *logFile {
	l.order = append(l.order, int64(at/second)<<lineNumberBits|int64(len(l.starts)))
	l.starts = append(l.starts, len(l.text))
	return l
}

func (l *logFile) time(at Time) *logFile {
	l.text = at.appendTo(l.text)
	return l
}

func (l *logFile) words(parts ...string) *logFile {
	text := l.text
	for _, part := range parts {
		text = append(text, part...)
	}
	l.text = text
	return l
}

func (l *logFile) number(n int) *logFile {
	l.text = strconv.AppendInt(l.text, int64(n), 10)
	return l
}

// add begins a line with its time.
func (l *logFile) add(at Time, parts ...string) *logFile { return l.line(at).time(at).words(parts...) }

// finish renders the log, which must not be used again.
func (l *logFile) finish(path string, mode Mode, uid, gid uint32) File {
	slices.Sort(l.order)
	l.starts = append(l.starts, len(l.text))
	var text strings.Builder
	text.Grow(len(l.text) + len(l.order))
	for _, key := range l.order {
		n := key & (1<<lineNumberBits - 1)
		text.Write(l.text[l.starts[n]:l.starts[n+1]])
		text.WriteByte('\n')
	}
	written := Time(l.order[len(l.order)-1]>>lineNumberBits) * second
	l.text, l.starts, l.order = l.text[:0], l.starts[:0], l.order[:0]
	logFiles.Put(l)
	return textFile(path, mode, written, text.String()).ownedBy(uid, gid)
}
