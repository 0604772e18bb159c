package server

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

const (
	// fixedBytes is more than an outcome takes apart from its texts, in any encoding. itemBytes
	// is the same for an item of one of its lists.
	fixedBytes = 2 << 10
	itemBytes  = 192
	// outcomeBytes and shellOutcomeBytes leave room for a full view.
	outcomeBytes      = fixedBytes + 2<<10
	shellOutcomeBytes = fixedBytes + 9<<10
)

var errReplyFull = status.Errorf(codes.ResourceExhausted, "not run: the batch's reply reached the limit of %d MiB; send this operation again in another batch", rpc.MaxBatchReplyBytes>>20)

// replyBudget holds one call's reply within its limit, and within the tenant's share of memory. It
// measures each step before that is stored, so a step that is refused has not been taken.
type replyBudget struct {
	claim *inflight.Claim
	// bytes counts the outcomes so far, and claimed what the claim holds for them and for those expected.
	bytes, claimed int
	// refusal is why the call may take no further step.
	refusal         error
	changedAnything bool
}

func newReplyBudget(ctx context.Context) *replyBudget {
	return &replyBudget{claim: inflight.FromContext(ctx)}
}

func (r *replyBudget) lacksMemory() bool {
	return r.refusal != nil && !errors.Is(r.refusal, errReplyFull)
}

// expect claims room for some bytes beyond the outcomes so far.
func (r *replyBudget) expect(bytes int) error {
	if err := r.claim.Grow(r.bytes + bytes - r.claimed); err != nil {
		r.refusal = err
		return err
	}
	r.claimed = max(r.claimed, r.bytes+bytes)
	return nil
}

// reserve claims room for usual outcomes before they are worked out, so that little work is thrown away.
func (r *replyBudget) reserve(moves []*move) error {
	expected := 0
	for _, m := range moves {
		r.bytes -= m.replyBytes // if it is being tried again
		m.replyBytes = 0
		switch {
		case m.Kind == store.Close: // its outcome is empty
		case m.subject().Options.Shell:
			expected += shellOutcomeBytes
		default:
			expected += outcomeBytes
		}
	}
	return r.expect(expected)
}

// fit measures planned moves, and fails the steps that are past the limit.
func (r *replyBudget) fit(moves []*move) error {
	for _, m := range moves {
		if m.Err != nil || m.Kind == store.Close {
			continue
		}
		if m.Kind == store.Create {
			m.replyBytes = r.sizeOf(&m.result)
		} else if !r.fitStep(m) {
			r.refusal = errReplyFull
			m.writes, m.Err = false, errReplyFull
		}
		r.bytes += m.replyBytes
	}
	return r.expect(0)
}

// fitStep is false from the first step that does not fit.
func (r *replyBudget) fitStep(m *move) bool {
	if r.refusal != nil {
		return false
	}
	size := r.sizeOf(&m.result)
	if r.bytes+size > rpc.MaxBatchReplyBytes {
		return false
	}
	m.replyBytes = size
	return true
}

func (r *replyBudget) sizeOf(result *env.Result) int {
	size := fixedBytes + r.textBytes(result.View, result.Log, result.Error)
	for _, tag := range result.Tags {
		size += len(`"": "", `) + r.textBytes(tag.Label, tag.Value)
	}
	if report := result.Report; report != nil {
		size += r.textBytes(report.Verdict) + r.textBytes(report.Penalties...) + r.textBytes(report.Bonuses...)
		size += itemBytes * len(report.Breakdown)
		if report.Containment != nil {
			size += itemBytes * len(report.Containment.Footholds)
		}
	}
	return size
}

func (r *replyBudget) textBytes(texts ...string) (size int) {
	asJSON := r.claim != nil && r.claim.AsJSON
	for _, text := range texts {
		size += len(text)
		if asJSON {
			size += inflight.EscapeBytes(text)
		}
	}
	return size
}
