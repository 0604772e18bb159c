package worldgen

import (
	"strings"
	"time"
)

// File is a regular file, a folder or a symbolic link.
type File struct {
	// Path is absolute and clean.
	Path string
	// Text is what Read and Search see, as valid UTF-8: a text file's content, a binary
	// file's text view, or a folder's listing (which NewHost writes).
	Text string
	// Binary holds the bytes on disk when they differ from Text.
	Binary       string
	LinkTarget   string
	Capabilities string

	Size                           int64
	MTime, ATime, CTime, BirthTime Time
	Mode                           Mode
	UID, GID                       uint32
	// Hole counts zero bytes that come before Binary, and take no memory.
	Hole uint32
	// Gzip means that the file is compressed on a real disk. An export and the shell do that: here its
	// size and hashes are those of its text.
	Gzip bool
}

// Bytes gives the content on disk.
func (f *File) Bytes() string {
	if f.Binary != "" {
		return strings.Repeat("\x00", int(f.Hole)) + f.Binary
	}
	return f.Text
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

// Mode is a Linux st_mode: one of the kinds below plus the permission bits.
type Mode uint32

// The kinds of file.
const (
	Regular Mode = 0o100000
	Folder  Mode = 0o040000
	Symlink Mode = 0o120000
)

// Kind gives Regular, Folder or Symlink.
func (m Mode) Kind() Mode { return m & 0o170000 }

// String spells the mode as ls does.
func (m Mode) String() string {
	text := []byte("-rwxrwxrwx")
	switch m.Kind() {
	case Folder:
		text[0] = 'd'
	case Symlink:
		text[0] = 'l'
	}
	for i := range 9 {
		if m&(0o400>>i) == 0 {
			text[1+i] = '-'
		}
	}
	// Setuid, setgid and sticky take the place of an x, in capitals where there was none.
	for i, letter := range []byte("sst") {
		if m&(0o4000>>i) == 0 {
			continue
		}
		if text[3+3*i] == '-' {
			letter -= 'a' - 'A'
		}
		text[3+3*i] = letter
	}
	return string(text)
}

// Time counts nanoseconds from the Unix epoch, in a third of the memory of a time.Time.
type Time int64

const (
	second Time = 1e9
	minute      = 60 * second
	hour        = 60 * minute
	day         = 24 * hour
)

// UTC converts to the standard type.
func (t Time) UTC() time.Time { return time.Unix(0, int64(t)).UTC() }

// String gives whole seconds, as in 2025-11-14T03:22:17Z.
func (t Time) String() string { return string(t.appendTo(make([]byte, 0, timeBytes))) }

const timeBytes = len("2025-11-14T03:22:17Z")

func (t Time) appendTo(text []byte) []byte {
	year, month, date := t.UTC().Date()
	text = appendPair(appendPair(text, year/100), year%100)
	text = appendPair(append(appendPair(append(text, '-'), int(month)), '-'), date)
	seconds := int((t%day + day) % day / second)
	text = appendPair(append(text, 'T'), seconds/3600)
	text = appendPair(append(text, ':'), seconds/60%60)
	return append(appendPair(append(text, ':'), seconds%60), 'Z')
}

func appendPair(text []byte, n int) []byte { return append(text, byte('0'+n/10), byte('0'+n%10)) }

func newYear(year int) Time {
	return Time(time.Date(year, time.January, 1, 0, 0, 0, 0, time.UTC).UnixNano())
}
