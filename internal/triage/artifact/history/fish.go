package history

import (
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

var fishEscapes = strings.NewReplacer(`\\`, `\`, `\n`, "\n")

// FishParser reads fish's history, which only looks like YAML.
var FishParser = &artifact.Parser{
	Name: "fish_history", Topic: artifact.System, TimeIs: "Typed",
	Provides: artifact.Commands,
	Named:    named(`fish[_.-]history`),
	Matches:  regexp.MustCompile(`- cmd: .*\n  when: \d{9}`).Match,
	Parse: func(in *artifact.Input) error {
		return read(in, func(t *commandEmitter, line artifact.Line) {
			if text, ok := strings.CutPrefix(line.Text, "- cmd: "); ok {
				t.finish()
				t.add(line, fishEscapes.Replace(text))
			} else if t.lines == nil || line.Text[0] != ' ' {
				in.Skip(line.Offset, "a line that belongs to no command")
			} else if when, ok := strings.CutPrefix(line.Text, "  when: "); ok {
				t.time, t.end = unixTime(when), line.End()
			}
		})
	},
}
