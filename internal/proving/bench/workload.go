package bench

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/server"
)

var classicTasks = []string{"noisy_entry@1", "stealthy_persistence@1", "timestomp_proxy@1"}

// tenSteps is valid in every classic world.
var tenSteps = []*pb.ForensicAction{
	client.Search("password"),
	client.Read("/var/log/auth.log", 0),
	client.Read("/var/log/auth.log", 800),
	client.Search("curl"),
	client.Read("/var/log/syslog", 0),
	client.Inspect("/usr/bin/login"),
	client.Read("/usr/bin/login", 0),
	client.Read("/var/spool/cron/crontabs", 0),
	client.Tag("program", "/usr/bin/login"),
	client.SubmitCase(pb.Verdict_VERDICT_COMPROMISED,
		&pb.ForensicPivot{Artifact: "/usr/bin/login", Ioc: "/usr/bin/login", Type: pb.IOCType_IOC_TYPE_PATH_TO_FILE, Reason: "its dates disagree"},
		&pb.ForensicPivot{Artifact: "/var/log/auth.log", Ioc: "192.0.2.100", Type: pb.IOCType_IOC_TYPE_NETWORK_IP, Reason: "many failures"},
	),
}

// job takes the classic tasks in turn, each time with a new seed.
func job(n int) eval.Job {
	return eval.Job{Task: classicTasks[n%len(classicTasks)], Seed: int64(n)}
}

func resets(first, count int) []*pb.ResetRequest {
	requests := make([]*pb.ResetRequest, count)
	for i := range requests {
		requests[i] = new(eval.Settings).Request(job(first + i))
	}
	return requests
}

// script is what the baseline did in one world.
type script []eval.Step

// record plays the baseline in some worlds.
func record(ctx context.Context, count int, jobAt func(int) eval.Job) ([]script, error) {
	embedded := server.New(server.Config{})
	defer embedded.Shutdown(ctx)
	scripts := make([]script, count)
	var playing errgroup.Group
	playing.SetLimit(runtime.GOMAXPROCS(0))
	for i := range scripts {
		playing.Go(func() error {
			episode := eval.Play(ctx, client.New(embedded.Conn()), new(eval.Settings), jobAt(i), policy.Baseline)
			scripts[i] = episode.Steps
			return episode.Err
		})
	}
	return scripts, playing.Wait()
}

// asRawJSON spells the scripts' actions as a model would send them.
func asRawJSON(scripts []script) ([]script, error) {
	raw := make([]script, len(scripts))
	for i, steps := range scripts {
		for _, step := range steps {
			text, err := dialect.EncodeAction(step.Action)
			if err != nil {
				return nil, err
			}
			raw[i] = append(raw[i], eval.Step{Action: client.RawJSON(string(text))})
		}
	}
	return raw, nil
}

func inBatches[T any](callers int, batches iter.Seq[[]T], play func([]T) error) error {
	var playing errgroup.Group
	playing.SetLimit(callers)
	for batch := range batches {
		playing.Go(func() error { return play(batch) })
	}
	return playing.Wait()
}

func playAll(ctx context.Context, c *client.Client, requests []*pb.ResetRequest, actions []*pb.ForensicAction) ([]*client.Episode, error) {
	episodes, err := c.ResetMany(ctx, requests)
	for i := 0; err == nil && i < len(actions); i++ {
		err = stepAll(ctx, c, episodes, actions[i])
	}
	return episodes, err
}

func stepAll(ctx context.Context, c *client.Client, episodes []*client.Episode, action *pb.ForensicAction) error {
	moves := make([]client.Move, len(episodes))
	for i, episode := range episodes {
		moves[i] = client.Move{Episode: episode, Action: action}
	}
	results, err := c.StepMany(ctx, moves)
	for _, result := range results {
		err = cmp.Or(err, refusal(result))
	}
	return err
}

// refusal keeps a step that did no work from passing for a fast one.
func refusal(result *pb.StepResult) error {
	if result.GetError() != "" {
		return errors.New(result.GetError())
	}
	return nil
}
