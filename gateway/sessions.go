package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

var (
	errShuttingDown = errors.New("the server is shutting down")
	errIdle         = errors.New("the session was idle for too long")
	errClosed       = errors.New("the session is closed")
)

// fullError says that every session's slot is taken.
type fullError struct{ max int }

func (e fullError) Error() string {
	return fmt.Sprintf("the server is at its limit of %d sessions (--max-sessions); try again later", e.max)
}

// sessions hands out the slots of WebSockets and MCP connections.
type sessions struct {
	environment pb.EnvironmentServiceClient
	max         int
	idle        time.Duration

	mu      sync.Mutex
	byID    map[string]*session
	closing bool
	// sockets counts the handlers of open WebSockets, which end at once when cutOff does.
	sockets   sync.WaitGroup
	cutOff    context.Context
	cutAllOff context.CancelFunc
}

func newSessions(environment pb.EnvironmentServiceClient, maxSessions int, idle time.Duration) *sessions {
	p := &sessions{environment: environment, max: maxSessions, idle: idle, byID: map[string]*session{}}
	p.cutOff, p.cutAllOff = context.WithCancel(context.Background()) //nolint:gosec // shutdown calls it, if it must
	return p
}

func (p *sessions) open() (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closing:
		return nil, errShuttingDown
	case len(p.byID) >= p.max:
		return nil, fullError{p.max}
	}
	s := &session{id: rand.Text(), pool: p}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	s.mu.Lock() // the timer may fire before it is assigned
	defer s.mu.Unlock()
	s.expiry = time.AfterFunc(p.idle, func() { s.end(errIdle) })
	p.byID[s.id] = s
	return s, nil
}

func (p *sessions) find(id string) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.byID[id]; s != nil {
		return s, nil
	}
	return nil, errors.New("unknown session_id: it was closed, has expired or never existed")
}

func (p *sessions) shutdown(ctx context.Context) {
	p.mu.Lock()
	p.closing = true
	open := slices.Collect(maps.Values(p.byID))
	p.mu.Unlock()
	defer context.AfterFunc(ctx, p.cutAllOff)()
	for _, s := range open {
		s.end(errShuttingDown)
	}
	p.sockets.Wait()
}
