package triage

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/detect"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/report/timeline"
)

// maxAround bounds the records of the workspace's timeline. Each log gets an equal share of what is left.
const maxAround = 100_000

// writeTimelines writes the records and file changes around the findings.
func (o *opened) writeTimelines(ctx context.Context, w *workspace) error {
	both := []*timeline.Timeline{timeline.New(timeline.JSONL, o.set.Scratch, o.ShowSecrets), timeline.New(timeline.CSV, o.set.Scratch, o.ShowSecrets)}
	defer both[0].Close()
	defer both[1].Close()
	order, cut := 0, false
	adders := func() []*timeline.Adder {
		order++
		return []*timeline.Adder{both[0].Adder(order), both[1].Adder(order)}
	}
	for _, scene := range o.outcome.Scenes {
		left := maxAround / len(o.outcome.Scenes)
		logs := scene.LogsAround()
		for i, log := range logs {
			share, into := left/(len(logs)-i), adders()
			log.Reread(ctx, scene.Clock, scene.Overlaps, func(r *artifact.Record) bool {
				if !scene.Covers(r.Time) {
					return true
				}
				share, left, cut = share-1, left-1, cut || share <= 0
				return share >= 0 && errors.Join(into[0].Add(scene.Name, r), into[1].Add(scene.Name, r)) == nil
			})
			if err := closeAll(into); err != nil {
				return err
			}
		}
		if err := addFileTimes(scene.Host.Host, changedAround(scene, &cut), adders()...); err != nil {
			return err
		}
	}
	if cut {
		o.outcome.Assumptions = append(o.outcome.Assumptions, "The workspace's timeline was cut short, since so much happened around the findings. The timeline command gives every record.")
	}
	return errors.Join(writeTo(w.staged("timeline.jsonl"), both[0]), writeTo(w.staged("timeline.csv"), both[1]))
}

func changedAround(scene detect.Scene, cut *bool) func(*evidence.File) bool {
	left := maxAround / 5
	return func(file *evidence.File) bool {
		if scene.CopiedTimes || !slices.ContainsFunc([]time.Time{file.Modified, file.Changed, file.Born}, scene.Covers) {
			return false
		}
		left--
		*cut = *cut || left < 0
		return left >= 0
	}
}
