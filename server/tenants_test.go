package server

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// These tests call from many goroutines in this process, so the race detector sees the token
// cache and the rate buckets. Their clock is synctest's, so they count exactly and never sleep.

const callsAtOnce = 16

type tenantServer struct {
	*Server
	t *testing.T
}

func withTenants(t *testing.T, rate int, test func(tenantServer)) {
	synctest.Test(t, func(t *testing.T) {
		s, err := Open(t.Context(), Config{Auth: true, TenantRate: rate, DataDir: t.TempDir()})
		require.NoError(t, err)
		defer s.Shutdown(context.Background())
		test(tenantServer{s, t})
	})
}

func (s tenantServer) newToken(tenant string, role store.Role) context.Context {
	secret, err := s.stored.CreateToken(s.t.Context(), tenant, role, "")
	require.NoError(s.t, err)
	return s.bearing(secret)
}

func (s tenantServer) bearing(secret string) context.Context {
	return metadata.AppendToOutgoingContext(s.t.Context(), rpc.AuthorizationHeader, "Bearer "+secret)
}

func (s tenantServer) whoIs(ctx context.Context) (*pb.GetCallerResponse, error) {
	return pb.NewAccessServiceClient(s.Conn()).GetCaller(ctx, &pb.GetCallerRequest{})
}

// admitted counts how many of some calls, each costing one step, are let in.
func (s tenantServer) admitted(calls int, tokens ...context.Context) int {
	var count atomic.Int64
	atOnce(func(worker int) {
		for range calls / callsAtOnce {
			_, err := pb.NewEnvironmentServiceClient(s.Conn()).ListTools(tokens[worker%len(tokens)], &pb.ListToolsRequest{})
			if err == nil {
				count.Add(1)
			} else {
				assert.Equal(s.t, codes.ResourceExhausted, status.Code(err))
			}
		}
	})
	return int(count.Load())
}

func atOnce(work func(worker int)) {
	var workers sync.WaitGroup
	for worker := range callsAtOnce {
		workers.Go(func() { work(worker) })
	}
	workers.Wait()
}

func TestCallersAtOnceAreEachKnownByTheirOwnToken(t *testing.T) {
	withTenants(t, 0, func(s tenantServer) {
		wanted := []string{"a agent", "a grader", "b runner", " "}
		tokens := []context.Context{s.newToken("a", store.Agent), s.newToken("a", store.Grader), s.newToken("b", store.Runner), s.bearing("unknown")}
		atOnce(func(worker int) {
			for call := range 20 {
				which := (worker + call) % len(tokens)
				who, _ := s.whoIs(tokens[which])
				assert.Equal(s.t, wanted[which], who.GetTenant()+" "+who.GetRole())
				time.Sleep(tokenLifetime / 3) // so that the cache is renewed under them
			}
		})
	})
}

func TestARevokedTokenStopsForEveryCallerThatKeepsUsingIt(t *testing.T) {
	withTenants(t, 0, func(s tenantServer) {
		token := s.newToken("a", store.Runner)
		who, err := s.whoIs(token)
		require.NoError(s.t, err)
		require.NoError(s.t, s.stored.RevokeToken(s.t.Context(), who.TokenId))
		deadline := time.Now().Add(tokenLifetime + tokenLifetime/8)
		atOnce(func(int) {
			for time.Now().Before(deadline) {
				_, _ = s.whoIs(token)
				time.Sleep(tokenLifetime / 50)
			}
			_, err := s.whoIs(token)
			assert.Equal(s.t, codes.Unauthenticated, status.Code(err))
		})
	})
}

func TestATenantsTokensShareOneRateThatOtherTenantsDoNotFeel(t *testing.T) {
	const rate = 100
	withTenants(t, rate, func(s tenantServer) {
		busy := []context.Context{s.newToken("busy", store.Runner), s.newToken("busy", store.Grader)}
		// A second's worth is in hand, and the call that overdraws it passes too.
		assert.Equal(s.t, rate+1, s.admitted(320, busy...))
		assert.Equal(s.t, 96, s.admitted(96, s.newToken("quiet", store.Runner)))
		time.Sleep(time.Second / 2)
		assert.Equal(s.t, rate/2, s.admitted(320, busy...))
	})
}
