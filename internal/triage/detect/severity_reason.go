package detect

import (
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// This file words the grounds of a severity. Each ground completes "Rated high because", and is
// chosen in judge.go by the same branch that chooses the severity.

// weightsInWords keep the names that docs/verdicts.md gives the weights, so that a reader can find the row.
var weightsInWords = [...]string{
	shell.Trivial: "this kind of activity is harmless by itself (trivial)",
	shell.Routine: "this kind of activity is everyday work for an administrator (routine)",
	shell.Odd:     "this kind of activity needs an explanation (odd)",
	shell.Grave:   "this kind of activity seldom has an innocent cause (grave)",
}

const (
	ratesTheAuthor  = ". This rates who made the change, and not how dangerous the weakness is"
	tiedToNobody    = "it could not be tied to a login or a service that would explain it"
	olderThanLogins = "it dates from more than a day before the first login record, like much else on any host"
)

// rate sets a severity and its grounds together.
func (j *judged) rate(severity finding.Severity, grounds string) {
	j.severity = severity
	j.grounds = grounds
}

// rateByTable looks the severity up by weight and trust. Who says whose doing the trace was.
func (j *judged) rateByTable(trust facts.Trust, who string) {
	j.rate(severities[trust][j.Weight], j.weightAnd(trust, who))
}

// weightAnd joins the two with "but" where the actor pulls the other way from the weight.
func (j *judged) weightAnd(trust facts.Trust, who string) string {
	if j.Sigma != nil {
		return j.levelAnd(trust, who)
	}
	seemsInnocent := j.Weight <= shell.Routine
	joint := "and"
	if seemsInnocent && trust >= facts.Suspect || !seemsInnocent && trust == facts.Usual {
		joint = "but"
	}
	return fmt.Sprintf("%s, %s %s", weightsInWords[j.Weight], joint, who)
}

// levelAnd is weightAnd for a Sigma match, whose weight follows from its rule's level.
func (j *judged) levelAnd(trust facts.Trust, who string) string {
	switch {
	case trust == facts.Intruder && j.Weight == shell.Trivial:
		return j.Grounds + ", and a match of any level from low to high is medium when it is tied to an intruder: " + who
	case trust == facts.Usual:
		return j.Grounds + ", but " + who
	}
	return j.Grounds + ", and " + who
}

// whoDid names the actor of a trace, and says how far it is trusted and why.
func (in *inquiry) whoDid(j *judged) string {
	switch {
	case j.shared != "" && !j.inIntrudersLogin():
		return "it involves " + j.shared + ", which another finding ties to the intruder"
	case j.actor == nil && j.Actor.Launcher != nil:
		return "it was done by " + j.Actor.Launcher.String() + ", which did too little else to be treated as suspect"
	case j.actor == nil && j.Sigma != nil:
		return "the match could not be tied to a login or a process"
	case j.actor == nil:
		return tiedToNobody
	case j.actor.Trust >= facts.Suspect && slices.Equal(in.raisedBy[j.actor], []*judged{j}):
		return fmt.Sprintf("that is enough to treat %s as %s", j.actor, trustNames[j.actor.Trust])
	case j.judgesLogin(), j.Login != nil && j.Stage == finding.Access:
		return fmt.Sprintf("it concerns %s, which %s", j.actor, in.trustInActor(j))
	case !j.certain:
		return fmt.Sprintf("its timing points to %s, which %s", j.actor, in.trustInActor(j))
	}
	return fmt.Sprintf("it was part of %s, which %s", j.actor, in.trustInActor(j))
}

var trustNames = map[facts.Trust]string{facts.Suspect: "suspect", facts.Intruder: "an intruder's"}

// trustInActor completes "the login, which".
func (in *inquiry) trustInActor(j *judged) string {
	actor := j.actor
	isLogin := actor.Launcher == nil && actor.Method != facts.ViaWeb && actor.Method != facts.ViaPackage
	switch {
	case actor.Trust >= facts.Suspect:
		return "is treated as " + trustNames[actor.Trust] + " because " + actor.Why + in.seeAlso(j)
	case !isLogin:
		return "did too little else to be treated as suspect"
	case actor.Trust == facts.Unfamiliar:
		return "came from a source that is new to this host, but did too little else to be treated as suspect"
	case actor.Trust == facts.Unjudged:
		return "is neither trusted nor suspect, since the logs do not show whether its source is a usual one"
	case in.isVouchedFor[actor]:
		return "is trusted because it matches the known-good file or the baseline"
	}
	return "is trusted because " + actor.WhyUsual()
}

// loginGrounds are those of a finding about a login that is not an intruder's.
func (in *inquiry) loginGrounds(j *judged) string {
	if j.Login.Trust == facts.Usual {
		return "a usual source does not excuse a finding about the login itself"
	}
	return in.whoDid(j)
}

// sigmaGrounds are those of a match that has the least severity for its rule's level.
func (in *inquiry) sigmaGrounds(j *judged, isCapped bool) string {
	if isCapped {
		return j.Grounds + ", but " + in.whoDid(j)
	}
	return j.Grounds + ", and " + in.whoDid(j)
}

func (j *judged) severityReason() string { return finding.RatedBecause(j.severity, j.grounds) }
