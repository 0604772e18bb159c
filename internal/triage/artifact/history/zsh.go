package history

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var zshStamp = regexp.MustCompile(`^: *(\d{9,10}):\d+;`)

// ZshParser reads zsh's history, extended or plain. A plain one is known by name only.
var ZshParser = &artifact.Parser{
	Name: "zsh_history", Topic: artifact.System, TimeIs: "Typed",
	Provides: artifact.Commands,
	Named:    named(`zsh[_.-]history|zhistory|histfile`),
	Matches: func(head []byte) bool {
		return zshStamp.Match(head) || artifact.Mostly(head, zshStamp.MatchString)
	},
	Parse: func(in *artifact.Input) error {
		return read(in, func(t *commandEmitter, line artifact.Line) {
			text, continued := strings.CutSuffix(line.Text, `\`)
			if stamp := zshStamp.FindStringSubmatch(text); stamp != nil {
				t.finish()
				t.time, text = unixTime(stamp[1]), text[len(stamp[0]):]
			}
			if t.add(line, unmetafy(text)); !continued || t.end-t.offset > artifact.MaxLine {
				t.finish()
			}
		})
	},
}

// unmetafy undoes zsh's escaping of the bytes that it uses as tokens, which UTF-8 also has.
func unmetafy(text string) string {
	const meta = 0x83
	plain := make([]byte, 0, len(text))
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == meta && i+1 < len(text) {
			i++
			c = text[i] ^ 0x20
		}
		plain = append(plain, c)
	}
	return string(plain)
}
