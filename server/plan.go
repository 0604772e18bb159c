package server

import (
	"context"
	"math"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// progress is an episode's memo in the store.
type progress struct {
	// before is the state ahead of the last action, from which a retry is answered.
	before, state env.Episode
	// task is the world's own, whose budget the settings may have changed.
	task *worldgen.Task
	// world is nil until a step on this replica has needed it.
	world *cachedWorld
}

// plan works out a move's result, and whether it must be stored.
func (v *visit) plan(ctx context.Context, m *move) (writes bool, err error) {
	defer v.episodes.guard.contain(&err)
	switch m.Kind {
	case store.Create:
		err = v.planReset(ctx, m)
		return err == nil, err
	case store.Append:
		return v.planStep(ctx, m)
	}
	return true, nil
}

func (v *visit) planReset(ctx context.Context, m *move) error {
	start := new(progress)
	world, err := v.open(ctx, &m.asked, start, env.NeedsHost)
	if err != nil {
		return err
	}
	if v.episodes.stored.KeepsEpisodes() {
		m.asked.Digest = v.digest()
	}
	start.task = world.Task
	start.state, m.result = env.Start(world, m.asked.Options)
	m.Episode, m.Memo = m.asked, start
	return nil
}

func (v *visit) planStep(ctx context.Context, m *move) (writes bool, err error) {
	record := &m.Episode
	switch {
	case record.ID == "":
		return false, errNoEpisode
	case record.Seat != nil && record.Seat.Abandoned:
		return false, errAbandoned
	}
	v.forSteps = true
	now := new(progress)
	memo, remembered := record.Memo.(*progress)
	if remembered {
		*now = *memo
	} else if now.task, err = v.task(); err != nil {
		return false, err
	}
	m.task, m.Journal = now.task, nil
	m.Action = actionFromProto(m.sent, offerOf(now.task, record.Options)).Checked()

	steps := record.Actions.Len()
	isRetry := m.index != nil && int(*m.index) != steps
	if isRetry {
		if err := checkRetry(record.Actions, m.Action, int(*m.index)); err != nil {
			return false, err
		}
		now.state, steps = now.before, steps-1
	}
	if !remembered {
		if m.Journal, err = v.restore(ctx, record, now, steps); err != nil {
			return false, err
		}
	}
	if m.result, err = v.step(ctx, record, now, m.Action); err != nil {
		return false, err
	}
	if isRetry || now.before.Done() {
		return false, nil
	}
	m.Finished, m.Memo, m.Score = now.state.Done(), now, millionths(now.state.Grade())
	if v.episodes.stored.KeepsEpisodes() || record.Seat != nil {
		m.Journal = now.state.AppendRecord(m.Journal, now.before)
	}
	return true, nil
}

// step moves an episode on by one action, and opens only as much of the world as that needs.
func (v *visit) step(ctx context.Context, record *store.Episode, now *progress, action env.Action) (result env.Result, err error) {
	world, err := v.open(ctx, record, now, now.state.Needs(now.task, action))
	if err == nil && record.Options.Shell && action.Kind == env.Shell {
		v.who.charge(shellCost - stepCost)
		err = v.takeTurn(ctx)
	}
	if err != nil {
		return result, err
	}
	now.before = now.state
	now.state, result = now.before.Step(world, action)
	return result, nil
}

// restore gives an episode the state that it had after some steps. It replays those that the journal
// lacks, which are a last step and any that an older release stored, and gives their records.
func (v *visit) restore(ctx context.Context, record *store.Episode, now *progress, steps int) (missing []byte, err error) {
	now.state, err = env.Restore(playerOptions(record), record.Journal, steps)
	if err != nil || now.state.Steps() == steps {
		return nil, err
	}
	actions, err := record.Actions.Decode()
	if err != nil {
		return nil, err
	}
	for _, action := range actions[now.state.Steps():steps] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if _, err := v.step(ctx, record, now, action); err != nil {
			return nil, err
		}
		missing = now.state.AppendRecord(missing, now.before)
	}
	return missing, nil
}

func millionths(grade *grader.Report) int64 {
	if grade == nil {
		return 0
	}
	return int64(math.Round(grade.Score * 1e6))
}

// checkRetry refuses any step that is not a repeat of the last one.
func checkRetry(stored store.Actions, action env.Action, index int) error {
	next := stored.Len()
	if index != next-1 || next == 0 {
		return status.Errorf(codes.Aborted, "step_index is %d, but the episode's next step is %d", index, next)
	}
	taken, err := stored.Decode()
	if err == nil && !taken[index].Equal(action) {
		err = status.Errorf(codes.Aborted, "step %d was already taken with a different action; the next step is %d", index, next)
	}
	return err
}
