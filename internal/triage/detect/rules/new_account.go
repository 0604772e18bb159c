package rules

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var newAccount = &Rule{
	Name: "new_account", Agent: "disk", Stage: finding.Persistence, Technique: "T1136.001",
	Looks: "A second account with uid 0, an empty password, a service account that can log in (T1098), and new or unused accounts",
	Find: func(h *facts.Host) []*Trace {
		isLatestChange := latestChanges(h)
		traces := loggedAccounts(h)
		known := map[string]bool{}
		for _, t := range traces {
			for _, name := range t.Accounts {
				known[name] = true
			}
		}
		for _, login := range h.System.Logins {
			known[login.User] = true
		}
		passwords := map[string]config.Password{}
		var shadow *evidence.File
		for _, shadow = range h.Settings(config.Passwords) {
			for _, password := range config.ParsePasswords(h.Text(shadow)) {
				passwords[password.Name] = password
			}
		}
		unused := newTrace(shell.Routine, time.Time{}, "Accounts with a shell and no recorded login")
		var names []string
		for i, account := range h.Accounts() {
			password, inShadow := passwords[account.Name]
			t := newTrace(shell.Odd, time.Time{}, "").ioc(finding.Account, account.Name).line(account.File, account.Line)
			if t.Accounts = []string{account.Name}; isLatestChange(i) {
				t.File, t.At = account.File, h.Changed(account.File)
			}
			switch {
			case account.UID == 0 && account.Name != "root":
				t.Title = "Second account with uid 0: " + account.Name
				t.raise(shell.Grave).say("It has all of root's rights.")
			case !account.HasShell():
				continue
			case account.Password == "" || inShadow && password.Hash == "":
				t.About("no-password").Title = "Account with no password: " + account.Name
				t.as(finding.Persistence, "T1098").say("It has a shell, and its password is empty.")
			case account.IsService() && (password.Usable() || account.UID < 100 && account.Name != "postgres" && account.Name != "mysql"):
				t.Title = "Daemon's account that can log in: " + account.Name
				t.as(finding.Persistence, "T1098").say("It has the shell %s.", account.Shell)
			case account.UID == 0 || known[account.Name]:
				continue
			case t.File != nil && i == len(h.Accounts())-1:
				t.Title, t.Weight, t.ByPackage = "Newest account: "+account.Name, shell.Routine, account.IsService()
				t.say("It has the shell %s, and the logs record neither its creation nor a login to it.", account.Shell)
			default:
				names = append(names, account.Name)
				unused.ioc(finding.Account, account.Name).line(account.File, account.Line)
				continue
			}
			if t.changed(h, "/etc/passwd"); inShadow && t.Weight > shell.Routine {
				t.line(shadow, password.Line).changed(h, "/etc/shadow")
			}
			traces = append(traces, t)
		}
		if len(names) > 0 {
			traces = append(traces, unused.say("Check that you recognise %s.", facts.Some(names, 20)))
		}
		return append(traces, changedAccounts(h)...)
	},
}

// latestChanges returns a test of whether /etc/passwd's own time is likely that of an account's line.
func latestChanges(h *facts.Host) func(index int) bool {
	before := map[string]bool{}
	for _, line := range config.Lines(h.Text(h.Stat("/etc/passwd-"))) {
		before[line.Text] = true
	}
	return func(index int) bool {
		return index == len(h.Accounts())-1 || len(before) > 0 && !before[h.Accounts()[index].Text]
	}
}

// loggedAccounts makes one trace of the accounts that were made in one go.
func loggedAccounts(h *facts.Host) (traces []*Trace) {
	seen := map[string]bool{}
	for _, event := range h.System.Events(artifact.AccountAdded) {
		if seen[event.User] || event.User == "" {
			continue
		}
		seen[event.User] = true
		if event.IsRoot && h.Account(event.User) != nil {
			continue
		}
		if len(traces) == 0 || event.IsRoot || event.At.Sub(traces[len(traces)-1].At).Abs() > time.Minute {
			traces = append(traces, &Trace{Weight: shell.Routine, At: event.At, User: "root", ByPackage: true, Deed: "the account was added"})
		}
		t := traces[len(traces)-1]
		t.Accounts = append(t.Accounts, event.User)
		t.Title, t.Detail = "New account: "+facts.Some(t.Accounts, 3), "The logs record "+facts.Count(len(t.Accounts), "account")+" being made."
		if t.ioc(finding.Account, event.User).cite(event.Mark).changed(h, "/etc/passwd"); event.IsRoot {
			t.raise(shell.Grave).say("%s has uid 0, and so all of root's rights.", event.User)
		}
	}
	return traces
}
