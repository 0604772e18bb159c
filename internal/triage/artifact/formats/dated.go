package formats

import (
	"cmp"
	"context"
	"math"
	"slices"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// Only a year is wanted of the dated logs, so the end of a text log and the start of a binary one are enough.
const (
	maxDatedFiles   = 200
	maxDatedRecords = 5000
	datedTail       = 32 << 10
)

// lastDated finds the newest time in the logs that state their years.
func lastDated(ctx context.Context, host *evidence.Host, zone *time.Location) (newest time.Time, path string) {
	var logs []*evidence.File
	for _, file := range host.Files() {
		if file.Size > 0 && MayBeLog(file) {
			logs = append(logs, file)
		}
	}
	// Rotated copies, and the logs of applications, have the longer paths.
	slices.SortStableFunc(logs, func(a, b *evidence.File) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	for _, file := range logs[:min(len(logs), maxDatedFiles)] {
		if at := lastTimeIn(ctx, file, zone); at.After(newest) {
			newest = at
			path = file.Path
		}
	}
	return newest, path
}

func lastTimeIn(ctx context.Context, file *evidence.File, zone *time.Location) (last time.Time) {
	parser, _ := Identify(file) // a file that cannot be read is reported when its turn comes
	if parser == nil || parser.Topic == artifact.Files || parser.Topic == artifact.Live || parser.Provides == artifact.HostFiles {
		return last
	}
	const noYear = 1900
	tail := artifact.Part{From: max(0, file.Size-datedTail), To: math.MaxInt64}
	records := 0
	parser.RunPart(ctx, file, tail, artifact.Clock{Zone: zone, Year: noYear}, func(r *artifact.Record) bool {
		if r.Time.After(last) && isCredible(r.Time, file) {
			last = r.Time
		}
		records++
		return records < maxDatedRecords
	})
	return last
}

// isCredible rules out a clock that was never set, and a record from after its file's last change.
func isCredible(at time.Time, file *evidence.File) bool {
	return at.Year() > 1980 && (file.Modified.Year() <= 1980 || at.Before(file.Modified.AddDate(0, 0, 2)))
}
