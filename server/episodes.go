package server

import (
	"cmp"
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

var (
	errNoEpisode    = status.Error(codes.NotFound, "no such episode: it was closed, has expired or never existed; reset to start a new one")
	errNoEpisodeID  = status.Error(codes.FailedPrecondition, "no episode_id was given; reset first, and pass the id it returns")
	errAbandoned    = status.Error(codes.FailedPrecondition, "the episode was abandoned and scores 0: it was closed or left idle, or its run was ended")
	errAnotherWorld = status.Error(codes.FailedPrecondition,
		"this server makes a different world for the episode than the one that started it; it needs the same world key and task version")
	errActionsTooLarge = status.Errorf(codes.ResourceExhausted,
		"the tenant's live episodes hold unusually large actions, over the limit of %d MiB in all; finish or close some", store.MaxExcessBytes>>20)
)

func errFull(who *caller) error {
	if who.Name == "" {
		return status.Error(codes.ResourceExhausted, "the server is at its limit of live episodes (--max-episodes); finish or close one, or try again later")
	}
	return status.Errorf(codes.ResourceExhausted, "the tenant is at its limit of %d live episodes; finish or close one", who.MaxEpisodes)
}

// episodes plays what the store keeps. It takes no lock on an episode: a step is computed from
// an immutable state, and counts only if the store accepts it as the next one.
type episodes struct {
	stored store.Store
	worlds *worldCache
	guard  *guard
}

// move is a reset, a step or a close on its way through the store. It holds no world, or a batch
// would keep thousands beyond the cache's bound.
type move struct {
	store.Change
	// sent is a step's action. What it means depends on the episode, which has yet to be loaded.
	sent    *pb.ForensicAction
	decoded bool
	// index is a step's step_index, if it has one.
	index *int32
	// asked is what a reset asked for, since a retry puts the earlier episode in Change.
	asked store.Episode

	task   *worldgen.Task
	result env.Result
	// writes means that its plan must be stored, and stored that it has been.
	writes, stored bool
	// replyBytes is what has been counted for its outcome.
	replyBytes int
}

// play settles moves on different episodes. Those that nothing races take one write between them,
// and one read if the store does not remember their episodes.
func (e *episodes) play(ctx context.Context, who *caller, budget *replyBudget, moves []*move) {
	// Each lost race is another caller's charged step, so the budget bounds this loop.
	for fresh := false; len(moves) > 0; fresh = true {
		var err error
		if moves, err = e.try(ctx, who, budget, moves, fresh); err != nil {
			for _, m := range moves {
				m.Err = err
			}
			return
		}
	}
}

// try gives back the moves that are still to be settled.
func (e *episodes) try(ctx context.Context, who *caller, budget *replyBudget, moves []*move, fresh bool) (again []*move, err error) {
	again = moves // if the store panics
	defer e.guard.contain(&err)
	defer budget.claim.ReleaseTemporary() // what the store takes for the episodes that it reads
	ids := make([]string, 0, len(moves))
	for _, m := range moves {
		if m.Kind == store.Append {
			ids = append(ids, m.Episode.ID)
		}
	}
	records, err := e.stored.Load(ctx, who.Name, ids, fresh)
	if status.Code(err) == codes.ResourceExhausted {
		budget.refusal = err // the episodes themselves found no room
	}
	if err != nil {
		return moves, err
	}

	for _, m := range moves {
		if m.Kind == store.Append {
			m.Episode, records = records[0], records[1:]
		}
	}
	if err := budget.reserve(moves); err != nil {
		return moves, err
	}
	e.planAll(ctx, who, moves)
	// A reset joins its world as it is planned.
	defer e.releaseWorlds(moves)
	if err := cmp.Or(ctx.Err(), budget.fit(moves)); err != nil {
		return moves, err
	}

	var stale []*move
	writing, changes := make([]*move, 0, len(moves)), make([]*store.Change, 0, len(moves))
	for _, m := range moves {
		switch {
		case m.writes:
			writing, changes = append(writing, m), append(changes, &m.Change)
		case m.Episode.Remembered:
			// A write proves that the episode was current. Any other answer needs a read.
			stale = append(stale, m)
		}
	}
	budget.changedAnything = budget.changedAnything || len(changes) > 0
	if err := e.stored.Apply(ctx, who.Name, who.MaxEpisodes, changes); err != nil {
		return append(stale, writing...), err
	}
	return append(stale, e.settle(who, writing)...), nil
}

// releaseWorlds tells the cache of the episodes that have ended, or that did not begin after all.
func (e *episodes) releaseWorlds(moves []*move) {
	for _, m := range moves {
		memo, known := m.Memo.(*progress)
		switch {
		case !known:
		case m.Kind == store.Create && !m.beganAnEpisode():
			e.worlds.leave(memo.world, m.asked.ID)
		case m.stored && (m.Kind == store.Close || m.Finished):
			e.worlds.leave(memo.world, m.Episode.ID)
		}
	}
}

// beganAnEpisode is false of a reset that failed, or that was a retry.
func (m *move) beganAnEpisode() bool { return m.stored && m.Episode.ID == m.asked.ID }

var operationNames = [...]string{store.Create: "reset", store.Append: "step", store.Close: "close"}

// settle reads what the store made of each write, and gives back those that lost a race.
func (e *episodes) settle(who *caller, written []*move) (lost []*move) {
	var counts [len(operationNames)]int
	for _, m := range written {
		switch {
		case errors.Is(m.Err, store.ErrConflict):
			lost = append(lost, m)
		case errors.Is(m.Err, store.ErrFull) && m.Kind == store.Append:
			m.Err = errActionsTooLarge
		case errors.Is(m.Err, store.ErrFull):
			m.Err = errFull(who)
		case m.Kind == store.Create && (m.Episode.World != m.asked.World || m.Episode.Options != m.asked.Options):
			m.Err = status.Error(codes.Aborted, "this request_id was already used for a different reset; give each new reset a new random request_id")
		case m.Kind == store.Create && m.Episode.Digest != m.asked.Digest:
			m.Err = errAnotherWorld
		default:
			m.stored = true
			counts[m.Kind]++
			if m.Finished {
				e.guard.metrics.graded.WithLabelValues(who.Name, m.task.Name).Inc()
			}
		}
	}
	for kind, count := range counts {
		if count > 0 {
			e.guard.metrics.operations.WithLabelValues(who.Name, operationNames[kind]).Add(float64(count))
		}
	}
	return lost
}

func (e *episodes) load(ctx context.Context, who *caller, id string) (*store.Episode, error) {
	records, err := e.stored.Load(ctx, who.Name, []string{id}, true)
	switch {
	case err != nil:
		return nil, err
	case records[0].ID == "":
		return nil, errNoEpisode
	}
	return &records[0], nil
}

func actionsOf(ctx context.Context, record *store.Episode) ([]env.Action, error) {
	actions, err := record.Actions.Decode(ctx)
	if errors.Is(err, store.ErrNotFound) {
		return nil, errNoEpisode
	}
	return actions, err
}
