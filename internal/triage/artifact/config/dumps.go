package config

import (
	"math/bits"
	"regexp"
	"strings"
)

// A database that may save its data anywhere can be made to write a key file or a crontab.
// sshd and some crons skip the lines that they cannot read, and obey the rest.

var dumpHeader = regexp.MustCompile(`^(REDIS\d{4}|VALKEY\d{3}|SQLite format 3)`)

// DumpHeader returns the first bytes of a text that is a database's file.
func DumpHeader(text string) (header Line, found bool) {
	magic := dumpHeader.FindString(text)
	return Line{Text: magic, Length: int64(len(magic))}, magic != ""
}

// IsAmidJunk reports whether a crontab or a key file has a line that works among binary data.
func IsAmidJunk(kind Kind, text string) bool {
	const editorsCopy = "b0VIM"
	if !hasJunk(text) || strings.HasPrefix(text, editorsCopy) {
		return false
	}
	if kind == AuthorizedKeys {
		return len(ParseKeys(text)) > 0
	}
	return (kind == SystemCrontab || kind == UserCrontab) && holdsJob(text)
}

// hasJunk asks for several kinds of control character, since a crash leaves zeros and a slip of the hand leaves one or two.
func hasJunk(text string) bool {
	const several = 4
	var seen uint32
	for _, b := range []byte(text) {
		if b < ' ' && b != '\t' && b != '\n' && b != '\r' {
			seen |= 1 << b
		}
	}
	return bits.OnesCount32(seen) >= several
}
