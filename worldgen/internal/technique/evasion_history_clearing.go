package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var historyClearing = &Technique{
	Name: "history_clearing", Stage: stage.Evasion, ID: "T1690", AntiForensic: true,
	Twin: "No history in an editor's shells; no history for a service's account",
	Variations: []Variation{
		{Is: "the file linked to /dev/null", ID: "T1070.003", Needs: Login | Root, Touches: "history", Do: func(a *Act) {
			owner := a.Host.Service
			if a.Hostile {
				owner = a.Session.Account
			}
			at := a.moment(a.run("ln -sf /dev/null " + owner.HistoryPath()))
			a.Host.Symlink(owner.HistoryPath(), "/dev/null", a.as, at)
			a.trace(File, owner.HistoryPath()).SeenInMetadata = true
			a.Host.ClearHistory(owner, at)
			a.Host.StopHistory(owner, at)
		}},
		{Is: "turned off in .bashrc", Needs: Login, Touches: "bashrc", Do: func(a *Act) {
			a.extend(a.as.Home+"/.bashrc", 0o644, historySetting(a)+"\n")
		}},
		{Is: "turned off for one account in profile.d", Needs: Root, Do: func(a *Act) {
			a.write(a.inFolder("/etc/profile.d", ".sh"), 0o644, `[ "$USER" = `+a.Owner.Name+" ] && "+historySetting(a)+"\n")
		}},
	},
}

func historySetting(a *Act) string {
	setting := a.Of("export HISTFILE=/dev/null", "export HISTSIZE=0")
	if a.Hostile {
		a.Host.StopHistory(a.Owner, a.Session.Now)
		return setting
	}
	return `[ -n "$VSCODE_PID" ] && ` + setting
}
