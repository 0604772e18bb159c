package triage

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/sigma"
)

func (o *opened) loadSigma() (err error) {
	if len(o.Sigma) > 0 {
		o.sigma, err = sigma.Load(o.Sigma)
	}
	return err
}

// watchWithSigma has each host searched. The function that it returns says afterwards what came of the rules.
func (o *opened) watchWithSigma(options *facts.Options) (report func() *finding.Sigma) {
	if o.sigma == nil {
		return func() *finding.Sigma { return nil }
	}
	var searches []*sigma.Search
	options.Watchers = append(options.Watchers, func(h *facts.Host) facts.Watcher {
		search := o.sigma.NewSearch()
		// A known-good file has the hosts read a second time, which would count each match twice.
		if h.Set == o.set && len(searches) < len(o.set.Hosts) {
			searches = append(searches, search)
		}
		return search
	})
	return func() *finding.Sigma { return o.sigma.Report(searches) }
}
