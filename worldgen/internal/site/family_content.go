package site

import (
	"path"
	"strings"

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
	v := &Visit{Host: h, Changes: []*Change{c}}
	return v.prove("the script in "+path.Dir(script)+" names the secret "+secret.file+". See what it does with it.",
		"It runs "+secret.reader+" on the secret, so it sends the content to "+c.Remotes[0].Name+".",
		Proof{Files: script, Text: secret.reader}, Proof{Files: settings, Text: c.Remotes[0].Encoded})
}).quietly(1)

func (a *attempt) addChain(way *direction, outcome string) *Visit {
	h := a.pickHost(anyHost)
	c := newChain(a.dice, h, way, noSafeguard)
	change := c.change()
	change.takesOrders = way == inbound
	if c.secret != "" {
		change.Read = [][]string{{h.Path(c.secret)}}
	}
	v := &Visit{Host: h, Changes: []*Change{change}, Paths: []string{change.Settings}}
	proofs := []Proof{{change.Settings, c.remote, c.remote}}
	var names []string
	for _, script := range c.scripts {
		proofs, names = append(proofs, Proof{Files: h.Path(script), Text: "$"}), append(names, path.Base(script))
	}
	return v.prove("on "+h.Name+", the variables lead one file through "+strings.Join(names, ", ")+". Look for a step that makes that safe.",
		"There is none: "+strings.NewReplacer("REMOTE", c.remote, "SECRET", c.secret).Replace(outcome), proofs...)
}

var unsignedJob = newWayIn(Content, "unsigned_job", "T1105",
	"a chain of daily jobs that ends by running what its first fetched from outside", "A chain that checks a signature, fetches from inside, or runs nothing",
).by(func(a *attempt) *Visit {
	return a.addChain(inbound, "whatever REMOTE serves is run as root, signed or not.")
}).quietly(6)

var leakingJob = newWayIn(Content, "leaking_job", "T1020",
	"a chain of daily jobs that carries a secret outside", "A chain that sends a size, sends no secret, or stays inside",
).by(func(a *attempt) *Visit {
	return a.addChain(outbound, "the content of SECRET goes to REMOTE every day.")
}).quietly(4)
