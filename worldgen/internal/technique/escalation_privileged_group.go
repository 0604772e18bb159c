package technique

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var privilegedGroup = &Technique{
	Name: "privileged_group", Stage: stage.Escalation, ID: "T1098.007", Needs: Root,
	Twin: "An administrator who grants the same",
	Variations: []Variation{
		{Is: "usermod, to the docker group", Touches: "accounts", Do: func(a *Act) { addToGroup(a, "docker", "usermod -aG docker ") }},
		{Is: "gpasswd, to the disk group", Touches: "accounts", Do: func(a *Act) { addToGroup(a, "disk", "gpasswd disk -a ") }},
		{Is: "a hand edit that logs nothing", Touches: "accounts", Do: func(a *Act) {
			a.change("/etc/group", a.edit("/etc/group", ""), withMember(a.Host.File("/etc/group").Text, "shadow", a.Owner.Name), "shadow:x:")
		}},
	},
}

func addToGroup(a *Act, group, command string) {
	at := a.run(command + a.Owner.Name)
	program, _, _ := strings.Cut(command, " ")
	if program == "usermod" {
		a.Host.Auth.Say(at, program, "add '", a.Owner.Name, "' to group '", group, "'")
	} else {
		a.Host.Auth.Say(at, program, "user ", a.Owner.Name, " added by root to group ", group)
	}
	a.replaceAccountFile("/etc/group", at, withMember(a.Host.File("/etc/group").Text, group, a.Owner.Name), group+":x:")
}

func withMember(groups, group, user string) string {
	start := strings.Index(groups, "\n"+group+":") + 1
	end := start + strings.IndexByte(groups[start:], '\n')
	switch members := groups[strings.LastIndexByte(groups[:end], ':')+1 : end]; {
	case slices.Contains(strings.Split(members, ","), user):
		return groups
	case members != "":
		user = "," + user
	}
	return groups[:end] + user + groups[end:]
}

// replaceAccountFile changes a file as the shadow tools do: by a new copy, keeping the old one as a backup.
func (a *Act) replaceAccountFile(name string, at sim.Time, text, part string) *Trace {
	f := a.Host.File(name)
	backup := a.Host.Create(name+"-", f.Permissions, a.Host.Root, at, sim.Text(f.Text))
	backup.MTime, backup.GID, f.Birth, f.ATime = f.MTime, f.GID, at, at
	return a.change(name, at, text, part).or(backup.Path)
}
