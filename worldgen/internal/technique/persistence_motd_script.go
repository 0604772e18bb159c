package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var motdScript = &Technique{
	Name: "motd_script", Stage: stage.Persistence, ID: "T1037", Needs: Root | OnDebian,
	Twin: "A script that fetches news for the login banner",
	Variations: []Variation{
		{Is: "a new script", Do: func(a *Act) { a.write(newMotdScript(a), 0o755, a.script(inBackground(a.callout()))) }},
		{Is: "a line in the packaged script", Touches: "10-uname", Do: func(a *Act) {
			a.extend("/etc/update-motd.d/10-uname", 0o755, inBackground(a.job()))
		}},
		{Is: "a link to a program kept elsewhere", Do: func(a *Act) {
			program, link := a.payload(), newMotdScript(a)
			a.Host.Symlink(link, program, a.as, a.run("ln -s "+program+" "+link))
			a.trace(File, link).SeenInMetadata = true
		}},
	},
}

func newMotdScript(a *Act) string { return "/etc/update-motd.d/" + a.Number(11, 99) + "-" + a.name() }
