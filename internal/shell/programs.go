package shell

import (
	"maps"
	"slices"

	"github.com/postmortem/postmortem/internal/shell/awk"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/files"
	"github.com/postmortem/postmortem/internal/shell/jq"
	"github.com/postmortem/postmortem/internal/shell/logins"
	"github.com/postmortem/postmortem/internal/shell/text"
)

var programs = joined(
	awk.Programs,
	files.Programs,
	jq.Programs,
	logins.Programs,
	text.Programs,
)

func joined(groups ...map[string]command.Program) map[string]command.Program {
	all := map[string]command.Program{}
	for _, group := range groups {
		maps.Copy(all, group)
	}
	return all
}

// Programs names the built-in programs, in order.
func Programs() []string { return slices.Sorted(maps.Keys(programs)) }
