package facts

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const maxUndated = 10_000

// UndatedLogin is the first of an account from a source, in a log that keeps no times.
type UndatedLogin struct {
	Mark
	User, Source, Method string
	// Failed are the same source's failures against the account, earlier in the same file.
	Failed TimeRange
}

type undatedKey struct {
	file *evidence.File
	route
}

// undatedLog goes by the order of lines, which is all that such a log has.
type undatedLog struct {
	// UndatedLogins are in the order of their files.
	UndatedLogins   []*UndatedLogin
	undatedFailures *Tally[undatedKey, TimeRange]
	undatedRoutes   map[route]bool
	undatedDropped  int
}

func newUndatedLog() undatedLog {
	return undatedLog{
		undatedFailures: newTally[undatedKey](func(run *TimeRange) int64 { return int64(run.Count) }),
		undatedRoutes:   map[route]bool{},
	}
}

func (u *undatedLog) failedUndated(r *artifact.Record) {
	run := u.undatedFailures.Get(undatedKey{r.File, route{r.User, r.Source}})
	if run == nil {
		run = u.undatedFailures.put(undatedKey{r.File, route{strings.Clone(r.User), strings.Clone(r.Source)}}, &TimeRange{})
	}
	run.add(r)
}

func (u *undatedLog) loginUndated(r *artifact.Record) {
	way := route{strings.Clone(r.User), strings.Clone(r.Source)}
	if r.Source == "" || u.undatedRoutes[way] {
		return
	}
	if len(u.UndatedLogins) == maxUndated {
		u.undatedDropped++
		return
	}
	login := &UndatedLogin{Mark: MomentOf(r).Mark, User: way.user, Source: way.source, Method: strings.Clone(r.Method)}
	if run := u.undatedFailures.Get(undatedKey{r.File, way}); run != nil {
		login.Failed = *run
	}
	u.undatedRoutes[way] = true
	u.UndatedLogins = append(u.UndatedLogins, login)
}
