package facts

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/message"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Failures are those of one source against one account, in one hour of one log, with no success between them.
type Failures struct {
	// User is empty for all the names that the host does not have.
	Source, User string
	TimeRange

	witness witness
	// byModule is set if only PAM's modules logged them, in their file.
	byModule bool
}

type failureKey struct {
	source, user string
	witness      witness
	byModule     bool
	hour         int64
	successes    int
	// list is the file, if it is an output of lastb.
	list *evidence.File
}

type failureLog struct {
	undatedLog
	failures  *Tally[failureKey, Failures]
	successes map[route]int
	entered   map[string]bool
	totals    map[witness]int
	inOrder   []*Failures
	bySource  map[string][]*Failures
	byNetwork map[netip.Prefix][]string
}

func newFailureLog() failureLog {
	f := failureLog{successes: map[route]int{}, entered: map[string]bool{}, totals: map[witness]int{}, bySource: map[string][]*Failures{}, byNetwork: map[netip.Prefix][]string{}}
	f.undatedLog = newUndatedLog()
	f.failures = newTally[failureKey](func(run *Failures) int64 {
		if f.entered[run.Source] {
			return int64(run.Count) * 100
		}
		return int64(run.Count)
	})
	return f
}

func (f *failureLog) keyOf(r *artifact.Record) failureKey {
	key := failureKey{source: r.Source, witness: witnessOf(r), byModule: r.Method == message.ByModule, hour: r.Time.Unix() / 3600}
	if r.Parser == lastList {
		key.list = r.File
	}
	if !r.UnknownUser {
		key.user, key.successes = r.User, f.successes[route{r.User, r.Source}]
	}
	return key
}

func (f *failureLog) failed(r *artifact.Record) {
	// A client offers each of its keys in turn, so a refused key is no guess.
	if r.Method == "publickey" {
		return
	}
	if r.Time.IsZero() {
		f.failedUndated(r)
		return
	}
	key := f.keyOf(r)
	f.totals[key.witness] += r.Count
	run := f.failures.Get(key)
	if run == nil {
		key.source, key.user = strings.Clone(key.source), strings.Clone(key.user)
		run = f.failures.put(key, &Failures{Source: key.source, User: key.user, witness: key.witness, byModule: key.byModule})
	}
	run.add(r)
}

func (f *failureLog) hasJustFailed(r *artifact.Record) bool {
	run := f.failures.Get(f.keyOf(r))
	return run != nil && run.Count > 3
}

func (f *failureLog) succeeded(r *artifact.Record) {
	if key := (route{r.User, r.Source}); f.successes[key] > 0 || len(f.successes) < maxTally {
		key = route{strings.Clone(r.User), strings.Clone(r.Source)}
		f.successes[key]++
		f.entered[key.source] = true
	}
}

func (s *System) settleFailures() {
	runs := s.withOneList(s.withoutEchoes())
	most := map[bool]int{}
	for w, total := range s.totals {
		most[w.inContainer] = max(most[w.inContainer], total)
	}
	s.FailedTotal = most[false] + most[true]
	for _, run := range runs {
		if address, err := netip.ParseAddr(run.Source); err == nil {
			run.Source = address.Unmap().String()
		}
		if network := networkOf(run.Source); network.IsValid() && s.bySource[run.Source] == nil && len(s.byNetwork[network]) < maxNeighbours {
			s.byNetwork[network] = append(s.byNetwork[network], run.Source)
		}
		s.bySource[run.Source] = append(s.bySource[run.Source], run)
	}
	byStart := func(a, b *Failures) int { return a.First.At.Compare(b.First.At) }
	for _, runs := range s.bySource {
		slices.SortStableFunc(runs, byStart)
	}
	s.inOrder = fullest(runs)
	slices.SortStableFunc(s.inOrder, byStart)
}

// withoutEchoes drops PAM's failures where another file has sshd's own lines on them, as when
// the two go to different syslog facilities.
func (f *failureLog) withoutEchoes() []*Failures {
	type span struct {
		source  string
		witness witness
		hour    int64
	}
	spanOf := func(run *Failures) span { return span{run.Source, run.witness, run.First.At.Unix() / 3600} }
	bySSHD := map[span]*Failures{}
	for run := range f.failures.All() {
		if !run.byModule {
			bySSHD[spanOf(run)] = run
		}
	}
	var kept []*Failures
	for run := range f.failures.All() {
		if other := bySSHD[spanOf(run)]; run.byModule && other != nil && other.First.File != run.First.File {
			f.totals[run.witness] -= run.Count
		} else {
			kept = append(kept, run)
		}
	}
	return kept
}

const maxNeighbours = 32

// FailingNeighbours lists the other sources in a source's /24 or /64 that failed to log in.
func (s *System) FailingNeighbours(source string) []string {
	return slices.DeleteFunc(slices.Clone(s.byNetwork[networkOf(source)]), func(other string) bool { return other == source })
}

func networkOf(source string) netip.Prefix {
	address, _ := netip.ParseAddr(source)
	bits := 64
	if address.Is4() {
		bits = 24
	}
	network, _ := address.Prefix(bits)
	return network
}

// FailedFrom returns a source's failures that began in a period. Several logs record the same
// attempts, so they come from the one that has most on the host, and the one that has most in its containers.
func (s *System) FailedFrom(source string, from, to time.Time) []*Failures {
	return fullest(between(s.bySource[source], from, to))
}

// Failed returns all the failures, from the log that has most, oldest first.
func (s *System) Failed() []*Failures { return s.inOrder }

// FailedBetween returns the last of those that began in a period.
func (s *System) FailedBetween(from, to time.Time) []*Failures { return between(s.inOrder, from, to) }

// GotIn reports whether a source ever logged in.
func (s *System) GotIn(source string) bool { return s.entered[source] }

func between(runs []*Failures, from, to time.Time) []*Failures {
	const most = 1000
	byStart := func(run *Failures, at time.Time) int { return run.First.At.Compare(at) }
	first, _ := slices.BinarySearchFunc(runs, from, byStart)
	end, _ := slices.BinarySearchFunc(runs, to.Add(time.Nanosecond), byStart)
	return runs[max(first, end-most):max(first, end)]
}

// sshLogs are the witnesses whose failures are weighed. Text is easier to check than binary, so it wins a tie.
var sshLogs = []string{
	"syslog", "syslog_json", "docker_json", "container_cri", "container_output",
	"journal_json", "journal_export", "journal_verbose", "journal",
	"auditd", "audit_laurel", carriedAudit, "ecar", "utmp", lastList,
}

func fullest(runs []*Failures) (kept []*Failures) {
	counts := map[witness]int{}
	for _, run := range runs {
		counts[run.witness] += run.Count
	}
	best := map[bool]witness{}
	for _, inContainer := range []bool{false, true} {
		for _, log := range sshLogs {
			if w := (witness{log, inContainer}); counts[w] > counts[best[inContainer]] {
				best[inContainer] = w
			}
		}
	}
	for _, run := range runs {
		if run.witness == best[run.witness.inContainer] {
			kept = append(kept, run)
		}
	}
	return kept
}
