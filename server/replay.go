package server

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/env"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

const stepPageBytes = 2 << 20

type replayService struct {
	pb.UnimplementedReplayServiceServer
	episodes *episodes
	grading  *graderService
}

func (s *replayService) ListSteps(ctx context.Context, request *pb.ListStepsRequest) (*pb.ListStepsResponse, error) {
	record, err := s.loadUnscored(ctx, request.EpisodeId)
	if err != nil {
		return nil, err
	}
	first, taken := int(request.StepIndex), record.Actions.Len()
	if first < 0 || first > taken {
		return nil, invalid(fmt.Errorf("step_index is %d, but the episode has taken %d steps", first, taken))
	}
	reply := &pb.ListStepsResponse{StepCount: int32(taken)}
	if first == taken {
		return reply, nil
	}
	world, err := s.episodes.worldOf(ctx, record)
	if err != nil {
		return nil, err
	}
	actions, err := actionsOf(ctx, record)
	if err != nil {
		return nil, err
	}
	state, err := latestStateUpTo(record, first)
	for size := 0; err == nil && state.Steps() < taken && size < stepPageBytes; {
		action := actions[state.Steps()]
		var result env.Result
		if state, result, err = replayStep(ctx, world, state, action); result.Steps > first {
			step := &pb.TakenStep{Action: actionToProto(action), Result: resultToProto(&result)}
			reply.Steps = append(reply.Steps, step)
			size += proto.Size(step)
		}
	}
	return reply, err
}

func (s *replayService) loadUnscored(ctx context.Context, id string) (*store.Episode, error) {
	if id == "" {
		return nil, errNoEpisodeID
	}
	record, err := s.episodes.load(ctx, callerOf(ctx), id)
	if err == nil && record.Slot != nil {
		return nil, status.Error(codes.PermissionDenied, "the episode is in a scored run, so only GetRunEpisode shows its steps")
	}
	return record, err
}

// latestStateUpTo gives the latest state that the store has kept, of those after at most some steps.
func latestStateUpTo(record *store.Episode, steps int) (env.Episode, error) {
	if memo, remembered := record.Memo.(*progress); remembered && memo.state.Steps() == steps+1 {
		return memo.before, nil
	}
	return env.Restore(record.Options, record.Journal, steps)
}

// replayStep costs the tenant what the step itself did, since it is the same work.
func replayStep(ctx context.Context, world *worldgen.World, state env.Episode, action env.Action) (env.Episode, env.Result, error) {
	current, cost := callOf(ctx), stepCost
	if action.Kind == env.Shell {
		cost = shellCost
		if err := current.keepSlot(ctx); err != nil {
			return state, env.Result{}, err
		}
	}
	current.who.charge(cost)
	next, result := state.Step(world, action)
	return next, result, ctx.Err()
}

func (s *replayService) MarkCase(ctx context.Context, request *pb.MarkCaseRequest) (*pb.MarkCaseResponse, error) {
	record, world, err := s.grading.revealEpisode(ctx, request.World)
	if err != nil {
		return nil, err
	}
	var marks *pb.CaseMarks
	switch describesPlay := len(request.Actions) > 0 || request.Rules != 0 || request.Shell; {
	case record.ID == "":
		marks, err = markGiven(ctx, world, request)
	case describesPlay:
		err = invalid(errors.New("with an episode_id, leave actions, rules and shell unset"))
	default:
		marks, err = markStored(ctx, world, record)
	}
	return &pb.MarkCaseResponse{Marks: marks}, err
}

func markStored(ctx context.Context, world *worldgen.World, record *store.Episode) (*pb.CaseMarks, error) {
	actions, err := actionsOf(ctx, record)
	if err != nil || len(actions) == 0 {
		return nil, err
	}
	state, err := latestStateUpTo(record, len(actions)-1)
	if err != nil {
		return nil, err
	}
	return markCase(ctx, world, state, actions[state.Steps():])
}

func markGiven(ctx context.Context, world *worldgen.World, request *pb.MarkCaseRequest) (*pb.CaseMarks, error) {
	rules, rulesErr := rulesFromProto(request.Rules)
	options, optionsErr := env.Options{Rules: rules, Feedback: env.Terminal, Shell: request.Shell}.For(world.Task)
	if err := errors.Join(rulesErr, optionsErr); err != nil {
		return nil, invalid(err)
	}
	decode := func(action *pb.ForensicAction) env.Action {
		return actionFromProto(action, offerOf(world.Task, options)).Checked()
	}
	start, _ := env.Start(world, options)
	return markCase(ctx, world, start, convertAll(request.Actions, decode))
}

// markCase plays checked actions until one submits a case. It gives nil if none does.
func markCase(ctx context.Context, world *worldgen.World, state env.Episode, actions []env.Action) (_ *pb.CaseMarks, err error) {
	for _, action := range actions {
		if state.Done() {
			break
		}
		if action.Kind == env.SubmitCase {
			return marksToProto(state.Mark(world, action)), nil
		}
		if state, _, err = replayStep(ctx, world, state, action); err != nil {
			break
		}
	}
	return nil, err
}
