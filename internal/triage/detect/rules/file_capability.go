package rules

import (
	"encoding/binary"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// The bits of linux/capability.h that are as good as root.
var rootCapabilities = []struct {
	bit  uint
	name string
}{{0, "cap_chown"}, {1, "cap_dac_override"}, {2, "cap_dac_read_search"}, {3, "cap_fowner"}, {7, "cap_setuid"}, {16, "cap_sys_module"}, {19, "cap_sys_ptrace"}, {21, "cap_sys_admin"}}

var fileCapability = &Rule{
	Name: "file_capability", Agent: "disk", Stage: finding.Escalation, Technique: "T1548",
	Looks: "A file capability that can give root, on an interpreter or on a program that no package owns",
	Find: func(h *facts.Host) []*Trace {
		return collect(h.Files(), func(file *evidence.File) *Trace {
			if len(file.Capability) < 8 || facts.IsBulk(file.Path) {
				return nil
			}
			permitted := binary.LittleEndian.Uint32([]byte(file.Capability[4:]))
			var names []string
			for _, capability := range rootCapabilities {
				if permitted&(1<<capability.bit) != 0 {
					names = append(names, capability.name)
				}
			}
			if len(names) == 0 || !shell.GivesShell(file.Name()) && !isOwn(h, file) {
				return nil
			}
			t := fileTrace(h, file, shell.Odd, "Program with root's capabilities: %s", file.Path).say("Its capabilities include %s.", facts.Some(names, 8))
			if shell.GivesShell(file.Name()) {
				t.raise(shell.Grave).say("Anyone who runs it can make it run any command with those capabilities.")
			}
			if original := h.CopyOf(file); original != nil && shell.GivesShell(original.Name()) {
				t.raise(shell.Grave).say("It is a copy of %s.", original.Path).cite(facts.Metadata(original))
			}
			return datedByMode(h, t)
		})
	},
}
