package site

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
)

// software is what runs a role.
type software struct {
	daemon string
	// Helpers are the commands that it runs: the first few all day, the others seldom. ID is drawn anew each time.
	helpers []string
}

const commonHelpers = 3

var softwares = map[sim.Role]software{
	sim.Web: {"php-fpm: pool www", []string{
		"convert /tmp/phpID -resize 320x320 /tmp/ID.png", "sendmail -t -i", "pdftotext /tmp/phpID -",
		"curl -fsS -m 5 https://REMOTE/hooks/ID", "file -b /tmp/phpID", "unzip -l /tmp/phpID", "uname -r", "hostname", "id -un", "git rev-parse HEAD",
		"df -P /var/www", "sha256sum /tmp/phpID", "mkdir -p /tmp/export-ID", "tar -czf /tmp/export-ID.tgz /tmp/export-ID", "wget -q -O /tmp/ID.xml https://REMOTE/feed",
		"chmod 644 /tmp/ID.png", "crontab -l", "install -m 644 /tmp/phpID /tmp/ID.pdf",
	}},
	sim.Database: {"postgres -D data", []string{
		"test ! -f /var/backups/wal/ID", "cp pg_wal/ID /var/backups/wal/ID", "gzip /var/backups/wal/ID",
		"curl -fsS -m 5 https://REMOTE/hooks/ID", "locale -a", "df -P .", "hostname", "id -un", "sha256sum /var/backups/wal/ID.gz", "mkdir -p /tmp/export-ID",
		"split -l 50000 - /tmp/export-ID/part", "wget -q -O - https://REMOTE/rates.csv", "crontab -l", "install -m 600 /tmp/ID.csv /var/backups/ID.csv",
	}},
	sim.CIRunner: {"/opt/runner/bin/runner", []string{
		"git fetch origin", "npm ci", "npm test",
		"curl -fsS -O https://REMOTE/cache/ID.tgz", "sha256sum -c ID.sha256", "tar -xzf ID.tgz", "uname -a", "id", "env", "mkdir -p build/ID", "make -C build/ID",
		"python3 tools/report.py ID", "chmod +x tools/ID", "install -m 755 build/ID/tool dist/tool", "crontab -l", "wget -q https://REMOTE/fixtures/ID",
	}},
	sim.Bastion: {daemon: "/usr/sbin/haproxy -Ws"},
}

func (s *Site) runServices(h *Host) {
	dice, runs := s.source.Stream("services/"+h.Name), softwares[h.Role]
	h.StartDaemon(h.Start, h.Root, "/usr/sbin/sshd -D")
	h.StartDaemon(h.Start, h.Root, h.Distro.Either("/usr/sbin/cron -f", "/usr/sbin/crond -n"))
	h.StartDaemon(h.Start, h.Root, "/usr/local/sbin/config-agent")
	h.Create("/usr/local/sbin/config-agent", 0o755, h.Root, h.Installed+sim.Hour, sim.Program(dice, "applying %s"))
	h.service = h.StartDaemon(h.Start, h.Service, runs.daemon)
	if runs.helpers == nil {
		return
	}
	partners := []string{h.NewDomain(dice), h.NewDomain(dice), h.NewDomain(dice)}
	for range s.Days * s.Traffic / 50 {
		helpers := runs.helpers[:commonHelpers]
		if dice.OneIn(6) {
			helpers = runs.helpers
		}
		at, partner, line := h.AnyTime(dice), draw.Pick(dice, partners), draw.Pick(dice, helpers)
		if strings.Contains(line, "REMOTE") {
			line = strings.Replace(line, "REMOTE", partner, 1)
			h.LookUp("A", partner, at)
		}
		h.ServiceRuns(at, h.service, strings.ReplaceAll(line, "ID", dice.Token(draw.Hex, 6)))
	}
}

// retryCalls has every installed program look its server up at a few odd times, so that an odd time tells nothing.
func (s *Site) retryCalls(dice draw.Stream) {
	for _, v := range s.Visits {
		for _, c := range those(v.Changes, func(c *Change) bool { return c.Lasts && c.Remotes != nil }) {
			installed := slices.Max(append([]sim.Time{s.Start}, c.Times...))
			if installed > s.End-sim.Day {
				continue
			}
			for range dice.Between(0, 4) {
				c.Host.LookUp("A", c.Remotes[0].Name, sim.During(dice, installed+sim.Hour, s.End-sim.Hour))
			}
		}
	}
}
