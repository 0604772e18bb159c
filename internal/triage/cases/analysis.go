package cases

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// analysis is a case that is queued or running. The desk's lock guards its record.
type analysis struct {
	record
	tenant      Tenant
	cancel      context.CancelFunc
	turn, ended chan struct{}
}

func (t Tenant) startLocked(r *record) (*pb.Case, error) {
	waiting := 0
	for _, other := range t.desk.active {
		if other.tenant == t {
			waiting++
		}
	}
	if t.desk.ctx.Err() != nil {
		return nil, status.Error(codes.Unavailable, "the server is shutting down")
	} else if waiting >= maxWaiting {
		return nil, status.Errorf(codes.ResourceExhausted, "%d cases are already waiting or running", maxWaiting)
	}
	r.Phase, r.Problem, r.Attempts, r.Iteration, r.MaxIterations = queued, "", r.Attempts+1, 0, 0
	if models := t.desk.template.Models; models != nil && !r.RulesOnly {
		r.MaxIterations = models.MaxIterations
	}
	if err := errors.Join(os.WriteFile(filepath.Join(r.workspace, eventsFile), nil, 0o600), r.save()); err != nil {
		return nil, err
	}
	if t.desk.turns[t] == nil && t.root == t.desk.root {
		t.desk.turns[t] = make(chan struct{}, maxRunning) // there are no tenants
	} else if t.desk.turns[t] == nil {
		t.desk.turns[t] = make(chan struct{}, 1)
	}
	ctx, cancel := context.WithCancel(t.desk.ctx)
	a := &analysis{record: *r, tenant: t, turn: t.desk.turns[t], cancel: cancel, ended: make(chan struct{})}
	t.desk.active[r.workspace] = a
	t.desk.work.Go(func() {
		defer cancel()
		result, err := a.run(ctx)
		a.finish(ctx, result, err)
	})
	return r.proto(), nil
}

func (a *analysis) update(change func()) {
	a.tenant.desk.mu.Lock()
	defer a.tenant.desk.mu.Unlock()
	change()
}

func (a *analysis) run(ctx context.Context) (result *triage.Analysis, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("an analysis broke", "case", a.workspace, "cause", cause, "stack", string(debug.Stack()))
			result, err = nil, errors.New("internal error; the server's log has the cause")
		}
	}()
	for _, queue := range []chan struct{}{a.turn, a.tenant.desk.slots} {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case queue <- struct{}{}:
			defer func() { <-queue }()
		}
	}
	a.update(func() { a.Phase = running })
	c, err := a.describe()
	if err != nil {
		return nil, err
	}
	events, err := os.OpenFile(filepath.Join(a.workspace, eventsFile), os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer events.Close()
	c.Watch = func(entry map[string]any) {
		if iteration, starts := entry["iteration"].(int); starts {
			a.update(func() { a.Iteration = iteration })
		}
		writeEvent(events, entry)
	}
	if result, err = triage.Analyze(ctx, c); err == nil {
		err = packNotes(a.workspace)
	}
	return result, err
}

// describe resolves the paths anew, since the evidence may have changed while the case waited.
func (a *analysis) describe() (c triage.Case, err error) {
	c = a.tenant.desk.template
	c.ID, c.Workspace, c.Context = filepath.Base(a.workspace), a.workspace, a.Context
	if a.Industry+a.Suspected != "" {
		c.Context += fmt.Sprintf("\nIndustry: %s. Suspected date of the breach: %s.", a.Industry, a.Suspected)
	}
	if a.RulesOnly {
		c.Models = nil
	}
	c.Progress = func(doing string, done, total int64) {
		if total > 0 {
			doing += fmt.Sprintf(" (%d%%)", 100*done/total)
		}
		a.update(func() { a.doing = doing })
	}
	for _, s := range a.Sources {
		path, err := a.tenant.resolve(s.Path)
		if err != nil {
			return c, errors.New(status.Convert(err).Message())
		}
		c.Evidence = append(c.Evidence, path)
	}
	c.Times, err = formats.ParseOverrides(a.Zone, a.Year)
	return c, err
}

func (a *analysis) finish(ctx context.Context, result *triage.Analysis, err error) {
	desk := a.tenant.desk
	desk.mu.Lock()
	defer desk.mu.Unlock()
	if result != nil {
		a.Verdict, a.Findings, a.HighConfidence = string(result.Verdict), len(result.Findings), 0
		a.ReportAttempt, a.InObsidian = a.Attempts, desk.template.Obsidian != nil && result.NotCopied == nil
		for _, f := range result.Findings {
			if f.Confidence == finding.Shown {
				a.HighConfidence++
			}
		}
	}
	switch {
	case err == nil && result.Partial == "":
		a.Phase = done
	case errors.Is(context.Cause(ctx), errShutdown):
		a.Phase, a.Problem = interrupted, cutOff
	case ctx.Err() != nil:
		a.Phase, a.Problem = cancelled, "The analysis was cancelled."
	case err != nil:
		a.Phase, a.Problem = failed, finding.Visible(err.Error())
	default:
		a.Phase, a.Problem = partial, result.Partial
	}
	if err := a.save(); err != nil {
		slog.Error("a case could not be saved, and will show as interrupted", "case", a.workspace, "cause", err)
	}
	delete(desk.active, a.workspace)
	close(a.ended)
}

// Cancel returns once the analysis has stopped.
func (t Tenant) Cancel(ctx context.Context, id string) (*pb.Case, error) {
	r, err := t.load(id)
	if err != nil {
		return nil, err
	}
	t.desk.mu.Lock()
	active := t.desk.active[r.workspace]
	t.desk.mu.Unlock()
	if active != nil {
		active.cancel()
		select {
		case <-active.ended:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
	return t.Get(id)
}

// Rerun queues a stopped case again.
func (t Tenant) Rerun(id string) (*pb.Case, error) {
	if t.desk == nil {
		return nil, errOff
	}
	t.desk.mu.Lock()
	defer t.desk.mu.Unlock()
	r, err := t.loadLocked(id)
	if err != nil {
		return nil, err
	} else if t.desk.active[r.workspace] != nil {
		return nil, status.Error(codes.FailedPrecondition, "the case is already being analysed")
	}
	return t.startLocked(r)
}
