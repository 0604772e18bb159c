package main

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"fmt"
	"slices"
	"strings"

	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/serving/rpc"
	"github.com/postmortem/postmortem/worldgen"
)

// answerKeys makes the answer keys of run files again, for whoever has its token.
type answerKeys struct {
	token string
	// plain is for the runs that had no world key. keyed is nil unless one was given.
	plain, keyed *ownGrader
}

func openAnswerKeys(worldKey string, tasks []*worldgen.Task) *answerKeys {
	keys := &answerKeys{token: rand.Text(), plain: openGrader("", tasks...)}
	if worldKey != "" {
		keys.keyed = openGrader(worldKey, tasks...)
	}
	return keys
}

func (k *answerKeys) close(ctx context.Context) {
	k.plain.close(ctx)
	if k.keyed != nil {
		k.keyed.close(ctx)
	}
}

// truth is an eval.TruthSource.
func (k *answerKeys) truth(ctx context.Context, worldKeyID string, play *pb.MarkCaseRequest) (_ *eval.AnswerKey, whyNot string) {
	grader, world := k.plain, play.World
	if worldKeyID != "" {
		grader = k.keyed
	}
	if grader == nil {
		return nil, "This run was played with a world key, which its answer keys need. Start postmortem view again with --world-key."
	}
	given := strings.Join(metadata.ValueFromIncomingContext(ctx, rpc.GraderTokenHeader), "")
	ctx = client.WithGraderToken(metadata.NewOutgoingContext(ctx, nil), grader.token)
	catalogue, err := grader.Environment.ListTasks(ctx, &pb.ListTasksRequest{})
	switch {
	case err != nil:
		return nil, cannotMakeKey(err)
	case catalogue.WorldKeyId != worldKeyID:
		return nil, "This run was played with another world key than the one in --world-key or $POSTMORTEM_WORLD_KEY. " +
			"For its answer keys, start postmortem view again with the run's own."
	case !slices.ContainsFunc(catalogue.Tasks, isTask(world.Task)):
		return nil, "The task " + world.Task + " is not known here, so its answer key cannot be made. " +
			"If it is a task pack, start postmortem view again with its folder in --tasks. If not, it needs a newer postmortem."
	case subtle.ConstantTimeCompare([]byte(given), []byte(k.token)) != 1:
		return nil, "Answer keys need the token at the end of the address that postmortem view printed. Open that whole address in this tab."
	}
	key, err := grader.Grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: world})
	if err != nil {
		return nil, cannotMakeKey(err)
	}
	marked, err := grader.Replay.MarkCase(ctx, play)
	if err != nil {
		return nil, cannotMakeKey(err)
	}
	return &eval.AnswerKey{Truth: key.TruthDag, Marks: marked.Marks}, ""
}

func isTask(pinned string) func(*pb.Task) bool {
	return func(task *pb.Task) bool { return fmt.Sprintf("%s@%d", task.Name, task.Version) == pinned }
}

func cannotMakeKey(err error) string {
	return "This world could not be made again, so it has no answer key: " + status.Convert(err).Message() + "."
}
