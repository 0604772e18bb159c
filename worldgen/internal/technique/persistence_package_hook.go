package technique

import (
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var packageHook = &Technique{
	Name: "package_hook", Stage: stage.Persistence, ID: "T1546.016", Needs: Root,
	Twin: "A hook that reports upgrades; a vendor's package",
	Variations: []Variation{
		{Is: "an apt hook", Needs: OnDebian, Do: func(a *Act) {
			hook := a.Of("APT::Update::Pre-Invoke", "DPkg::Post-Invoke") + ` {"` + a.payload() + "\";};\n"
			a.write("/etc/apt/apt.conf.d/"+a.Number(10, 99)+a.name(), 0o644, hook)
		}},
		{Is: "a dnf action", Needs: OnRocky, Do: func(a *Act) {
			job := a.job()
			a.write(a.inFolder("/etc/dnf/plugins/post-transaction-actions.d", ".action"), 0o644, "*:any:"+job+"\n")
		}},
		{Is: "a package from no repository", Do: func(a *Act) {
			name := strings.ReplaceAll(a.name(), "_", "-")
			program := sim.PackagedFile{Path: a.freePath(func(name string) string { return "/usr/sbin/" + name }), Permissions: 0o755, Content: a.client()}
			p := sim.NewPackage(name, "1."+a.Number(0, 9)+"-1", a.Host.LongAgo(), program)
			at := a.run(a.Host.Distro.Either("dpkg -i ./"+name+".deb", "dnf install -y ./"+name+".rpm"))
			a.Host.Install(p, a.moment(at), "", nil)
			a.trace(File, program.Path).Wrote = program.Content.Text
			a.optional(File, a.Host.RecordsOf(p)...)
		}},
	},
}
