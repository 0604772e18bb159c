package server

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// watchedStore tells when a full batch's episodes have been loaded, which is just before they are played.
type watchedStore struct {
	store.Store
	loaded chan struct{}
}

func (w watchedStore) Load(ctx context.Context, tenant string, ids []string, fresh bool) ([]store.Episode, error) {
	if len(ids) == rpc.MaxBatchOperations {
		defer close(w.loaded)
	}
	return w.Store.Load(ctx, tenant, ids, fresh)
}

func TestABatchOfEndlessCommandsBlocksNobodyAndStopsWhenCancelled(t *testing.T) {
	memory, err := store.Open(t.Context(), "memory")
	require.NoError(t, err)
	watched := watchedStore{memory, make(chan struct{})}
	s := newServer(Config{}, watched)
	defer s.Shutdown(context.Background())
	c := client.New(s.Conn())

	batch := new(pb.BatchRequest)
	var episode *client.Episode
	for range rpc.MaxBatchOperations {
		episode, err = c.Reset(t.Context(), &pb.ResetRequest{Shell: true})
		require.NoError(t, err)
		step := &pb.StepRequest{EpisodeId: episode.Start.EpisodeId, Action: client.Shell("while true; do :; done")}
		batch.Operations = append(batch.Operations, &pb.Operation{Kind: &pb.Operation_Step{Step: step}})
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// In process the handler runs on the caller's goroutine, so the call returns only once the work has stopped.
	ended := make(chan error)
	go func() {
		_, err := c.Environment.Batch(ctx, batch)
		ended <- err
	}()
	<-watched.loaded

	first := batch.Operations[0].GetStep().EpisodeId
	result, err := episode.Step(t.Context(), client.Shell("echo $((6 * 7))x"))
	require.NoError(t, err, "even an episode that the batch holds can be stepped")
	assert.Contains(t, result.Observation.CurrentView, "42x")
	cancel()
	assert.Equal(t, codes.Canceled, status.Code(<-ended))
	kept, err := memory.Load(t.Context(), "", []string{first}, true)
	require.NoError(t, err)
	assert.Equal(t, first, kept[0].ID)
	assert.Zero(t, kept[0].Actions.Len(), "the batch stopped before it came to store anything")
}

func TestACommandTakesMoreOfATenantsRateThanAPlainStep(t *testing.T) {
	const rate = 100
	withTenants(t, rate, func(s tenantServer) {
		token := s.newToken("a", store.Runner)
		episode, err := client.New(s.Conn()).Reset(token, &pb.ResetRequest{Shell: true})
		require.NoError(s.t, err)
		time.Sleep(time.Second)
		_, err = episode.Step(token, client.Shell("true"))
		require.NoError(s.t, err)
		assert.Equal(s.t, rate+1-shellCost, s.admitted(320, token))
	})
}
