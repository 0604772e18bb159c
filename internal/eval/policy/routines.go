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
	"logins":       followOneIdea(newSources),
	"unexplained":  followOneIdea(outsideTickets, uncommittedLines, servicesAtWork, falseUpdates),
	"rarest":       followOneIdea(rarestVisits),
	"alarming":     followOneIdea(alarmingScripts),
	"always-clean": followOneIdea(),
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
		return fmt.Errorf("the policy %s plays only the breach tasks; give --task breach_easy, breach_medium or breach_hard", name)
	}
}

// followOneIdea takes the alert for hostile once anything else is, since a few checks cannot clear it.
func followOneIdea(checks ...check) func(*shell) error {
	return func(sh *shell) error {
		s := survey(sh)
		suspects := s.suspects(checks)
		if alerted := s.alertedVisit(); len(suspects) > 0 && alerted != nil && !s.isExcused(alerted) {
			suspects = append(suspects, alerted)
		}
		return s.conclude(suspects)
	}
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
