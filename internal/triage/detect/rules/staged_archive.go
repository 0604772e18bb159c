package rules

import (
	"path"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var archiveName = regexp.MustCompile(`\.(tar|tgz|zip|7z|rar|sql|dump|tar\.\w+|sql\.\w+)(\.\w{2,3})?$`)

var stagedArchive = &Rule{
	Name: "staged_archive", Agent: "disk", Stage: finding.Exfiltration, Technique: "T1074.001",
	Looks: "An archive or dump in a temporary folder",
	Find: func(h *facts.Host) []*Trace {
		return collect(handPlaced(h), func(file *evidence.File) *Trace {
			if !shell.InTemp(file.Path) || !archiveName.MatchString(file.Path) && !startsWith(file, "\x1f\x8b", "PK\x03\x04", "7z\xbc\xaf", "PGDMP") {
				return nil
			}
			t := fileTrace(h, file, shell.Routine, "Archive in a temporary folder: %s", file.Path).say("Its size is %s.", facts.Size(file.Size))
			if isHidden(file) || !archiveName.MatchString(file.Path) && path.Ext(file.Path) != ".gz" && strings.Contains(file.Path, "/shm/") {
				t.raise(shell.Odd).say("Its name or its folder hides it from ordinary listings.")
			}
			return t
		})
	},
}
