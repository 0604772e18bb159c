package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var bootScript = &Technique{
	Name: "boot_script", Stage: stage.Persistence, ID: "T1037.004", Needs: Root,
	Twin: "A legacy start-up script",
	Variations: []Variation{
		{Is: "rc.local", Touches: "rc.local", Do: func(a *Act) {
			a.write(a.Host.Distro.RCLocal, 0o755, a.script(inBackground(a.job())+"exit 0"))
		}},
		{Is: "an init script and its link", Do: func(a *Act) {
			program, name := a.payload(), a.name()
			script := a.write("/etc/init.d/"+name, 0o755, a.script("### BEGIN INIT INFO", "# Provides: "+name, "### END INIT INFO", `[ "$1" = start ] && `+program+" &"))
			link := "/etc/rc3.d/S" + a.Number(10, 99) + name
			a.Host.Symlink(link, script.Values[0], a.as, a.run("ln -s "+script.Values[0]+" "+link))
			script.or(link)
		}},
		{Is: "a hook for when the network comes up", ID: "T1037", Do: func(a *Act) {
			job := a.job()
			a.write(a.inFolder(a.Host.Distro.Either("/etc/network/if-up.d", "/etc/NetworkManager/dispatcher.d"), ""), 0o755, a.script(job))
		}},
	},
}
