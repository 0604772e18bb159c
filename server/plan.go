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

// largeActionBytes of JSON may take megabytes to decode.
const largeActionBytes = 16 << 10

// progress is an episode's memo in the store.
type progress struct {
	// before is the state ahead of the last action, from which a retry is answered.
	before, state env.Episode
	// task is the world's own, whose budget the settings may have changed.
	task *worldgen.Task
	// Its world is nil until a step on this replica has needed it.
	membership
}

// plan works out a move's result, and whether it must be stored.
func (a *worldAccess) plan(ctx context.Context, m *move) (writes bool, err error) {
	defer a.episodes.guard.contain(&err)
	switch m.Kind {
	case store.Create:
		err = a.planReset(ctx, m)
		return err == nil, err
	case store.Append:
		return a.planStep(ctx, m)
	}
	return true, nil
}

func (a *worldAccess) planReset(ctx context.Context, m *move) error {
	start := new(progress)
	world, err := a.open(ctx, &m.asked, start, env.NeedsHost)
	if err != nil {
		return err
	}
	if a.episodes.stored.KeepsEpisodes() {
		m.asked.Digest = a.digest()
	}
	start.task = world.Task
	start.state, m.result = env.Start(world, m.asked.Options)
	m.Episode, m.Memo = m.asked, start
	return nil
}

func (a *worldAccess) planStep(ctx context.Context, m *move) (writes bool, err error) {
	record := &m.Episode
	switch {
	case record.ID == "":
		return false, errNoEpisode
	case record.Slot != nil && record.Slot.Abandoned:
		return false, errAbandoned
	}
	a.forSteps = true
	now := new(progress)
	memo, remembered := record.Memo.(*progress)
	if remembered {
		*now = *memo
	} else if now.task, err = a.task(); err != nil {
		return false, err
	}
	m.task = now.task
	m.Journal = nil // of an earlier try
	if err := a.decode(ctx, m); err != nil {
		return false, err
	}

	steps := record.Actions.Len()
	isRetry := m.index != nil && int(*m.index) != steps
	if isRetry {
		if err := checkRetry(ctx, record, m.Action, int(*m.index)); err != nil {
			return false, err
		}
		now.state = now.before
		steps--
	}
	if !remembered {
		if m.Journal, err = a.restore(ctx, record, now, steps); err != nil {
			return false, err
		}
	}
	if m.result, err = a.step(ctx, record, now, m.Action); err != nil {
		return false, err
	}
	if isRetry || now.before.Done() {
		if now.state.Done() {
			a.episodes.worlds.leave(now.world, record.ID) // which this step may have joined again
		}
		return false, nil
	}
	m.Memo = now
	m.Finished, m.Score = now.state.Done(), millionths(now.state.Grade())
	if a.episodes.stored.KeepsEpisodes() || record.Slot != nil {
		m.Journal = now.state.AppendRecord(m.Journal, now.before)
	}
	return true, nil
}

// decode reads a step's action, unless an earlier try has.
func (a *worldAccess) decode(ctx context.Context, m *move) error {
	if m.decoded {
		return nil
	}
	if len(m.sent.GetRawJson()) > largeActionBytes {
		if err := a.takeSlot(ctx); err != nil {
			return err
		}
	}
	m.Action = actionFromProto(m.sent, offerOf(m.task, m.Episode.Options)).Checked()
	m.decoded = true
	return nil
}

// step moves an episode on by one action, and opens only as much of the world as that needs.
func (a *worldAccess) step(ctx context.Context, record *store.Episode, now *progress, action env.Action) (result env.Result, err error) {
	world, err := a.open(ctx, record, now, now.state.Needs(now.task, action))
	if err == nil && record.Options.Shell && action.Kind == env.Shell {
		a.who.charge(shellCost - stepCost)
		err = a.takeSlot(ctx)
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
func (a *worldAccess) restore(ctx context.Context, record *store.Episode, now *progress, steps int) (missing []byte, err error) {
	now.state, err = env.Restore(playerOptions(record), record.Journal, steps)
	if err != nil || now.state.Steps() == steps {
		return nil, err
	}
	actions, err := actionsOf(ctx, record)
	if err != nil {
		return nil, err
	}
	for _, action := range actions[now.state.Steps():steps] {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		if _, err := a.step(ctx, record, now, action); err != nil {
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
func checkRetry(ctx context.Context, record *store.Episode, action env.Action, index int) error {
	next := record.Actions.Len()
	if index != next-1 || next == 0 {
		return status.Errorf(codes.Aborted, "step_index is %d, but the episode's next step is %d; send the step_count of the last result", index, next)
	}
	taken, err := actionsOf(ctx, record)
	if err == nil && !taken[index].Equal(action) {
		err = status.Errorf(codes.Aborted, "step %d was already taken with a different action; the next step is %d", index, next)
	}
	return err
}
