package history

import (
	"regexp"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// Past these, the lines of an unfinished command become commands of their own.
const maxJoinedLines, maxJoinedBytes = 200, 16 << 10

var bashStamp = regexp.MustCompile(`(?m)^(?:\x{feff})?#\d{10} *\r?\n[^#]`)

// BashParser reads the history of bash, sh and ash, and what their history command prints. A plain one is known by name only.
var BashParser = &artifact.Parser{
	Name: "bash_history", Topic: artifact.System, TimeIs: "Typed",
	Provides: artifact.Commands,
	Named:    named(`(ba|a|da)?sh[_.-]history`),
	Matches: func(head []byte) bool {
		stamps := bashStamp.FindAllIndex(head, 3)
		return len(stamps) == 3 || len(stamps) > 0 && stamps[0][0] == 0 || isListing(head)
	},
	Parse: func(in *artifact.Input) error {
		if head, _ := in.File.Head(artifact.HeadSize); hasPrefixes(head) {
			return parseListing(in)
		}
		var stamp time.Time
		return read(in, func(t *commandEmitter, line artifact.Line) {
			if line.Text[0] == '#' {
				if at := unixTime(strings.TrimSpace(line.Text[1:])); !at.IsZero() {
					t.finish()
					stamp = at
					return
				}
			}
			// A shell that keeps no times may append to the same file, so a line with no stamp is
			// only the rest of the last command if that needs more.
			if t.time.IsZero() || !t.mayGoOn() {
				t.finish()
				t.time, stamp = stamp, time.Time{}
			}
			t.add(line, line.Text)
		})
	},
}

// mayGoOn reports whether the command so far needs another line, and has room for it.
func (t *commandEmitter) mayGoOn() bool {
	return len(t.lines) < maxJoinedLines && t.end-t.offset <= maxJoinedBytes && unfinished(t.text())
}

func unfinished(command string) bool {
	script, err := syntax.NewParser().Parse(strings.NewReader(command+"\n"), "")
	if err != nil {
		return syntax.IsIncomplete(err)
	}
	for node := range syntax.Preorder(script) {
		if r, ok := node.(*syntax.Redirect); ok && (r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc) && !r.ClosePos.IsValid() {
			return true
		}
	}
	return strings.HasSuffix(command, `\`)
}
