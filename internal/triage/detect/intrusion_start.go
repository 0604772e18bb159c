package detect

import (
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
)

// intruderSince is the earliest time at which a trace of the intruder shows them on the host, or zero if it shows none.
func (j *judged) intruderSince() time.Time {
	switch {
	case !j.canBeginIntrusion():
		return time.Time{}
	case j.actor != nil && j.actor.Trust == facts.Intruder && isEarlier(j.actor.Start, j.At):
		return j.actor.Start
	case j.shared != "" && j.Weight < shell.Odd:
		return time.Time{} // it only shares a value with the intrusion, and may be the host's own old file
	}
	return j.At
}

// intrusionStart gives the trace that shows the intruder first, and since when. Of those in one second, it takes one that has a login.
// The time is zero if none is dated, and the trace is nil only if there are none.
func intrusionStart(traces []*judged) (first *judged, since time.Time) {
	for _, j := range traces {
		at := j.intruderSince()
		inSameSecond := at.Unix() == since.Unix()
		if first == nil || !inSameSecond && isEarlier(at, since) || inSameSecond && first.actor == nil && j.actor != nil {
			first, since = j, at
		}
	}
	return first, since
}

// isEarlier takes the zero time for unknown, and so for the latest.
func isEarlier(a, b time.Time) bool { return !a.IsZero() && (b.IsZero() || a.Before(b)) }
