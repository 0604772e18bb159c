package rules

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var listedRights = &Rule{
	Name: "listed_rights", Agent: "disk", Stage: finding.Escalation, Technique: "T1548",
	Looks: "An interpreter or unpackaged program that has root's rights, according to saved `getcap` output or a saved list of setuid files",
	Find:  func(h *facts.Host) []*Trace { return append(listedCapabilities(h), listedSetuid(h)...) },
}

// listedCapabilities is for evidence that has getcap's output, and not the files' own attributes.
func listedCapabilities(h *facts.Host) []*Trace {
	return collect(h.Live.Capabilities, func(entry *facts.Entry) *Trace {
		file, permitted := fileOrName(h, entry.Name), strings.Split(entry.Value, ",")
		var names []string
		for _, capability := range rootCapabilities {
			if slices.Contains(permitted, capability.name) || slices.Contains(permitted, "all") {
				names = append(names, capability.name)
			}
		}
		if len(names) == 0 || file.Capability != "" || facts.IsBulk(file.Path) {
			return nil
		}
		t := listedTrace(h, entry, shell.Odd, "Program with root's capabilities").say("Its capabilities include %s.", facts.Some(names, 8))
		switch {
		case givesShell(h, file):
			return t.raise(shell.Grave).say("Anyone who runs it can make it run any command with those capabilities.")
		case isOwn(h, file):
			return t
		}
		return nil
	})
}

// listedSetuid is for evidence that has a list of setuid files, and not the files' own modes.
func listedSetuid(h *facts.Host) []*Trace {
	return collect(h.Live.Setuid, func(entry *facts.Entry) *Trace {
		file := fileOrName(h, entry.Name)
		if file.Mode != 0 || facts.IsBulk(file.Path) {
			return nil
		}
		t := listedTrace(h, entry, shell.Routine, "Setuid program")
		switch {
		case givesShell(h, file):
			return t.raise(shell.Grave).say("Anyone who runs it can make it run any command with its owner's rights.")
		case !isOwn(h, file) || strings.Contains(file.Path, "/usr/bin/") && !isSystemPlace(file.Path): // a chroot's
			return nil
		case isHidden(file) || shell.InTemp(file.Path):
			t.raise(shell.Odd)
		}
		return t.say("%s", provenance(h, file))
	})
}

func givesShell(h *facts.Host, file *evidence.File) bool {
	if shell.GivesShell(file.Name()) {
		return true
	}
	original := h.SystemProgramWith(h.Live.HashesOf(file.Path), file.Path)
	return original != nil && shell.GivesShell(original.Name())
}
