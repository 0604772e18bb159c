package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"time"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
)

const (
	// groupSize is how many episodes a trainer plays in each world.
	groupSize = 8

	hardHost = "intrusion_hard@1"
	hardSite = "breach_hard@1"
)

// group is one world, with what the baseline did there and a checksum of each view that it got.
type group struct {
	reset   *pb.ResetRequest
	actions []*pb.ForensicAction
	views   []uint32
	// shared means that the episodes share the actions out, and do not each take them all.
	shared bool
}

func checksum(result *pb.StepResult) uint32 {
	return crc32.ChecksumIEEE([]byte(result.GetObservation().GetCurrentView()))
}

func recordGroups(ctx context.Context, task string, count int) ([]group, error) {
	var groups []group
	// A part at a time, since whole results would fill the memory.
	for first := 0; first < count; first += batchSize {
		jobAt := func(i int) eval.Job { return eval.Job{Task: task, Seed: int64(first + i)} }
		scripts, err := record(ctx, min(batchSize, count-first), jobAt)
		if err != nil {
			return nil, err
		}
		for i, steps := range scripts {
			g := group{reset: new(eval.Settings).Request(jobAt(i))}
			for _, step := range steps {
				g.actions, g.views = append(g.actions, step.Action), append(g.views, checksum(step.Result))
			}
			groups = append(groups, g)
		}
	}
	return groups, nil
}

// rollout is one episode of a group.
type rollout struct {
	group
	id string
}

// shareOf gives every eighth action, so that a group's episodes take each one once between them. It is
// for actions that do not depend on those before, but for the last, whose view is then not checked.
func (g group) shareOf(member int) group {
	share := group{reset: g.reset}
	for i := member; i < len(g.actions); i += groupSize {
		share.actions = append(share.actions, g.actions[i])
		if i < len(g.views)-1 {
			share.views = append(share.views, g.views[i])
		}
	}
	return share
}

// trainer plays groups against some replicas, which it takes in turn.
type trainer struct {
	replicas []*child
	callers  int
	// perCall is the most operations in one batch.
	perCall int
	// groupsTogether sends a group's steps in the same batch, where they share what is unpacked of its world.
	groupsTogether bool
}

// tally sums what some work took.
type tally struct {
	units     int
	cpu, wall time.Duration
}

func (t *tally) add(more tally) {
	t.units += more.units
	t.cpu += more.cpu
	t.wall += more.wall
}

func (t tally) rate() Rate {
	return Rate{CPUMicros: t.cpu.Seconds() * 1e6 / float64(t.units), PerSecond: float64(t.units) / t.wall.Seconds()}
}

func (t trainer) cpu() (total time.Duration, _ error) {
	for _, replica := range t.replicas {
		used, err := replica.cpu()
		if err != nil {
			return 0, err
		}
		total += used
	}
	return total, nil
}

// start resets each group's episodes. Its unit is a world.
func (t trainer) start(ctx context.Context, groups []group) ([]rollout, tally, error) {
	rollouts := make([]rollout, len(groups)*groupSize)
	for i := range rollouts {
		rollouts[i].group = groups[i/groupSize]
		if rollouts[i].shared {
			rollouts[i].group = rollouts[i].shareOf(i % groupSize)
		}
	}
	took, err := timed(len(groups), t.cpu, func() error {
		return inBatches(t.callers, slices.Chunk(rollouts, t.perCall), func(batch []rollout) error {
			requests := make([]*pb.ResetRequest, len(batch))
			for i := range batch {
				requests[i] = batch[i].reset
			}
			episodes, err := t.replicas[0].client.ResetMany(ctx, requests)
			for i := 0; err == nil && i < len(batch); i++ {
				batch[i].id = episodes[i].Start.EpisodeId
			}
			return err
		})
	})
	return rollouts, took, err
}

// scattered orders episodes so that a batch holds two of a group only if there are too few worlds.
func scattered(rollouts []rollout) (ordered []rollout) {
	for member := range groupSize {
		for i := member; i < len(rollouts); i += groupSize {
			ordered = append(ordered, rollouts[i])
		}
	}
	return ordered
}

// play takes every episode to its end, a step at a time.
func (t trainer) play(ctx context.Context, started []rollout) (total tally, _ error) {
	live := slices.Clone(started)
	if !t.groupsTogether {
		live = scattered(started)
	}
	for turn := 0; len(live) > 0; turn++ {
		replica := t.replicas[turn%len(t.replicas)]
		took, err := timed(len(live), t.cpu, func() error {
			return inBatches(t.callers, slices.Chunk(live, t.perCall), func(batch []rollout) error { return takeTurn(ctx, replica.client, batch, turn) })
		})
		if err != nil {
			return total, err
		}
		total.add(took)
		live = slices.DeleteFunc(live, func(r rollout) bool { return len(r.actions) == turn+1 })
	}
	return total, nil
}

// takeTurn checks each view, so that a wrong answer cannot pass for a fast one.
func takeTurn(ctx context.Context, c *client.Client, batch []rollout, turn int) error {
	request := &pb.BatchRequest{Operations: make([]*pb.Operation, len(batch))}
	for i, r := range batch {
		request.Operations[i] = operation(&pb.StepRequest{EpisodeId: r.id, Action: r.actions[turn], StepIndex: new(int32(turn))})
	}
	reply, err := client.Retry(ctx, c, c.Environment.Batch, request)
	for i, outcome := range reply.GetOutcomes() {
		if failure := outcome.GetError(); failure != nil {
			return errors.New(failure.Message)
		}
		if r := batch[i]; turn < len(r.views) && r.views[turn] != checksum(outcome.GetStep().GetResult()) {
			return fmt.Errorf("step %d of %s, seed %d, gave another view than when it was recorded", turn, r.reset.Task, r.reset.GetSeed())
		}
	}
	return err
}

// playThrough gives what the resets and the steps took.
func (t trainer) playThrough(ctx context.Context, groups []group) (resets, steps tally, err error) {
	rollouts, resets, err := t.start(ctx, groups)
	if err != nil {
		return resets, steps, err
	}
	steps, err = t.play(ctx, rollouts)
	episodes := make([]*client.Episode, len(rollouts))
	for i := range rollouts {
		episodes[i] = t.replicas[0].client.Attach(rollouts[i].id, 0)
	}
	return resets, steps, cmp.Or(err, t.replicas[0].client.CloseMany(ctx, episodes))
}
