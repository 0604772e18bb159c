package bench

import (
	"context"
	"slices"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/server"
	"github.com/postmortem/postmortem/worldgen"
)

var classicTasks = slices.DeleteFunc(worldgen.Tasks(), func(task *worldgen.Task) bool { return !task.Classic })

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
	return eval.Job{Task: classicTasks[n%len(classicTasks)].String(), Seed: int64(n)}
}

func resets(first, count int) []*pb.ResetRequest {
	requests := make([]*pb.ResetRequest, count)
	for i := range requests {
		requests[i] = new(eval.Plan).Request(job(first + i))
	}
	return requests
}

// script is what the baseline did in one world.
type script []eval.Step

func record(ctx context.Context, count int) ([]script, error) {
	embedded := server.New(server.Config{WorldCacheBytes: 1 << 20})
	defer embedded.Shutdown(ctx)
	scripts := make([]script, count)
	for i := range scripts {
		episode := eval.Play(ctx, client.New(embedded.Conn()), new(eval.Plan), job(i), policy.Baseline)
		if episode.Err != nil {
			return nil, episode.Err
		}
		scripts[i] = episode.Steps
	}
	return scripts, nil
}
