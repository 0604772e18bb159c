package triage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/config"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
	"github.com/postmortem/postmortem/internal/triage/memory"
	"github.com/postmortem/postmortem/internal/triage/report/timeline"
)

// Timeline writes every record and every host file's times, in time order, to the file named by
// Workspace or else to stdout. The notes say what was assumed and what could not be read.
func Timeline(ctx context.Context, c Case, format timeline.Format, stdout io.Writer) (notes []string, err error) {
	o, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	defer o.close()
	if c.Workspace != "" {
		if err := checkOutside(o.set, c.Workspace); err != nil {
			return nil, err
		}
	}
	lines := timeline.New(format, o.set.Scratch, c.ShowSecrets)
	defer lines.Close()
	if notes, err = o.addEverything(ctx, lines); err != nil {
		return notes, err
	}
	o.Progress("", 0, 0)
	if c.Workspace != "" {
		err = writeTo(c.Workspace, lines)
	} else {
		_, err = lines.WriteTo(stdout)
	}
	if tasks := o.set.Panics(); err == nil && len(tasks) > 0 {
		err = fmt.Errorf("the timeline is partial, since %w stopped it from %s", evidence.ErrPanic, finding.Visible(facts.Some(tasks, 5)))
	}
	return notes, err
}

func writeTo(name string, lines *timeline.Timeline) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = lines.WriteTo(file)
	return errors.Join(err, file.Close())
}

// reading is one file on its way into a timeline.
type reading struct {
	file  *evidence.File
	clock artifact.Clock
	artifact.Outcome
}

func (o *opened) addEverything(ctx context.Context, lines *timeline.Timeline) (notes []string, err error) {
	var readings []*reading
	for _, container := range o.set.Containers {
		readings = append(readings, &reading{file: container, Outcome: artifact.Outcome{Err: container.Problem}})
	}
	for _, volume := range o.set.Volumes {
		if volume.Problem != nil {
			notes = append(notes, finding.Visible(volume.Path+": "+volume.Problem.Error()))
		}
	}
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), 8))
	o.Progress("reading the evidence", 0, 0)
	hasFiles := false
	for _, host := range o.set.Hosts {
		clock, zone := formats.ClockOf(ctx, host, o.Times)
		if notes = append(notes, zone); host.Root != "" {
			notes, hasFiles = append(notes, host.TimesFrom), true
		}
		for _, file := range host.Files() {
			if !formats.MayBeLog(file) && (file.Problem == nil || errors.Is(file.Problem, evidence.ErrNotCollected)) {
				continue
			}
			r := &reading{file: file, clock: clock}
			readings = append(readings, r)
			adder := lines.Adder(len(readings))
			group.Go(func() error { return r.addTo(ctx, adder) })
		}
		readings = append(readings, &reading{})
		adder := lines.Adder(len(readings))
		group.Go(func() error { return addFileTimes(host, func(*evidence.File) bool { return true }, adder) })
	}
	if err := cmp.Or(group.Wait(), ctx.Err(), o.set.Failure()); err != nil {
		return nil, err
	}
	for _, r := range readings {
		notes = append(notes, r.notes()...)
		if errors.Is(r.Err, evidence.ErrLimit) && len(o.set.Sources) == 1 && r.file.Path == o.set.Sources[0].Name {
			return nil, InputError{fmt.Errorf("evidence %s: %w", r.file.Path, r.Err)}
		}
	}
	if !hasFiles && !slices.ContainsFunc(readings, func(r *reading) bool { return r.Records > 0 }) {
		return notes, InputError{errors.New("the evidence holds no records")}
	}
	return notes, nil
}

func (r *reading) addTo(ctx context.Context, adder *timeline.Adder) error {
	if r.Err = r.file.Problem; !r.file.Readable() {
		return adder.Close()
	}
	var parser *artifact.Parser
	if !memory.IsImage(r.file) && config.KindOf(r.file) == "" {
		parser, r.Err = formats.Identify(r.file)
	}
	if parser != nil {
		r.Outcome = parser.Run(ctx, r.file, r.clock, func(record *artifact.Record) bool { return adder.Add(r.file.Host.Name, record) == nil })
	} else if r.Err == nil && r.file.Loose() && r.file.Size > 0 {
		r.Err = errors.New("it is not a log in a known format")
	}
	return adder.Close()
}

func (r *reading) notes() (notes []string) {
	note := func(text string) { notes = append(notes, finding.Visible(r.file.Path+": "+text)) }
	if r.Assumption != "" {
		note(r.Assumption)
	}
	if r.Skipped > 0 {
		note(fmt.Sprintf("%d skipped; the first was %s", r.Skipped, r.FirstSkip))
	}
	for _, doubt := range r.Doubts {
		if doubt.Kinds != 0 {
			note(doubt.Why)
		}
	}
	if r.Err != nil {
		note(r.Err.Error())
	}
	return notes
}

func addFileTimes(host *evidence.Host, wanted func(*evidence.File) bool, adders ...*timeline.Adder) (err error) {
	for _, file := range host.Files() {
		if file.Loose() || !wanted(file) {
			continue
		}
		for _, adder := range adders {
			_ = adder.AddFile(host.Name, file) // Close reports it
		}
	}
	return closeAll(adders)
}

func closeAll(adders []*timeline.Adder) (err error) {
	for _, adder := range adders {
		err = errors.Join(err, adder.Close())
	}
	return err
}
