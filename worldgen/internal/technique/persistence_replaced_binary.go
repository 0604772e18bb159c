package technique

import (
	"path"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var replacedBinary = &Technique{
	Name: "replaced_binary", Stage: stage.Persistence, ID: "T1554", Needs: Root,
	Twin: "An upgrade, or a wrapper, by an administrator",
	Variations: []Variation{
		{Is: "the SSH server", Touches: "sshd", Do: func(a *Act) { a.replacePackaged("/usr/sbin/sshd") }},
		{Is: "a tool that lists processes", Touches: "procps", Do: func(a *Act) { a.replacePackaged(a.Of("/usr/bin/ps", "/usr/bin/top")) }},
		{Is: "a wrapper around the original", Touches: "ssh", Do: func(a *Act) {
			name := a.Of("/usr/bin/ssh", "/usr/bin/scp")
			original, kept := *a.Host.File(name), a.freePath(func(stem string) string { return "/usr/lib/" + stem })
			at := a.run(a.either("mv "+name+" "+kept, a.Host.Distro.Either("dpkg-divert --rename --divert "+kept+" "+name, "mv "+name+" "+kept)))
			a.create(kept, 0o755, at, sim.Content{Text: original.Text, Binary: original.Binary}).Optional = true
			moved := a.Host.File(kept)
			moved.MTime, moved.Birth, moved.ATime = original.MTime, original.Birth, original.ATime
			a.write(name, 0o755, a.script(inBackground(a.callout())+"exec "+kept+` "$@"`))
		}},
	},
}

// replacePackaged swaps a packaged file for one that calls out. A twin upgrades its package.
func (a *Act) replacePackaged(name string) {
	if !a.Hostile {
		p := a.Host.PackageOf(name)
		command := a.Host.Distro.Either("apt-get install --only-upgrade ", "dnf upgrade -y ") + p.Name
		a.Host.Install(p, a.moment(a.run(command)), command, a.Session.Account)
		upgraded := a.trace(File, name)
		for _, f := range p.Files {
			if f.Path != name {
				upgraded.or(f.Path)
			}
		}
		return
	}
	built := a.Host.File(name).MTime
	a.install(name, a.client("Usage: "+path.Base(name)+" [OPTION]...")).SeenInMetadata = true
	if f := a.Host.File(name); a.OneIn(2) {
		f.MTime, f.CTime = built, a.run("touch -d @"+built.Unix()+" "+name)
	}
}
