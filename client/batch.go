package client

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/rpc"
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
		operations[i] = &pb.Operation{Kind: &pb.Operation_Reset_{Reset_: withRequestID(request)}}
	}
	return episodes, c.batch(ctx, operations, func(i int, outcome *pb.Outcome) { episodes[i] = c.newEpisode(outcome.GetReset_()) })
}

// StepMany takes one action in each of several different episodes. An item that failed is nil.
func (c *Client) StepMany(ctx context.Context, moves []Move) ([]*pb.StepResult, error) {
	operations, results := make([]*pb.Operation, len(moves)), make([]*pb.StepResult, len(moves))
	for i, move := range moves {
		operations[i] = &pb.Operation{Kind: &pb.Operation_Step{Step: move.Episode.request(move.Action)}}
	}
	return results, c.batch(ctx, operations, func(i int, outcome *pb.Outcome) {
		results[i] = outcome.GetStep().GetResult()
		moves[i].Episode.Last = results[i]
	})
}

// CloseMany frees episodes.
func (c *Client) CloseMany(ctx context.Context, episodes []*Episode) error {
	operations := make([]*pb.Operation, len(episodes))
	for i, episode := range episodes {
		operations[i] = &pb.Operation{Kind: &pb.Operation_Close{Close: &pb.CloseRequest{EpisodeId: episode.Start.GetEpisodeId()}}}
	}
	return c.batch(ctx, operations, func(int, *pb.Outcome) {})
}

func (c *Client) batch(ctx context.Context, operations []*pb.Operation, succeeded func(int, *pb.Outcome)) error {
	var failures []error
	for start, end := 0, 0; start < len(operations); start = end {
		end = start + fitting(operations[start:])
		reply, callErr := c.Environment.Batch(ctx, &pb.BatchRequest{Operations: operations[start:end]})
		for i := start; i < end; i++ {
			if callErr != nil {
				failures = append(failures, &ItemError{i, callErr})
			} else if failure := reply.Outcomes[i-start].GetError(); failure != nil {
				failures = append(failures, &ItemError{i, status.Error(codes.Code(failure.Code), failure.Message)})
			} else {
				succeeded(i, reply.Outcomes[i-start])
			}
		}
	}
	return errors.Join(failures...)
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
