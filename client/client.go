// Package client plays episodes on a postmortem server.
//
// Errors are gRPC statuses: status.Code(err) tells them apart. An action that the episode
// refused is not an error; it is a charged step whose result has Error set.
package client

import (
	"context"
	"crypto/rand"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// Client is safe for concurrent use, and one is enough for thousands of episodes.
type Client struct {
	// These are the generated stubs, for what the methods here do not cover.
	Environment pb.EnvironmentServiceClient
	Grader      pb.GraderServiceClient
	Runs        pb.RunServiceClient
	Replay      pb.ReplayServiceClient
	// RetryFor is how long a call is repeated before its error is returned. Set it before any call.
	RetryFor time.Duration

	answered atomic.Bool
	owned    *grpc.ClientConn
}

// Dial makes a client for a gRPC address such as "127.0.0.1:7861". It connects on first use,
// in plain text unless an option gives credentials.
func Dial(address string, options ...grpc.DialOption) (*Client, error) {
	conn, err := grpc.NewClient(address, append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(2 * rpc.MaxBatchReplyBytes)),
		// A replica that vanishes without a word then fails its calls, which are repeated elsewhere.
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 10 * time.Second}),
		// Spread calls over every address that the name has, and come back soon to one that was down.
		grpc.WithDefaultServiceConfig(`{"loadBalancingConfig": [{"round_robin": {}}]}`),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff: backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 2 * time.Second}, MinConnectTimeout: 10 * time.Second,
		}),
	}, options...)...)
	if err != nil {
		return nil, err
	}
	c := New(conn)
	c.owned = conn
	return c, nil
}

// New makes a client on a connection that stays the caller's, such as an embedded server's Conn.
func New(conn grpc.ClientConnInterface) *Client {
	return &Client{
		Environment: pb.NewEnvironmentServiceClient(conn), Grader: pb.NewGraderServiceClient(conn),
		Runs: pb.NewRunServiceClient(conn), Replay: pb.NewReplayServiceClient(conn), RetryFor: DefaultRetryFor,
	}
}

// Close ends the connection that Dial made. Episodes stay on the server until they are closed or expire.
func (c *Client) Close() error {
	if c.owned == nil {
		return nil
	}
	return c.owned.Close()
}

// WithToken makes a client send a tenant's token with every call. It travels in the clear unless
// another option gives TLS credentials.
func WithToken(token string) grpc.DialOption { return grpc.WithPerRPCCredentials(bearer(token)) }

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{rpc.AuthorizationHeader: "Bearer " + string(b)}, nil
}

func (bearer) RequireTransportSecurity() bool { return false }

// WithGraderToken lets calls made with the context read the answer key of a server without tenants.
func WithGraderToken(ctx context.Context, token string) context.Context {
	return metadata.AppendToOutgoingContext(ctx, rpc.GraderTokenHeader, token)
}

// Tasks lists every playable task version.
func (c *Client) Tasks(ctx context.Context) ([]*pb.Task, error) {
	reply, err := Retry(ctx, c, c.Environment.ListTasks, &pb.ListTasksRequest{})
	return reply.GetTasks(), err
}

// Reset starts an episode.
func (c *Client) Reset(ctx context.Context, request *pb.ResetRequest) (*Episode, error) {
	request = withRequestID(request)
	reply, err := Retry(ctx, c, c.Environment.Reset, request)
	if err != nil {
		return nil, err
	}
	return c.newEpisode(reply), nil
}

// withRequestID makes the call safe to repeat.
func withRequestID(request *pb.ResetRequest) *pb.ResetRequest {
	identified := &pb.ResetRequest{RequestId: rand.Text()}
	proto.Merge(identified, request)
	return identified
}

// Attach gives an episode that someone else started, which is all that an agent's token can play.
// steps counts the actions taken in it so far.
func (c *Client) Attach(id string, steps int) *Episode {
	return c.newEpisode(&pb.ResetResponse{EpisodeId: id, Result: &pb.StepResult{StepCount: int32(steps)}})
}

func (c *Client) newEpisode(start *pb.ResetResponse) *Episode {
	return &Episode{Start: start, Last: start.GetResult(), client: c}
}

// Episode is one pass through one world. It is for one goroutine at a time.
type Episode struct {
	// Start holds the episode's id, task version, rules and first observation.
	Start *pb.ResetResponse
	// Last is the latest result.
	Last *pb.StepResult

	client *Client
	// unanswered is the last action sent, if its call failed. The server may have taken it.
	unanswered *pb.ForensicAction
}

// Step takes an action, and repeats the call if it is lost. If it fails all the same, calling it
// again with the same action is safe: the step is charged once. A different action goes on from
// wherever the episode stands; since that is unknown, its own call is not safe to repeat.
func (e *Episode) Step(ctx context.Context, action *pb.ForensicAction) (*pb.StepResult, error) {
	request := e.request(action)
	call := func() (*pb.StepResponse, error) { return e.client.Environment.Step(ctx, request) }
	reply, err := retryIf(ctx, e.client, request.StepIndex != nil, call)
	return e.settle(reply, err), err
}

func retryIf[T any](ctx context.Context, c *Client, safe bool, call func() (T, error)) (T, error) {
	if safe {
		return retry(ctx, c, call)
	}
	return call()
}

func (e *Episode) request(action *pb.ForensicAction) *pb.StepRequest {
	request := &pb.StepRequest{EpisodeId: e.Start.GetEpisodeId(), Action: action}
	if e.unanswered == nil || proto.Equal(e.unanswered, action) {
		request.StepIndex = new(e.Last.GetStepCount())
	}
	e.unanswered = action
	return request
}

// someoneElses equals no action that a caller would send.
var someoneElses = RawJSON("\x00")

func (e *Episode) settle(reply *pb.StepResponse, err error) *pb.StepResult {
	switch {
	case err == nil:
		e.Last, e.unanswered = reply.GetResult(), nil
	case status.Code(err) == codes.Aborted:
		e.unanswered = someoneElses
	}
	return reply.GetResult()
}

// Close frees the episode on the server. One that is done already counts against no limit.
func (e *Episode) Close(ctx context.Context) error {
	request := &pb.CloseRequest{EpisodeId: e.Start.GetEpisodeId()}
	_, err := Retry(ctx, e.client, e.client.Environment.Close, request)
	return err
}
