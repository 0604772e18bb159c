package rpc

import (
	"runtime"

	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

const (
	// Replies up to this size are not followed until they have left.
	untrackedReplyBytes = 4 << 10
	maxPooledBytes      = 1 << 20
)

// buffers come in each power of two up to maxPooledBytes. gRPC's own pool rounds 33 KiB up to a MiB.
var buffers, _ = mem.NewBinaryTieredBufferPool(11, 12, 13, 14, 15, 16, 17, 18, 19, 20) // which are valid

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
	claim   *inflight.Claim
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
	bytes := pool.Get(reply.size)
	var err error
	if *bytes, err = (proto.MarshalOptions{UseCachedSize: true}).MarshalAppend((*bytes)[:0], reply.message); err != nil {
		return nil, err
	}
	if reply.size > untrackedReplyBytes {
		pool = holdUntilSent(pool, reply.claim.Fork(), cap(*bytes))
	}
	return mem.BufferSlice{mem.NewBuffer(bytes, pool)}, nil
}

// unsentReply is the pool of one buffer, which gRPC puts back when the reply has left or its call
// was cancelled. A handler returns long before that, if its client does not read.
type unsentReply struct {
	mem.BufferPool
	claim   *inflight.Claim
	cleanup runtime.Cleanup
}

func holdUntilSent(pool mem.BufferPool, claim *inflight.Claim, bytes int) *unsentReply {
	claim.Set(bytes)
	unsent := &unsentReply{BufferPool: pool, claim: claim}
	// When a connection breaks, gRPC just drops its buffers.
	unsent.cleanup = runtime.AddCleanup(unsent, (*inflight.Claim).Release, claim)
	return unsent
}

func (u *unsentReply) Put(bytes *[]byte) {
	u.cleanup.Stop()
	u.claim.Release()
	u.BufferPool.Put(bytes)
}
