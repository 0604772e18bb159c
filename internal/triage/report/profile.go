package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// profile is what the chain shows of the attacker.
type profile struct {
	Stages                       []stageSeen
	Addresses, Domains, Accounts []string
	// The rest is empty if no step is dated.
	First, Last, Lasting, Hours string
}

type stageSeen struct {
	Stage   finding.Stage
	Entries []*entry
}

// byStage goes in the order of a story, with findings of no known stage last.
func byStage(entries []*entry) (seen []stageSeen) {
	for _, stage := range finding.Stages {
		seen = append(seen, stageSeen{stage, where(entries, func(e *entry) bool { return e.Stage == stage })})
	}
	seen = append(seen, stageSeen{"Other", where(entries, func(e *entry) bool { return !slices.Contains(finding.Stages, e.Stage) })})
	return where(seen, func(s stageSeen) bool { return len(s.Entries) > 0 })
}

// Profile is nil if there is no chain.
func (v *view) Profile() *profile {
	if len(v.Steps) == 0 {
		return nil
	}
	p := &profile{
		Stages:    byStage(v.Steps),
		Addresses: values(v.Steps, finding.Address), Domains: values(v.Steps, finding.Domain), Accounts: values(v.Steps, finding.Account),
	}
	if dated := inTimeOrder(v.Steps); len(dated) > 0 {
		first, last := dated[0].Time, dated[len(dated)-1].Time
		var hours []string
		for _, e := range dated {
			hours = append(hours, fmt.Sprintf("%02d", e.Time.UTC().Hour()))
		}
		slices.Sort(hours)
		p.First, p.Last, p.Lasting, p.Hours = when(first), when(last), lasting(*first, *last), strings.Join(slices.Compact(hours), ", ")
	}
	return p
}
