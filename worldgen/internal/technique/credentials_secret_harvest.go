package technique

import (
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var secretHarvest = &Technique{
	Name: "secret_harvest", Stage: stage.Credentials, ID: "T1552.001",
	Twin: "An audit or a backup of the same kind of files",
	Variations: []Variation{
		{Is: "a search for passwords", Needs: Root, Do: func(a *Act) {
			secrets, found := a.secrets(2), a.scratchPath(".txt")
			at, listing := a.run("grep -H . "+strings.Join(secrets, " ")+" > "+found), ""
			for _, secret := range secrets {
				line, _, _ := strings.Cut(a.Host.File(secret).Text, "\n")
				listing += secret + ":" + line + "\n"
				a.take(at, secret)
			}
			a.create(found, 0o600, at, sim.Text(listing))
		}},
		{Is: "an archive of credentials", Needs: Root, Do: func(a *Act) {
			secrets, archive := a.secrets(2), a.scratchPath(".tar")
			at := a.run("tar -cf " + archive + " " + strings.Join(secrets, " "))
			a.create(archive, 0o600, at, sim.Opaque(a.Stream, "ustar", secrets...))
			for _, secret := range secrets {
				a.take(at, secret)
			}
		}},
		{Is: "a copy of the account's private key", ID: "T1552.004", Do: func(a *Act) {
			key, copied := a.as.Home+"/.ssh/id_"+a.name(), a.scratchPath("")
			text := a.Host.Create(key, 0o600, a.as, a.Host.LongAgo(), sim.Text(sim.PrivateKey(a.Stream))).Text
			at := a.run("cp " + key + " " + copied)
			a.create(copied, 0o600, at, sim.Text(text))
			a.take(at, key)
		}},
	},
}

// secrets gives files of credentials that no other act reads.
func (a *Act) secrets(n int) (paths []string) {
	for range n {
		paths = append(paths, a.Host.NewSecret(a.Stream))
	}
	return paths
}
