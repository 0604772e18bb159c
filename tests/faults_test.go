package tests

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
	"github.com/postmortem/postmortem/server"
)

// anyReplica sends each call to a random replica, and counts the calls that fail.
type anyReplica struct {
	grpc.ClientConnInterface
	conns  [3]atomic.Pointer[grpc.ClientConn]
	failed atomic.Int64
}

func (a *anyReplica) Invoke(ctx context.Context, method string, request, reply any, options ...grpc.CallOption) error {
	err := a.conns[rand.N(len(a.conns))].Load().Invoke(ctx, method, request, reply, options...)
	if err != nil {
		a.failed.Add(1)
	}
	return err
}

func (a *anyReplica) start(t *testing.T, i int, store string) process {
	replica := startReplica(t, store, "--grader-token", graderToken)
	conn, err := grpc.NewClient(replica.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{Backoff: backoff.DefaultConfig, MinConnectTimeout: 20 * time.Second}))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	a.conns[i].Store(conn)
	return replica
}

// script is a world, and what a single process answers to some actions in it.
type script struct {
	reset   *pb.ResetRequest
	actions []*pb.ForensicAction
	results []*pb.StepResult
}

func writeScript(t *testing.T, alone *site, seed int64) script {
	s := script{reset: &pb.ResetRequest{Task: classicTasks[seed%3], Seed: &seed}}
	if seed%25 == 0 {
		s.reset.Task = "intrusion_easy"
	}
	solution, err := alone.Grader.GetSolution(asGrader(t), &pb.GetSolutionRequest{World: &pb.WorldRef{Task: s.reset.Task, Seed: &seed}})
	require.NoError(t, err)
	episode, err := alone.Reset(t.Context(), s.reset)
	require.NoError(t, err)
	s.actions = []*pb.ForensicAction{client.Tag("seed", fmt.Sprint(seed))}
	for _, step := range solution.Steps[max(len(solution.Steps)-6, 0):] {
		if submission := step.Action.GetSubmitCase(); submission != nil {
			submission.Pivots = submission.Pivots[:1+int(seed)%len(submission.Pivots)] // so that scores differ
		}
		s.actions = append(s.actions, step.Action)
	}
	for _, action := range s.actions {
		result, err := episode.Step(t.Context(), action)
		require.NoError(t, err)
		s.results = append(s.results, result)
	}
	return s
}

// play gives the episode's id. Every third plays through batches.
func (s script) play(t *testing.T, c *client.Client) string {
	episode, err := c.Reset(t.Context(), s.reset)
	for i := 0; i < len(s.actions) && err == nil; i++ {
		if s.reset.GetSeed()%3 == 1 {
			_, err = c.StepMany(t.Context(), []client.Move{{Episode: episode, Action: s.actions[i]}})
		} else {
			_, err = episode.Step(t.Context(), s.actions[i])
		}
		assert.True(t, err != nil || proto.Equal(s.results[i], episode.Last), "%v, step %d: %v", s.reset, i, episode.Last)
	}
	if !assert.NoError(t, err) {
		return ""
	}
	return episode.Start.EpisodeId
}

func TestNoStepIsLostOrChargedTwiceWhileReplicasAndPostgresDie(t *testing.T) {
	t.Parallel()
	const episodes, players, kills = 1000, 16, 12
	postgres, alone := pgtest.Start(t), startSite(t, server.Config{GraderToken: graderToken})
	store, balancer := postgres.NewDatabase(), new(anyReplica)
	var replicas [3]process
	for i := range replicas {
		replicas[i] = balancer.start(t, i, store)
	}
	c := client.New(balancer)
	c.RetryFor = 2 * time.Minute
	_, err := c.Tasks(t.Context())
	require.NoError(t, err)

	scripts, ids, queue := make([]script, episodes), make([]string, episodes), make(chan int)
	for seed := range scripts {
		scripts[seed] = writeScript(t, alone, int64(seed))
	}
	var playing sync.WaitGroup
	for range players {
		playing.Go(func() {
			for seed := range queue {
				ids[seed] = scripts[seed].play(t, c)
			}
		})
	}
	// Faults are paced by progress, so that each lands on calls under way on any machine.
	for seed := range scripts {
		queue <- seed
		if fault := seed / (episodes / (kills + 1)); fault > 0 && seed%(episodes/(kills+1)) == 0 {
			if fault%4 == 0 {
				postgres.Crash()
				postgres.Resume()
			}
			require.NoError(t, replicas[fault%3].Process.Kill())
			replicas[fault%3] = balancer.start(t, fault%3, store)
		}
	}
	close(queue)
	playing.Wait()
	t.Logf("%d calls failed and were repeated", balancer.failed.Load())
	assert.Greater(t, balancer.failed.Load(), int64(kills))

	for seed, id := range ids {
		key, err := client.Retry(asGrader(t), c, c.Grader.GetAnswerKey, &pb.GetAnswerKeyRequest{World: &pb.WorldRef{EpisodeId: id}})
		require.NoError(t, err)
		require.Len(t, key.History, len(scripts[seed].actions))
	}
	assert.Contains(t, postgres.SQL(store, "SELECT COUNT(*) FROM episodes"), fmt.Sprint(" ", episodes, "\n"), "no reset made two episodes")
}

func TestReplicasShareEpisodesAndTheStoresFate(t *testing.T) {
	t.Parallel()
	postgres := pgtest.Start(t)
	store := postgres.NewDatabase()
	first := &cluster{t, store, startReplica(t, store)}
	replicas := []*client.Client{dial(t, first.grpc), dial(t, startReplica(t, store).grpc)}
	episode, err := replicas[0].Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)
	id := episode.Start.EpisodeId

	t.Run("of two racing on one step exactly one wins", func(t *testing.T) {
		for index := range int32(40) {
			var (
				racing   sync.WaitGroup
				outcomes [2]codes.Code
			)
			for i, replica := range replicas {
				racing.Go(func() {
					_, err := replica.Environment.Step(t.Context(), &pb.StepRequest{EpisodeId: id, StepIndex: &index, Action: client.Tag("by", fmt.Sprint(i))})
					outcomes[i] = status.Code(err)
				})
			}
			racing.Wait()
			require.ElementsMatch(t, []codes.Code{codes.OK, codes.Aborted}, outcomes[:])
		}
	})
	t.Run("one that makes another world refuses the episode", func(t *testing.T) {
		_, err := dial(t, startReplica(t, store, "--world-key", "another").grpc).Attach(id, 40).Step(t.Context(), client.Search("x"))
		assert.ErrorContains(t, err, "different world")
	})
	t.Run("one sees what the other closed", func(t *testing.T) {
		_, err := replicas[0].Attach(id, 40).Step(t.Context(), client.Search("x"))
		require.NoError(t, err)
		require.NoError(t, replicas[1].Attach(id, 41).Close(t.Context()))
		for _, index := range []int{40, 41} {
			_, err = replicas[0].Attach(id, index).Step(t.Context(), client.Search("x"))
			assert.Equal(t, codes.NotFound, status.Code(err))
		}
	})
	t.Run("readiness follows the store, and liveness does not", func(t *testing.T) {
		becomes := func(code int) {
			require.Eventually(t, func() bool { return first.status("", "GET /ready", "") == code }, 30*time.Second, 100*time.Millisecond)
		}
		postgres.Crash()
		becomes(http.StatusServiceUnavailable)
		assert.Equal(t, http.StatusOK, first.status("", "GET /health", ""))
		assert.Equal(t, http.StatusServiceUnavailable, first.status("", "POST /reset", ""))
		_, metrics := first.request("", "GET /metrics", "") //nolint:bodyclose // request does
		assert.Contains(t, metrics, "postmortem_store_up 0")
		assert.Contains(t, metrics, `postmortem_calls_total{code="Unavailable",method="Reset",tenant=""} 1`)
		postgres.Resume()
		becomes(http.StatusOK)
	})
}
