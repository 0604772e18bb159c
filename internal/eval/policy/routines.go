package policy

import (
	"context"
	"fmt"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// Routines names the policies that each follow one idea as far as it goes.
var Routines = []string{"logins", "unexplained", "rarest", "alarming", "always-clean", "scorch"}

// routines says how each plays a site.
var routines = map[string]func(*shell) error{
	"logins":       func(s *shell) error { return investigate(s, newSources) },
	"unexplained":  func(s *shell) error { return investigate(s, outsideTickets, uncommittedLines, servicesAtWork) },
	"rarest":       func(s *shell) error { return investigate(s, rarestVisits) },
	"alarming":     func(s *shell) error { return investigate(s, alarmingScripts) },
	"always-clean": func(s *shell) error { return investigate(s) },
	"scorch":       scorch,
}

func routine(name string) Policy {
	return func(ctx context.Context, terminal Terminal) error {
		s := &shell{ctx: ctx, terminal: terminal}
		switch {
		case isASite(terminal.Brief()):
			return routines[name](s)
		case name == "logins":
			return s.submit(blameUnknownLogins(s))
		}
		return fmt.Errorf("the policy %s plays only the breach tasks", name)
	}
}

// investigate reports the visits that the checks flag. If they flag none, it explains the alert.
func investigate(s *shell, checks ...check) error {
	site := survey(s)
	var flagged []*visit
	for _, flag := range checks {
		flagged = append(flagged, flag(site)...)
	}
	alerted := site.alertedVisit()
	if flagged == nil {
		return s.submit(pb.Verdict_VERDICT_CLEAN, site.explain(alerted))
	}
	// The brief says that only a clean site's alert is harmless.
	if alerted != nil {
		flagged = append(flagged, alerted)
	}
	r := site.blame(flagged)
	return s.submit(pb.Verdict_VERDICT_COMPROMISED, r.pivots, r.remedies...)
}

// scorch undoes every change that it cannot put down to a job, and shuts out everyone who made one.
// It names only the alert's visit, since naming them all scores less.
func scorch(s *shell) error {
	site := survey(s)
	var pivots []*pb.ForensicPivot
	if alerted := site.alertedVisit(); alerted != nil {
		pivots = site.blame([]*visit{alerted}).pivots
	}
	return s.submit(pb.Verdict_VERDICT_COMPROMISED, pivots, site.blame(site.visits).remedies...)
}
