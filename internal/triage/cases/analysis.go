package cases

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// analysis is a case that is queued or running. The queue's lock guards its record.
type analysis struct {
	record
	tenant      Tenant
	cancel      context.CancelFunc
	turn, ended chan struct{}
}

func (t Tenant) startLocked(r *record) (*pb.Case, error) {
	waiting := 0
	for _, other := range t.queue.active {
		if other.tenant == t {
			waiting++
		}
	}
	if t.queue.ctx.Err() != nil {
		return nil, status.Error(codes.Unavailable, "the server is shutting down")
	} else if waiting >= maxWaiting {
		return nil, status.Errorf(codes.ResourceExhausted, "%d cases are already waiting or running", maxWaiting)
	}
	if err := r.archiveEvents(); err != nil {
		return nil, err
	}
	r.Attempts++
	r.Phase, r.Problem = queued, ""
	r.Iteration, r.MaxIterations = 0, 0
	r.attemptDecisions = len(r.Decisions)
	if !r.RulesOnly {
		r.MaxIterations = t.queue.config.MaxIterations
	}
	if err := errors.Join(os.WriteFile(filepath.Join(r.workspace, eventsFile), nil, 0o600), r.save()); err != nil {
		return nil, err
	}
	if t.queue.turns[t] == nil && t.root == t.queue.root {
		t.queue.turns[t] = make(chan struct{}, maxRunning) // there are no tenants
	} else if t.queue.turns[t] == nil {
		t.queue.turns[t] = make(chan struct{}, 1)
	}
	ctx, cancel := context.WithCancel(t.queue.ctx)
	a := &analysis{record: *r, tenant: t, turn: t.queue.turns[t], cancel: cancel, ended: make(chan struct{})}
	t.queue.active[r.workspace] = a
	t.queue.work.Go(func() {
		defer cancel()
		outcome, err := a.run(ctx)
		a.finish(ctx, outcome, err)
	})
	return r.proto(), nil
}

func (a *analysis) update(change func()) {
	a.tenant.queue.mu.Lock()
	defer a.tenant.queue.mu.Unlock()
	change()
}

// run waits for the tenant's turn and for a slot, and then has the case analysed.
func (a *analysis) run(ctx context.Context) (*Outcome, error) {
	queue := a.tenant.queue
	for _, places := range []chan struct{}{a.turn, queue.slots} {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case places <- struct{}{}:
			defer func() { <-places }()
		}
	}
	a.update(func() { a.Phase = running })
	job, err := a.job()
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, queue.config.Timeout, errTooLong)
	defer cancel()
	outcome, err := queue.config.Analyze(ctx, job, a.note)
	if !isComplete(outcome, err) && errors.Is(context.Cause(ctx), errTooLong) {
		err = errTooLong
	}
	return outcome, err
}

func isComplete(outcome *Outcome, err error) bool { return err == nil && outcome.Partial == "" }

// job resolves the paths anew, since the evidence may have changed while the case waited.
func (a *analysis) job() (Job, error) {
	job := Job{Workspace: a.workspace, Attempt: a.Attempts, Settings: a.Settings, HasReport: a.hasReport()}
	a.update(func() { job.Decisions = slices.Clone(a.Decisions[:a.attemptDecisions]) })
	if a.Industry != "" {
		job.Context += "\nIndustry: " + a.Industry + "."
	}
	if a.Suspected != "" {
		job.Context += "\nSuspected date of the breach: " + a.Suspected + "."
	}
	for _, s := range a.Sources {
		path, err := a.tenant.resolve(s.Path)
		if err != nil {
			return job, errors.New(status.Convert(err).Message())
		}
		job.Evidence = append(job.Evidence, path)
	}
	return job, nil
}

func (a *analysis) note(news Progress) {
	a.update(func() {
		if news.Iteration > 0 {
			a.Iteration = news.Iteration
		} else {
			a.doing = news.Doing
		}
	})
}

func (a *analysis) finish(ctx context.Context, outcome *Outcome, err error) {
	queue := a.tenant.queue
	queue.mu.Lock()
	defer queue.mu.Unlock()
	if outcome != nil {
		a.setReport(outcome, a.attemptDecisions)
	} else {
		outcome = a.adoptReport()
		diedAfterReporting := outcome != nil && outcome.Partial == ""
		if diedAfterReporting {
			err = nil
		}
	}
	switch {
	case isComplete(outcome, err):
		a.Phase = done
	case errors.Is(context.Cause(ctx), errShutdown):
		a.Phase, a.Problem = interrupted, cutOff
	case ctx.Err() != nil:
		a.Phase, a.Problem = cancelled, "The analysis was cancelled."
	case errors.Is(err, errTooLong):
		a.Phase = failed
		if outcome != nil {
			a.Phase = partial
		}
		a.Problem = fmt.Sprintf("The analysis was stopped after %s; the server's --case-timeout sets the limit.", queue.config.Timeout)
	case err != nil:
		a.Phase, a.Problem = failed, finding.Visible(err.Error())
	default:
		a.Phase, a.Problem = partial, outcome.Partial
	}
	if err := a.save(); err != nil {
		slog.Error("a case could not be saved, and will show as interrupted", "case", a.workspace, "cause", err)
	}
	delete(queue.active, a.workspace)
	close(a.ended)
}

// Cancel returns once the analysis has stopped.
func (t Tenant) Cancel(ctx context.Context, request *pb.StopCaseRequest) (*pb.Case, error) {
	active, err := t.activeAnalysis(request.CaseId, request.Attempt)
	if err != nil {
		return nil, err
	}
	if active != nil {
		active.cancel()
		select {
		case <-active.ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return t.Get(request.CaseId)
}

// activeAnalysis gives nil for a case that has stopped.
func (t Tenant) activeAnalysis(id string, attempt int32) (*analysis, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	}
	return t.queue.active[r.workspace], r.checkAttempt(attempt)
}

// Rerun queues a stopped case again. A refused one is left as it was.
func (t Tenant) Rerun(request *pb.ReanalyzeCaseRequest) (*pb.Case, error) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	r, err := t.loadLocked(request.CaseId)
	if err != nil {
		return nil, err
	}
	if err := r.checkAttempt(request.Attempt); err != nil {
		return nil, err
	}
	if r.isActive() {
		return nil, status.Error(codes.FailedPrecondition, "the case is already being analysed")
	}
	settings := r.changedBy(request)
	if err := cmp.Or(checkSettings(settings), checkNewYear(settings.Year, r.Year)); err != nil {
		return nil, err
	}
	r.Settings = settings
	return t.startLocked(r)
}
