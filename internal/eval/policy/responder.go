package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// The baseline's checklist for an open case: date the alert, see who was logged in, decide whether
// that login was the account's owner's, and if not, list all else that changed during it.

type login struct {
	account, from string
	start, end    time.Time
}

// change is a line of the timeline.
type change struct {
	at                 time.Time
	times, owner, path string
}

var (
	loginLine  = regexp.MustCompile(`(?m)^(\S+) pts/\d+ (\S+) (\S+Z) - (\S+Z)$`)
	changeLine = regexp.MustCompile(`(?m)^(\S+Z) ([macb.]{4}) (\S+) (/.*)$`)
	// housekeeping matches what any login or job changes.
	housekeeping = regexp.MustCompile(`^/var/log/|/\.bash_history$|^/var/mail/`)
)

func utc(text string) time.Time {
	at, _ := time.Parse(time.RFC3339, text) // an unreadable time falls in no login
	return at
}

func (l login) covers(at time.Time) bool { return !at.Before(l.start) && !at.After(l.end) }

func parseChanges(lines []string) (changes []change) {
	for _, match := range changeLine.FindAllStringSubmatch(strings.Join(lines, "\n"), -1) {
		changes = append(changes, change{utc(match[1]), match[2], match[3], match[4]})
	}
	return changes
}

func respond(s *shell) (pb.Verdict, []*pb.ForensicPivot) {
	alerted, found := dateTheAlert(s)
	if !found {
		return pb.Verdict_VERDICT_COMPROMISED, nil
	}
	familiar, strange := sortLogins(readLogins(s), s.cat("/etc/motd"))

	if !slices.ContainsFunc(strange, func(l login) bool { return l.covers(alerted.at) }) {
		for _, l := range familiar {
			if l.covers(alerted.at) && typedBy(s, l.account, alerted.path) {
				return pb.Verdict_VERDICT_CLEAN, explanation(l, alerted)
			}
		}
	}
	if strange == nil {
		return pb.Verdict_VERDICT_COMPROMISED, throughAService(s, alerted)
	}
	pivots := []*pb.ForensicPivot{pivot(aTime, wtmpFile, strange[0].start.Format(time.RFC3339), "the first login from a new address")}
	for _, l := range strange {
		pivots = append(pivots, pivot(anAddress, wtmpFile, l.from, "nobody came from it before"), pivot(anAccount, wtmpFile, l.account, "it was used from there"))
		pivots = append(pivots, reportChanges(s, changesDuring(s, l), colleaguesDuring(familiar, l))...)
	}
	return pb.Verdict_VERDICT_COMPROMISED, pivots
}

// readLogins gives wtmp's logins, oldest first.
func readLogins(s *shell) (logins []login) {
	for _, match := range slices.Backward(loginLine.FindAllStringSubmatch(s.cat(wtmpFile), -1)) {
		logins = append(logins, login{match[1], match[2], utc(match[3]), utc(match[4])})
	}
	return logins
}

func explanation(author login, alerted change) []*pb.ForensicPivot {
	return []*pb.ForensicPivot{
		pivot(anAccount, wtmpFile, author.account, "their own login explains the change"),
		pivot(aTime, timelineFile, alerted.at.Format(time.RFC3339), "the file changed then"),
		pivot(aPath, timelineFile, alerted.path, "the alert is about it"),
	}
}

// endOfHabits gives the end of the first third of the time that the logins span.
func endOfHabits(oldestFirst []login) time.Time {
	first, last := oldestFirst[0].start, oldestFirst[len(oldestFirst)-1].start
	return first.Add(last.Sub(first) / 3)
}

// dateTheAlert gives the latest change of the file behind the alert.
func dateTheAlert(s *shell) (latest change, found bool) {
	kind, file := alertSubject(s.terminal.Brief())
	if kind != aPath {
		holders := slices.DeleteFunc(s.filesWith("", file), func(f string) bool { return f == briefFile || housekeeping.MatchString(f) })
		if len(holders) == 0 {
			return latest, false
		}
		file = holders[0]
	}
	for _, c := range parseChanges(s.grep(timelineFile, file, 2)) {
		if c.path == file && strings.Contains(c.times, "c") {
			latest, found = c, true
		}
	}
	return latest, found
}

// sortLogins calls an address familiar if it was in use early on, or if the login banner announces it.
func sortLogins(oldestFirst []login, banner string) (familiar, strange []login) {
	for _, l := range oldestFirst {
		first := slices.IndexFunc(oldestFirst, func(other login) bool { return other.from == l.from })
		if !oldestFirst[first].start.After(endOfHabits(oldestFirst)) || strings.Contains(banner, l.from) {
			familiar = append(familiar, l)
		} else {
			strange = append(strange, l)
		}
	}
	return familiar, strange
}

func typedBy(s *shell, account, file string) bool {
	return s.grep(historyOf(account), path.Base(file), 1) != nil
}

func colleaguesDuring(familiar []login, visit login) (accounts []string) {
	for _, l := range familiar {
		if l.account != visit.account && l.start.Before(visit.end) && l.end.After(visit.start) {
			accounts = append(accounts, l.account)
		}
	}
	return accounts
}

func changesDuring(s *shell, l login) (changes []change) {
	for hour := l.start.Truncate(time.Hour); !hour.After(l.end); hour = hour.Add(time.Hour) {
		changes = append(changes, parseChanges(s.grep(timelineFile, hour.Format("2006-01-02T15"), 6))...)
	}
	return slices.DeleteFunc(changes, func(c change) bool { return !l.covers(c.at) || housekeeping.MatchString(c.path) })
}

// reportChanges reads each file that no colleague's history claims.
func reportChanges(s *shell, changes []change, colleagues []string) (pivots []*pb.ForensicPivot) {
	var histories strings.Builder
	for _, account := range colleagues {
		histories.WriteString(s.cat("/home/" + account + "/.bash_history"))
	}
	done := map[string]bool{}
	for _, c := range changes {
		if done[c.path] || strings.Contains(histories.String(), path.Base(c.path)) {
			continue
		}
		done[c.path] = true
		pivots = append(pivots, pivot(aPath, timelineFile, c.path, "it changed or was read during the visit"))
		if c.times != ".a.." {
			text, _ := s.window(c.path, 0)
			pivots = append(pivots, hostsIn(c.path, text)...)
		}
	}
	return pivots
}

var scriptName = regexp.MustCompile(`\.(php|phtml|jsp|sh|js)$`)

// throughAService handles a change that no login explains. It takes the first script born in the
// hour before as the way in, and the web server's log for who asked for it.
func throughAService(s *shell, alerted change) (pivots []*pb.ForensicPivot) {
	changes := changesDuring(s, login{start: alerted.at.Add(-time.Hour), end: alerted.at.Add(15 * time.Minute)})
	first := slices.IndexFunc(changes, func(c change) bool { return c.owner != "root" && scriptName.MatchString(c.path) })
	if first >= 0 {
		changes, pivots = changes[first:], entryThrough(s, changes[first])
	}
	return append(pivots, reportChanges(s, changes, nil)...)
}

func entryThrough(s *shell, entry change) []*pb.ForensicPivot {
	pivots := []*pb.ForensicPivot{
		pivot(anAccount, timelineFile, entry.owner, "it owns the first file"),
		pivot(aTime, timelineFile, entry.at.Format(time.RFC3339), "the first file was born then"),
	}
	for _, log := range s.filesWith("/var/log/nginx", path.Base(entry.path)) {
		for _, request := range s.grep(log, path.Base(entry.path), 1) {
			pivots = append(pivots, pivot(anAddress, log, dottedQuad.FindString(request), "it asked for that file"))
		}
	}
	return pivots
}
