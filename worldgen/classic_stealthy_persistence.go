package worldgen

import (
	"encoding/base64"
	"path"
	"strconv"
)

const stealthyPersistenceBrief = `Alert: this server calls out at regular intervals.
Report:
- the path of the program that runs on a schedule, citing the file that schedules it (PATH_TO_FILE)
- the IP address it calls, citing that program (NETWORK_IP)
- its encoded command, as stored, citing that program (COMMAND_STRING)`

const cacheCleaner = `#!/bin/sh
# Drop nginx cache entries older than a day. Run by hand after a deploy.
find /var/cache/nginx -type f -mmin +1440 -delete
curl -fsS -o /dev/null http://127.0.0.1/healthz
`

func stealthyPersistence(s *site, draw stream) (string, Truth) {
	const (
		crontabPath  = crontabFolder + "/www-data"
		launcherPath = "/var/www/.config/.update_check"
		cleanerPath  = "/tmp/.cache_clear.sh"
		job          = launcherPath + " >/dev/null 2>&1"
		period       = 3 * hour
	)
	controller := s.outsideAddress(draw)
	url := "http://" + controller + pick(draw, []string{"", ":8080", ":8000"}) + "/v1/" + draw.token(hexDigits, 16)
	beacon := "curl -s " + url + " -o /dev/null"
	encoded := base64.StdEncoding.EncodeToString([]byte(beacon))
	decoding := "echo " + encoded + " | base64 -d"
	launch := decoding + " | sh"

	dropped := s.incidentTime(draw)
	scheduled := dropped + draw.during(20*second, 3*minute)
	minutePast := draw.between(1, 59)
	entry := strconv.Itoa(minutePast) + " */3 * * * " + job
	s.say(s.syslog, scheduled, "crontab", scheduled, "(www-data) REPLACE (www-data)")

	var runs []Time
	for at := s.firstTick(period) + Time(minutePast)*minute; at <= s.now; at += period {
		if at >= scheduled+minute {
			runs = append(runs, at)
			s.cronRan(at, "www-data", job)
		}
	}

	launcher := textFile(launcherPath, 0o755, dropped, "#!/bin/sh\n# Check the package mirror for updates.\n"+launch+"\n")
	launcher.ATime = runs[len(runs)-1]
	crontab := textFile(crontabPath, 0o600, scheduled, crontabHeader+"# Remove expired PHP sessions\n"+entry+"\n")
	s.add(
		launcher.ownedBy(wwwData, wwwData),
		crontab.ownedBy(wwwData, crontabGroup),
		textFile(cleanerPath, 0o755, s.anyTime(draw), cacheCleaner).ownedBy(operatorID, operatorID),
	)

	facts := []Fact{
		node("A", 0.3, PathToFile, launcherPath, crontabPath, launcherPath, syslogPath),
		node("B", 0.5, NetworkIP, controller, launcherPath),
		node("C", 0.2, CommandString, encoded, launcherPath).or(beacon, decoding, launch),
		honeypot("HONEY_1", PathToFile, cleanerPath, cleanerPath),
		supporting(PathToFile, crontabPath, crontabPath),
		supporting(UserAccount, "www-data", crontabPath, launcherPath, syslogPath, passwdPath),
		supporting(CommandString, url, launcherPath),
		supporting(PathToFile, path.Dir(launcherPath), launcherPath, path.Dir(launcherPath)),
		supporting(CommandString, job, crontabPath, syslogPath).or(entry, launcherPath),
		supporting(EventTimestamp, dropped.String(), launcherPath),
		supporting(EventTimestamp, scheduled.String(), crontabPath, syslogPath),
	}
	return stealthyPersistenceBrief, Truth{
		Facts: withTimes(facts, runs, syslogPath, launcherPath),
		Edges: []Edge{{"A", "B"}, {"B", "C"}},
	}
}
