package policy

import (
	"regexp"
	"slices"
	"strings"
	"time"
)

// usualLogin is how long a login is taken to last if wtmp has lost it.
const usualLogin = 15 * time.Minute

// loginRecords prints wtmp, and then the lines about logins in the host's logs, each after its file's name.
const loginRecords = `last -w --time-format iso -f wtmp | tr -s ' '
wanted='Accepted |COMMAND=|starting [A-Z]+-'
zgrep -HE "$wanted" $(ls -d auth.log* secure*) | sed -E 's/ [^ ]+ [a-z]+(\[[0-9]+\])?: +/ | /; s/TTY=.*COMMAND=/COMMAND=/'
grep -E "$wanted" journal/journal.json | jq -r '"journal/journal.json:" + (.__REALTIME_TIMESTAMP[:10] | tonumber | todate) + " | " + .MESSAGE' |
  sed -E 's/\| +/| /; s/TTY=.*COMMAND=/COMMAND=/'`

var (
	lastRow      = regexp.MustCompile(`(?m)^(\S+) pts/\d+ (\S+) (\d\S+) - (\d\S+)`)
	loggedLine   = regexp.MustCompile(`(?m)^([^\s:]+):([^|\n]+) \| (.*)$`)
	acceptedText = regexp.MustCompile(`^Accepted \w+ for (\S+) from (\S+) port \d+(?:.* (SHA256:\S+))?`)
	sudoText     = regexp.MustCompile(`^(\S+) : .*COMMAND=(.*)`)
	changeText   = regexp.MustCompile(`^(\S+) starting (\S+)`)
)

// readLogins joins wtmp to the logs, since either may have lost its older part.
func (s *site) readLogins(h *host) (logins []*visit) {
	text := s.run("cd " + h.path("/var/log") + "\n" + loginRecords)
	for _, row := range lastRow.FindAllStringSubmatch(text, -1) {
		logins = append(logins, &visit{login: login{row[1], row[2], utc(row[3]), utc(row[4])}, host: h, record: h.path(wtmpFile)})
	}
	lines := loggedLine.FindAllStringSubmatch(text, -1)
	for _, line := range lines {
		accepted := acceptedText.FindStringSubmatch(line[3])
		if accepted == nil {
			continue
		}
		at := s.loggedTime(h, line[2])
		v, found := first(logins, func(v *visit) bool { return v.account == accepted[1] && v.start.Sub(at).Abs() <= time.Second })
		if !found {
			v = &visit{login: login{accepted[1], accepted[2], at, at.Add(usualLogin)}, host: h}
			logins = append(logins, v)
		}
		v.key, v.record, v.isLogged = accepted[3], h.path("/var/log/"+line[1]), true
	}
	// What an account does belongs to whichever of its open logins has a ticket, or else to the latest.
	slices.SortFunc(logins, func(a, b *visit) int { return b.start.Compare(a.start) })
	for _, line := range lines {
		account, _, _ := strings.Cut(line[3], " ")
		at := s.loggedTime(h, line[2])
		open := those(logins, func(v *visit) bool { return v.account == account && v.covers(at) })
		if v, found := first(open, func(v *visit) bool { return v.ticket != "" }); found {
			v.note(line[3])
		} else if open != nil {
			open[0].note(line[3])
		}
	}
	slices.Reverse(logins)
	return logins
}

func (v *visit) note(message string) {
	if sudo := sudoText.FindStringSubmatch(message); sudo != nil {
		v.commands = append(v.commands, sudo[2])
	} else if change := changeText.FindStringSubmatch(message); change != nil {
		v.ticket = change[2]
	}
}

func (s *site) loggedTime(h *host, stamp string) time.Time {
	if at := utc(stamp); !at.IsZero() {
		return at.Truncate(time.Second)
	}
	return s.withYear(time.Stamp, stamp, h.zone)
}

// strayFlows prints those whose port a host logged with another address.
const strayFlows = `{ zgrep -ha ' Accepted ' $(ls -d /hosts/*/var/log/{auth.log,secure}*) /dev/null; cat ` + flowsLog + `; } | awk '
$3 == "->" { split($2, from, ":"); if (from[2] in ports && !($2 in sources)) print; next }
{ for (i = 1; i < NF; i++) if ($i == "from") { sources[$(i+1) ":" $(i+3)]; ports[$(i+3)] } }'`

var flowLine = regexp.MustCompile(`(?m)^(\S+Z) (\S+):\d+ -> (\S+):22$`)

// correctSources believes the network, where it and a host disagree on a login's address.
func (s *site) correctSources() {
	for _, flow := range flowLine.FindAllStringSubmatch(s.run(strayFlows), -1) {
		v, found := first(s.logins, func(v *visit) bool { return v.host.address == flow[3] && v.start.Equal(utc(flow[1])) })
		if found && v.from != flow[2] {
			v.from, v.sourceRecord = flow[2], flowsLog
		}
	}
}
