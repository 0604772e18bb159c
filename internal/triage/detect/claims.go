package detect

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// markClaimed warns of the indicators that only a forwarding header names, since indicators get blocked
// by people who do not read the findings.
func (o *Outcome) markClaimed() {
	claims := map[string][]facts.Forwarding{}
	for _, j := range o.byRules {
		claims[j.id] = j.Claims
	}
	for _, indicator := range o.Indicators {
		knowsBetter := func(id string) bool {
			return !slices.ContainsFunc(claims[id], func(via facts.Forwarding) bool { return via.Claimed == indicator.Value })
		}
		if indicator.Intel != nil && !slices.ContainsFunc(indicator.Findings, knowsBetter) {
			indicator.Intel.Detail += " " + finding.ClaimedByHeader
		}
	}
}
