package technique

import (
	"encoding/base64"
	"path"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// How work is done on a site. Nothing here depends on whether the act is hostile.

func (a *Act) tidyProgramPath(name string) string {
	if a.as.UID != 0 {
		return a.as.Home + a.Of("/.local/bin/", "/bin/") + name
	}
	return a.Of("/usr/local/bin/", "/usr/local/sbin/", "/usr/local/libexec/", "/opt/"+name+"/") + name
}

// download fetches a file from the latest remote, and checks it.
func (a *Act) download(file string) {
	var vendor string
	for _, t := range a.Traces {
		if t.Kind == Remote {
			vendor = t.Values[0]
		}
	}
	url := "https://" + vendor + "/releases/" + a.Number(1, 6) + "." + a.Number(0, 19) + "/" + file
	a.Host.LookUp("A", vendor, a.Session.Run(a.Session.Account, "curl -fsS -O "+url+" -O "+url+".sha256"))
	a.Session.Run(a.Session.Account, "sha256sum -c "+file+".sha256")
}

var chores = []string{
	`find "$HOME/.cache" -type f -mtime +30 -delete`,
	"df -P / | logger -t NAME",
	"ss -s | logger -t NAME",
	"systemctl --failed --no-legend | logger -t NAME",
	"free -m | logger -t NAME",
	"du -s /var/log 2>/dev/null | logger -t NAME",
}

func (a *Act) tidyPayload(name string) *Trace {
	if a.Housekeeping {
		return a.write(name, 0o755, a.script(strings.Replace(draw.Pick(a.Stream, chores), "NAME", path.Base(name), 1)))
	}
	if a.OneIn(2) {
		return a.install(name, a.client())
	}
	settings, url := a.settingsPath(name), a.url()
	program := a.install(name, sim.Program(a.Stream, "socket", "connect", settings))
	server := "server = " + url
	if a.OneIn(2) {
		encoded := base64.StdEncoding.EncodeToString([]byte(url))
		server = "enrolment = " + encoded
		a.Traces[slices.IndexFunc(a.Traces, func(t *Trace) bool { return t.Kind == Remote })].Encoded = encoded
	}
	a.write(settings, 0o640, server+"\ninterval = "+a.Of("300", "900", "3600")+"\n")
	return program
}

func (a *Act) settingsPath(program string) string {
	name := path.Base(program)
	if a.as.UID != 0 {
		return a.as.Home + "/.config/" + name + "/agent.conf"
	}
	return a.Of("/etc/"+name+"/agent.conf", "/etc/"+name+".conf", "/etc/default/"+name)
}

// ContractEnd is when the accounts that a site makes for its contractors expire. It is the same date in every zone of a host.
func ContractEnd(m *sim.Machine) sim.Time { return m.End.Floor(sim.Day) + 45*sim.Day + 12*sim.Hour }
