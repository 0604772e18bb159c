package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

const maxRequestIDBytes = 255

type environmentService struct {
	pb.UnimplementedEnvironmentServiceServer
	episodes *episodes
	guard    *guard
}

func (s *environmentService) ListTasks(ctx context.Context, _ *pb.ListTasksRequest) (*pb.ListTasksResponse, error) {
	reply := &pb.ListTasksResponse{WorldKeyId: keyID(callerOf(ctx).WorldKey)}
	for _, task := range s.episodes.worlds.tasks {
		reply.Tasks = append(reply.Tasks, taskToProto(task))
	}
	return reply, nil
}

func (s *environmentService) ListTools(_ context.Context, request *pb.ListToolsRequest) (*pb.ListToolsResponse, error) {
	task, err := s.episodes.worlds.tasks.Find(cmp.Or(request.GetTask(), defaultTask))
	if err != nil {
		return nil, invalid(err)
	}
	reply := new(pb.ListToolsResponse)
	for _, tool := range dialect.OfferFor(taskToProto(task), request.GetShell()).Tools() {
		schema, err := dialect.Marshal(tool.Schema())
		if err != nil {
			return nil, err
		}
		reply.Tools = append(reply.Tools, &pb.Tool{Name: tool.Name, Description: tool.Description, Schema: string(schema)})
	}
	return reply, nil
}

// playOne settles a move that has been read, or fails with why it could not be.
func (s *environmentService) playOne(ctx context.Context, m *move, readErr error) error {
	if readErr != nil {
		return readErr
	}
	s.episodes.play(ctx, callerOf(ctx), newReplyBudget(ctx), []*move{m})
	return m.Err
}

func (s *environmentService) Reset(ctx context.Context, request *pb.ResetRequest) (*pb.ResetResponse, error) {
	m := new(move)
	if err := s.playOne(ctx, m, m.readReset(callerOf(ctx), s.episodes.worlds, request)); err != nil {
		return nil, err
	}
	return started(callerOf(ctx), m.task, &m.Episode, &m.result), nil
}

func (s *environmentService) Step(ctx context.Context, request *pb.StepRequest) (*pb.StepResponse, error) {
	m := new(move)
	if err := s.playOne(ctx, m, m.readStep(request)); err != nil {
		return nil, err
	}
	return &pb.StepResponse{Result: resultToProto(&m.result)}, nil
}

func (s *environmentService) Close(ctx context.Context, request *pb.CloseRequest) (*pb.CloseResponse, error) {
	// Giving a place back is refused only to a tenant that is far over its rate.
	if err := callerOf(ctx).spendOnCredit(stepCost, closingCredit); err != nil {
		return nil, err
	}
	m := new(move)
	return &pb.CloseResponse{}, s.playOne(ctx, m, m.readClose(callerOf(ctx), request))
}

func checkRequestID(id string) error {
	if len(id) > maxRequestIDBytes {
		return invalid(fmt.Errorf("request_id is over the limit of %d bytes", maxRequestIDBytes))
	}
	return nil
}

func (m *move) readReset(who *caller, worlds *worldCache, request *pb.ResetRequest) error {
	if err := cmp.Or(who.require(store.Runner), checkRequestID(request.GetRequestId())); err != nil {
		return err
	}
	request = cmp.Or(request, &pb.ResetRequest{})
	name, task, err := worlds.nameWorld(&pb.WorldRef{
		Task: request.Task, Seed: request.Seed, Split: request.Split,
		Techniques: request.Techniques, ExcludeTechniques: request.ExcludeTechniques, Settings: request.Settings,
	})
	if err != nil {
		return err
	}
	rules, rulesErr := rulesFromProto(request.Rules)
	feedback, feedbackErr := feedbackFromProto(request.Feedback)
	options, optionsErr := env.Options{Rules: rules, Feedback: feedback, Shell: request.Shell}.For(task)
	if err := errors.Join(rulesErr, feedbackErr, optionsErr); err != nil {
		return invalid(err)
	}
	m.Kind, m.RequestID, m.asked = store.Create, request.RequestId, store.Episode{ID: store.NewEpisodeID(false), World: name, Options: options}
	m.task = task
	return nil
}

func (m *move) readStep(request *pb.StepRequest) error {
	if request.GetEpisodeId() == "" {
		return errNoEpisodeID
	}
	m.Kind, m.Episode.ID, m.sent, m.index = store.Append, request.EpisodeId, request.Action, request.StepIndex
	return nil
}

func (m *move) readClose(who *caller, request *pb.CloseRequest) error {
	m.Kind, m.Episode.ID = store.Close, request.GetEpisodeId()
	return who.require(store.Runner)
}

func started(who *caller, task *worldgen.Task, episode *store.Episode, first *env.Result) *pb.ResetResponse {
	return &pb.ResetResponse{
		EpisodeId: episode.ID, Result: resultToProto(first), Task: task.Name, TaskVersion: int32(task.Version),
		Rules: protoRules[episode.Options.Rules], Feedback: protoFeedback[episode.Options.Feedback], Shell: episode.Options.Shell,
		Remedies: task.Behaviour().AsksRemedies, Settings: settingsToProto(episode.World.Settings),
		WorldKeyId: new(keyID(who.nameOf(episode).key)),
	}
}
