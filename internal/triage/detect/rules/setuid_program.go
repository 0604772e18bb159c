package rules

import (
	"io/fs"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var setuidProgram = &Rule{
	Name: "setuid_program", Agent: "disk", Stage: finding.Escalation, Technique: "T1548.001",
	Looks: "A program that is setuid or setgid although no package installed it that way, especially a shell or a copy of one",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Files(), func(file *evidence.File) *Trace {
			if !file.Mode.IsRegular() || file.Mode&(fs.ModeSetuid|fs.ModeSetgid) == 0 || file.Mode&0o111 == 0 || file.Loose() || facts.IsBulk(file.Path) || h.Packages.Overridden(file.Path) {
				return nil
			}
			t := fileTrace(h, file, shell.Routine, "Program that runs as its owner or group: %s", file.Path)
			if file.Mode&fs.ModeSetuid != 0 {
				t.Title = "Setuid program: " + file.Path
			}
			owned := h.Packages.Owner(file.Path)
			switch original := h.CopyOf(file); {
			case shell.GivesShell(file.Name()):
				t.raise(shell.Grave).say("Anyone who runs it can make it run any command with its owner's rights.")
			case owned != nil && owned.HasMode && owned.Mode&(fs.ModeSetuid|fs.ModeSetgid) == 0:
				t.raise(shell.Odd).say("The package %s did not give it that mode.", owned.Package)
			case owned != nil:
				return nil
			case original != nil && shell.GivesShell(original.Name()):
				t.raise(shell.Grave).say("It is a copy of %s, so whoever runs it gets its owner's rights.", original.Path).cite(facts.Metadata(original))
			case !isOwn(h, file) || strings.Contains(file.Path, "/usr/bin/") && !facts.IsSystemProgram(file): // a chroot's
				return nil
			case isHidden(file) || !strings.HasPrefix(file.Path, "/usr/local/") && !strings.HasPrefix(file.Path, "/opt/"):
				t.raise(shell.Odd).say("%s", provenance(h, file))
			default:
				t.say("%s", provenance(h, file))
			}
			return datedByMode(h, t)
		})
	},
}

// datedByMode takes the time from a trace about the mode of a system's file, if all that is known is when its content was written.
func datedByMode(h *facts.Host, t *Trace) *Trace {
	if t.File.Changed.IsZero() && !t.At.IsZero() && !isOwn(h, t.File) {
		t.At = time.Time{}
		t.say("The evidence has only its modification time, which chmod does not change, so it is unknown when the mode was set.")
	}
	return t
}
