package eval

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
)

// MaxEpisodes bounds a run.
const MaxEpisodes = 10_000_000

// Plan says which episodes a run plays.
type Plan struct {
	// Tasks are pinned, as NAME@VERSION.
	Tasks               []string
	FirstSeed, LastSeed int64
	Split               string
	Rules               pb.Rules
	Feedback            pb.Feedback
}

// Job is one episode of a plan.
type Job struct {
	Task string
	Seed int64
}

// Validate says why the plan cannot be run.
func (p *Plan) Validate() error {
	if span := p.LastSeed - p.FirstSeed; span >= MaxEpisodes || p.Size() > MaxEpisodes {
		return fmt.Errorf("the run is over the limit of %d episodes", MaxEpisodes)
	}
	return nil
}

// Size counts the plan's episodes.
func (p *Plan) Size() int { return len(p.Tasks) * int(p.LastSeed-p.FirstSeed+1) }

// Jobs lists the plan's episodes, task by task.
func (p *Plan) Jobs() iter.Seq[Job] {
	return func(yield func(Job) bool) {
		for _, task := range p.Tasks {
			for i := range p.LastSeed - p.FirstSeed + 1 {
				if !yield(Job{Task: task, Seed: p.FirstSeed + i}) {
					return
				}
			}
		}
	}
}

// Request gives the reset that starts a job.
func (p *Plan) Request(job Job) *pb.ResetRequest {
	return &pb.ResetRequest{Task: job.Task, Seed: &job.Seed, Split: p.Split, Rules: p.Rules, Feedback: p.Feedback}
}

// PinTasks turns names, NAME@VERSION and "all" into the versions that a server offers.
func PinTasks(offered []*pb.Task, wanted []string, split string) ([]string, error) {
	var names, pinned []string
	for _, task := range offered {
		names = append(names, task.Name)
	}
	names = slices.Compact(names)
	if slices.Contains(wanted, "all") {
		wanted = names
	}
	for _, ref := range wanted {
		var chosen *pb.Task
		for _, task := range offered {
			if ref = strings.TrimSpace(ref); ref == task.Name || ref == pin(task) {
				chosen = task // the last is the newest
			}
		}
		switch {
		case chosen == nil:
			return nil, fmt.Errorf("unknown task %q; valid tasks: %s", ref, strings.Join(names, ", "))
		case !slices.Contains(chosen.Splits, split):
			return nil, fmt.Errorf("%s has no split %q; valid splits: %s", chosen.Name, split, strings.Join(chosen.Splits, ", "))
		case !slices.Contains(pinned, pin(chosen)):
			pinned = append(pinned, pin(chosen))
		}
	}
	if len(pinned) == 0 {
		return nil, fmt.Errorf("no task was named; valid tasks: %s", strings.Join(names, ", "))
	}
	return pinned, nil
}

func pin(task *pb.Task) string { return fmt.Sprintf("%s@%d", task.Name, task.Version) }

// Run plays jobs, some at once, and hands over each episode as it finishes, one at a time.
// It stops early if ctx ends or finished fails.
func Run(ctx context.Context, c *client.Client, plan *Plan, player policy.Policy, parallel int, finished func(*Episode) error) error {
	group, playing := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	var handover sync.Mutex
	for job := range plan.Jobs() {
		if playing.Err() != nil {
			break
		}
		group.Go(func() error {
			episode := Play(playing, c, plan, job, player)
			if episode.Err != nil && playing.Err() != nil {
				return nil // interrupted, which is no fault of the episode
			}
			handover.Lock()
			defer handover.Unlock()
			return finished(episode)
		})
	}
	if err := group.Wait(); err != nil {
		return err
	}
	return ctx.Err()
}
