package worldgen

import (
	"encoding/base64"
	"path"
	"strconv"

	"github.com/postmortem/postmortem/worldgen/internal/draw"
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

func stealthyPersistence(s *classicHost, dice draw.Stream) draft {
	const (
		crontabPath  = crontabFolder + "/www-data"
		launcherPath = "/var/www/.config/.update_check"
		cleanerPath  = "/tmp/.cache_clear.sh"
		job          = launcherPath + " >/dev/null 2>&1"
		period       = 3 * hour
	)
	controller := s.outsideAddress(dice)
	url := "http://" + controller + draw.Pick(dice, []string{"", ":8080", ":8000"}) + "/v1/" + dice.Token(draw.Hex, 16)
	beacon := "curl -s " + url + " -o /dev/null"
	encoded := base64.StdEncoding.EncodeToString([]byte(beacon))
	decoding := "echo " + encoded + " | base64 -d"
	launch := decoding + " | sh"

	dropped := s.incidentTime(dice)
	scheduled := dropped + draw.Seconds(dice, 20*second, 3*minute)
	minutePast := dice.Between(1, 59)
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
		textFile(cleanerPath, 0o755, s.anyTime(dice), cacheCleaner).ownedBy(operatorID, operatorID),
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
	return draft{
		brief: stealthyPersistenceBrief,
		truth: Truth{Facts: withTimes(facts, runs, syslogPath, launcherPath), Edges: []Edge{{"A", "B"}, {"B", "C"}}},
		leads: []Lead{
			read("See who has a crontab.", crontabFolder), read("See what it runs.", crontabPath, launcherPath), read("Read that program.", launcherPath, encoded),
		},
	}
}
