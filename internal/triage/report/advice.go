package report

import (
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// phase is a run of recommendations under one heading.
type phase struct {
	Name  string
	Items []recommendation
}

// recommendation is one with its place in the report.
type recommendation struct {
	finding.Recommendation
	Number  int
	Entries []*entry
}

// Advice keeps the result's order.
func (v *view) Advice() (phases []phase) {
	for i, r := range v.Recommendations {
		r = r.Worded()
		if len(phases) == 0 || phases[len(phases)-1].Name != r.Phase {
			phases = append(phases, phase{Name: r.Phase})
		}
		last := &phases[len(phases)-1]
		last.Items = append(last.Items, recommendation{r, i + 1, v.Find(r.Findings)})
	}
	return phases
}

// IsPhrase reports whether its target is words, and not a value from the evidence.
func (r recommendation) IsPhrase() bool { return r.TargetType == finding.OfOther }

// Where is its host, if a reader needs telling.
func (v *view) Where(r recommendation) string {
	if len(v.Hosts) < 2 || r.TargetType == finding.OfHost {
		return ""
	}
	return r.Host
}

// todo counts the recommendations by action, in one line.
func (v *view) todo() string {
	var counts []string
	for _, action := range finding.Actions {
		if n := len(where(v.Recommendations, func(r finding.Recommendation) bool { return r.Action == action })); n > 0 {
			counts = append(counts, action.Word()+" "+number(n))
		}
	}
	return count(len(v.Recommendations), "recommendation") + ": " + strings.Join(counts, ", ") + "."
}
