package tests

import (
	"net"
	"regexp"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

// refusingOnce stands before a server and refuses each method's first call, as for a tenant over its rate.
func refusingOnce(t *testing.T, address string) string {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	var refused sync.Map
	proxy := grpc.NewServer(grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error {
		method, _ := grpc.MethodFromServerStream(stream)
		if _, before := refused.LoadOrStore(method, true); !before {
			return retryinfo.Error(time.Millisecond, codes.ResourceExhausted, "the tenant is over its rate")
		}
		// An Empty carries any message, as unknown fields.
		var request, reply emptypb.Empty
		if err := stream.RecvMsg(&request); err != nil {
			return err
		}
		headers, _ := metadata.FromIncomingContext(stream.Context())
		if err := conn.Invoke(metadata.NewOutgoingContext(stream.Context(), headers), method, &request, &reply); err != nil {
			return err
		}
		return stream.SendMsg(&reply)
	}))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	go func() { _ = proxy.Serve(listener) }()
	t.Cleanup(func() { proxy.Stop(); _ = conn.Close() })
	return listener.Addr().String()
}

func TestEveryCommandWaitsOutABusyTenantsRate(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "", "--tenant-rate", "1000000")
	token := "POSTMORTEM_TOKEN=" + c.token("team", "grader")
	succeed := func(args ...string) finished {
		run := finish(t, command(t, []string{token}, append(args, "--server", refusingOnce(t, c.grpc))...))
		assert.Zero(t, run.code, "%v: %s", args, run.stderr)
		return run
	}
	succeed("suite", "create", "june", "--task", "noisy_entry", "--worlds", "2")
	succeed("suite", "list")
	id := regexp.MustCompile(`run-\w+`).FindString(succeed("eval", "--suite", "june").stderr)
	succeed("run", "list", "--suite", "june")
	for _, action := range []string{"show", "end", "download"} {
		succeed("run", action, id)
	}
	succeed("replay", id)
	succeed("suite", "close", "june")
	for _, policy := range []string{"baseline", "triage", "memorise"} {
		succeed("eval", "--policy", policy, "--task", "noisy_entry", "--seeds", "0-1")
	}
}
