package triage

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage/agents"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/intel"
	"github.com/postmortem/postmortem/internal/triage/report"
	"github.com/postmortem/postmortem/internal/triage/tools"
)

const (
	intelCache    = "intel-cache.json"
	intelTimeout  = 15 * time.Second
	maxRemembered = 4000
)

// goBeyondRules brings in the outside services or the models, or both.
func (o *opened) goBeyondRules(ctx context.Context, w *workspace, guard *tools.Guard, log *tools.Log) (err error) {
	var online *intel.Online
	if len(o.Services) > 0 {
		cached, _ := os.ReadFile(filepath.Join(w.folder, intelCache))
		online = intel.NewOnline(o.Services, intelTimeout, cached)
	}
	enrich := func(ctx context.Context) {
		if online != nil {
			o.Progress("asking the intel services", 0, 0)
			online.Enrich(ctx, o.outcome.Indicators)
			o.Progress("", 0, 0)
		}
	}
	if o.Models != nil {
		err = o.useModels(ctx, w, agents.Case{Outcome: o.outcome, Guard: guard, Log: log, Context: finding.Text(o.Context), Enrich: enrich})
	} else if enrich(ctx); ctx.Err() != nil {
		o.outcome.Partial = strings.TrimSpace(o.outcome.Partial + " " + finding.Stopped)
	}
	if online == nil || err != nil {
		return err
	}
	cached, err := online.Cache()
	if err != nil {
		return err
	}
	return w.write(intelCache, cached)
}

func (o *opened) useModels(ctx context.Context, w *workspace, c agents.Case) error {
	learned, _ := os.ReadFile(filepath.Join(w.folder, learningLog))
	learned = bytes.TrimPrefix(learned, []byte(unusedLearningLog))
	if !bytes.HasPrefix(learned, []byte(learningLogHeader)) {
		learned = append([]byte(learningLogHeader), learned...)
	}
	remembered := strings.TrimPrefix(string(learned), learningLogHeader)
	c.Remembered = finding.Text(remembered[max(0, len(remembered)-maxRemembered):])
	o.Progress("", 0, 0)
	if err := agents.Investigate(ctx, *o.Models, c); err != nil || len(c.Models.Lessons) == 0 {
		return err
	}
	return w.write(learningLog, append(learned, report.LearningLog(c.Models.Lessons, time.Now())...))
}

// modelsFailure is nil unless models were asked and not one of them answered.
func (o *opened) modelsFailure() error {
	result := o.outcome.Result
	if result.Models == nil || result.Partial == "" || result.Models.Total().Replies > 0 {
		return nil
	}
	return errors.New("no model answered. " + result.Partial)
}

// copyNotes cannot fail the run, since the workspace's own vault is already written.
func (o *opened) copyNotes(ctx context.Context, files map[string][]byte) error {
	notes := map[string][]byte{}
	for name, content := range files {
		if note, ok := strings.CutPrefix(name, "vault/"); ok {
			notes[note] = content
		}
	}
	o.Progress("copying the notes to Obsidian", 0, 0)
	return o.Obsidian.Write(ctx, folderName(o.ID), notes)
}
