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
)

// episodes plays what the store keeps. It takes no lock on an episode: a step is computed from
// an immutable state, and counts only if the store accepts it as the next one.
type episodes struct {
	stored store.Episodes
	worlds *worldCache
}

// progress is an episode's memo in the store.
type progress struct {
	// before is the state ahead of the last action, from which a retry is answered.
	before, state env.Episode
	world         *cachedWorld
}

func (e *episodes) start(ctx context.Context, name store.World, options env.Options, requestID string) (id string, first env.Result, err error) {
	world, err := e.worlds.get(name)
	if err != nil {
		return "", first, err
	}
	record, err := e.stored.Create(ctx, store.Episode{ID: rand.Text(), RequestID: requestID, World: name, Options: options})
	if err != nil {
		return "", first, err
	}
	if record.World != name || record.Options != options {
		return "", first, status.Error(codes.Aborted, "this request_id was already used for a different reset")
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
	if record.Memo == nil {
		now.before = env.Resume(world, record.Options, record.Actions[:max(taken-1, 0)])
		if now.state = now.before; taken > 0 {
			now.state, _ = now.before.Step(world, record.Actions[taken-1])
		}
	}
	if index != nil && int(*index) != taken {
		if err := checkRetry(record.Actions, action, int(*index)); err != nil {
			return env.Result{}, err
		}
		_, result := now.before.Step(world, action)
		return result, nil
	}

	next, result := now.state.Step(world, action)
	if now.state.Done() {
		return result, nil
	}
	return result, e.stored.Append(ctx, id, store.Step{Index: taken, Action: action, Finished: next.Done(), Memo: &progress{now.state, next, now.world}})
}

// checkRetry refuses any step that is not a repeat of the last one.
func checkRetry(taken []env.Action, action env.Action, index int) error {
	switch last := len(taken) - 1; {
	case index != last || last < 0:
		return status.Errorf(codes.Aborted, "step_index is %d, but the episode's next step is %d", index, last+1)
	case !taken[last].Equal(action):
		return status.Errorf(codes.Aborted, "step %d was already taken with a different action; the next step is %d", index, last+1)
	}
	return nil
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
