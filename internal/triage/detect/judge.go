package detect

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// mostPerRule bounds what one rule reports at one severity, so that a busy host's report can be read.
var mostPerRule = map[finding.Severity]int{finding.Info: 15, finding.Low: 25, finding.Medium: 100, finding.High: 200, finding.Critical: 200}

func (in *inquiry) judge() (reported []*judged) {
	type group struct {
		rule     string
		severity finding.Severity
	}
	judgedLogins := map[*facts.Login]bool{}
	heaviest := map[*evidence.File]shell.Weight{}
	for _, j := range in.traces {
		if j.File != nil && !j.rule.Fallback && j.Stage != finding.Evasion {
			heaviest[j.File] = max(heaviest[j.File], j.Weight)
		}
		judgedLogins[j.Login] = judgedLogins[j.Login] || j.judgesLogin() && j.Stage == finding.Access
	}
	counts := map[group]int{}
	var full []group
	for _, j := range in.traces {
		in.weigh(j)
		in.raiseToLeast(j)
	}
	// Of too many, the newest are kept, unless they are grave: those date the intrusion.
	slices.SortStableFunc(in.traces, func(a, b *judged) int {
		if a.severity != b.severity {
			return b.severity.Rank() - a.severity.Rank()
		} else if a.severity.AtLeast(finding.High) {
			return byTime(a, b)
		}
		return b.At.Truncate(time.Second).Compare(a.At.Truncate(time.Second))
	})
	for _, j := range in.traces {
		if j.severity == "" || j.rule.Fallback && heaviest[j.File] >= j.Weight || j.During && j.Stage == finding.Access && judgedLogins[j.Login] {
			continue
		}
		key := group{strings.TrimSpace(j.rule.Name + " " + j.Signature), j.severity}
		if counts[key]++; counts[key] <= mostPerRule[j.severity] {
			reported = append(reported, j)
		} else if !slices.Contains(full, key) {
			full = append(full, key)
		}
	}
	for _, key := range full {
		in.Assumptions = append(in.Assumptions, fmt.Sprintf("The rule %s made %d findings of severity %s. Only %d of them are listed in this report.", key.rule, counts[key], key.severity, mostPerRule[key.severity]))
	}
	return reported
}

func (in *inquiry) weigh(j *judged) {
	j.confidence = finding.Shown
	switch {
	case j.Background != "":
		j.rate(j.Background, j.Grounds)
	case j.byIntruder():
		in.weighIntruders(j)
	case in.isPackageWork(j):
	case j.Login != nil && j.Stage == finding.Access:
		j.rateByTable(max(j.Login.Trust, facts.Unjudged), in.loginGrounds(j))
		j.confidence = finding.Inferred
	case j.explained():
		j.rateByTable(facts.Usual, in.whoDid(j))
		j.Detail += fmt.Sprintf(" %s during %s, which is a usual login for this host.", j.happened(), j.actor)
		if j.Weakness {
			j.grounds += ratesTheAuthor
		}
	default:
		in.weighUnexplained(j)
	}
}

func (in *inquiry) isPackageWork(j *judged) bool {
	return j.ByPackage && j.Weight <= shell.Routine && in.System.InPackageRun(j.At, time.Second)
}

func (in *inquiry) weighIntruders(j *judged) {
	j.rateByTable(facts.Intruder, in.whoDid(j))
	switch {
	case j.judgesLogin() && j.Weight == shell.Grave:
		j.link = "how the intruder got in"
	case j.File != nil && j.shared == j.File.Path && !j.inIntrudersLogin():
		j.link, j.confidence = "is about a file that another finding ties to the intruder", finding.Inferred
		j.Detail += " It " + j.link + "."
	case j.shared != "" && !j.inIntrudersLogin():
		j.link, j.confidence = "involves "+j.shared+", which another finding ties to the intruder", finding.Inferred
		j.Detail += " It " + j.link + "."
	case j.Login != nil && j.Stage == finding.Access:
		j.rate(finding.High, "an intruder's login or entry is always at least high, and "+in.whoDid(j))
		j.link = "a login or other entry by the intruder"
		j.Detail += " It is treated as an intruder's because " + j.Login.Why + "."
		if j.Weight < shell.Odd {
			j.confidence = finding.Inferred
		}
	case j.Actor != facts.Actor{}:
		j.link = "part of " + j.actor.String()
		j.tellProcess()
		j.citeActor()
	case !j.Near.IsZero():
		j.link, j.confidence = "during "+j.actor.String(), finding.Inferred
		j.Detail += " The shell history has no times. The times of the history file, and of files that nearby commands changed, place it " + j.link + ", which is treated as an intruder's."
	case j.At.IsZero():
		j.link, j.confidence = "names the source of "+j.actor.String(), finding.Inferred
		j.Detail += " It " + j.link + ", which is treated as an intruder's."
	case j.Login == nil && j.At.Before(j.actor.Start) && j.actor == in.preparedFor(j):
		j.link, j.confidence = "shortly before "+j.actor.String(), finding.Inferred
		j.Detail += " " + j.happened() + " " + j.link + ", which used that account and is treated as an intruder's."
		j.citeActor()
	default:
		j.link = "during " + j.actor.String()
		j.Detail += " " + j.happened() + " " + j.link + ", which is treated as an intruder's."
		j.citeActor()
		if !j.certain {
			j.confidence = finding.Inferred
			j.Detail += " Only the timing links it to the intruder."
		}
		if !j.certain && j.Weight == shell.Trivial {
			j.confidence = finding.Weak
		}
	}
}

func (j *judged) citeActor() {
	if first := j.actor.Marks[0]; !slices.Contains(j.Marks, first) {
		j.Marks = append(j.Marks, first)
	}
}

func (in *inquiry) weighUnexplained(j *judged) {
	trust := facts.Unjudged
	if j.actor != nil {
		trust = j.actor.Trust
	}
	j.rateByTable(trust, in.whoDid(j))
	if j.Weight == shell.Grave {
		j.link = "seldom has an innocent cause, whoever did it"
	} else {
		j.confidence = finding.Inferred
	}
	logins := in.System.Logins
	switch {
	case j.Actor.Launcher != nil:
		j.Detail += fmt.Sprintf(" %s by %s.", j.wasDone(), j.Actor.Launcher)
	case j.actor != nil && j.when().IsZero():
		j.Detail += fmt.Sprintf(" Its time is unknown, but it names the source of %s.", j.actor)
	case trust == facts.Suspect:
		j.Detail += fmt.Sprintf(" %s during %s, which is suspect because %s.", j.happened(), j.actor, j.actor.Why)
	case j.actor != nil:
		j.Detail += fmt.Sprintf(" %s during %s, whose source is not known to be a usual one.", j.happened(), j.actor)
	case j.File == nil && j.User == "":
	case j.At.IsZero():
		j.Detail += " Its time is unknown, so it cannot be tied to a login."
	case len(logins) == 0 || j.At.Before(logins[0].Start):
		j.Detail += " The login records do not cover that time, so who did it is unknown."
		if j.Weight == shell.Routine && len(logins) > 0 && logins[0].Start.Sub(j.At) > 24*time.Hour {
			j.rate(finding.Info, j.weightAnd(trust, olderThanLogins))
		}
	default:
		j.Detail += " Nobody who could have done it was logged in at the time."
	}
}
