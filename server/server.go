// Package server implements the gRPC services: tenants, many isolated episodes at once, their
// grading, scored runs and cases.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"time"

	"google.golang.org/grpc"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/memory"
	"github.com/postmortem/postmortem/internal/serving/rpc"
	"github.com/postmortem/postmortem/worldgen"
)

// The defaults of Config.
const (
	DefaultMaxEpisodes    = 200_000
	DefaultTenantEpisodes = 10_000
	DefaultTenantRate     = 5000
	DefaultIdleTimeout    = rpc.DefaultIdleTimeout
	DefaultRetention      = 24 * time.Hour
	// DefaultWorldCacheBytes is the part of the default cache that holds worlds whole.
	DefaultWorldCacheBytes = 256 << 20
	DefaultInFlightBytes   = 512 << 20
)

// Config sets up a server. Its zero value works.
type Config struct {
	// Store is "memory", "sqlite:PATH" or a PostgreSQL URL. If it is empty, episodes outside a run
	// stay in memory, and runs and tokens go to a file in DataDir. Only Open reads these two.
	Store, DataDir string

	// Auth makes every call need a tenant's token.
	Auth bool
	// TenantEpisodes and TenantRate, in steps a second, limit each tenant that has no limits of its own.
	TenantEpisodes, TenantRate int

	// WorldKey makes worlds that nobody without it can rebuild. Empty gives the public worlds.
	// With Auth it is not used, nor are the next two: tenants have their own.
	WorldKey string
	// GraderToken opens the answer key. Empty keeps it closed to everyone.
	GraderToken string
	// MaxEpisodes caps the episodes that are neither finished nor closed.
	MaxEpisodes int

	// IdleTimeout is how long an episode, a stream or a connection may go unused.
	IdleTimeout time.Duration
	// Retention is how long a database keeps a finished episode that is in no run.
	Retention time.Duration
	// WorldCacheBytes bounds the worlds in memory. They are packed when they no longer fit whole, and
	// an evicted one is rebuilt when next needed. The default follows the memory that the process has.
	WorldCacheBytes int
	// InFlightBytes bounds the requests and replies on their way. One tenant may hold half, and one call a quarter.
	InFlightBytes int
	// Tasks are offered to every tenant, after the built-in ones. Make them with worldgen.Fixed.
	Tasks []*worldgen.Task
	// Cases is nil unless the serve command turns the case service on. The server closes it.
	Cases CaseService
	// TLS, if set, is for the listeners given to Serve.
	TLS    *tls.Config
	Logger *slog.Logger
}

// Server holds the services. End it with Shutdown, whether or not it was served.
type Server struct {
	hub        *rpc.Hub
	stored     store.Store
	worlds     *worldCache
	metrics    *metrics
	cases      CaseService
	stop       context.CancelFunc
	background sync.WaitGroup
}

// New makes a server that keeps everything in memory.
func New(config Config) *Server {
	stored, _ := store.Open(context.Background(), "memory") // which cannot fail
	return newServer(config, stored)
}

// Open makes a server on the store that the config names.
func Open(ctx context.Context, config Config) (*Server, error) {
	stored, err := store.OpenOrDefault(ctx, config.Store, config.DataDir)
	if err != nil {
		return nil, err
	}
	if config.Auth {
		// Every call will need the tokens, so find out now if they cannot be had.
		tenants, err := stored.ListTenants(ctx)
		if err != nil {
			_ = stored.Close()
			return nil, err
		}
		if tenants == nil {
			cmp.Or(config.Logger, slog.Default()).Warn("the store has no tokens yet; make one with postmortem token create")
		}
	}
	return newServer(config, stored), nil
}

func newServer(config Config, stored store.Store) *Server {
	config.Logger, config.IdleTimeout = cmp.Or(config.Logger, slog.Default()), cmp.Or(config.IdleTimeout, DefaultIdleTimeout)
	worlds := newWorldCache(config)
	inFlight := inflight.NewBudget(cmp.Or(config.InFlightBytes, DefaultInFlightBytes))
	running, stop := context.WithCancel(context.Background())
	s := &Server{stored: stored, worlds: worlds, metrics: newMetrics(worlds, inFlight), stop: stop, cases: config.Cases}
	if s.cases == nil {
		s.cases = casesOff{}
	}

	guard := &guard{logger: config.Logger, callers: newCallers(config, stored), metrics: s.metrics, inFlight: inFlight}
	s.hub = rpc.NewHub(guard, rpc.Options{IdleTimeout: config.IdleTimeout, TLS: config.TLS})
	episodes := &episodes{stored: stored, worlds: worlds, guard: guard}
	environment := &environmentService{episodes: episodes, guard: guard}
	grading := &graderService{episodes: episodes}
	pb.RegisterAccessServiceServer(s.hub, accessService{})
	pb.RegisterEnvironmentServiceServer(s.hub, environment)
	pb.RegisterGraderServiceServer(s.hub, grading)
	pb.RegisterReplayServiceServer(s.hub, &replayService{episodes: episodes, grading: grading})
	pb.RegisterRunServiceServer(s.hub, &runService{episodes: episodes, stored: stored})
	s.cases.Register(s.hub, tenantOf)
	pb.RegisterDialectServiceServer(s.hub, &dialectService{environment: environment, grading: grading, stored: stored})

	s.background.Go(func() { s.expire(running, config) })
	s.background.Go(func() { s.watchStore(running, config.Logger) })
	return s
}

// Serve answers gRPC on the listener until Shutdown.
func (s *Server) Serve(listener net.Listener) error { return s.hub.Serve(listener) }

// Conn reaches the services from within the process, through the same checks as any other call.
func (s *Server) Conn() grpc.ClientConnInterface { return s.hub.Conn() }

// Metrics serves Prometheus metrics. They name tenants, so keep them from tenants.
func (s *Server) Metrics() http.Handler { return s.metrics.handler }

// PaceCollector fits the whole process's garbage collector to this server, until ctx ends. Without it,
// Go lets the heap grow to twice the size of the packed worlds. Call it if the process does little else.
func (s *Server) PaceCollector(ctx context.Context) { memory.Pace(ctx, s.worlds.packedSize) }

// Leave makes the server report that it is not ready, for good, while it goes on serving.
func (s *Server) Leave() { s.hub.Leave() }

// Shutdown stops taking connections, ends streams between two operations, and waits for the
// calls under way. When ctx ends, it cuts them off.
func (s *Server) Shutdown(ctx context.Context) {
	s.stop()
	s.hub.Shutdown(ctx)
	s.cases.Close(ctx)
	s.background.Wait()
	_ = s.stored.Close() // every change was stored before it was acknowledged
}
