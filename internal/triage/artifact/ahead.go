package artifact

import (
	"cmp"
	"context"
	"sync"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// A batch ends at either size, and so few are on their way that they stay in the processor's cache.
const batchRecords, batchBytes, batchesAhead = 256, 1 << 20, 4

// batch holds copies of records, since a parser reuses its own.
type batch struct {
	records []Record
	extras  []Field
	bytes   int
}

var batches = sync.Pool{New: func() any { return &batch{records: make([]Record, 0, batchRecords)} }}

func (b *batch) add(r *Record) (full bool) {
	start := len(b.extras)
	b.extras = append(b.extras, r.Extra...)
	b.records = append(b.records, *r)
	b.records[len(b.records)-1].Extra = b.extras[start:len(b.extras):len(b.extras)]
	b.bytes += len(r.Message) + len(r.Command)
	return len(b.records) == batchRecords || b.bytes >= batchBytes
}

func (b *batch) release() {
	*b = batch{records: b.records[:0], extras: b.extras[:0]}
	batches.Put(b)
}

// RunAhead is Run for a caller with much to do for every record: the parser works beside it, a little ahead.
func (p *Parser) RunAhead(ctx context.Context, file *evidence.File, clock Clock, each func(*Record)) (outcome Outcome) {
	parsed := make(chan *batch, batchesAhead)
	go func() {
		defer close(parsed)
		next := batches.Get().(*batch)
		outcome = p.Run(ctx, file, clock, func(r *Record) bool {
			if next.add(r) {
				parsed <- next
				next = batches.Get().(*batch)
			}
			return true
		})
		parsed <- next
	}()
	var err error
	for b := range parsed {
		if err == nil {
			err = file.Set().Contain("reading "+file.Path, func() error {
				for i := range b.records {
					each(&b.records[i])
				}
				return nil
			})
		}
		b.release()
	}
	outcome.Err = cmp.Or(err, outcome.Err)
	return outcome
}
