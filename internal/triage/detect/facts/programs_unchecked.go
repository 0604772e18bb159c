package facts

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// LacksToCheckPrograms names what a host's tree lacks for finding replaced programs. It is empty if they could be looked for.
func (h *Host) LacksToCheckPrograms() (missing []string) {
	if h.Root == "" || h.SettingsOf != nil || h.Packages.WasVerified() {
		return nil
	}
	hasContent := func(file *evidence.File) bool { return IsSystemProgram(file) && file.Readable() }
	if !slices.ContainsFunc(h.Files(), hasContent) && len(h.Live.HashedPaths()) == 0 {
		missing = append(missing, "the system's programs (/usr/bin, /usr/sbin, /bin and /sbin)")
	}
	if h.Packages.IsEmpty() {
		missing = append(missing, "a dpkg or rpm database with the packages' files")
	}
	return missing
}

func (h *Host) noteUncheckedPrograms() {
	if missing := h.LacksToCheckPrograms(); len(missing) > 0 {
		h.Assumptions = append(h.Assumptions, "The evidence lacks "+Some(missing, len(missing))+
			", so a replaced program, such as a backdoored sshd, would not have been found.")
	}
}
