package policy

import (
	"crypto/sha256"
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"time"
)

// A check flags the visits that look like an intruder's in one way.
type check func(*site) []*visit

// checklist is the baseline's. It reads no audit log, and follows no file through a chain of jobs.
var checklist = []check{
	wrongPlaces, wrongKeys, unlistedKeys, loginsOnLeave,
	outsideTickets, uncommittedLines, servicesAtWork, falseUpdates, unknownBuilds, alarmingScripts,
}

// suspects gives what the checks flag and the chat does not excuse.
func (s *site) suspects(checks []check) (flagged []*visit) {
	for _, flag := range checks {
		flagged = append(flagged, flag(s)...)
	}
	return slices.DeleteFunc(flagged, s.isExcused)
}

func (s *site) flag(suspect func(*visit) bool) []*visit { return those(s.visits, suspect) }

// newSources flags a login, push or ticket from an address that its account uses for nothing else, or that its host hides.
// Staff share the office, the VPN's pool and the hosts, so those addresses are new to none of them.
func newSources(s *site) []*visit {
	isNew := func(account, address string) bool {
		if account == robotAccount {
			return address != s.robot.inside && address != s.robot.outside
		}
		isOwn := func(p presence) bool { return p.account == account && p.outside == address }
		return isOutside(address) && address != s.office.outside && !slices.ContainsFunc(s.presences, isOwn)
	}
	return s.flag(func(v *visit) bool {
		if t := s.tickets[v.ticket]; t != nil && isNew(t.author, t.from) {
			v.clues.address(trackerLog, t.from)
			return true
		}
		if s.isAServices(v) {
			return s.traceService(v) != ""
		}
		if v.isUnattended() {
			return false
		}
		return v.hidesItsSource() || isNew(v.account, v.from)
	})
}

// worksFrom reports whether the site's records put an account at an address at some time.
func (s *site) worksFrom(account, address string, at time.Time) bool {
	if account == robotAccount {
		return address == s.robot.inside || address == s.robot.outside
	}
	isThere := func(p presence) bool {
		return p.account == account && p.covers(at) && (p.inside == address || p.outside == address)
	}
	hopsFromThere := func(v *visit) bool { return v.account == account && v.covers(at) && v.host.address == address }
	return slices.ContainsFunc(s.presences, isThere) || slices.ContainsFunc(s.logins, hopsFromThere)
}

// wrongPlaces flags a login, push or ticket from somewhere that its owner was not.
func wrongPlaces(s *site) []*visit {
	return s.flag(func(v *visit) bool {
		if t := s.tickets[v.ticket]; t != nil && t.from != "" && !s.worksFrom(t.author, t.from, t.raised) {
			v.clues.address(trackerLog, t.from)
			return true
		}
		if v.isUnattended() || s.worksFrom(v.account, v.from, v.start) {
			return false
		}
		s.blameTheLease(v)
		return true
	})
}

// blameTheLease notes who opened the VPN connection that a visit came over, if it came over one.
func (s *site) blameTheLease(v *visit) {
	lease, found := first(s.presences, func(p presence) bool { return p.inside == v.from && p.covers(v.start) })
	if found && lease.place != s.office.place {
		v.clues.address(vpnLog, lease.outside)
		v.clues.remedy(rotate, "site", lease.account)
	}
}

func loginsOnLeave(s *site) []*visit {
	flagged := s.flag(s.isOnLeave)
	for _, v := range flagged {
		s.blameTheLease(v)
	}
	return flagged
}

// keyDelay is how long the hosts may take to learn of a new key.
const keyDelay = time.Hour

// wrongKeys flags a login with a key that was not its account's at the time.
func wrongKeys(s *site) []*visit {
	return s.flag(func(v *visit) bool {
		if v.key == "" || v.key == s.keys[v.account] {
			return false
		}
		retirement, wasTheirs := first(s.commits, func(c *commit) bool { return c.taken == v.account+" "+v.key })
		if wasTheirs {
			return v.start.After(retirement.at.Add(keyDelay))
		}
		v.changed("/home/" + v.account + "/.ssh/authorized_keys")
		v.clues.remedy(rotate, "site", v.key)
		return true
	})
}

var authorizedKey = regexp.MustCompile(`(?m)^(/hosts/[^/]+/home/([^/]+)/[^:]+):ssh-\S+ (\S+)`)

// unlistedKeys flags a key that opens a person's account and was never theirs.
func unlistedKeys(s *site) (flagged []*visit) {
	// A key that is alone in its file is the one that its owner uses.
	const crowdedFiles = `for f in /hosts/*/home/*/.ssh/authorized_keys; do [ $(wc -l < $f) -gt 1 ] && grep -H '' $f; done`
	for _, line := range authorizedKey.FindAllStringSubmatch(s.run(crowdedFiles), -1) {
		account, key := line[2], fingerprint(line[3])
		wasTheirs := slices.ContainsFunc(s.commits, func(c *commit) bool { return c.taken == account+" "+key })
		if h, file := s.hostOf(line[1]); h != nil && s.keys[account] != "" && key != s.keys[account] && !wasTheirs {
			flagged = append(flagged, &visit{host: h, files: []string{file}})
		}
	}
	return flagged
}

func fingerprint(publicKey string) string {
	sum := sha256.Sum256([]byte(decode("base64", publicKey)))
	return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum[:])
}

// outsideTickets flags a change by hand that neither a ticket nor the rota allows.
func outsideTickets(s *site) []*visit {
	return s.flag(func(v *visit) bool {
		t := s.tickets[v.ticket]
		isCovered := t != nil && t.covers(v)
		return v.isLogged && !isCovered && !s.isOnCall(v)
	})
}

const driftedLines = "cd " + configFolder + `; find * -mindepth 1 -type f | while read -r f; do grep -HvxFf "$f" "/hosts/$f"; done`

var matchedLine = regexp.MustCompile(`(?m)^(/[^:\s]+):(.*)$`)

// uncommittedLines flags whoever put a line in a managed file that no commit holds.
func uncommittedLines(s *site) (flagged []*visit) {
	for _, drift := range matchedLine.FindAllStringSubmatch(s.run(driftedLines), -1) {
		h, file := s.hostOf(drift[1])
		if h == nil || slices.ContainsFunc(s.commits, func(c *commit) bool { return c.added == drift[2] }) {
			continue
		}
		v, found := first(s.visits, func(v *visit) bool {
			return v.host == h && v.isLogged && slices.Contains(v.files, file) && !s.isCommittedLater(v, file)
		})
		if !found {
			v = &visit{host: h, record: drift[1], files: []string{file}}
		}
		v.clues.pivots = append(v.clues.pivots, namesIn(drift[1], drift[2])...)
		flagged = append(flagged, v)
	}
	return flagged
}

func (s *site) isCommittedLater(v *visit, file string) bool {
	const nextShift = 4 * 24 * time.Hour
	return slices.ContainsFunc(s.commits, func(c *commit) bool {
		isSoonAfter := c.at.After(v.start) && c.at.Sub(v.start) < nextShift
		return c.account == v.account && c.file == v.host.name+file && isSoonAfter && len(c.runs) == 0
	})
}

// isAServices tells files that a service's account wrote while nobody was logged in.
func (s *site) isAServices(v *visit) bool {
	_, isAPersons := s.person(v.account)
	return v.isUnattended() && v.account != "root" && v.account != "" && !isAPersons
}

var scheduledJob = regexp.MustCompile(`/spool/|/systemd/|/cron`)

// servicesAtWork flags a service that schedules a job.
func servicesAtWork(s *site) []*visit {
	return s.flag(func(v *visit) bool { return s.isAServices(v) && scheduledJob.MatchString(strings.Join(v.files, " ")) })
}
