package gateway

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"google.golang.org/grpc"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

var (
	errShuttingDown = errors.New("the server is shutting down")
	errIdle         = errors.New("the session was idle for too long")
	errClosed       = errors.New("the session is closed")
)

// fullError says that every session's slot is taken.
type fullError struct {
	max   int
	which string
}

func (e fullError) Error() string {
	return fmt.Sprintf("the server is at its limit of %d sessions (%s); try again later", e.max, e.which)
}

// sessions hands out the slots of WebSockets and MCP connections.
type sessions struct {
	environment pb.EnvironmentServiceClient
	access      pb.AccessServiceClient
	limits      requestLimits
	max         int
	idle        time.Duration

	mu       sync.Mutex
	byID     map[string]*session
	byTenant map[string]int
	closing  bool
	// sockets counts the handlers of open WebSockets, which end at once when cutOff does.
	sockets   sync.WaitGroup
	cutOff    context.Context
	cutAllOff context.CancelFunc
}

func newSessions(conn grpc.ClientConnInterface, limits requestLimits, maxSessions int, idle time.Duration) *sessions {
	p := &sessions{
		environment: pb.NewEnvironmentServiceClient(conn), access: pb.NewAccessServiceClient(conn),
		limits: limits, max: maxSessions, idle: idle, byID: map[string]*session{}, byTenant: map[string]int{},
	}
	p.cutOff, p.cutAllOff = context.WithCancel(context.Background()) //nolint:gosec // shutdown calls it, if it must
	return p
}

// visitor is the sender of a request for a session.
type visitor struct {
	*pb.GetCallerResponse
	// ctx carries their token, and outlives the request.
	ctx context.Context
	// handed is an episode that someone else started for them, from ?episode_id=.
	handed string
	// offer comes from ?shell= and ?remedies=. It decides which tools are listed until an episode says so itself.
	offer dialect.Offer
}

// identify answers the request itself if its sender may not come in.
func (p *sessions) identify(w http.ResponseWriter, r *http.Request) (*visitor, bool) {
	caller, err := p.access.GetCaller(asSender(r.Context(), r), &pb.GetCallerRequest{})
	if err != nil {
		writeStatus(w, r, err)
		return nil, false
	}
	query := r.URL.Query()
	shell, _ := strconv.ParseBool(query.Get("shell")) // a reset from the URL refuses any other word
	offer := dialect.Offer{Shell: shell}
	if remedies, _ := strconv.ParseBool(query.Get("remedies")); remedies {
		offer = siteOffer
	}
	return &visitor{caller, asSender(context.Background(), r), query.Get("episode_id"), offer}, true
}

func (p *sessions) open(owner *visitor) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case p.closing:
		return nil, errShuttingDown
	case len(p.byID) >= p.max:
		return nil, fullError{p.max, "--max-sessions"}
	case owner.Tenant != "" && p.byTenant[owner.Tenant] >= int(owner.MaxEpisodes):
		return nil, fullError{int(owner.MaxEpisodes), "for this tenant"}
	}
	s := &session{id: rand.Text(), pool: p, owner: owner}
	if owner.handed != "" {
		s.episode = &pb.ResetResponse{EpisodeId: owner.handed}
	}
	p.byTenant[owner.Tenant]++
	s.ctx, s.cancel = context.WithCancelCause(owner.ctx)
	s.mu.Lock() // the timer may fire before it is assigned
	defer s.mu.Unlock()
	s.expiry = time.AfterFunc(p.idle, func() { s.end(errIdle) })
	p.byID[s.id] = s
	return s, nil
}

// find gives a session only to the token that opened it.
func (p *sessions) find(asker *visitor, id string) (*session, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if s := p.byID[id]; s != nil && s.owner.TokenId == asker.TokenId {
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
	// Together, so that their episodes are closed in shared writes.
	var ending sync.WaitGroup
	for _, s := range open {
		ending.Go(func() { s.end(errShuttingDown) })
	}
	ending.Wait()
	p.sockets.Wait()
}
