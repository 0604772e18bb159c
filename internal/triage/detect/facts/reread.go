package facts

import (
	"context"
	"io"
	"iter"
	"math"
	"time"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	blockSize = 512 << 10
	// A compressed log is unpacked from its start for each part.
	maxParts = 12
	// A batch takes in new seconds until it has this many records, or is this many seconds wide.
	fullBatch, widestBatch = 32, 60
	// Past maxBatches, a log's batches may be of any width, and are larger.
	maxBatches = 1 << 20
)

// block notes the times in a stretch of a log, so that a second reading can skip it.
type block struct {
	offset int64
	period
	last time.Time
	// records counts the dated ones up to its end.
	records int
}

// batch counts neighbouring records, from one second up to and including another.
type batch struct {
	from, to int64
	records  int
}

func (l *Log) index(r *artifact.Record) {
	if len(l.blocks) == 0 {
		l.blocks = append(l.blocks, block{period: period{r.Time, r.Time}})
	} else if last := &l.blocks[len(l.blocks)-1]; r.Offset > last.offset+blockSize {
		l.blocks = append(l.blocks, block{offset: r.Offset, period: period{r.Time, r.Time}, records: last.records})
	}
	b := &l.blocks[len(l.blocks)-1]
	b.to, b.last = Latest(b.to, r.Time), r.Time
	if r.Time.Before(b.from) {
		b.from = r.Time
	}
	b.records++
	l.countInBatch(r.Time.Unix())
}

func (l *Log) countInBatch(second int64) {
	if n := len(l.batches); n == 0 || !l.batches[n-1].takes(second, n >= maxBatches) {
		l.batches = append(l.batches, batch{from: second, to: second})
	}
	b := &l.batches[len(l.batches)-1]
	b.from, b.to = min(b.from, second), max(b.to, second)
	b.records++
}

func (b *batch) takes(second int64, crowded bool) bool {
	switch {
	case b.from <= second && second <= b.to:
		return true
	case crowded:
		return b.records < fullBatch*fullBatch
	}
	return b.records < fullBatch && max(b.to, second)-min(b.from, second) <= widestBatch
}

// Batch is a number of records, and the whole seconds that they lie within.
type Batch struct {
	From, To time.Time
	Records  int
}

// Batches tells how many records to expect at what times, without reading the log again.
func (l *Log) Batches() iter.Seq[Batch] {
	return func(yield func(Batch) bool) {
		for _, b := range l.batches {
			if !yield(Batch{time.Unix(b.from, 0), time.Unix(b.to, int64(time.Second-1)), b.records}) {
				return
			}
		}
	}
}

// Reread parses again at least the records of the wanted times, until yield returns false.
func (l *Log) Reread(ctx context.Context, clock artifact.Clock, wanted func(from, to time.Time) bool, yield func(*artifact.Record) bool) {
	if !l.ByLines || len(l.blocks) == 1 {
		l.rereadFromStart(ctx, clock, wanted, yield)
		return
	}
	var parts []artifact.Part
	var years []int
	canSeek := l.canSeek()
	for i, b := range l.blocks {
		if !wanted(b.from, b.to) {
			continue
		}
		if n := len(parts); n == 0 || parts[n-1].To != b.offset && (canSeek || n < maxParts) {
			parts, years = append(parts, artifact.Part{From: b.offset}), append(years, 0)
		}
		last := len(parts) - 1
		parts[last].To, years[last] = math.MaxInt64, b.last.In(clock.Zone).Year()
		if i+1 < len(l.blocks) {
			parts[last].To = l.blocks[i+1].offset
		}
	}
	more := true
	for i := 0; i < len(parts) && more; i++ {
		clock.Year = years[i]
		l.Parser.RunPart(ctx, l.File, parts[i], clock, func(r *artifact.Record) bool {
			more = yield(r)
			return more
		})
	}
}

// rereadFromStart stops after the last block that is wanted.
func (l *Log) rereadFromStart(ctx context.Context, clock artifact.Clock, wanted func(from, to time.Time) bool, yield func(*artifact.Record) bool) {
	left := 0
	for _, b := range l.blocks {
		if wanted(b.from, b.to) {
			left = b.records
		}
	}
	if left == 0 {
		return
	}
	l.Parser.Run(ctx, l.File, clock, func(r *artifact.Record) bool {
		if !r.Time.IsZero() {
			left--
		}
		return yield(r) && left > 0
	})
}

func (l *Log) canSeek() bool {
	content, err := l.File.Content()
	if err != nil {
		return false
	}
	defer content.Close()
	_, direct := content.(io.ReaderAt)
	return direct
}
