package triage

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/known"
	"github.com/postmortem/postmortem/internal/triage/yara"
)

// loadKnownGood comes before the evidence is opened, so that a mistake in the file costs no time.
func (o *opened) loadKnownGood() (err error) {
	if o.KnownGood != "" {
		o.good.File, err = known.Load(o.KnownGood, detect.RuleNames())
	}
	return err
}

// openKnowledge opens what needs the evidence and the workspace to be known.
func (o *opened) openKnowledge(ctx context.Context) error {
	err := o.checkOwnFiles()
	if err == nil && len(o.YARA) > 0 {
		o.yara, err = yara.Open(ctx, o.set, o.YARA)
	}
	if err == nil && o.Baseline != "" {
		err = o.openBaseline(ctx)
	}
	if _, isOurs := errors.AsType[evidence.MachineError](err); err != nil && !isOurs {
		return InputError{err}
	}
	return err
}

// checkOwnFiles keeps whoever wrote the evidence from saying what is good.
func (o *opened) checkOwnFiles() error {
	for _, name := range append([]string{o.KnownGood, o.Baseline}, o.YARA...) {
		if name != "" && o.set.Inside(name) {
			return fmt.Errorf("%s is part of the evidence, and so cannot be used to judge it; keep it in another folder", name)
		}
	}
	return nil
}

func (o *opened) openBaseline(ctx context.Context) (err error) {
	if o.baseline, err = evidence.Open(ctx, o.Baseline); err != nil {
		return fmt.Errorf("the baseline: %w", err)
	}
	for _, source := range o.set.Sources {
		if o.baseline.Inside(source.Path) {
			return fmt.Errorf("the baseline %s holds the evidence, which would vouch for itself", o.Baseline)
		}
	}
	if o.baseline.Inside(o.Workspace) {
		return fmt.Errorf("%s is inside the baseline, which is never written to; choose another place with --out", o.Workspace)
	}
	machines := slices.DeleteFunc(slices.Clone(o.baseline.Hosts), func(h *evidence.Host) bool { return h.Guest || h.Stray })
	if len(machines) != 1 {
		return fmt.Errorf("the baseline %s holds %d hosts; give the path of one", o.Baseline, len(machines))
	}
	if machines[0].Root == "" && !slices.ContainsFunc(machines[0].Files(), isKnownLog) {
		return fmt.Errorf("the baseline %s has neither a host's tree of files nor a log", o.Baseline)
	}
	o.good.Baseline = machines[0]
	return nil
}

func isKnownLog(file *evidence.File) bool {
	if !formats.MayBeLog(file) {
		return false
	}
	parser, _ := formats.Identify(file) // one that cannot be read is of no use
	return parser != nil
}

// scan runs the analyst's YARA rules, if there are any, over each host.
func (o *opened) scan(ctx context.Context) (_ map[*evidence.Host]*yara.Result, err error) {
	scans := map[*evidence.Host]*yara.Result{}
	if o.yara == nil {
		return scans, nil
	}
	progress := func(done, total int64) { o.Progress("scanning with YARA", done, total) }
	for _, host := range o.set.Hosts {
		if scans[host], err = o.yara.Scan(ctx, host, progress); err != nil {
			return nil, err
		}
	}
	return scans, nil
}
