package rpc

import (
	"runtime"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

const (
	// A call's only reply is not counted while it waits to leave, if it is no larger than this.
	uncountedReplyBytes = 4 << 10
	minPooledBytes      = 2 << 10
	maxPooledBytes      = 1 << 20
)

// buffers come in each power of two up to maxPooledBytes. gRPC's own pool rounds 33 KiB up to a MiB.
// Only an exponent that is too large is an error.
var buffers, _ = mem.NewBinaryTieredBufferPool(11, 12, 13, 14, 15, 16, 17, 18, 19, 20)

func poolFor(size int) mem.BufferPool {
	if size > maxPooledBytes || mem.IsBelowBufferPoolingThreshold(size) {
		return mem.NopBufferPool{}
	}
	return buffers
}

// outgoing is a reply whose size has just been taken.
type outgoing struct {
	message proto.Message
	size    int
	// unsent is nil if the reply is not counted.
	unsent *unsentReplies
}

// codec is protobuf's, for the two forms in which this package hands messages to gRPC.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Unmarshal(data mem.BufferSlice, into any) error {
	data.Ref()
	*into.(*mem.BufferSlice) = data
	return nil
}

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	reply := message.(*outgoing)
	pool := poolFor(reply.size)
	if reply.unsent != nil {
		pool = reply.unsent
	}
	bytes := pool.Get(reply.size)
	var err error
	if *bytes, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*bytes)[:0], reply.message); err != nil {
		return nil, err
	}
	return mem.BufferSlice{mem.NewBuffer(bytes, pool)}, nil
}

// unsentReplies is a pool that counts one call's buffers. gRPC puts one back when its reply has left
// or the call was cancelled. A handler returns long before that, if its client does not read.
type unsentReplies struct{ held *inflight.Counter }

func newUnsentReplies(claim *inflight.Claim) *unsentReplies {
	unsent := &unsentReplies{claim.NewCounter()}
	// When a connection breaks, gRPC just drops its buffers.
	runtime.AddCleanup(unsent, (*inflight.Counter).Release, unsent.held)
	return unsent
}

func (u *unsentReplies) Get(size int) *[]byte {
	size = max(size, minPooledBytes) // gRPC does not put back a smaller one
	bytes := poolFor(size).Get(size)
	u.held.Add(cap(*bytes))
	return bytes
}

func (u *unsentReplies) Put(bytes *[]byte) {
	u.held.Add(-cap(*bytes))
	poolFor(cap(*bytes)).Put(bytes)
}
