package eval

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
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
		handover     sync.Mutex
		errorsInARow int
	)
	if r.File != nil {
		outcomes = r.File.Earlier
	}

	group, playing := errgroup.WithContext(ctx)
	group.SetLimit(r.Parallel)
	for job := range r.pending() {
		if playing.Err() != nil {
			break
		}
		group.Go(func() error {
			episode := r.play(playing, job)
			if r.hasAnotherKey(episode) {
				return errAnotherKey
			}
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
			return fmt.Errorf("stopped after %d errors in a row; fix their cause, which is shown above", errorsInARow)
		})
	}
	if err := group.Wait(); err != nil {
		return outcomes, err
	}
	return outcomes, ctx.Err()
}

// pending leaves the jobs that failed before for last, so that they cannot keep the rest from being played.
func (r *Runner) pending() iter.Seq[Job] {
	if r.File == nil {
		return r.Settings.jobs()
	}
	done := make(map[Job]bool, len(r.File.Earlier))
	for _, outcome := range r.File.Earlier {
		done[outcome.Job] = true
	}
	return func(yield func(Job) bool) {
		for _, failedBefore := range []bool{false, true} {
			for job := range r.Settings.jobs() {
				if !done[job] && r.File.failed[job] == failedBefore && !yield(job) {
					return
				}
			}
		}
	}
}

func (r *Runner) play(ctx context.Context, job Job) *Episode {
	if r.Settings.Policy == TriagePolicy {
		return r.playTriage(ctx, job)
	}
	episode, live := start(ctx, r.Client, r.Settings, job)
	switch {
	case r.hasAnotherKey(episode):
		_ = live.Close(ctx) // it expires anyway
	case live != nil:
		r.playOn(ctx, episode, live)
	}
	return episode
}

var errAnotherKey = errors.New("the server now makes its worlds with another key than when the run began; give it the same --world-key again")

// hasAnotherKey is true of an episode whose world is not one of the run's.
func (r *Runner) hasAnotherKey(episode *Episode) bool {
	start := episode.Start
	return start != nil && start.WorldKeyId != nil && start.GetWorldKeyId() != r.Settings.WorldKeyID
}

// playOn has the script or the model play an episode that has been started.
func (r *Runner) playOn(ctx context.Context, episode *Episode, live *client.Episode) {
	if r.Model == nil {
		episode.playOn(ctx, live, r.Settings.MaxSteps, r.Script)
		return
	}
	model := &journalled{Model: r.Model, job: episode.Job}
	if r.File != nil {
		model.journal = r.File.journal
	}
	episode.playOn(ctx, live, r.Settings.MaxSteps, policy.Model(model, dialect.OfferOf(episode.Start), r.Settings.Mode == "json"))
	episode.Replies, episode.Conversation = model.replies, model.sent
}
