// Package tests holds the end-to-end suites: the rules of an episode on every transport, and
// the real binary.
package tests

import (
	"context"
	"flag"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/gateway"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/server"
)

const graderToken = "grader-secret"

var classicTasks = []string{"noisy_entry", "stealthy_persistence", "timestomp_proxy"}

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == standInName {
		playStandIn()
		exitAtOnce(0)
	}
	// Most tests spend much of their time waiting, so more of them run than there are cores.
	if err := flag.Set("test.parallel", strconv.Itoa(2*runtime.GOMAXPROCS(0))); err != nil {
		panic(err)
	}
	var err error
	if linkFolder, err = os.MkdirTemp("", "postmortem-tests"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(linkFolder)
		os.Exit(code)
	}))
}

// site is a server in this process, on real sockets.
type site struct {
	*daemon.Daemon
	*client.Client
	services *server.Server
	url      string
}

func startSite(t *testing.T, config server.Config) *site {
	t.Helper()
	return startSiteWith(t, config, gateway.Config{})
}

func startSiteWith(t *testing.T, config server.Config, front gateway.Config) *site {
	t.Helper()
	services := server.New(config)
	running, err := daemon.Start(services, daemon.Addresses{GRPC: daemon.AnyLocalPort, HTTP: []string{daemon.AnyLocalPort}}, daemon.Config{Config: front})
	require.NoError(t, err)
	t.Cleanup(func() { running.Stop(5 * time.Second) })
	return &site{running, dial(t, running.GRPC), services, "http://" + running.HTTP[0]}
}

func dial(t testing.TB, address string, options ...grpc.DialOption) *client.Client {
	t.Helper()
	c, err := client.Dial(address, options...)
	require.NoError(t, err)
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func asGrader(t *testing.T) context.Context { return client.WithGraderToken(t.Context(), graderToken) }

func (s *site) answerKey(t *testing.T, episodeID string) *pb.GetAnswerKeyResponse {
	t.Helper()
	key, err := s.Grader.GetAnswerKey(asGrader(t), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{EpisodeId: episodeID}})
	require.NoError(t, err)
	return key
}
