package server

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/internal/store"
	"github.com/postmortem/postmortem/worldgen"
)

// episodes plays what the store keeps. It takes no lock on an episode: a step is computed from
// an immutable state, and counts only if the store accepts it as the next one.
type episodes struct {
	stored store.Episodes
	worlds *worldCache
}

// progress is a live episode's memo in the store.
type progress struct {
	state env.Episode
	world *cachedWorld
}

func (e *episodes) start(ctx context.Context, name store.World, options env.Options, requestID string) (id string, first env.Result, err error) {
	record, err := e.stored.Create(ctx, store.Episode{ID: rand.Text(), RequestID: requestID, World: name, Options: options})
	if err != nil {
		return "", first, err
	}
	if record.World != name || record.Options != options {
		return "", first, status.Error(codes.Aborted, "this request_id was already used for a different reset")
	}
	world, err := e.worlds.get(name)
	if err != nil {
		return "", first, err
	}
	_, first = env.Start(world, options)
	return record.ID, first, nil
}

func (e *episodes) load(ctx context.Context, id string) (store.Episode, error) {
	if id == "" {
		return store.Episode{}, status.Error(codes.FailedPrecondition, "no episode_id was given; reset first, and pass the id it returns")
	}
	return e.stored.Get(ctx, id)
}

func (e *episodes) step(ctx context.Context, id string, action env.Action, index *int32) (env.Result, error) {
	// Each lost race is another caller's charged step, so the budget bounds this loop.
	for {
		result, err := e.tryStep(ctx, id, action, index)
		if !errors.Is(err, store.ErrConflict) {
			return result, err
		}
	}
}

func (e *episodes) tryStep(ctx context.Context, id string, action env.Action, index *int32) (env.Result, error) {
	record, err := e.load(ctx, id)
	if err != nil {
		return env.Result{}, err
	}
	var now progress
	if memo, ok := record.Memo.(*progress); ok {
		now = *memo
	}
	world, err := e.worlds.getAgain(record.World, &now.world)
	if err != nil {
		return env.Result{}, err
	}
	taken := len(record.Actions)
	if index != nil && int(*index) != taken {
		return repeatLast(record, world, action, int(*index))
	}
	if record.Memo == nil {
		now.state = env.Resume(world, record.Options, record.Actions)
	}

	next, result := now.state.Step(world, action)
	if now.state.Done() {
		return result, nil
	}
	step := store.Step{Index: taken, Action: action, Finished: next.Done()}
	if !step.Finished {
		step.Memo = &progress{next, now.world}
	}
	return result, e.stored.Append(ctx, id, step)
}

// repeatLast answers a retry of the last step, and refuses any other index.
func repeatLast(record store.Episode, world *worldgen.World, action env.Action, index int) (env.Result, error) {
	last := len(record.Actions) - 1
	switch {
	case index != last || last < 0:
		return env.Result{}, status.Errorf(codes.Aborted, "step_index is %d, but the episode's next step is %d", index, last+1)
	case !record.Actions[last].Equal(action):
		return env.Result{}, status.Errorf(codes.Aborted, "step %d was already taken with a different action", index)
	}
	_, result := env.Resume(world, record.Options, record.Actions[:last]).Step(world, action)
	return result, nil
}

// expireIdle forgets idle episodes until ctx ends. One may outstay its time by a tenth.
func (e *episodes) expireIdle(ctx context.Context, idle time.Duration, logger *slog.Logger) {
	ticker := time.NewTicker(max(idle/10, time.Millisecond))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case now := <-ticker.C:
			if err := e.stored.Expire(ctx, now.Add(-idle)); err != nil {
				logger.Error("cannot expire idle episodes", "cause", err)
			}
		}
	}
}
