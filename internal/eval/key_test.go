package eval_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/server"
)

// address leads to whichever server is there now.
type address struct{ grpc.ClientConnInterface }

func TestARunStopsWhenItsServerComesBackWithAnotherKey(t *testing.T) {
	keyed := func(key string) grpc.ClientConnInterface {
		s := server.New(server.Config{WorldKey: key, GraderToken: "t"})
		t.Cleanup(func() { s.Shutdown(t.Context()) })
		return s.Conn()
	}
	for _, keys := range [][2]string{{"one", "another"}, {"", "another"}, {"one", ""}} {
		for _, player := range []string{"baseline", eval.TriagePolicy} {
			conn := &address{keyed(keys[0])}
			c := client.New(conn)
			catalogue, err := c.Environment.ListTasks(t.Context(), &pb.ListTasksRequest{})
			require.NoError(t, err)
			settings := &eval.Settings{Policy: player, Tasks: []string{"intrusion_easy@1"}, LastSeed: 9, Repeats: 1, WorldKeyID: catalogue.WorldKeyId}
			runner := eval.Runner{Client: c, Settings: settings, Parallel: 1, Script: policy.Baseline, Finished: func(episode *eval.Episode) error {
				if episode.Seed == 1 {
					conn.ClientConnInterface = keyed(keys[1])
				}
				return episode.Err
			}}
			outcomes, err := runner.Run(client.WithGraderToken(t.Context(), "t"))
			require.ErrorContains(t, err, "another key than when the run began")
			assert.Len(t, outcomes, 2)
		}
	}
}
