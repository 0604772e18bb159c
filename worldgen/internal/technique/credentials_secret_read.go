package technique

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
)

var secretRead = &Technique{
	Name: "secret_read", Stage: stage.Credentials, ID: "T1552.001", Needs: Root,
	Twin: "An administrator who checks a setting",
	Variations: []Variation{
		{Is: "a file of credentials, shown on the terminal", Do: func(a *Act) {
			// Nobody has a reason to look at a private key.
			isKey := func(name string) bool { return strings.Contains(a.Host.File(name).Text, "PRIVATE KEY") }
			secret := a.Host.File(draw.Pick(a.Stream, slices.DeleteFunc(slices.Clone(a.Host.Secrets), isKey)))
			// A site's history is written out of order, and a file keeps its latest reading.
			a.take(max(secret.ATime, a.run(a.Of("cat ", "less ", "head -n 20 ", "grep -v ^# ")+secret.Path)), secret.Path)
		}},
	},
}
