// Package triage examines real Linux evidence without touching it, and writes a workspace in which
// every claim cites its bytes.
package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/internal/triage/agents"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
	"github.com/postmortem/postmortem/internal/triage/memory"
	"github.com/postmortem/postmortem/internal/triage/report"
	"github.com/postmortem/postmortem/internal/triage/report/obsidian"
	"github.com/postmortem/postmortem/internal/triage/sigma"
	"github.com/postmortem/postmortem/internal/triage/tools"
	"github.com/postmortem/postmortem/internal/triage/yara"
)

// Case says what to examine, and how.
type Case struct {
	// ID and Workspace follow from the evidence's name if they are empty.
	ID, Workspace string
	Evidence      []string
	Times         formats.Overrides
	ShowSecrets   bool
	// HashImages puts the hash of each whole disk image in the manifest, however long that takes.
	HashImages bool
	Intel      intel.Options
	Memory     memory.Options
	// KnownGood names a file of what is known to be good, and Baseline the evidence of a known-good host.
	KnownGood, Baseline string
	// YARA names files of rules.
	YARA []string
	// Sigma names files and folders of Sigma rules.
	Sigma []string
	// Models, Services and Obsidian are all that may open a connection. Context is for the models and the report.
	Models   *agents.Options
	Context  string
	Services []intel.Service
	Obsidian *obsidian.Vault
	// KeepEarlier spares the workspace's result from being replaced by one whose models were cut off or never answered,
	// or that finds none of its evidence.
	KeepEarlier bool
	// AuditNotes go into the audit log before the evidence is examined.
	AuditNotes []AuditNote
	// Zip names folders of the workspace that are also wanted as FOLDER.zip.
	Zip []string
	// Attach gives one more file, which is put in place together with the result or not at all.
	Attach func(*finding.Result) (name string, content []byte, err error)
	// Watch is shown each entry of the audit log, one at a time.
	Watch func(entry map[string]any)
	// Progress is told what is being done and, if total is not 0, how much of it is done.
	Progress func(doing string, done, total int64)
}

// AuditNote is an entry for the audit log, such as something that the analyst decided.
type AuditNote struct {
	Kind   string
	Fields map[string]any
}

// InputError is the fault of what the analyst gave, and not of the run.
type InputError struct{ error }

func (e InputError) Unwrap() error { return e.error }

// Analysis is a finished run.
type Analysis struct {
	*finding.Result
	Workspace string
	// Changed describes evidence that was not the same at the end as when it was read.
	Changed []string
	// Warnings say what in the analyst's lists and databases was not used.
	Warnings []string
	// NotCopied is why Obsidian does not have the notes.
	NotCopied error

	files map[string][]byte
}

// opened is a case whose evidence and intel are open.
type opened struct {
	Case
	set     *evidence.Set
	intel   *intel.Local
	sigma   *sigma.Set
	outcome *detect.Outcome
	// baseline is nil without one, and good has its host.
	baseline *evidence.Set
	good     detect.KnownGood
	// yara is nil without rules.
	yara *yara.Scanner
	// keepReading makes the evidence stay readable when the run is cancelled, unless it already has been.
	keepReading func() bool
	stopReading func()
	// background hashes the disk images and finds their deleted files, beside the rules.
	background sync.WaitGroup
	deleted    deletedFiles
}

var unsafeInName = regexp.MustCompile(`[^\pL\pN._-]+`)

func (c Case) open(ctx context.Context) (_ *opened, err error) {
	if c.Progress == nil {
		c.Progress = func(string, int64, int64) {}
	}
	o := &opened{Case: c}
	c.Progress("listing the evidence", 0, 0)
	if err := o.loadKnownGood(); err != nil {
		return nil, InputError{err}
	}
	if err := o.loadSigma(); err != nil {
		return nil, InputError{err}
	}
	if o.intel, err = intel.Open(c.Intel); err != nil {
		return nil, InputError{err}
	}
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	o.stopReading = stopReading
	o.keepReading = context.AfterFunc(ctx, stopReading)
	if o.set, err = evidence.Open(reading, c.Evidence...); err != nil {
		o.intel.Close()
		o.keepReading()
		if _, isOurs := errors.AsType[evidence.MachineError](err); !isOurs {
			err = InputError{err}
		}
		return nil, cmp.Or(ctx.Err(), err)
	}
	if c.Models != nil && c.Models.Program != "" && o.set.Inside(c.Models.Program) {
		o.close()
		return nil, InputError{fmt.Errorf("%s is inside the evidence, and was not run", c.Models.Program)}
	}
	o.ID = cmp.Or(o.ID, folderName(filepath.Base(o.set.Sources[0].Path)))
	o.Workspace = cmp.Or(o.Workspace, filepath.Join("out", folderName(o.ID)))
	if err := o.openKnowledge(reading); err != nil {
		o.close()
		return nil, cmp.Or(ctx.Err(), err)
	}
	return o, nil
}

func folderName(name string) string {
	return cmp.Or(strings.Trim(unsafeInName.ReplaceAllString(name, "-"), "-."), "case")
}

func (o *opened) close() {
	o.keepReading()
	o.stopReading()
	o.background.Wait()
	o.set.Close()
	if o.baseline != nil {
		o.baseline.Close()
	}
	o.intel.Close()
}

func (o *opened) guard(log *tools.Log, rules func(context.Context, string) (*finding.Result, error)) *tools.Guard {
	return tools.NewGuard(tools.Case{Evidence: o.set, Times: o.Times, ShowSecrets: o.ShowSecrets, Memory: o.Memory, Intel: o.intel, Rules: rules}, log)
}

func (o *opened) runRules(ctx context.Context, callID string) (_ *finding.Result, err error) {
	options := facts.Options{Times: o.Times, Memory: o.Memory, Intel: o.intel, HasLists: len(o.Intel.Lists) > 0, Progress: o.Progress}
	if options.Scans, err = o.scan(ctx); err != nil {
		return nil, err
	}
	sigmaReport := o.watchWithSigma(&options)
	if o.outcome, err = detect.RunKnowing(ctx, o.set, detect.Options{Options: options, CaseID: finding.Text(o.ID), ShowSecrets: o.ShowSecrets}, o.good, callID); err != nil {
		return nil, err
	}
	o.outcome.Sigma = sigmaReport()
	o.outcome.Assumptions = append(o.outcome.Assumptions, o.intel.Warnings...)
	return new(*o.outcome.Result), nil // models add to the outcome, and not to what the rules said
}

// Examine runs the rules alone, and writes nothing.
func Examine(ctx context.Context, c Case) (*finding.Result, error) {
	o, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	return o.runRules(ctx, "")
}

// Analyze examines a case and writes its workspace. A run that fails leaves it as it was. One that is
// cancelled after the rules, while it waits on models or services, writes a partial result, unless KeepEarlier is set.
func Analyze(ctx context.Context, c Case) (*Analysis, error) {
	o, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	w, err := openWorkspace(o.Workspace, o.set)
	if err != nil {
		return nil, err
	}
	defer w.close()
	log, err := tools.OpenLog(w.staged(auditFolder))
	if err != nil {
		return nil, err
	}
	log.Watch = c.Watch
	analysis, err := o.investigate(ctx, w, log)
	if err := errors.Join(err, log.Close()); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	if err := o.stageExtras(w, analysis.Result); err != nil {
		return nil, err
	}
	if err := w.commit(); err != nil {
		return nil, err
	}
	if c.Obsidian != nil {
		analysis.NotCopied = o.copyNotes(ctx, analysis.files)
	}
	return analysis, nil
}

func (o *opened) stageExtras(w *workspace, result *finding.Result) error {
	for _, folder := range o.Zip {
		if err := w.zip(folder); err != nil {
			return err
		}
	}
	if o.Attach == nil {
		return nil
	}
	name, content, err := o.Attach(result)
	if err != nil {
		return err
	}
	return w.write(name, content)
}

const rulesInput = `{"hypothesis":"If the host was broken into, its logs and files hold traces that the rules know."}`

func (o *opened) investigate(ctx context.Context, w *workspace, log *tools.Log) (*Analysis, error) {
	if err := log.Note("investigation_start", map[string]any{"case_id": finding.Text(o.ID)}); err != nil {
		return nil, err
	}
	for _, note := range o.AuditNotes {
		if err := log.Note(note.Kind, note.Fields); err != nil {
			return nil, err
		}
	}
	if images := o.set.Images(); o.HashImages || sizeOf(images) <= smallImages {
		o.background.Go(func() { evidence.HashAhead(images) })
	}
	o.background.Go(func() { o.deleted = findDeleted(o.set) })
	guard := o.guard(log, o.runRules)
	if call := guard.Dispatch(ctx, tools.Call{Agent: "rules", Tool: "run_rules", Input: jsontext.Value(rulesInput)}); call.Decision != tools.Allowed {
		return nil, cmp.Or(o.set.Failure(), errors.New(call.Text))
	}
	if err := cmp.Or(o.refusal(), logFindings(log, o.outcome.Findings)); err != nil {
		return nil, err
	}
	if o.KeepEarlier {
		if err := o.checkEarlierEvidence(w); err != nil {
			return nil, err
		}
	}
	if o.Models != nil || len(o.Services) > 0 {
		if !o.keepReading() {
			return nil, ctx.Err()
		} else if err := o.goBeyondRules(ctx, w, guard, log); err != nil {
			return nil, err
		}
		if !o.KeepEarlier {
			ctx = context.WithoutCancel(ctx) // what has been paid for is kept
		} else if err := cmp.Or(ctx.Err(), o.modelsFailure()); err != nil {
			return nil, err
		}
	}
	return o.writeResult(ctx, w, log)
}

func (o *opened) writeResult(ctx context.Context, w *workspace, log *tools.Log) (*Analysis, error) {
	analysis := &Analysis{Result: o.outcome.Result, Workspace: o.Workspace, Warnings: o.intel.Warnings}
	analysis.Context = o.reportedContext()
	o.Progress("writing the timeline", 0, 0)
	if err := o.writeTimelines(ctx, w); err != nil {
		return nil, err
	}
	o.Progress("checking the evidence again", 0, 0)
	o.background.Wait()
	o.outcome.NoteHashes(o.set)
	analysis.Assumptions = append(analysis.Assumptions, o.deleted.notes...)
	if len(unhashedImages(o.set)) > 0 {
		analysis.Assumptions = append(analysis.Assumptions, notHashed)
	}
	if analysis.Changed = o.set.Recheck(); len(analysis.Changed) > 0 {
		analysis.Partial = strings.TrimSpace(finding.Text("The evidence changed during the run: "+facts.Some(analysis.Changed, 5)+". ") + analysis.Partial)
	}
	if err := o.set.Failure(); err != nil {
		return nil, err
	}
	files, err := report.Render(analysis.Result)
	if err != nil {
		return nil, err
	}
	if files[findingsFile], err = encode(analysis.Result); err != nil {
		return nil, err
	}
	if files[manifestFile], err = encode(o.manifest()); err != nil {
		return nil, err
	}
	if len(o.deleted.bodyfile) > 0 {
		files[deletedFile] = o.deleted.bodyfile
	}
	for name, content := range files {
		if err := w.write(name, content); err != nil {
			return nil, err
		}
	}
	analysis.files = files
	return analysis, errors.Join(ctx.Err(), logOutcome(log, analysis.Result, files))
}

// reportedContext is masked like evidence, since an analyst may paste a command with a password in it.
func (o *opened) reportedContext() string {
	text := finding.Text(strings.TrimSpace(o.Context))
	if o.ShowSecrets {
		return text
	}
	return finding.Mask(text)
}

// refusal is for a file that was named by itself and passed a limit. One within a tree is only named in
// the coverage table, or an intruder could stop the analysis by leaving one.
func (o *opened) refusal() error {
	for _, examined := range o.outcome.Examined {
		for _, log := range examined.Logs {
			if len(o.set.Sources) == 1 && log.File.Path == o.set.Sources[0].Name && errors.Is(log.Err, evidence.ErrLimit) {
				return InputError{fmt.Errorf("evidence %s: %w", log.File.Path, log.Err)}
			}
		}
	}
	return nil
}

func logFindings(log *tools.Log, findings []finding.Finding) error {
	for _, f := range findings {
		fields := map[string]any{"id": f.ID, "agent": f.Agent, "rule": f.Rule, "title": f.Title, "severity": string(f.Severity), "tool_call_id": f.Citations[0].ToolCallID}
		if err := log.Note("finding", fields); err != nil {
			return err
		}
	}
	return nil
}

// logOutcome ends the audit chain with the hashes of the result and the manifest, which ties them to it.
func logOutcome(log *tools.Log, result *finding.Result, files map[string][]byte) error {
	return log.Note(doneEntry, map[string]any{"verdict": string(result.Verdict), findingsFile: sum(files[findingsFile]), manifestFile: sum(files[manifestFile])})
}
