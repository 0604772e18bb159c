package technique

import (
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
)

var sudoersEntry = &Technique{
	Name: "sudoers_entry", Stage: stage.Escalation, ID: "T1548.003", Needs: Root,
	Twin: "A rule for a deploy account",
	Variations: []Variation{
		{Is: "a new file for a service's account", Do: func(a *Act) {
			a.write(a.inFolder("/etc/sudoers.d", ""), 0o440, a.Host.Service.Name+" ALL=(ALL) NOPASSWD: "+a.sudoCommands()+"\n")
			a.optional(Account, a.Host.Service.Name)
		}},
		{Is: "a line in the main file", Touches: "sudoers", Do: func(a *Act) {
			a.extend("/etc/sudoers", 0o440, a.Owner.Name+" ALL=(ALL) NOPASSWD: "+a.sudoCommands()+"\n")
		}},
		{Is: "a group's rule behind an alias", Do: func(a *Act) {
			alias := strings.ToUpper(a.Token("abcdefghijklmnop", 5))
			a.write(a.inFolder("/etc/sudoers.d", ""), 0o440, "Cmnd_Alias "+alias+" = "+a.sudoCommands()+"\n%"+a.Owner.Name+" ALL=(ALL) NOPASSWD: "+alias+"\n")
		}},
	},
}

// sudoCommands gives what a rule allows. Each of these is as good as a shell.
func (a *Act) sudoCommands() string {
	return a.Of("ALL", "/bin/bash", "/usr/bin/rsync", "/usr/bin/systemctl")
}
