package rpc

import (
	"encoding/binary"
	"errors"
	"io"
	"runtime"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

const (
	// callBytes is about what a call's goroutine and gRPC's own state take.
	callBytes = 8 << 10
	// Replies up to this size are not followed until they have left.
	untrackedReplyBytes = 4 << 10
	maxPooledBytes      = 1 << 20
)

// buffers come in each power of two up to maxPooledBytes. gRPC's own pool rounds 33 KiB up to a MiB.
var buffers, _ = mem.NewBinaryTieredBufferPool(8, 10, 12, 13, 14, 15, 16, 17, 18, 19, 20) // which are valid

// wireStream is the part of gRPC's transport stream that tells a message's length before it has
// arrived. RecvMsg has no way to refuse a message until it is all in memory.
type wireStream interface {
	RecvCompress() string
	ReadMessageHeader(header []byte) error
	Read(length int) (mem.BufferSlice, error)
}

func wireOf(stream grpc.ServerStream) wireStream {
	return grpc.ServerTransportStreamFromContext(stream.Context()).(wireStream)
}

func nextLength(stream grpc.ServerStream) (int, error) {
	var header [5]byte // whether it is compressed, then its length
	if err := wireOf(stream).ReadMessageHeader(header[:]); err != nil {
		return 0, readFailure(err)
	}
	return int(binary.BigEndian.Uint32(header[1:])), nil
}

func readFailure(err error) error {
	if _, isStatus := status.FromError(err); isStatus || errors.Is(err, io.EOF) {
		return err
	}
	return status.Error(codes.Canceled, "the request was cut short")
}

// receive claims room for a request before it is read, and again before it is decoded.
func receive(stream grpc.ServerStream, claim *inflight.Claim, into proto.Message) error {
	parts, err := read(stream, claim, into)
	if err != nil {
		return err
	}
	encoded := parts.MaterializeToBuffer(poolFor(parts.Len()))
	defer encoded.Free()
	parts.Free()

	var counter itemCounter
	if err := counter.count(encoded.ReadOnlyData(), into.ProtoReflect().Descriptor()); err != nil {
		return err
	}
	if err := claim.Grow(counter.items * ItemBytes); err != nil {
		return err
	}
	if err := proto.Unmarshal(encoded.ReadOnlyData(), into); err != nil {
		return status.Errorf(codes.Internal, "the request cannot be decoded: %v", err)
	}
	return nil
}

func read(stream grpc.ServerStream, claim *inflight.Claim, kind proto.Message) (mem.BufferSlice, error) {
	if compressor := wireOf(stream).RecvCompress(); compressor != "" && compressor != encoding.Identity {
		return readCompressed(stream, claim, kind)
	}
	length, err := nextLength(stream)
	if err != nil {
		return nil, err
	}
	if err := admit(claim, kind, length); err != nil {
		return nil, err
	}
	parts, err := wireOf(stream).Read(length)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return parts, readFailure(err)
}

// readCompressed is reached only in a program that has registered a compressor. The length is not known beforehand.
func readCompressed(stream grpc.ServerStream, claim *inflight.Claim, kind proto.Message) (parts mem.BufferSlice, _ error) {
	if err := stream.RecvMsg(&parts); err != nil {
		return nil, err
	}
	return parts, admit(claim, kind, parts.Len())
}

// admit counts a request twice, since it is copied as it is decoded.
func admit(claim *inflight.Claim, kind proto.Message, length int) error {
	if err := CheckSize(kind, length); err != nil {
		return err
	}
	return claim.Grow(callBytes + 2*length)
}

func poolFor(size int) mem.BufferPool {
	if size > maxPooledBytes {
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
