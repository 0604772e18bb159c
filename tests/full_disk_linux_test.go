package tests

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// A limit on the size of the server's files stands in for the disk, since mounting one needs root.
func TestAFullDiskMakesTheServerNotReadyUntilThereIsRoom(t *testing.T) {
	t.Parallel()
	store := newSQLiteStore(t)
	c := &cluster{t, store, startReplica(t, store)}
	limitFilesTo := func(bytes uint64) {
		require.NoError(t, unix.Prlimit(c.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: unix.RLIM_INFINITY}, nil))
	}
	is := func(code int) func() bool { return func() bool { return c.status("", "GET /ready", "") == code } }
	player := dial(t, c.grpc)
	player.RetryFor = 0
	episode, err := player.Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)

	limitFilesTo(512 << 10)
	tag := client.Tag("a", strings.Repeat("x", 4000))
	for err == nil {
		_, err = episode.Step(t.Context(), tag)
	}
	require.Equal(t, codes.Unavailable, status.Code(err), err)
	require.Eventually(t, is(http.StatusServiceUnavailable), 30*time.Second, 50*time.Millisecond)
	assert.Never(t, is(http.StatusOK), 2500*time.Millisecond, 100*time.Millisecond)
	assert.Equal(t, http.StatusOK, c.status("", "GET /health", ""))

	limitFilesTo(unix.RLIM_INFINITY)
	require.Eventually(t, is(http.StatusOK), 30*time.Second, 50*time.Millisecond)
	before := episode.Last.StepCount
	result, err := episode.Step(t.Context(), tag)
	require.NoError(t, err)
	assert.Equal(t, before+1, result.StepCount)
}
