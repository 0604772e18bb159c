package cases

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/finding"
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

// Outcome is what the queue keeps of a job that wrote a report.
type Outcome struct {
	Verdict                  string
	Findings, HighConfidence int
	// VerdictWithout is the verdict without the dismissals, if there were any.
	VerdictWithout string
	// Partial says why the report is, if it is.
	Partial    string
	InObsidian bool
	// Unmatched has the fingerprints of the dismissals that fitted no finding.
	Unmatched []string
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
		if result == nil {
			return nil, err
		}
		if err == nil {
			err = packNotes(job.Workspace)
		}
		return outcomeOf(result, c.Obsidian != nil), err
	}
}

func (job Job) describe(c triage.Case) (_ triage.Case, err error) {
	c.ID, c.Workspace = filepath.Base(job.Workspace), job.Workspace
	c.Evidence, c.Context = job.Evidence, job.Context
	c.KeepEarlier = job.HasReport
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

func outcomeOf(result *triage.Analysis, hasObsidian bool) *Outcome {
	outcome := &Outcome{
		Verdict: string(result.Verdict), Findings: len(result.Findings), Partial: result.Partial,
		InObsidian: hasObsidian && result.NotCopied == nil,
	}
	for _, f := range result.Findings {
		if f.Confidence == finding.Shown {
			outcome.HighConfidence++
		}
	}
	if result.Known != nil {
		outcome.VerdictWithout = string(result.Known.VerdictWithout)
		for _, entry := range result.Known.Entries {
			if !entry.Matched {
				outcome.Unmatched = append(outcome.Unmatched, entry.Value)
			}
		}
	}
	return outcome
}
