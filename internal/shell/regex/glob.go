package regex

import (
	"strings"

	"mvdan.cc/sh/v3/pattern"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Glob compiles a shell pattern, in which * matches a slash too. A malformed one stands for itself.
func Glob(meter *command.Meter, glob string, ignoreCase bool) *Regex {
	meter.Spend(compileCost * len(glob))
	options := Options{Syntax: Perl, IgnoreCase: ignoreCase}
	if expression, err := pattern.Regexp(strings.ToValidUTF8(glob, "\uFFFD"), pattern.EntireString); err == nil {
		if compiled, err := Compile(meter, options, expression); err == nil {
			return compiled
		}
	}
	options.Syntax, options.WholeLine = Fixed, true
	compiled, err := Compile(meter, options, glob)
	if err != nil {
		panic(command.Abort{Err: err})
	}
	return compiled
}
