package server

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"net"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// hookedStore lets a test interfere with the storing of a step.
type hookedStore struct {
	store.Store
	beforeAppend func(*store.Change) error
}

func (h hookedStore) Apply(ctx context.Context, tenant string, maxLive int, changes []*store.Change) error {
	for _, change := range changes {
		if change.Kind == store.Append {
			if err := h.beforeAppend(change); err != nil {
				return err
			}
		}
	}
	return h.Store.Apply(ctx, tenant, maxLive, changes)
}

func startHooked(t *testing.T, config Config, beforeAppend func(*store.Change) error) (*Server, *client.Client, *client.Episode) {
	memory, err := store.Open(t.Context(), "memory")
	require.NoError(t, err)
	s := newServer(config, hookedStore{memory, beforeAppend})
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = s.Serve(listener) }()
	t.Cleanup(func() { s.Shutdown(context.Background()) })
	c, err := client.Dial(listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	episode, err := c.Reset(t.Context(), &pb.ResetRequest{Rules: pb.Rules_RULES_STRICT})
	require.NoError(t, err)
	return s, c, episode
}

func TestAFaultEndsOneCallChargesNothingAndTellsOnlyTheLog(t *testing.T) {
	var log bytes.Buffer
	_, c, episode := startHooked(t, Config{Logger: slog.New(slog.NewTextHandler(&log, nil))}, func(step *store.Change) error {
		switch step.Action.Query {
		case "panic":
			panic("a secret")
		case "fail":
			return errors.New("a secret")
		}
		return nil
	})
	play, err := c.Environment.Play(t.Context())
	require.NoError(t, err)
	for _, fault := range []string{"panic", "fail"} {
		_, err := episode.Step(t.Context(), client.Search(fault))
		assert.Equal(t, codes.Internal, status.Code(err))
		assert.NotContains(t, err.Error(), "secret")

		operation := &pb.Operation{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: episode.Start.EpisodeId, Action: client.Search(fault)}}}
		batch, err := c.Environment.Batch(t.Context(), &pb.BatchRequest{Operations: []*pb.Operation{operation}})
		require.NoError(t, err)
		assert.EqualValues(t, codes.Internal, batch.Outcomes[0].GetError().GetCode())

		require.NoError(t, play.Send(&pb.PlayRequest{Operation: operation}))
		streamed, err := play.Recv()
		require.NoError(t, err)
		assert.EqualValues(t, codes.Internal, streamed.Outcome.GetError().GetCode())
	}
	result, err := episode.Step(t.Context(), client.Search("fine"))
	require.NoError(t, err)
	assert.EqualValues(t, 49, result.Observation.RemainingBudget)
	assert.Equal(t, 6, bytes.Count(log.Bytes(), []byte("a secret")))
}

func TestAStoreThatKeepsOnlyActionsIsEnough(t *testing.T) {
	_, _, episode := startHooked(t, Config{}, func(step *store.Change) error {
		step.Memo = nil
		return nil
	})
	for _, action := range []*pb.ForensicAction{client.Tag("a", "b"), client.Read("/var/log/auth.log", 0), client.Read("/var/log/auth.log", 0)} {
		_, err := episode.Step(t.Context(), action)
		require.NoError(t, err)
	}
	assert.InDelta(t, 0.05, episode.Last.EpisodeReward, 0)
	assert.Equal(t, map[string]string{"a": "b"}, episode.Last.Observation.TaggedEvidence)
}

func TestShutdownLetsACallUnderWayFinish(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	s, c, episode := startHooked(t, Config{}, func(*store.Change) error {
		close(entered)
		<-release
		return nil
	})
	idle, err := c.Environment.Play(t.Context())
	require.NoError(t, err)
	go func() {
		<-entered
		go s.Shutdown(context.Background())
		_, _ = idle.Recv() // it ends once the shutdown has begun
		close(release)
	}()
	_, err = episode.Step(t.Context(), client.Search("x"))
	assert.NoError(t, err)
}

func TestTheInProcessConnectionRefusesACancelledCallAndAnyAfterShutdown(t *testing.T) {
	s := New(Config{})
	c := client.New(s.Conn())
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := c.Tasks(cancelled)
	assert.Equal(t, codes.Canceled, status.Code(err))
	s.Shutdown(t.Context())
	c.RetryFor = 0
	_, err = c.Tasks(t.Context())
	assert.Equal(t, codes.Unavailable, status.Code(err))
}
