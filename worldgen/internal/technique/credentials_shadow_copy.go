package technique

import (
	"encoding/base64"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var shadowCopy = &Technique{
	Name: "shadow_copy", Stage: stage.Credentials, ID: "T1003.008", Needs: Root,
	Twin: "A backup before a change",
	Variations: []Variation{
		{Is: "a plain copy", Do: func(a *Act) {
			copyShadow(a, "cp /etc/shadow ", a.scratchPath(a.Of("", ".bak", ".txt")), sim.Text(a.Host.File("/etc/shadow").Text))
		}},
		{Is: "an archive with passwd", Do: func(a *Act) {
			copyShadow(a, "tar -cz /etc/passwd /etc/shadow -f ", a.scratchPath(".tgz"), sim.Opaque(a.Stream, sim.GzipMagic))
		}},
		{Is: "an encoded copy among the backups", Do: func(a *Act) {
			encoded := base64.StdEncoding.EncodeToString([]byte(a.Host.File("/etc/shadow").Text))
			copyShadow(a, "openssl base64 -A -in /etc/shadow -out ", "/var/backups/"+a.name()+".b64", sim.Text(encoded+"\n"))
		}},
	},
}

func copyShadow(a *Act, command, copied string, content sim.Content) {
	a.create(copied, 0o600, a.run(command+copied), content).SeenInMetadata = true
	// Logins read these all day, so their atimes prove nothing.
	a.optional(Taken, "/etc/shadow")
}
