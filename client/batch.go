package client

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

// Move pairs an episode with its next action.
type Move struct {
	Episode *Episode
	Action  *pb.ForensicAction
}

// ItemError is the failure of one item of a batch. The batch methods join them with errors.Join.
type ItemError struct {
	Index int
	Err   error
}

func (e *ItemError) Error() string { return fmt.Sprintf("item %d: %v", e.Index, e.Err) }
func (e *ItemError) Unwrap() error { return e.Err }

// ResetMany starts episodes in as few calls as the limits allow. An item that failed is nil.
func (c *Client) ResetMany(ctx context.Context, requests []*pb.ResetRequest) ([]*Episode, error) {
	operations, episodes := make([]*pb.Operation, len(requests)), make([]*Episode, len(requests))
	for i, request := range requests {
		operations[i] = &pb.Operation{Kind: &pb.Operation_ResetEpisode{ResetEpisode: withRequestID(request)}}
	}
	return episodes, c.batch(ctx, operations, func(i int, outcome *pb.Outcome, err error) {
		if err == nil {
			episodes[i] = c.newEpisode(outcome.GetResetEpisode())
		}
	})
}

// StepMany takes one action in each of several different episodes. An item that failed is nil.
func (c *Client) StepMany(ctx context.Context, moves []Move) ([]*pb.StepResult, error) {
	seen := make(map[*Episode]bool, len(moves))
	for i, move := range moves {
		if move.Episode == nil || seen[move.Episode] {
			return nil, status.Errorf(codes.InvalidArgument, "move %d has no episode, or one that an earlier move has", i)
		}
		seen[move.Episode] = true
	}
	operations, results := make([]*pb.Operation, len(moves)), make([]*pb.StepResult, len(moves))
	for i, move := range moves {
		operations[i] = &pb.Operation{Kind: &pb.Operation_Step{Step: move.Episode.request(move.Action)}}
	}
	return results, c.batch(ctx, operations, func(i int, outcome *pb.Outcome, err error) {
		results[i] = moves[i].Episode.settle(outcome.GetStep(), err)
	})
}

// CloseMany frees episodes, and skips those that are nil.
func (c *Client) CloseMany(ctx context.Context, episodes []*Episode) error {
	operations := make([]*pb.Operation, len(episodes))
	for i, episode := range episodes {
		request := new(pb.CloseRequest)
		if episode != nil {
			request.EpisodeId = episode.Start.GetEpisodeId()
		}
		operations[i] = &pb.Operation{Kind: &pb.Operation_Close{Close: request}}
	}
	return c.batch(ctx, operations, func(int, *pb.Outcome, error) {})
}

func (c *Client) batch(ctx context.Context, operations []*pb.Operation, answered func(int, *pb.Outcome, error)) error {
	var failures []error
	for start, end := 0, 0; start < len(operations); start = end {
		end = start + fitting(operations[start:])
		reply, callErr := c.send(ctx, operations[start:end])
		for i := start; i < end; i++ {
			var outcome *pb.Outcome
			err := callErr
			if reply != nil {
				outcome = reply.Outcomes[i-start]
				err = status.Error(codes.Code(outcome.GetError().GetCode()), outcome.GetError().GetMessage()) // nil for code 0
			}
			if answered(i, outcome, err); err != nil {
				failures = append(failures, &ItemError{i, err})
			}
		}
	}
	return errors.Join(failures...)
}

// send repeats the whole batch if the store was down for any of it, or the server had no room. What took effect is answered again.
func (c *Client) send(ctx context.Context, operations []*pb.Operation) (*pb.BatchResponse, error) {
	safe := !slices.ContainsFunc(operations, func(o *pb.Operation) bool { return o.GetStep() != nil && o.GetStep().StepIndex == nil })
	return retryIf(ctx, c, safe, func() (*pb.BatchResponse, error) {
		reply, err := c.Environment.Batch(ctx, &pb.BatchRequest{Operations: operations})
		for _, outcome := range reply.GetOutcomes() {
			failure := outcome.GetError()
			if code := codes.Code(failure.GetCode()); code == codes.Unavailable || failure.GetRetryAfterMs() > 0 {
				return reply, retryinfo.Error(time.Duration(failure.RetryAfterMs)*time.Millisecond, code, failure.Message)
			}
		}
		return reply, err
	})
}

// fitting counts the leading operations that fit one call. It is at least 1, so an oversized
// operation travels alone and fails alone.
func fitting(operations []*pb.Operation) int {
	const framingBytes = 8
	bytes := 0
	for i, operation := range operations {
		if bytes += proto.Size(operation) + framingBytes; i > 0 && bytes > rpc.MaxBatchBytes || i == rpc.MaxBatchOperations {
			return i
		}
	}
	return len(operations)
}
