package eval

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// Replay plays every episode of a run file again, and says how each one that differs does.
func Replay(ctx context.Context, c *client.Client, run *Run) (differences []string, err error) {
	err = run.scan(func(outcome Outcome, line []byte) error {
		var recorded record
		if err := json.Unmarshal(line, &recorded); err != nil {
			differences = append(differences, fmt.Sprintf("%s: its steps cannot be read: %v", outcome.Job, err))
			return nil
		}
		again := Play(ctx, c, &run.Settings, outcome.Job, func(ctx context.Context, terminal policy.Terminal) error {
			for _, step := range recorded.Steps {
				if _, err := terminal.Do(ctx, step.action()); err != nil {
					return err
				}
			}
			return nil
		})
		if again.Err != nil {
			return again.Err
		}
		if difference := recorded.differenceFrom(again.record()); difference != nil {
			differences = append(differences, fmt.Sprintf("%s: %v", outcome.Job, difference))
		}
		return nil
	})
	return differences, err
}

func (r *record) differenceFrom(again *record) error {
	// An episode that failed before it began has nothing to compare.
	if (r.First != nil || r.Score != nil) && !sameResult(r.First, again.First) {
		return errors.New("the first observation differs")
	}
	for i, step := range r.Steps {
		switch {
		case i == len(again.Steps):
			return fmt.Errorf("the episode ends after step %d of %d", i, len(r.Steps))
		case !sameResult(step.Result, again.Steps[i].Result):
			return fmt.Errorf("the result of step %d differs", i+1)
		}
	}
	switch {
	case r.Score == nil && len(r.Steps) > 0 && r.Steps[len(r.Steps)-1].Result.Done:
		return errors.New("it is marked as an error, but was played to its end")
	case r.Score != nil && *r.Score != *again.Score:
		return fmt.Errorf("the file says that it scored %v, and it scores %v", *r.Score, *again.Score)
	case r.StepCount != again.StepCount || r.Honeypots != again.Honeypots || !slices.Equal(r.Found, again.Found) || r.First != nil && r.Rules != again.Rules:
		return errors.New("its step count, honeypots, found nodes or rules differ")
	case r.Score != nil && !reflect.DeepEqual(r.Measures, again.Measures):
		return errors.New("its recall, precision or verdict differs")
	case r.Score != nil && !r.hasSiteOf(again):
		return errors.New("its findings, containment, eviction or families differ")
	}
	return nil
}

// hasSiteOf also accepts a file that does not say whether the site of an episode without a grade was clean.
func (r *record) hasSiteOf(again *record) bool {
	lacksGrade := again.Site != nil && !again.course.graded
	return reflect.DeepEqual(r.Site, again.Site) || lacksGrade && reflect.DeepEqual(r.Site, presumedCompromised())
}

func sameResult(a, b *dialect.Result) bool {
	textA, errA := dialect.Marshal(a)
	textB, errB := dialect.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(textA, textB)
}
