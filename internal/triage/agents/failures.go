package agents

import (
	"context"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// failure is work that a role left undone. Its parts make a sentence, such as "the expert", "did not review the findings".
type failure struct{ role, undone, cause string }

// fail records why a part of the work is missing. That the run was stopped is said once, at the end.
func (in *investigation) fail(ctx context.Context, role, undone string, err error) {
	if f := (failure{role, undone, cause(err)}); ctx.Err() == nil && !slices.Contains(in.failures, f) {
		in.failures = append(in.failures, f)
	}
}

// describeFailures has one sentence for each cause, since a bad key or a lost provider stops every role alike.
func describeFailures(failures []failure) (sentences []string) {
	told := map[string]bool{}
	for _, f := range failures {
		if told[f.cause] {
			continue
		}
		told[f.cause] = true
		var roles []string
		for _, other := range failures {
			if other.cause == f.cause && !slices.Contains(roles, other.role) {
				roles = append(roles, other.role)
			}
		}
		if len(roles) > 1 {
			f.undone = "did not finish"
		}
		who := facts.Some(roles, len(roles))
		sentences = append(sentences, finding.Capitalised(who)+" "+f.undone+": "+f.cause+".")
	}
	return sentences
}
