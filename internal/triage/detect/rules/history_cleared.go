package rules

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var historyCleared = &Rule{
	Name: "history_cleared", Agent: "disk", Stage: finding.Evasion, Technique: "T1070.003",
	Looks: "A shell history that is linked to `/dev/null`, or is empty although its owner logged in with a terminal",
	Find: func(h *facts.Host) []*Trace {
		interactive := map[string]*facts.Login{}
		for _, login := range h.System.Logins {
			if login.Terminal != "" && login.Terminal != "ssh" {
				interactive[login.User] = login
			}
		}
		return collect(h.Files(), func(file *evidence.File) *Trace {
			if !strings.HasSuffix(file.Path, "sh_history") || file.Loose() || facts.IsBulk(file.Path) {
				return nil
			}
			if file.Link == "/dev/null" {
				return fileTrace(h, file, shell.Odd, "Shell history is discarded: %s", file.Path).say("It is a link to /dev/null.")
			}
			if login := interactive[h.HomeOf(file.Path)]; login != nil && file.Mode.IsRegular() && file.Size == 0 {
				return fileTrace(h, file, shell.Routine, "Shell history is empty: %s", file.Path).say("Its owner did use a terminal, in %s, so commands should have been saved.", login).cite(login.Marks...)
			}
			return nil
		})
	},
}
