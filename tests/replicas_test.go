package tests

import (
	"database/sql"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
	"github.com/postmortem/postmortem/server"
)

func newSQLiteStore(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "store.db") }

func onEachDatabase(t *testing.T, test func(t *testing.T, store string)) {
	t.Run("sqlite", func(t *testing.T) { test(t, newSQLiteStore(t)) })
	t.Run("postgres", func(t *testing.T) { test(t, pgtest.Start(t).NewDatabase()) })
}

func metricsOf(t *testing.T, replica process) string {
	_, metrics := (&cluster{tb: t, process: replica}).request("", "GET /metrics", "") //nolint:bodyclose // request does
	return metrics
}

func TestAnEpisodeThatAlternatesBetweenReplicasPlaysAsOnOne(t *testing.T) {
	t.Parallel()
	alone := startSite(t, server.Config{})
	onEachDatabase(t, func(t *testing.T, store string) {
		replicas := []*client.Client{dial(t, startReplica(t, store).grpc), dial(t, startReplica(t, store, "--world-cache-mib", "1").grpc)}
		for _, task := range []string{"noisy_entry", "intrusion_medium", "breach_easy"} {
			settings, job := new(eval.Settings), eval.Job{Task: task, Seed: 1}
			want := eval.Play(t.Context(), alone.Client, settings, job, policy.Baseline)
			require.NoError(t, want.Err)
			episode, err := replicas[0].Reset(t.Context(), settings.Request(job))
			require.NoError(t, err)
			for i, step := range want.Steps {
				// The first has no index, and so may be worked out from a stale state. The others retry it.
				for try, index := range []*int32{nil, new(int32(i)), new(int32(i))} {
					request := &pb.StepRequest{EpisodeId: episode.Start.EpisodeId, Action: step.Action, StepIndex: index}
					reply, err := replicas[(i+try)%2].Environment.Step(t.Context(), request)
					require.NoError(t, err)
					sameMessage(t, step.Result, reply.Result)
				}
			}
		}
	})
}

// A replica that has made no world cannot have replayed a Read or a command.
func TestAReplicaGoesOnWithoutReplayingAndFillsInAnOlderEpisodesJournal(t *testing.T) {
	t.Parallel()
	const noWorld = "postmortem_world_cache_bytes 0\n"
	store := newSQLiteStore(t)
	episode, err := dial(t, startReplica(t, store).grpc).Reset(t.Context(), &pb.ResetRequest{Task: "intrusion_easy", Shell: true})
	require.NoError(t, err)
	for _, action := range []*pb.ForensicAction{client.Read("/etc/passwd", 0), client.Shell("cd /var/log"), client.Tag("first", "1")} {
		_, err = episode.Step(t.Context(), action)
		require.NoError(t, err)
	}
	steps := 3
	tagOnANewReplica := func() (madeAWorld bool) {
		replica := startReplica(t, store)
		result, err := dial(t, replica.grpc).Attach(episode.Start.EpisodeId, steps).Step(t.Context(), client.Tag("later", "2"))
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"first": "1", "later": "2"}, result.Observation.TaggedEvidence)
		steps++
		return !strings.Contains(metricsOf(t, replica), noWorld)
	}
	assert.False(t, tagOnANewReplica())

	db, err := sql.Open("sqlite", strings.TrimPrefix(store, "sqlite:")+"?_pragma=busy_timeout(10000)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), `UPDATE episodes SET journal = x''`)
	require.NoError(t, err)
	assert.True(t, tagOnANewReplica(), "as after an upgrade")
	assert.False(t, tagOnANewReplica())

	last := startReplica(t, store)
	result, err := dial(t, last.grpc).Attach(episode.Start.EpisodeId, steps).Step(t.Context(), client.Shell("pwd"))
	require.NoError(t, err)
	assert.Contains(t, result.Observation.CurrentView, "/var/log")
	assert.Contains(t, metricsOf(t, last), "postmortem_world_rebuilds_total 0\n", "a replica's first making of a world is no rebuild")
}

func TestAResetRetriedOnAReplicaWithAnotherKeyIsRefused(t *testing.T) {
	t.Parallel()
	onEachDatabase(t, func(t *testing.T, store string) {
		request := &pb.ResetRequest{Task: "intrusion_easy", RequestId: "once"}
		resetWith := func(key string) (*pb.ResetResponse, error) {
			return dial(t, startReplica(t, store, "--world-key", key).grpc).Environment.Reset(t.Context(), request)
		}
		first, err := resetWith("one")
		require.NoError(t, err)
		_, err = resetWith("another")
		assert.Equal(t, codes.FailedPrecondition, status.Code(err))
		require.ErrorContains(t, err, "needs the same world key")
		again, err := resetWith("one")
		require.NoError(t, err)
		sameMessage(t, first, again)
	})
}
