package live

import (
	"regexp"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

// ModulesParser reads what lsmod prints, and a saved /proc/modules.
var ModulesParser = &artifact.Parser{
	Name: "lsmod", Topic: artifact.Live,
	Matches: func(head []byte) bool {
		return hasHeader(head, lsmodHeader.MatchString) || artifact.Mostly(head, procModule.MatchString)
	},
	Parse: eachMatch(moduleLine, "a module", func(r *artifact.Record, groups []string) {
		if groups[1] != "" {
			r.Action, r.Name = artifact.ModuleLoaded, groups[1]
		}
		if groups[2] != "" {
			addField(r, artifact.TaintField, groups[2])
		}
	}),
}

var (
	lsmodHeader = regexp.MustCompile(`^Module +Size +Used by`)
	procModule  = regexp.MustCompile(`^\S+ \d+ \S+ \S+ (Live|Loading|Unloading) 0x[\da-f]+`)
	moduleLine  = regexp.MustCompile(`^(\S+) +\d+ +-?\d+(?: .*?)??(?: \(([A-Z]+)[+-]?\))?$|` + lsmodHeader.String())
)
