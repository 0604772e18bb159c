package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var sshKey = &Technique{
	Name: "ssh_key", Stage: stage.Persistence, ID: "T1098.004",
	Twin: "A rotated key; a backup key with a forced command",
	Variations: []Variation{
		{Is: "in the account's own file, and used later", Needs: Login, Touches: "own keys", Do: func(a *Act) {
			key := a.authorise(a.as.Home+"/.ssh/authorized_keys", "")
			if a.Hostile {
				a.Resume = func(s *sim.Session) { s.Key = key }
			}
		}},
		{Is: "in root's file", Needs: Root, Touches: "root's keys", Do: func(a *Act) { a.authorise("/root/.ssh/authorized_keys", "") }},
		{Is: "with a forced command", Needs: Root, Touches: "root's keys", Do: func(a *Act) {
			limit := "no-pty"
			if a.Tidy {
				limit = "restrict"
			}
			a.authorise("/root/.ssh/authorized_keys", `command="`+a.payload()+`",`+limit+" ")
		}},
		{Is: "in a second file that sshd is told of", Needs: Root, Touches: "sshd_config", TestOnly: true, Do: func(a *Act) {
			keys := "/etc/ssh/" + a.name()
			a.authorise(keys, "")
			a.extend("/etc/ssh/sshd_config", 0o644, "AuthorizedKeysFile .ssh/authorized_keys "+keys+"\n")
			a.Host.Auth.Say(a.run("systemctl reload sshd"), "sshd", "Received SIGHUP; restarting.")
		}},
	},
}

func (a *Act) authorise(file, options string) *sim.Key {
	key := sim.NewKey(a.Stream)
	comment := sim.KeyComment(a.Stream, a.Of(a.Owner.Name, "deploy", "backup"))
	if a.Tidy {
		comment = "collector@" + draw.Pick(a.Stream, a.Host.Peers).Name
	}
	a.extend(file, 0o600, options+key.Public+" "+comment+"\n")
	a.optional(Hash, key.Fingerprint)
	return key
}
