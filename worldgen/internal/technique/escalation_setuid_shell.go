package technique

import (
	"path"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var setuidShell = &Technique{
	Name: "setuid_shell", Stage: stage.Escalation, ID: "T1548.001", Needs: Root,
	Twin: "A setuid helper that an administrator built",
	Variations: []Variation{
		{Is: "a copy of bash among programs", Do: func(a *Act) { a.copySetuid(a.programPath(), "/usr/bin/bash") }},
		{Is: "a copy of an interpreter in a temporary folder", Do: func(a *Act) { a.copySetuid("/var/tmp/"+a.Of("", ".")+a.name(), "/usr/bin/perl") }},
		{Is: "the bit set on a packaged program", Touches: "env", Do: func(a *Act) {
			f := a.Host.File(a.Of("/usr/bin/env", "/usr/bin/cat", "/usr/bin/base64"))
			f.Permissions, f.CTime = 0o4755, a.run("chmod u+s "+f.Path)
			a.trace(File, f.Path).SeenInMetadata = true
		}},
	},
}

// copySetuid plants a setuid copy of a program. A twin's is a program of its own.
func (a *Act) copySetuid(name, original string) {
	content := sim.Program(a.Stream, "Usage: "+path.Base(name)+" [OPTION]...")
	if f := a.Host.File(original); a.Hostile {
		content = sim.Content{Text: f.Text, Binary: f.Binary}
	}
	a.prepareFolder(name)
	a.create(name, 0o4755, a.run("cp "+a.either(original, "./"+path.Base(name))+" "+name), content).SeenInMetadata = true
	a.Host.File(name).CTime = a.run("chmod 4755 " + name)
}
