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

var errReplyFull = status.Errorf(codes.ResourceExhausted, "not run: the batch's reply reached the limit of %d MiB", rpc.MaxBatchReplyBytes>>20)

// replyRoom holds one call's reply within its limit, and within the tenant's share of memory. It
// measures each step before that is stored, so a step that is refused has not been taken.
type replyRoom struct {
	claim *inflight.Claim
	// bytes counts the outcomes so far, and claimed what the claim holds for them and for those expected.
	bytes, claimed int
	// refusal is why the call may take no further step.
	refusal         error
	changedAnything bool
}

func newReplyRoom(ctx context.Context) *replyRoom {
	return &replyRoom{claim: inflight.FromContext(ctx)}
}

func (r *replyRoom) lacksMemory() bool {
	return r.refusal != nil && !errors.Is(r.refusal, errReplyFull)
}

// expect claims room for some bytes beyond the outcomes so far.
func (r *replyRoom) expect(bytes int) error {
	if err := r.claim.Grow(r.bytes + bytes - r.claimed); err != nil {
		r.refusal = err
		return err
	}
	r.claimed = max(r.claimed, r.bytes+bytes)
	return nil
}

// reserve claims room for usual outcomes before they are worked out, so that little work is thrown away.
func (r *replyRoom) reserve(moves []*move) error {
	expected := 0
	for _, m := range moves {
		r.bytes -= m.replyBytes // if it is being tried again
		m.replyBytes = 0
		switch {
		case m.Kind == store.Close: // it must work for a tenant that has no room
		case m.subject().Options.Shell:
			expected += shellOutcomeBytes
		default:
			expected += outcomeBytes
		}
	}
	return r.expect(expected)
}

// fit measures planned moves, and fails the steps that are past the limit.
func (r *replyRoom) fit(moves []*move) error {
	for _, m := range moves {
		if m.Err != nil || m.Kind == store.Close {
			continue
		}
		isStep := m.Kind == store.Append
		if !isStep || r.refusal == nil {
			m.replyBytes = r.sizeOf(&m.result)
		}
		if isStep && (r.refusal != nil || r.bytes+m.replyBytes > rpc.MaxBatchReplyBytes) {
			r.refusal = errReplyFull
			m.writes, m.Err, m.replyBytes = false, errReplyFull, 0
		}
		r.bytes += m.replyBytes
	}
	return r.expect(0)
}

func (r *replyRoom) sizeOf(result *env.Result) int {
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

func (r *replyRoom) textBytes(texts ...string) (size int) {
	asJSON := r.claim != nil && r.claim.AsJSON
	for _, text := range texts {
		size += len(text)
		if asJSON {
			size += escapeBytes(text)
		}
	}
	return size
}

// escapeBytes counts what escaping adds to a text in JSON.
func escapeBytes(text string) (added int) {
	for i := range len(text) {
		switch char := text[i]; {
		case char == '"', char == '\\', char == '\n', char == '\t', char == '\r':
			added++
		case char < ' ':
			added += len(`\u0000`) - 1
		}
	}
	return added
}
