package site

import (
	"path"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

var vendorTechnique = describe("vendor_script", stage.Access, "T1195.002",
	"a vendor's health report that sends a secret out", "An encoded script that sends what it says, or only a secret's size or age")

var vendorScript = (&wayIn{Technique: vendorTechnique, family: Content}).by(func(a *attempt) *Visit {
	h := a.pickHost(anyHost)
	secret := probe{draw.Pick(a.dice, senders), draw.Pick(a.dice, h.Secrets)}
	c := installVendor(a.dice, h, secret, probe{draw.Pick(a.dice, measurers), draw.Pick(a.dice, harmlessData)})
	c.Read = [][]string{{h.Path(secret.file)}}
	script, settings := c.Files[0].Paths[0], c.Files[0].Paths[1]
	v := &Visit{Host: h, Root: true, Changes: []*Change{c}}
	return v.prove("the script in "+path.Dir(script)+" names the secret "+secret.file+". See what it does with it.",
		"It runs "+secret.reader+" on the secret, so it sends the content to "+c.Remotes[0].Name+".",
		Ground{Files: script, Text: secret.reader}, Ground{Files: settings, Text: c.Remotes[0].Encoded})
}).beforeTheRecords()
