package sim

import "github.com/postmortem/postmortem/worldgen/internal/draw"

func databaseAccount(d *Distro) (string, int, string, string) {
	return "postgres", 113, d.Either("/var/lib/postgresql", "/var/lib/pgsql"), "/bin/bash"
}

func installDatabase(m *Machine) {
	m.installApp(m.Service.Home)
	m.openRoleLog("/var/log/postgresql/postgresql.log")
	created := m.Installed + 2*Hour
	m.Create(m.AppFolder+"/PG_VERSION", 0o600, m.Service, created, Text("15\n"))
	m.Create(m.AppFolder+"/postgresql.conf", 0o600, m.Service, created, Text("listen_addresses = '"+m.Address+"'\nlog_connections = on\nhuge_pages = try\n"))
	m.Create(m.AppFolder+"/pg_hba.conf", 0o600, m.Service, created, Text("local all postgres peer\nhost all all 10.0.0.0/8 scram-sha-256\n"))
	for range 4 + 3*m.Scale.Furnishing {
		table := m.Create(m.AppFolder+"/base/16384/"+m.unique(func() string { return m.dice.Number(16400, 17000) }), 0o600, m.Service, m.LongAgo(), Content{})
		table.Rewrite(During(m.dice, m.End-Hour, m.End), Opaque(m.dice, "\x00"))
	}
}

func (m *Machine) databaseSaid(at Time, pid int, message ...string) *Log {
	l := m.RoleLog.line(at, Noise).stamp(at).words(".")
	l.extendTo(appendDigits(l.text, int(at%Second/Millisecond), 3))
	return l.words(" ", m.Zone.Abbreviation, " [").number(pid).words("] LOG:  ").words(message...)
}

func serveQueries(m *Machine, dice draw.Stream) {
	for range m.trafficLines() / 2 {
		at := m.AnyTime(dice)
		m.databaseSaid(at, m.PID(at), "connection received: host=", m.Peers[dice.Between(0, 2)].Address, " port=").number(sourcePort(dice))
		m.databaseSaid(at+4*Millisecond, m.PID(at), "connection authorized: user=app database=", m.App)
	}

	schedule, job := Schedule{dice.Between(5, 55), 24}, "/usr/local/bin/"+m.NewName(dice)
	m.Folder("/var/backups/postgresql", 0o750, m.Service, m.Installed+3*Hour)
	m.Stock(job, 0o755, "#!/bin/sh\npg_dump "+m.App+" | gzip > /var/backups/postgresql/"+m.App+"-$(date +%F).dump\n")
	m.Stock("/etc/cron.d/postgresql-dump", 0o644, schedule.String()+" postgres "+job+"\n")
	nights := m.Ticks(schedule, m.Start)
	m.CronRan(nights, m.Service, job)
	for _, at := range nights[max(len(nights)-7, 0):] {
		m.Create("/var/backups/postgresql/"+m.App+m.Zone.Format(at, "-2006-01-02.dump"), 0o640, m.Service, at, Opaque(dice, GzipMagic))
	}
}
