package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var shellStartup = &Technique{
	Name: "shell_startup", Stage: stage.Persistence, ID: "T1546.004",
	Twin: "A version manager's line; a site's profile script",
	Variations: []Variation{
		{Is: "a line in .bashrc", Needs: Login, Touches: "bashrc", Do: func(a *Act) {
			a.extend(a.as.Home+"/.bashrc", 0o644, inBackground(a.job()))
		}},
		{Is: "a file that the login profile reads", Needs: Login, Touches: "profile", Do: func(a *Act) {
			sourced := a.write(a.programPath()+".sh", 0o644, inBackground(a.callout())).Values[0]
			a.extend(a.as.Home+a.Host.Distro.StartupFile(), 0o644, "[ -s "+sourced+" ] && . "+sourced+"\n")
		}},
		{Is: "a script in profile.d", Needs: Root, Do: func(a *Act) {
			job := a.job()
			a.write(a.inFolder("/etc/profile.d", ".sh"), 0o644, inBackground(job))
		}},
		{Is: "a trap in root's logout file", Needs: Root, Touches: "logout", TestOnly: true, Do: func(a *Act) {
			a.write("/root/.bash_logout", 0o644, "trap '"+a.payload()+"' EXIT\n")
		}},
	},
}

func inBackground(command string) string { return "(" + command + ") >/dev/null 2>&1 &\n" }
