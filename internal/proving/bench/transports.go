package bench

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// A transport sends one caller's steps, each after the last was answered.
type transport func(ctx context.Context, target *child, steps []*pb.StepRequest) error

func overJSON(ctx context.Context, target *child, steps []*pb.StepRequest) error {
	for _, step := range steps {
		action, err := dialect.EncodeAction(step.Action)
		if err != nil {
			return err
		}
		body := fmt.Appendf(nil, `{"episode_id":%q,"step_index":%d,"action":%s}`, step.EpisodeId, step.GetStepIndex(), action)
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+target.HTTP[0]+"/step", bytes.NewReader(body))
		if err != nil {
			return err
		}
		reply, err := target.http.Do(request)
		if err != nil {
			return err
		}
		_, err = io.Copy(io.Discard, reply.Body)
		if err := errors.Join(err, reply.Body.Close()); err != nil {
			return err
		}
		if reply.StatusCode != http.StatusOK {
			return errors.New(reply.Status)
		}
	}
	return nil
}

func overUnary(ctx context.Context, target *child, steps []*pb.StepRequest) error {
	for _, step := range steps {
		if _, err := target.client.Environment.Step(ctx, step); err != nil {
			return err
		}
	}
	return nil
}

func overStream(ctx context.Context, target *child, steps []*pb.StepRequest) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := target.client.Environment.Play(ctx)
	if err != nil {
		return err
	}
	for _, step := range steps {
		if err := stream.Send(&pb.PlayRequest{Operation: operation(step)}); err != nil {
			return err
		}
		reply, err := stream.Recv()
		if err := errors.Join(err, firstFailure(reply.GetOutcome())); err != nil {
			return err
		}
	}
	return nil
}

func overBatch(ctx context.Context, target *child, steps []*pb.StepRequest) error {
	for batch := range slices.Chunk(steps, batchSize) {
		request := &pb.BatchRequest{Operations: make([]*pb.Operation, len(batch))}
		for i, step := range batch {
			request.Operations[i] = operation(step)
		}
		reply, err := target.client.Environment.Batch(ctx, request)
		if err := errors.Join(err, firstFailure(reply.GetOutcomes()...)); err != nil {
			return err
		}
	}
	return nil
}

func operation(step *pb.StepRequest) *pb.Operation {
	return &pb.Operation{Kind: &pb.Operation_Step{Step: step}}
}

func firstFailure(outcomes ...*pb.Outcome) error {
	for _, outcome := range outcomes {
		if failure := outcome.GetError(); failure != nil {
			return errors.New(failure.Message)
		}
		if err := refusal(outcome.GetStep().GetResult()); err != nil {
			return err
		}
	}
	return nil
}
