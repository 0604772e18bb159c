// Package eval plays a policy through many episodes, as an ordinary client, and sums up the scores.
package eval

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
)

// callTimeout is far above any call's cost. It keeps a silent server from hanging a run.
const callTimeout = time.Minute

// Step is an action and what came of it.
type Step struct {
	Action *pb.ForensicAction
	Result *pb.StepResult
}

// Episode is the record of one job.
type Episode struct {
	Job
	Start *pb.ResetResponse
	Steps []Step
	// Replies holds what a model said, if one played.
	Replies []*llm.Reply
	// Conversation is what that model was last sent.
	Conversation *llm.Conversation
	// Forfeit says why the model could not go on, which scores 0. It wraps llm.ErrRefused or llm.ErrContextFull.
	Forfeit error
	// Triaged is set if the investigator played.
	Triaged *Triaged
	// Err says why the episode could not be played. It then has no score.
	Err error

	// maxSteps is the limit that it was played under, or 0.
	maxSteps int
	// inScoredRun means that the server keeps the grade.
	inScoredRun bool
	// siteIsClean is set for a site on which the policy stopped short of a grade, if the server told.
	siteIsClean *bool
}

// Report gives the grade, or nil if the policy stopped short of the end, which scores 0.
func (e *Episode) Report() *pb.GraderReport {
	if len(e.Steps) == 0 {
		return nil
	}
	return e.Steps[len(e.Steps)-1].Result.GetReport()
}

// Play plays one job.
func Play(ctx context.Context, c *client.Client, settings *Settings, job Job, player policy.Policy) *Episode {
	record, live := start(ctx, c, settings, job)
	if live != nil {
		record.playOn(ctx, live, settings.MaxSteps, player)
	}
	return record
}

// start gives no live episode if the reset fails. The record then says why.
func start(ctx context.Context, c *client.Client, settings *Settings, job Job) (*Episode, *client.Episode) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	live, err := c.Reset(ctx, settings.Request(job))
	if err != nil {
		return &Episode{Job: job, Err: err}, nil
	}
	return &Episode{Job: job, Start: live.Start}, live
}

// playOn plays an episode that has been started, and closes it.
func (e *Episode) playOn(ctx context.Context, live *client.Episode, maxSteps int, player policy.Policy) {
	defer func() {
		call, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
		defer cancel()
		_ = live.Close(call) // it expires anyway
	}()

	e.maxSteps = maxSteps
	err := player(ctx, &terminal{live, e, cmp.Or(maxSteps, math.MaxInt)})
	switch {
	case errors.Is(err, llm.ErrContextFull) || errors.Is(err, llm.ErrRefused):
		e.Forfeit = err
	case !errors.Is(err, policy.ErrOver):
		e.Err = err
	}
	stoppedShort := e.Err == nil && e.Report() == nil
	if stoppedShort && e.Start.GetRemedies() && !e.inScoredRun {
		e.siteIsClean, e.Err = askWhetherClean(ctx, live)
	}
}

// askWhetherClean submits an empty case, which is not recorded. Unlike the answer key, its grade needs no grader's token.
func askWhetherClean(ctx context.Context, live *client.Episode) (*bool, error) {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := live.Step(ctx, client.SubmitCase(pb.Verdict_VERDICT_COMPROMISED))
	if err != nil || result.GetReport() == nil {
		return nil, err
	}
	return new(result.GetReport().Evicted == nil), nil
}

type terminal struct {
	live     *client.Episode
	record   *Episode
	maxSteps int
}

func (t *terminal) Brief() string { return t.live.Start.GetResult().GetObservation().GetCurrentView() }

func (t *terminal) Left() int {
	if t.live.Last.GetDone() {
		return 0
	}
	return min(int(t.live.Last.GetObservation().GetRemainingBudget()), t.maxSteps-len(t.record.Steps))
}

func (t *terminal) Do(ctx context.Context, action *pb.ForensicAction) (string, error) {
	if t.Left() == 0 {
		return "", policy.ErrOver
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	result, err := t.live.Step(ctx, action)
	if err != nil {
		return "", err
	}
	t.record.Steps = append(t.record.Steps, Step{action, result})
	if t.Left() == 0 {
		return "", policy.ErrOver
	}
	return result.GetObservation().GetCurrentView(), nil
}
