package detect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// question says which findings answer one of the twelve, and what must have been read to answer no.
type question struct {
	bearsOn func(j *judged) bool
	// proves, if set, picks those that can answer yes.
	proves func(j *judged) bool
	needs  artifact.Kinds
	// tell puts the findings, in time order, into words. Without it their titles are listed.
	tell func(found []*judged) string
	// ofIntrusion is set for one that can be no only if the verdict is. One that leavesNoTrace cannot be
	// no once an intruder has been on the host.
	ofIntrusion, leavesNoTrace bool
	// ignoresStage is set if no finding's stage or technique bears on it, so that a Sigma rule's tags cannot mislead.
	ignoresStage bool
	// alsoFirm, if set, picks the Sigma matches that count as much as a built-in finding.
	alsoFirm func(j *judged) bool
}

func inStage(stages ...finding.Stage) func(*judged) bool {
	return func(j *judged) bool { return slices.Contains(stages, j.Stage) }
}

func anything(*judged) bool { return true }

var questions = map[string]question{
	"compromised": {bearsOn: anything, needs: neededToClear, ignoresStage: true},
	"when_compromised": {bearsOn: func(j *judged) bool { return !j.At.IsZero() }, needs: neededToClear, ofIntrusion: true, ignoresStage: true, tell: func(found []*judged) string {
		found = byRulesIfAny(found)
		return fmt.Sprintf("The first sign of the intruder is at %s (%s), and their last known step began at %s.", facts.Stamp(found[0].At), found[0].Title, facts.Stamp(found[len(found)-1].At))
	}},
	"compromised_accounts": {bearsOn: func(j *judged) bool { return len(accountsOf(j)) > 0 }, needs: artifact.Logins, ofIntrusion: true, tell: func(found []*judged) string {
		var names []string
		for _, j := range found {
			names = append(names, filter(accountsOf(j), func(name string) bool { return !slices.Contains(names, name) })...)
		}
		return facts.Some(names, 12) + "."
	}},
	"how_compromised": {bearsOn: inStage(finding.Access), needs: neededToClear, ofIntrusion: true, alsoFirm: (*judged).canBeginIntrusion, tell: func(found []*judged) string {
		return byRulesIfAny(found)[0].Title + "."
	}},
	"pivot_needed": {bearsOn: func(j *judged) bool {
		return j.Stage == finding.Lateral || j.Stage == finding.Credentials || j.Stage == finding.Access && j.Login != nil && isInternal(j.Login.Source)
	}, needs: artifact.Commands, leavesNoTrace: true},
	"privilege_escalation":    {bearsOn: inStage(finding.Escalation), needs: artifact.Logins | artifact.HostFiles, leavesNoTrace: true},
	"persistence_established": {bearsOn: inStage(finding.Persistence), needs: artifact.HostFiles},
	"attacker_actions":        {bearsOn: func(j *judged) bool { return j.Stage != finding.Access }, needs: artifact.Logins | artifact.Commands, ofIntrusion: true},
	"significant_behaviors":   {bearsOn: inStage(finding.Evasion, finding.Impact), needs: artifact.Logins | artifact.HostFiles, leavesNoTrace: true},
	"data_exfiltrated": {bearsOn: inStage(finding.Exfiltration), needs: artifact.Connections, proves: func(j *judged) bool {
		// An archive, a script or a remote's settings show an intent.
		return j.File == nil && j.Technique != "T1560.001"
	}},
	"malware_used": {bearsOn: func(j *judged) bool { return j.Malware }, needs: artifact.HostFiles, leavesNoTrace: true},
	"ioc_ioa_ttp": {bearsOn: anything, needs: neededToClear, tell: func(found []*judged) string {
		var techniques []string
		for _, j := range found {
			techniques = append(techniques, cmp.Or(j.Technique, "some that have no ATT&CK id"))
		}
		slices.Sort(techniques)
		return "The ATT&CK techniques are " + facts.Some(slices.Compact(techniques), 30) + ". The indicators are listed with the findings."
	}},
}

func accountsOf(j *judged) []string {
	if j.Login != nil && j.Stage == finding.Access {
		return []string{j.Login.User}
	}
	return j.Accounts
}

// isLeftOut reports whether a host has no say in the verdict. Sensors, stray files and containers seldom have a
// login log, so they make the case insufficient only if they could not be read.
func (o *Outcome) isLeftOut(host int) bool {
	examined := o.Examined[host]
	needsNoLogins := examined.Stray || examined.Guest || examined.SettingsOf != nil || o.Hosts[host].Sensor
	return needsNoLogins && o.Hosts[host].Verdict == finding.Insufficient && examined.Gaps == 0
}

// conclude gives the verdict, the chain and the twelve answers.
func (o *Outcome) conclude(all []*judged) {
	seen := coverage{seen: artifact.AllKinds}
	o.Verdict, o.Chain = o.concludeFleet(all), nil
	worst := []finding.Verdict{finding.NoEvidence, finding.Insufficient, finding.Suspicious, finding.Compromised}
	for i, examined := range o.Examined {
		if o.isLeftOut(i) {
			continue
		}
		if slices.Index(worst, o.Hosts[i].Verdict) > slices.Index(worst, o.Verdict) {
			o.Verdict = o.Hosts[i].Verdict
		}
		seen = seen.and(coverageOf(examined.Host))
	}
	serious := filter(all, func(j *judged) bool { return j.severity.AtLeast(finding.Medium) })
	slices.SortStableFunc(serious, inStoryOrder)
	for _, j := range serious {
		if j.link != "" {
			o.Chain = append(o.Chain, finding.Step{Finding: j.id, Host: o.hostOf(j), Link: o.words.text(j.link)})
		}
	}
	// Beside a serious finding, a small one that nobody explains forbids a no.
	doubtful := filter(all, func(j *judged) bool { return j.severity == finding.Low && j.Background == "" && !j.explained() })
	o.Answers = map[string]finding.Answer{}
	for i, asked := range finding.Questions {
		q := questions[asked.Key]
		bearing := filter(serious, q.bearsOn)
		if len(bearing) == 0 && o.Verdict != finding.NoEvidence {
			bearing = filter(doubtful, q.bearsOn)
		}
		if asked.Key == "how_compromised" && o.Verdict == finding.Compromised && wayIn(filter(serious, (*judged).inChain)) == nil {
			bearing = nil
		}
		answer := q.answer(bearing, o.Verdict, seen)
		answer.Detail = o.setAside.qualify(asked.Key, answer)
		answer.Number, answer.Question, answer.Detail = i+1, asked.Text, o.words.text(answer.Detail)
		answer.Needs = q.needs.Names()
		o.Answers[asked.Key] = answer
	}
	o.Summary = o.words.text(o.summarise(all, serious, seen))
	answer := o.Answers["compromised"]
	answer.Detail = o.Summary
	o.Answers["compromised"] = answer
}

func (q question) answer(found []*judged, verdict finding.Verdict, seen coverage) finding.Answer {
	a := finding.Answer{Answer: finding.Unknown, Confidence: finding.Weak}
	// Only what is in the chain, and not merely there at the time, can answer yes.
	firm := filter(found, func(j *judged) bool {
		return j.link != "" && j.confidence != finding.Weak && (q.proves == nil || q.proves(j))
	})
	firm = q.preferBuiltIn(firm)
	missing := seen.lacks(q.needs)
	switch {
	case len(firm) > 0:
		found, a.Answer, a.Confidence = firm, finding.Yes, finding.Inferred
		if slices.ContainsFunc(firm, func(j *judged) bool { return j.confidence == finding.Shown }) {
			a.Confidence = finding.Shown
		}
		if a.Detail = titles(firm); q.tell != nil {
			a.Detail = q.tell(firm)
		}
		if !q.ignoresStage && !slices.ContainsFunc(firm, isNotSigma) {
			a.Detail += " This rests only on Sigma matches, and on the ATT&CK tags that the rules' authors gave them."
		}
	case len(found) > 0:
		a.Detail = "These findings may bear on it, and a person must judge them: " + titles(found)
	case len(missing) > 0:
		a.Detail = "This could not be checked, because the evidence lacks " + facts.Some(missing, 3) + "."
	case verdict == finding.Insufficient:
		a.Detail = "Too little could be read to say."
	case q.ofIntrusion && verdict != finding.NoEvidence:
		a.Detail = "No finding shows it, but the answer can be no only if the host is cleared, and the verdict is " + string(verdict) + "."
	case q.leavesNoTrace && verdict == finding.Compromised:
		a.Detail = "No finding shows it, but an intruder was on the host, and could have acted without leaving a record."
	default:
		a.Answer, a.Confidence, a.Detail = finding.No, finding.Inferred, "The rules found no sign of it in the evidence that was read."
	}
	for _, j := range found {
		a.Findings = append(a.Findings, j.id)
	}
	return a
}

func isNotSigma(j *judged) bool { return j.Sigma == nil }

// preferBuiltIn drops the Sigma matches if other findings answer. A match's stage is its rule's tag, which may not fit what matched.
func (q question) preferBuiltIn(found []*judged) []*judged {
	preferred := filter(found, func(j *judged) bool { return isNotSigma(j) || q.alsoFirm != nil && q.alsoFirm(j) })
	if q.ignoresStage || len(preferred) == 0 {
		return found
	}
	return preferred
}

func titles(found []*judged) string {
	const most = 5
	var list []string
	for _, j := range found {
		if !slices.Contains(list, j.Title) {
			list = append(list, j.Title)
		}
	}
	if len(list) > most {
		list = append(list[:most], fmt.Sprintf("And %d more", len(list)-most))
	}
	return strings.Join(list, ". ") + "."
}
