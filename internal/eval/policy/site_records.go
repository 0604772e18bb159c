package policy

import (
	"regexp"
	"strings"
	"time"
)

// Where a site keeps its records.
const (
	hostsFile     = "/site/hosts.txt"
	staffFile     = "/site/staff.txt"
	rotaFile      = "/site/rota.txt"
	flowsLog      = "/site/network/ssh-flows.log"
	resolverLog   = "/site/network/dns.log"
	buildsLog     = "/site/git/builds.log"
	vpnLog        = "/site/network/vpn.log"
	doorLog       = "/site/office/door.log"
	ticketsFolder = "/site/tickets"
	trackerLog    = "/site/tracker/access.log"
	configFolder  = "/site/config"
	keysFile      = configFolder + "/keys.txt"
	historyFile   = "/site/git/config-history.txt"
	pushesLog     = "/site/git/access.log"
	runsLog       = "/site/git/config-runs.log"
)

// robotAccount is the one that the brief names.
const robotAccount = "deploy"

// place is somewhere that people or programs work from, as the hosts and the internet see it.
type place struct{ inside, outside string }

type office struct {
	place
	zone *time.Location
}

type robot struct{ place }

type person struct {
	account, firstName, token string
	zone                      *time.Location
}

// presence is a person's time in the office or on the VPN.
type presence struct {
	place
	account    string
	start, end time.Time
}

func (p presence) covers(at time.Time) bool { return !at.Before(p.start) && !at.After(p.end) }

// commit is a change to the configuration repository, with who pushed it.
type commit struct {
	id, account, token, from string
	at                       time.Time
	// file is within the repository.
	file, added, taken string
	// runs holds where and when an agent applied it.
	runs []configRun
}

type configRun struct {
	host, file string
	at         time.Time
}

var (
	staffRow     = regexp.MustCompile(`(?m)^([a-z]\S*) +(\S+) .* (\S+/\S+|UTC) +(\S+)$`)
	keyRow       = regexp.MustCompile(`(?m)^(\S+) (SHA256:\S+)$`)
	arrivalLine  = regexp.MustCompile(`^(\S+Z) (?:in (\S+)|connect (\S+) from=(\S+) lease=(\S+))`)
	leavingLine  = regexp.MustCompile(`^(\S+Z) (?:out (\S+)|disconnect (\S+) lease=(\S+))`)
	pushLine     = regexp.MustCompile(`(?m)^(\S+Z) push \S+ (\S+) user=(\S+) token=(\S+) from=(\S+)`)
	runLine      = regexp.MustCompile(`(?m)^(\S+Z) (\S+) (\S+) ok changed=(\S+)`)
	historyEntry = regexp.MustCompile(`(?m)^commit (\S+) .*\n(?: .*\n)*--- (\S+)\n(?:-(.*)\n)?\+(.*)`)
)

func (s *site) readStaff() {
	text := s.run("cat " + staffFile + " " + keysFile)
	for _, row := range staffRow.FindAllStringSubmatch(text, -1) {
		s.staff = append(s.staff, person{row[1], row[2], row[4], zoneNamed(row[3])})
	}
	s.office.zone = zoneNamed(group(`office is in (\S+)\.`, text))
	s.keys = map[string]string{}
	for _, row := range keyRow.FindAllStringSubmatch(text, -1) {
		s.keys[row[1]] = row[2]
	}
}

func (s *site) person(account string) (_ person, found bool) {
	return first(s.staff, func(p person) bool { return p.account == account })
}

func (s *site) readPresences() {
	// open gives, by account and lease, the stay that has not ended.
	open := map[string]int{}
	for line := range strings.Lines(s.run("cat " + vpnLog + " " + doorLog)) {
		if came := arrivalLine.FindStringSubmatch(line); came != nil {
			p := presence{place{came[5], came[4]}, came[2] + came[3], utc(came[1]), utc(came[1]).Add(24 * time.Hour)}
			open[p.account+p.inside] = len(s.presences)
			if p.inside == "" {
				p.place = s.office.place
			}
			s.presences = append(s.presences, p)
		} else if left := leavingLine.FindStringSubmatch(line); left != nil {
			if at, found := open[left[2]+left[3]+left[4]]; found {
				s.presences[at].end = utc(left[1])
			}
		}
	}
}

func (s *site) readCommits() {
	text := s.run("cat " + pushesLog + " " + runsLog + " " + historyFile)
	byID := map[string]*commit{}
	for _, push := range pushLine.FindAllStringSubmatch(text, -1) {
		c := &commit{at: utc(push[1]), id: push[2], account: push[3], token: push[4], from: push[5]}
		byID[c.id] = c
		s.commits = append(s.commits, c)
	}
	for _, entry := range historyEntry.FindAllStringSubmatch(text, -1) {
		if c := byID[entry[1]]; c != nil {
			c.file, c.taken, c.added = entry[2], entry[3], entry[4]
		}
	}
	for _, run := range runLine.FindAllStringSubmatch(text, -1) {
		if c := byID[run[3]]; c != nil {
			c.runs = append(c.runs, configRun{run[2], run[4], utc(run[1])})
		}
	}
}
