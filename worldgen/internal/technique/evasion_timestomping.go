package technique

import (
	"path"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var timestomping = &Technique{
	Name: "timestomping", Stage: stage.Evasion, ID: "T1070.006", AntiForensic: true,
	Twin: "A copy that keeps its dates, as cp -p, rsync and tar make",
	Variations: []Variation{
		{Is: "a neighbour's mtime", Needs: Root, Do: func(a *Act) {
			program := a.payloadAt(a.freePath(func(name string) string { return "/usr/bin/" + name }))
			backdate(a, program, a.Host.File("/usr/bin/ls").MTime, "touch -r /usr/bin/ls ", "cp -p")
		}},
		{Is: "a date typed out", Do: func(a *Act) {
			date := a.Host.LongAgo().Floor(sim.Minute)
			backdate(a, a.payloadAt(a.programPath()), date, "touch -t "+a.Host.Zone.Format(date, "200601021504")+" ", "rsync -a")
		}},
		{Is: "a job and its program, dated to the installation", Needs: Root, Do: func(a *Act) {
			program := a.payloadAt(a.programPath())
			for _, file := range []*Trace{program, a.cronEntry(program.Values[0])} {
				backdate(a, file, a.Host.File("/etc/hostname").MTime, "touch -r /etc/hostname ", "cp -a")
			}
		}},
	},
}

func backdate(a *Act, file *Trace, date sim.Time, forge, preserve string) {
	f := a.Host.File(file.Values[0])
	f.CTime = a.run(a.Of(forge, preserve+" ./"+path.Base(f.Path)+" ") + f.Path)
	f.MTime, f.ATime, file.SeenInMetadata = a.moment(date), date, true
}
