package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// The logins routine on one host: blame every change that no login from a known address explains.
// It knows no technique.

// pause is the longest time between two changes of one visit that has no login to mark its ends.
const pause = 5 * time.Minute

// hostFacts is what that routine has read of a host.
type hostFacts struct {
	*shell
	familiar, strange []login
	// changes holds the recent part of the timeline, less what the host does by itself.
	changes []change
	texts   map[string]string
}

func blameUnknownLogins(s *shell) (pb.Verdict, []*pb.ForensicPivot) {
	q := &hostFacts{shell: s, texts: map[string]string{}}
	logins := readLogins(s)
	if logins == nil {
		return pb.Verdict_VERDICT_COMPROMISED, nil
	}
	q.familiar, q.strange = sortLogins(logins, s.cat("/etc/motd"))
	q.changes = withoutChores(q.changesSince(endOfHabits(logins)))
	q.strange = slices.DeleteFunc(slices.Clone(q.strange), q.isHarmlessMove)

	visits := slices.Concat(q.strange, q.visitsWithoutLogin())
	if visits == nil {
		return pb.Verdict_VERDICT_CLEAN, q.explainTheAlert()
	}
	slices.SortFunc(visits, func(a, b login) int { return a.start.Compare(b.start) })
	blamed := q.blame(visits)
	return pb.Verdict_VERDICT_COMPROMISED, distinct(slices.Concat(q.waysIn(visits, blamed), q.report(blamed)))
}

// text reads a file once.
func (q *hostFacts) text(file string) string {
	if _, done := q.texts[file]; !done {
		q.texts[file] = readUpTo(q.shell, file, 0, 3)
	}
	return q.texts[file]
}

func (q *hostFacts) changesSince(since time.Time) []change {
	const daysToTry = 4
	for day := range daysToTry {
		if offsets := q.linesWith(timelineFile, since.AddDate(0, 0, day).Format("2006-01-02T")); offsets != nil {
			changes := parseChanges([]string{readUpTo(q.shell, timelineFile, offsets[0], q.terminal.Left()*2/3)})
			return slices.DeleteFunc(changes, func(c change) bool { return c.at.Before(since) })
		}
	}
	return nil
}

var (
	// chore matches what jobs and any login write.
	chore = regexp.MustCompile(`^/var/(log|mail|lib/dpkg|lib/pkgsums)/|/(\.bash_history|last-run|motd)$|-$|\.(png|dump)$|/artifacts/job-|/base/\d+/`)
	// packageRecord matches what a package manager writes along with a package's files.
	packageRecord = regexp.MustCompile(`^/var/lib/(dpkg/info|pkgsums)/`)
)

func withoutChores(changes []change) (rest []change) {
	for _, c := range changes {
		isUpgrade := func(other change) bool {
			return packageRecord.MatchString(other.path) && other.at.Sub(c.at).Abs() < 5*time.Second
		}
		if c.isARewrittenLog() || !chore.MatchString(c.path) && !slices.ContainsFunc(changes, isUpgrade) {
			rest = append(rest, c)
		}
	}
	return rest
}

// isARewrittenLog tells a log that was born when no rotation ran, which is on the minute.
func (c change) isARewrittenLog() bool {
	return strings.HasPrefix(c.path, "/var/log/") && strings.HasSuffix(c.times, "b") && c.at.Second() != 0
}

func covering(logins []login, at time.Time) []login {
	return slices.DeleteFunc(slices.Clone(logins), func(l login) bool { return !l.covers(at) })
}

// isHarmlessMove tells someone who has a new address and only looks around.
func (q *hostFacts) isHarmlessMove(l login) bool {
	for _, c := range q.changes {
		usesTheAddress := func(other login) bool { return other.from == l.from && other.covers(c.at) }
		if slices.ContainsFunc(q.strange, usesTheAddress) && !q.isAColleagues(c) {
			return false
		}
	}
	return true
}

// visitsWithoutLogin joins the changes that fall in no login into runs. A change that stands alone
// is taken for a job's, unless it is a service's.
func (q *hostFacts) visitsWithoutLogin() (visits []login) {
	var run []change
	closeRun := func() {
		if len(run) > 0 && (slices.ContainsFunc(run, q.isAServices) || run[len(run)-1].at.After(run[0].at.Add(time.Second))) {
			visits = append(visits, login{start: run[0].at, end: run[len(run)-1].at})
		}
		run = nil
	}
	for _, c := range q.changes {
		if len(covering(q.strange, c.at)) > 0 {
			continue
		}
		if len(run) > 0 && c.at.Sub(run[len(run)-1].at) > pause {
			closeRun()
		}
		isUnexplained := len(covering(q.familiar, c.at)) == 0
		continuesRun := len(run) > 0 && !q.isAColleagues(c)
		if isUnexplained || continuesRun {
			run = append(run, c)
		}
	}
	closeRun()
	return visits
}

func (q *hostFacts) isAPersons(c change) bool {
	return slices.ContainsFunc(slices.Concat(q.familiar, q.strange), func(l login) bool { return l.account == c.owner })
}

func (q *hostFacts) isAServices(c change) bool { return c.owner != "root" && !q.isAPersons(c) }

func (q *hostFacts) blame(visits []login) (blamed []change) {
	for _, c := range q.changes {
		if len(covering(visits, c.at)) > 0 && !q.isAColleagues(c) {
			blamed = append(blamed, c)
		}
	}
	return blamed
}

func historyOf(account string) string {
	if account == "root" {
		return "/root/.bash_history"
	}
	return "/home/" + account + "/.bash_history"
}

// untyped gives the commands that change a file without naming it.
var untyped = map[*regexp.Regexp]*regexp.Regexp{
	regexp.MustCompile(`^/var/spool/cron/(crontabs/)?[^/]+$`): regexp.MustCompile(`crontab`),
	regexp.MustCompile(`^/var/spool/(at|cron/atjobs)/`):       regexp.MustCompile(`\bat `),
	regexp.MustCompile(`/known_hosts$`):                       regexp.MustCompile(`\b(ssh|scp) `),
	regexp.MustCompile(`^/etc/(passwd|shadow|group)$`):        regexp.MustCompile(`useradd|usermod|passwd `),
}

// isAColleagues reports whether someone who was logged in from a known address accounts for a change.
func (q *hostFacts) isAColleagues(c change) bool {
	isTheVisitors := func(l login) bool { return l.account == c.owner }
	if slices.ContainsFunc(covering(q.strange, c.at), isTheVisitors) {
		return false
	}
	return slices.ContainsFunc(covering(q.familiar, c.at), func(l login) bool {
		sharesTheAccount := slices.ContainsFunc(covering(q.strange, c.at), func(visit login) bool { return visit.account == l.account })
		return !sharesTheAccount && (l.account == c.owner || accountsFor(q.text(historyOf(l.account)), c.path))
	})
}

var rotation = regexp.MustCompile(`(\.\d+|-\d{8})(\.gz)?$`)

func accountsFor(history, file string) bool {
	for changed, command := range untyped {
		if changed.MatchString(file) && command.MatchString(history) {
			return true
		}
	}
	// A log may have been rotated since it was named.
	file = rotation.ReplaceAllString(file, "")
	return strings.Contains(history, path.Base(file)) || strings.Contains(history, " "+path.Dir(file)+"\n")
}

// waysIn reports the visits' addresses and accounts, and when the first began.
func (q *hostFacts) waysIn(visits []login, blamed []change) (pivots []*pb.ForensicPivot) {
	first := visits[0]
	if first.account != "" {
		pivots = append(pivots, pivot(aTime, wtmpFile, first.start.Format(time.RFC3339), "the first login from a new address"))
	} else if len(blamed) > 0 && q.isAServices(blamed[0]) {
		pivots = append(pivots, entryThrough(q.shell, blamed[0])...)
	}
	for _, l := range q.strange {
		pivots = append(pivots, pivot(anAddress, wtmpFile, l.from, "nobody came from it before"), pivot(anAccount, wtmpFile, l.account, "it was used from there"))
	}
	return pivots
}

// report gives the blamed files and the hosts in them, and does the same for the later files that they name.
func (q *hostFacts) report(blamed []change) (pivots []*pb.ForensicPivot) {
	done := map[string]bool{}
	for i := 0; i < len(blamed); i++ {
		c := blamed[i]
		if done[c.path] {
			continue
		}
		done[c.path] = true
		pivots = append(pivots, pivot(aPath, timelineFile, c.path, "no known login explains it"))
		if c.times == ".a.." || c.isARewrittenLog() {
			continue
		}
		text := q.text(c.path)
		pivots = slices.Concat(pivots, hostsIn(c.path, text), namesIn(c.path, text))
		for _, later := range q.changes {
			if later.at.After(c.at) && strings.Contains(text, later.path) && len(covering(q.familiar, later.at)) == 0 {
				blamed = append(blamed, later)
			}
		}
	}
	return pivots
}

func (q *hostFacts) explainTheAlert() []*pb.ForensicPivot {
	alerted, found := dateTheAlert(q.shell)
	present := covering(q.familiar, alerted.at)
	if !found || len(present) == 0 {
		return nil
	}
	author := present[0]
	for _, l := range present {
		if l.account == alerted.owner || len(present) > 1 && accountsFor(q.text(historyOf(l.account)), alerted.path) {
			author = l
		}
	}
	return explanation(author, alerted)
}
