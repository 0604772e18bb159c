package cases

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
)

// Job is one attempt at a case.
type Job struct {
	Workspace string
	Attempt   int
	// Evidence holds real paths, which have been checked against the tenant's root.
	Evidence []string
	Settings
	Decisions []Decision
	// HasReport is set if an earlier attempt wrote one, which only a finished analysis may replace.
	HasReport bool
}

// Progress is news of a running job. It is of a new iteration, or else of what is being done, which may be nothing.
type Progress struct {
	Doing     string
	Iteration int
}

// Analyzer does a job. It may give both an outcome and an error.
type Analyzer func(ctx context.Context, job Job, report func(Progress)) (*Outcome, error)

// InProcess analyses evidence in the calling process, with the template's models and Obsidian.
// A server calls it only through a Child.
func InProcess(template triage.Case) Analyzer {
	return func(ctx context.Context, job Job, report func(Progress)) (*Outcome, error) {
		c, err := job.describe(template)
		if err != nil {
			return nil, err
		}
		events, err := os.OpenFile(filepath.Join(job.Workspace, eventsFile), os.O_WRONLY|os.O_APPEND, 0o600)
		if err != nil {
			return nil, err
		}
		defer events.Close()
		c.Watch = func(entry map[string]any) {
			if iteration, starts := entry["iteration"].(int); starts {
				report(Progress{Iteration: iteration})
			}
			writeEvent(events, entry)
		}
		c.Progress = func(doing string, done, total int64) {
			if total > 0 {
				doing += fmt.Sprintf(" (%d%%)", 100*done/total)
			}
			report(Progress{Doing: doing})
		}

		result, err := triage.Analyze(ctx, c)
		if err != nil {
			return nil, err
		}
		outcome := outcomeOf(result.Result)
		outcome.InObsidian = c.Obsidian != nil && result.NotCopied == nil
		return outcome, nil
	}
}

func (job Job) describe(c triage.Case) (_ triage.Case, err error) {
	c.ID, c.Workspace = filepath.Base(job.Workspace), job.Workspace
	c.Evidence, c.Context = job.Evidence, job.Context
	c.KeepEarlier = job.HasReport
	c.Zip, c.Attach = []string{"vault", "audit"}, job.encodeOutcome
	for _, d := range job.Decisions {
		c.AuditNotes = append(c.AuditNotes, d.auditNote())
	}
	if c.KnownGood, err = job.writeDismissals(); err != nil {
		return c, err
	}
	if job.RulesOnly {
		c.Models = nil
	}
	c.Times, err = formats.ParseOverrides(job.Zone, job.Year)
	return c, err
}
