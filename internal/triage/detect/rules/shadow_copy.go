package rules

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var shadowCopy = &Rule{
	Name: "shadow_copy", Agent: "disk", Stage: finding.Credentials, Technique: "T1003.008",
	Looks: "A copy of `/etc/shadow` outside `/etc` and the system's backups",
	Find: func(h *facts.Host) []*Trace {
		return collect(handPlaced(h), func(file *evidence.File) *Trace {
			if file.Size > 1<<20 || strings.Contains(file.Path, "/etc/") || strings.Contains(file.Path, "backup") && !shell.InTemp(file.Path) {
				return nil
			}
			text := h.Text(file)
			if !strings.Contains(text, "root:") {
				return nil
			}
			passwords := config.ParsePasswords(text)
			usable := slices.IndexFunc(passwords, config.Password.Usable)
			if usable < 0 || !slices.ContainsFunc(passwords, func(p config.Password) bool { return p.Name == "root" }) {
				return nil
			}
			return fileTrace(h, file, shell.Odd, "Copy of the password hashes: %s", file.Path).
				say("It holds %s of a shadow file.", facts.Count(len(passwords), "line")).line(file, passwords[usable].Line)
		})
	},
}
