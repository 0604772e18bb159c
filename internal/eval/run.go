package eval

import (
	"context"
	"fmt"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
)

// maxErrorsInARow stops a run that an outage or a bad key would otherwise drag through every episode.
const maxErrorsInARow = 20

// Runner plays a run.
type Runner struct {
	Client   *client.Client
	Settings *Settings
	Parallel int
	// Either Script or Model plays.
	Script policy.Policy
	Model  llm.Model
	// File, if set, receives the episodes, and spares those that it holds already.
	File *RunFile
	// Finished hears of each episode as it ends, one at a time.
	Finished func(*Episode) error
}

// Run gives the outcomes so far even when it stops early, as it does when ctx ends.
func (r *Runner) Run(ctx context.Context) ([]Outcome, error) {
	var (
		outcomes     []Outcome
		done         = map[Job]bool{}
		handover     sync.Mutex
		errorsInARow int
	)
	if r.File != nil {
		outcomes = r.File.Earlier
	}
	for _, outcome := range outcomes {
		done[outcome.Job] = true
	}

	group, playing := errgroup.WithContext(ctx)
	group.SetLimit(r.Parallel)
	for job := range r.Settings.Jobs() {
		if playing.Err() != nil {
			break
		}
		if done[job] {
			continue
		}
		group.Go(func() error {
			episode := r.play(playing, job)
			if episode.Err != nil && playing.Err() != nil {
				return nil // interrupted, which is no fault of the episode
			}
			handover.Lock()
			defer handover.Unlock()
			outcomes = append(outcomes, episode.outcome())
			if r.File != nil {
				if err := r.File.append(episode); err != nil {
					return err
				}
			}
			if errorsInARow++; episode.Err == nil {
				errorsInARow = 0
			}
			if err := r.Finished(episode); err != nil || errorsInARow < maxErrorsInARow {
				return err
			}
			return fmt.Errorf("stopped after %d errors in a row", errorsInARow)
		})
	}
	if err := group.Wait(); err != nil {
		return outcomes, err
	}
	return outcomes, ctx.Err()
}

func (r *Runner) play(ctx context.Context, job Job) *Episode {
	if r.Model == nil {
		return Play(ctx, r.Client, r.Settings, job, r.Script)
	}
	model := &journalled{Model: r.Model, job: job}
	if r.File != nil {
		model.journal = r.File.journal
	}
	episode := Play(ctx, r.Client, r.Settings, job, policy.Model(model, r.Settings.Mode == "json"))
	episode.Replies = model.replies
	return episode
}
