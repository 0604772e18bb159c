// Package detect runs the rules over evidence, works out whose doing each trace was, and makes the result.
package detect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
)

// Options are what the analyst adds to the evidence.
type Options struct {
	facts.Options
	CaseID      string
	ShowSecrets bool

	// knowledge is set by RunKnowing.
	knowledge *knowledge
}

// Outcome is a result, with what the workspace's timeline needs.
type Outcome struct {
	*finding.Result
	Examined []ExaminedHost

	byRules  []*judged
	fleet    *fleet
	origins  []origin
	setAside setAside
	words    wording
	intel    *intel.Local
	// claims counts the models' findings by what identifies them.
	claims map[string]int
}

// Run examines every host. Its citations name the tool call that it runs under.
func Run(ctx context.Context, set *evidence.Set, options Options, callID string) (*Outcome, error) {
	outcome := &Outcome{Result: &finding.Result{Format: finding.Format, CaseID: options.CaseID, SecretsShown: options.ShowSecrets}}
	if len(set.Hosts) > 1 {
		options.Watchers = append(slices.Clip(options.Watchers), newFleetWatcher)
	}
	var hosts []*facts.Host
	for _, host := range set.Hosts {
		h, err := facts.Gather(ctx, host, options.Options)
		if err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	outcome.fleet = newFleet(ctx, hosts)
	var inquiries []*inquiry
	for _, h := range hosts {
		inquiries = append(inquiries, newInquiry(h, options.knowledge))
	}
	outcome.fleet.spread(inquiries)
	var all []*judged
	for _, in := range inquiries {
		in.follow()
		found := in.judge()
		all = append(all, found...)
		outcome.Examined = append(outcome.Examined, newExaminedHost(in.Host, found))
	}
	outcome.widenPeriods(all)
	slices.SortStableFunc(all, func(a, b *judged) int {
		return cmp.Or(b.severity.Rank()-a.severity.Rank(), byTime(a, b), cmp.Compare(a.Title, b.Title))
	})
	words := wording{showSecrets: options.ShowSecrets, nameHosts: len(set.Hosts) > 1}
	citations := words.cite(all, callID)
	for i, j := range all {
		j.id = fmt.Sprintf("F-%03d", i+1)
		outcome.Findings = append(outcome.Findings, words.finding(j, citations[j]))
	}
	outcome.describeEvidence(set, all, words)
	outcome.byRules, outcome.words, outcome.intel = all, words, options.Intel
	outcome.conclude(all)
	outcome.listIndicators(all)
	outcome.recommend(all)
	return outcome, cmp.Or(ctx.Err(), set.Failure())
}

// byTime puts the undated last.
func byTime(a, b *judged) int {
	if a.At.IsZero() != b.At.IsZero() {
		return b.At.Compare(a.At)
	}
	return a.At.Truncate(time.Second).Compare(b.At.Truncate(time.Second))
}
