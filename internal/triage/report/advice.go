package report

import (
	"slices"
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

var phaseNames = map[finding.Action]string{
	finding.Isolate: "Contain", finding.Preserve: "Contain", finding.Block: "Contain", finding.Stop: "Contain", finding.Lock: "Contain",
	finding.Remove: closeFootholds, finding.Restore: closeFootholds, finding.Patch: closeFootholds, finding.Rotate: closeFootholds, finding.Rebuild: closeFootholds,
	finding.Examine: "Find the extent", finding.Check: "Check with the owners", finding.Collect: "Fill the gaps in the evidence",
}

const closeFootholds = "Close each way back in"

// Advice keeps the result's order.
func (v *view) Advice() (phases []phase) {
	for i, r := range v.Recommendations {
		name, known := phaseNames[r.Action]
		if !known {
			name = "Other steps"
		}
		if len(phases) == 0 || phases[len(phases)-1].Name != name {
			phases = append(phases, phase{Name: name})
		}
		last := &phases[len(phases)-1]
		last.Items = append(last.Items, recommendation{r, i + 1, v.Find(r.Findings)})
	}
	return phases
}

// Verb is its action, to start a sentence.
func (r recommendation) Verb() string {
	if !slices.Contains(finding.Actions, r.Action) {
		return "See to"
	}
	return strings.ToUpper(string(r.Action[:1])) + string(r.Action[1:])
}

// Noun goes before a target that does not show what it is.
func (r recommendation) Noun() string {
	return map[finding.TargetType]string{finding.OfKey: "the key", finding.OfAccount: "the account", finding.OfProcess: "the process"}[r.TargetType]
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
			counts = append(counts, string(action)+" "+number(n))
		}
	}
	return count(len(v.Recommendations), "recommendation") + ": " + strings.Join(counts, ", ") + "."
}
