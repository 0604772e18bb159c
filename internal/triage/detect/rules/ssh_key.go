package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var sshKey = &Rule{
	Name: "ssh_key", Agent: "disk", Stage: finding.Persistence, Technique: "T1098.004",
	Looks: "The newest key in each `authorized_keys`, forced commands, keys on service accounts, and a key file that is really a database dump",
	Find: func(h *facts.Host) []*Trace {
		firstUse := map[string]*facts.Login{}
		for _, login := range slices.Backward(h.System.Logins) {
			firstUse[login.Key] = login
		}
		delete(firstUse, "")
		return collect(h.Settings(config.AuthorizedKeys), func(file *evidence.File) *Trace {
			keys := config.ParseKeys(h.Text(file))
			if _, isDump := config.DumpHeader(h.Text(file)); len(keys) == 0 && !isDump {
				return nil
			}
			user := h.HomeOf(file.Path)
			t := fileTrace(h, file, shell.Trivial, "SSH key in %s", file.Path).say("The file has %s.", facts.Count(len(keys), "key"))
			// Keys are appended, and one that was in use before the file changed is not the change.
			for _, key := range slices.Backward(keys) {
				if used := firstUse[key.Fingerprint]; used == nil || !used.Start.Before(t.At) && !t.At.IsZero() {
					t.raise(shell.Routine).say("The key that was probably added last is %s.", strings.TrimSpace(cmp.Or(key.Fingerprint, "a damaged key")+" "+key.Comment)).line(file, key.Line)
					if t.Keys = []string{key.Fingerprint}; used != nil {
						t.say("That key was then used for %s.", used).cite(used.Marks...)
					}
					break
				}
			}
			for _, key := range keys {
				if key.IsAuthority {
					t.raise(shell.Routine).say("It trusts every certificate that %s signs.", cmp.Or(key.Fingerprint, "a damaged key")).line(file, key.Line)
				}
				if key.Forced != "" {
					examine(h, t, file, config.Command{Line: key.Line, Run: key.Forced}, 0)
				}
			}
			if account := h.Account(user); h.IsService(user) && (account == nil || !account.HasShell() || strings.HasPrefix(account.Home, "/var/www")) {
				t.raise(shell.Odd).say("%s is a service account.", user).ioc(finding.Account, user)
			}
			return t.weighDump(h)
		})
	},
}
