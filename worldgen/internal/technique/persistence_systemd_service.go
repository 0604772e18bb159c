package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var systemdService = &Technique{
	Name: "systemd_service", Stage: stage.Persistence, ID: "T1543.002",
	Twin: "An exporter installed by hand; an override",
	Variations: []Variation{
		{Is: "a new system unit", Needs: Root, Do: func(a *Act) { a.service("ExecStart=" + a.payload() + "\n") }},
		{Is: "a drop-in for a packaged unit", Needs: Root, Do: func(a *Act) {
			program, unit := a.payload(), a.Of(a.Host.Distro.Either("cron", "crond"), "sshd")+".service"
			a.write(a.inFolder(systemUnits+"/"+unit+".d", ".conf"), 0o644, "[Service]\nExecStartPost=-"+program+"\n")
			a.Host.Syslog.Say(a.run("systemctl daemon-reload"), "systemd", "Reloading.")
			a.contacted(a.run("systemctl restart " + unit))
		}},
		{Is: "a user's unit", Needs: Login, Do: func(a *Act) {
			program, description := a.payload(), a.description()
			unit := a.write(a.userUnit(".service"), 0o644, serviceUnit(description, "ExecStart="+program+"\n\n[Install]\nWantedBy=default.target\n"))
			a.enable(unit, "default", description)
		}},
	},
}

func (a *Act) userUnit(extension string) string {
	return a.as.Home + "/.config/systemd/user/" + a.name() + extension
}
