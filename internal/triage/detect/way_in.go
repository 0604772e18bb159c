package detect

import (
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// inStoryOrder sorts by time. Within one second, a way in comes before what it led to.
func inStoryOrder(a, b *judged) int {
	isAccess := func(j *judged) int {
		if j.Stage == finding.Access {
			return 1
		}
		return 0
	}
	if order := byTime(a, b); order != 0 {
		return order
	}
	return isAccess(b) - isAccess(a)
}

// wayIn returns the first access in a chain, or nil if the intruder was already at work before it.
func wayIn(chain []*judged) *judged {
	entries := byRulesIfAny(filter(chain, inStage(finding.Access)))
	entries = filter(entries, (*judged).canBeginIntrusion)
	if len(entries) == 0 {
		return nil
	}
	first := entries[0]
	if slices.ContainsFunc(chain, func(j *judged) bool { return j.surelyPrecedes(first) }) {
		return nil
	}
	return first
}

// surelyPrecedes trusts no trace that a shared value alone ties in: an intruder may use a file that is years old.
func (j *judged) surelyPrecedes(entry *judged) bool {
	const clearLead = 2 * time.Minute
	isFirm := j.severity.AtLeast(finding.High) && j.confidence == finding.Shown && j.rule.Name != ""
	sameActor := j.actor != nil && j.actor == entry.actor
	return isFirm && !sameActor && !j.At.IsZero() && entry.At.Sub(j.At) > clearLead
}
