package technique

import (
	"strconv"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var containerEscape = &Technique{
	Name: "container_escape", Stage: stage.Escalation, ID: "T1611", Needs: NoRoot | OnCI,
	Twin: "A monitoring agent with a read-only mount",
	Variations: []Variation{
		{Is: "the host's root, mounted", Do: func(a *Act) { runContainer(a, "/:/host", false) }},
		{Is: "a privileged container", Do: func(a *Act) { runContainer(a, "/dev:/dev", true) }},
		{Is: "the Docker socket, mounted", Do: func(a *Act) { runContainer(a, "/run/docker.sock:/run/docker.sock", false) }},
	},
}

func runContainer(a *Act, bind string, privileged bool) {
	group := a.Host.File("/etc/group")
	group.Text = withMember(group.Text, "docker", a.Owner.Name)
	id, flags := a.Token(draw.Hex, 64), "-v "+bind+a.either("", ":ro")
	if privileged {
		flags += " --privileged"
	}
	name := a.name()
	at := a.run("docker run -d --name " + name + " " + flags + " alpine sleep infinity")
	a.Host.Syslog.Say(at, "systemd", a.Host.UnitStarted("docker-"+id+".scope", "libcontainer container "+id))
	a.run("docker " + a.either("exec -it "+name+" sh", "logs "+name))
	a.becomeRoot()
	// Docker wrote this, not the intruder.
	config := `{"Binds":["` + bind + a.either("", ":ro") + `"],"Privileged":` + strconv.FormatBool(privileged) + "}\n"
	a.create("/var/lib/docker/containers/"+id+"/hostconfig.json", 0o644, at, sim.Text(config)).Optional = true
	a.keepRoot()
}
