package server

import (
	"context"
	"errors"
	"fmt"
	"math"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

var (
	errNoEpisode    = status.Error(codes.NotFound, "no such episode: it was closed, has expired or never existed")
	errNoEpisodeID  = status.Error(codes.FailedPrecondition, "no episode_id was given; reset first, and pass the id it returns")
	errAbandoned    = status.Error(codes.FailedPrecondition, "the episode was closed, left idle or its run was ended, and it scores 0")
	errAnotherWorld = status.Error(codes.FailedPrecondition,
		"this server makes a different world for the episode than the one that started it; it needs the same world key and task version")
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

// progress is an episode's memo in the store.
type progress struct {
	// before is the state ahead of the last action, from which a retry is answered.
	before, state env.Episode
	world         *cachedWorld
}

// move is a reset, a step or a close on its way through the store.
type move struct {
	store.Change
	// sent is a step's action. What it means depends on the episode, which has yet to be loaded.
	sent *pb.ForensicAction
	// index is a step's step_index, if it has one.
	index *int32
	// asked is what a reset asked for, since a retry puts the earlier episode in Change.
	asked store.Episode

	// It holds no world, or a batch would keep thousands beyond the cache's bound.
	task   *worldgen.Task
	result env.Result
}

// play settles moves on different episodes. Those that nothing races take one write between them,
// and one read if the store does not remember their episodes.
func (e *episodes) play(ctx context.Context, who *caller, moves []*move) {
	// Each lost race is another caller's charged step, so the budget bounds this loop.
	for fresh := false; len(moves) > 0; fresh = true {
		var err error
		if moves, err = e.try(ctx, who, moves, fresh); err != nil {
			for _, m := range moves {
				m.Err = err
			}
			return
		}
	}
}

// try gives back the moves that are still to be settled.
func (e *episodes) try(ctx context.Context, who *caller, moves []*move, fresh bool) (again []*move, err error) {
	again = moves // if the store panics
	defer e.guard.contain(&err)
	ids := make([]string, 0, len(moves))
	for _, m := range moves {
		if m.Kind == store.Append {
			ids = append(ids, m.Episode.ID)
		}
	}
	records, err := e.stored.Load(ctx, who.Name, ids, fresh)
	if err != nil {
		return moves, err
	}

	var stale []*move
	writing, changes := make([]*move, 0, len(moves)), make([]*store.Change, 0, len(moves))
	for i, m := range moves {
		if err := ctx.Err(); err != nil {
			return moves, err
		}
		if m.Kind == store.Append {
			m.Episode, records = records[0], records[1:]
		}
		e.prepareWorlds(who, moves, i)
		var write bool
		switch write, m.Err = e.plan(ctx, who, m); {
		case write:
			writing, changes = append(writing, m), append(changes, &m.Change)
		case m.Episode.Remembered:
			// A write proves that the episode was current. Any other answer needs a read.
			stale = append(stale, m)
		}
	}
	if err := e.stored.Apply(ctx, who.Name, who.MaxEpisodes, changes); err != nil {
		return append(stale, writing...), err
	}
	return append(stale, e.settle(who, writing)...), nil
}

// plan works out a move's result, and whether it must be stored.
func (e *episodes) plan(ctx context.Context, who *caller, m *move) (write bool, err error) {
	defer e.guard.contain(&err)
	switch m.Kind {
	case store.Create:
		var cached *cachedWorld
		world, err := e.worlds.get(who, keyedWorld{m.asked.World, who.WorldKey}, &cached)
		if err != nil {
			return false, err
		}
		_, m.result = env.Start(world, m.asked.Options)
		if m.Episode = m.asked; e.stored.KeepsEpisodes() {
			m.Episode.Digest = cached.digestOf(world)
		}
	case store.Append:
		return e.planStep(ctx, who, m)
	}
	return true, nil
}

func (e *episodes) planStep(ctx context.Context, who *caller, m *move) (write bool, err error) {
	record := &m.Episode
	switch {
	case record.ID == "":
		return false, errNoEpisode
	case record.Seat != nil && record.Seat.Abandoned:
		return false, errAbandoned
	}
	var now progress
	if memo, ok := record.Memo.(*progress); ok {
		now = *memo
	}
	if now.world.use() == nil && !e.worlds.holds(who.nameOf(record)) {
		who.charge(worldCost)
	}
	world, err := e.worldOf(who, record, &now.world)
	if err != nil {
		return false, err
	}
	m.task = world.Task
	taken := len(record.Actions)
	if record.Memo == nil {
		if err := now.replay(ctx, who, world, record); err != nil {
			return false, err
		}
	}
	m.Action = actionFromProto(m.sent, offerOf(world.Task, record.Options)).Checked()
	who.chargeForShell(record, m.Action)
	if m.index != nil && int(*m.index) != taken {
		if err := checkRetry(record.Actions, m.Action, int(*m.index)); err != nil {
			return false, err
		}
		_, m.result = now.before.Step(world, m.Action)
		return false, nil
	}

	var next env.Episode
	next, m.result = now.state.Step(world, m.Action)
	m.Finished, m.Memo, m.Score = next.Done(), &progress{now.state, next, now.world}, millionths(next.Grade())
	return !now.state.Done(), nil
}

// replay rebuilds the states. It stops when ctx ends, since a Shell action can be slow.
func (p *progress) replay(ctx context.Context, who *caller, world *worldgen.World, record *store.Episode) error {
	p.state = env.Resume(world, playerOptions(record), nil)
	p.before = p.state
	for _, action := range record.Actions {
		if err := ctx.Err(); err != nil {
			return err
		}
		who.chargeForShell(record, action)
		p.before = p.state
		p.state, _ = p.before.Step(world, action)
	}
	return nil
}

func millionths(grade *grader.Report) int64 {
	if grade == nil {
		return 0
	}
	return int64(math.Round(grade.Score * 1e6))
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

var operationNames = [...]string{store.Create: "reset", store.Append: "step", store.Close: "close"}

// settle reads what the store made of each write, and gives back those that lost a race.
func (e *episodes) settle(who *caller, written []*move) (lost []*move) {
	var counts [len(operationNames)]int
	for _, m := range written {
		switch {
		case errors.Is(m.Err, store.ErrConflict):
			lost = append(lost, m)
		case errors.Is(m.Err, store.ErrFull):
			m.Err = errFull(who)
		case m.Kind == store.Create && (m.Episode.World != m.asked.World || m.Episode.Options != m.asked.Options):
			m.Err = status.Error(codes.Aborted, "this request_id was already used for a different reset")
		default:
			if counts[m.Kind]++; m.Finished {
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

func (c *caller) nameOf(record *store.Episode) keyedWorld {
	if record.Seat != nil {
		return keyedWorld{record.World, record.Seat.WorldKey}
	}
	return keyedWorld{record.World, c.WorldKey}
}

// worldOf gives an episode's world, having checked that it is the one that the episode began in.
func (e *episodes) worldOf(who *caller, record *store.Episode, handle **cachedWorld) (*worldgen.World, error) {
	world, err := e.worlds.get(who, who.nameOf(record), handle)
	if errors.Is(err, errUnknownTask) || err == nil && record.Digest != "" && record.Digest != (*handle).digestOf(world) {
		return nil, errAnotherWorld
	}
	if err != nil {
		return nil, fmt.Errorf("make %s: %w", record.World.Task, err)
	}
	return world, nil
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
