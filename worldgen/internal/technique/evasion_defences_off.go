package technique

import (
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

var defencesOff = &Technique{
	Name: "defences_off", Stage: stage.Evasion, ID: "T1685", Needs: Root, AntiForensic: true,
	Twin: "A planned change to the same settings",
	Variations: []Variation{
		{Is: "auditing disabled", ID: "T1685.004", Needs: OnRocky, Touches: "audit", Do: func(a *Act) {
			setting := a.either("-e 0", "-b 16384")
			a.extend(sim.AuditRulesPath, 0o600, setting+"\n")
			if a.run("auditctl " + setting); a.Hostile {
				a.Host.StopAudit(a.Session)
			}
		}},
		{Is: "the firewall opened", ID: "T1686", Touches: "firewall", Do: func(a *Act) {
			a.replace(sim.FirewallPath, "iif lo accept", a.either("accept", "tcp dport "+a.Number(8000, 9999)+" accept")+"\n    iif lo accept")
			a.run("nft -f " + sim.FirewallPath)
		}},
		{Is: "a rule that drops log lines", Do: func(a *Act) {
			a.write(a.inFolder("/etc/rsyslog.d", ".conf"), 0o644, `:programname, isequal, "`+a.either(a.Of("auditd", "pkexec", "su"), a.Of("dhclient", "snapd", "ntpd"))+`" stop`+"\n")
			a.Host.Syslog.Say(a.run("systemctl restart rsyslog"), "systemd", a.Host.UnitStarted("rsyslog.service", "System Logging Service"))
		}},
		{Is: "a monitoring service masked", TestOnly: true, Do: func(a *Act) {
			unit := a.name() + ".service"
			a.Host.Create("/usr/lib/systemd/system/"+unit, 0o644, a.as, a.Host.LongAgo(), sim.Text(serviceUnit(a.either("Endpoint sensor", "Retired exporter"), "ExecStart=/opt/bin/agent\n")))
			a.Host.Symlink(systemUnits+"/"+unit, "/dev/null", a.as, a.moment(a.run("systemctl mask --now "+unit)))
			a.trace(File, systemUnits+"/"+unit).SeenInMetadata = true
		}},
	},
}
