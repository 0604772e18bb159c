package gateway

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

var errNotReset = errors.New("no episode is active; reset first")

// session plays one episode after another, over a stream of its own.
type session struct {
	id    string
	pool  *sessions
	owner *visitor
	// ctx ends with the session, and its cause says why.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu       sync.Mutex
	expiry   *time.Timer
	stream   pb.EnvironmentService_PlayClient
	episode  *pb.ResetResponse
	state    publicState
	attached bool
}

// publicState holds nothing random, since OpenEnv's validator compares replays.
type publicState struct {
	// Label is the episode_id that the client chose, and has no other use.
	Label     *string `json:"episode_id"`
	StepCount int     `json:"step_count"`
}

// use locks the session and puts off its expiry. The caller unlocks it.
func (s *session) use() {
	s.mu.Lock()
	if s.ctx.Err() == nil {
		s.expiry.Reset(s.pool.idle)
	}
}

func (s *session) call(operation *pb.Operation) (_ *pb.Outcome, err error) {
	if s.ctx.Err() != nil {
		return nil, context.Cause(s.ctx)
	}
	if s.stream == nil {
		if s.stream, err = s.pool.environment.Play(s.ctx); err != nil {
			return nil, err
		}
	}
	var reply *pb.PlayResponse
	// After io.EOF from Send, Recv tells why the stream ended.
	if err = s.stream.Send(&pb.PlayRequest{Operation: operation}); err == nil || errors.Is(err, io.EOF) {
		reply, err = s.stream.Recv()
	}
	if err != nil {
		s.stream = nil
		return nil, err
	}
	if failure := reply.GetOutcome().GetError(); failure != nil {
		return nil, retryinfo.Error(time.Duration(failure.RetryAfterMs)*time.Millisecond, codes.Code(failure.Code), failure.Message)
	}
	return reply.GetOutcome(), nil
}

// revoked is asked at every message, since some never reach the services.
func (s *session) revoked() bool {
	if s.owner.Tenant == "" {
		return false
	}
	_, err := s.pool.access.GetCaller(s.ctx, &pb.GetCallerRequest{})
	return status.Code(err) == codes.Unauthenticated
}

// reset keeps the episode under way if the request is a bad one.
func (s *session) reset(request *pb.ResetRequest, label *string) (*pb.StepResult, error) {
	s.use()
	defer s.mu.Unlock()
	request.RequestId = "" // a session's episode is its own, and must not be reachable by a retry
	operation := &pb.Operation{Kind: &pb.Operation_ResetEpisode{ResetEpisode: request}}
	outcome, err := s.call(operation)
	if _, tooFast := retryinfo.Delay(err); status.Code(err) == codes.ResourceExhausted && !tooFast && s.episode != nil {
		s.closeEpisode() // it may hold the last place itself
		outcome, err = s.call(operation)
	}
	if err != nil {
		return nil, err
	}
	s.closeEpisode()
	s.episode, s.state = outcome.GetResetEpisode(), publicState{Label: label}
	return s.episode.GetResult(), nil
}

func (s *session) step(rawJSON string) (*pb.StepResult, error) {
	s.use()
	defer s.mu.Unlock()
	if s.episode == nil {
		return nil, errNotReset
	}
	action := &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: rawJSON}}
	outcome, err := s.call(&pb.Operation{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: s.episode.EpisodeId, Action: action}}})
	if err == nil {
		s.state.StepCount++
	}
	return outcome.GetStep().GetResult(), err
}

// look gives the counters, and the first view if there is an episode.
func (s *session) look() (state publicState, brief string) {
	s.use()
	defer s.mu.Unlock()
	return s.state, s.episode.GetResult().GetObservation().GetCurrentView()
}

// offer is that of the episode which the session started, or else what its URL asked for.
func (s *session) offer() dialect.Offer {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.episode == nil || s.episode.EpisodeId == s.owner.handed {
		return s.owner.offer
	}
	return dialect.OfferOf(s.episode)
}

// countStep notes a step that the episode has no part in.
func (s *session) countStep() {
	s.use()
	defer s.mu.Unlock()
	s.state.StepCount++
}

// attach gives the session to a socket, unless it has one. The socket calls detach when it ends.
func (s *session) attach() (detach func(), err error) {
	s.use()
	defer s.mu.Unlock()
	if s.attached {
		return nil, errors.New("this session already has a socket")
	}
	s.attached = true
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.attached = false
	}, nil
}

func (s *session) closeEpisode() {
	// One that was handed over stays its starter's to close.
	if s.episode == nil || s.episode.EpisodeId == s.owner.handed || s.pool.cutOff.Err() != nil {
		s.episode = nil
		return
	}
	// Not on the stream, which may have ended. If this fails, the episode expires.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(s.ctx), 5*time.Second)
	defer cancel()
	_, _ = s.pool.environment.Close(ctx, &pb.CloseRequest{EpisodeId: s.episode.EpisodeId})
	s.episode = nil
}

// end frees the session's episode and its slot. It may be called again.
func (s *session) end(cause error) {
	s.mu.Lock()
	s.cancel(cause)
	s.expiry.Stop()
	s.closeEpisode()
	s.mu.Unlock()

	s.pool.mu.Lock()
	defer s.pool.mu.Unlock()
	if s.pool.byID[s.id] != nil {
		s.pool.byTenant[s.owner.Tenant]--
	}
	delete(s.pool.byID, s.id)
}
