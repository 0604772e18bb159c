package detect

import (
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// setAside is what the analyst's dismissals and known-good entries took from a result.
type setAside struct {
	// traces are the findings that were removed or lowered, as they would have been.
	traces []*judged
	// answers has what the rules would have answered, for each question that they now answer otherwise.
	answers map[string]finding.Answer
}

// noteSetAside concludes the case again, so that the summary and the answers say what they lack.
func (o *Outcome) noteSetAside(without *Outcome) {
	type identity struct {
		host, fingerprint string
		severity          finding.Severity
	}
	fell := map[identity]int{}
	for _, s := range o.Known.AllSuppressed() {
		fell[identity{s.Finding.Host, s.Finding.Fingerprint, s.Finding.Severity}]++
	}
	for i, f := range without.Findings {
		if id := (identity{f.Host, f.Fingerprint, f.Severity}); fell[id] > 0 {
			fell[id]--
			o.setAside.traces = append(o.setAside.traces, without.byRules[i])
		}
	}
	o.setAside.answers = map[string]finding.Answer{}
	for key, answer := range without.Answers {
		if answer.Answer != o.Answers[key].Answer {
			o.setAside.answers[key] = answer
		}
	}
	o.conclude(o.byRules)
	o.recommend(o.byRules)
}

// tellKnown keeps a summary that is read by itself from passing for the rules' own verdict.
func (o *Outcome) tellKnown() string {
	fell := len(o.setAside.traces)
	switch {
	case o.Known != nil && o.Known.VerdictWithout != o.Verdict:
		return " This verdict depends on what the analyst dismissed or listed as known to be good, which removed or lowered " + facts.Count(fell, "finding") +
			". Without that, the verdict is: " + strings.ReplaceAll(string(o.Known.VerdictWithout), "_", " ") + "."
	case fell > 0:
		return " The analyst's dismissals or known-good entries removed or lowered " + facts.Count(fell, "finding") + "."
	}
	return ""
}

// tellNoWayIn does not blame the evidence for a way in that the analyst dismissed.
func (o *Outcome) tellNoWayIn() string {
	if slices.ContainsFunc(o.setAside.traces, inStage(finding.Access)) {
		return "No remaining finding shows how the intruder got in"
	}
	return "The evidence does not show how the intruder got in"
}

// qualify gives an answer's detail, with what the analyst took from it.
func (s setAside) qualify(key string, a finding.Answer) string {
	bearing := filter(s.traces, func(j *judged) bool {
		return questions[key].bearsOn(j) && j.severity.AtLeast(finding.Low) && (j.severity != finding.Low || j.Background == "")
	})
	without, isChanged := s.answers[key]
	isChanged = isChanged && without.Answer != a.Answer
	if len(bearing) == 0 && !isChanged {
		return a.Detail
	}
	text := a.Detail
	if a.Answer == finding.No {
		text = "No remaining finding shows it."
	}
	if len(bearing) == 0 {
		text += " This answer depends on the analyst's dismissals or known-good entries."
	} else {
		text += " The analyst's dismissals or known-good entries removed or lowered " + facts.Count(len(bearing), "finding") + " bearing on this."
	}
	if isChanged {
		text += " Without them, the answer is: " + without.Answer + "."
	}
	return text
}
