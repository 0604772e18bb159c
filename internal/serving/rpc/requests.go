package rpc

import (
	"encoding/binary"
	"errors"
	"io"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/internal/serving/inflight"
)

// wireStream is the part of gRPC's transport stream that tells a message's length before it has
// arrived. RecvMsg has no way to refuse a message until it is all in memory.
type wireStream interface {
	RecvCompress() string
	ReadMessageHeader(header []byte) error
	Read(length int) (mem.BufferSlice, error)
}

// requestReader reads one call's requests.
type requestReader struct {
	stream grpc.ServerStream
	wire   wireStream
	claim  *inflight.Claim
	// header says whether a message is compressed, and then its length.
	header [5]byte
}

func newRequestReader(stream grpc.ServerStream, claim *inflight.Claim) *requestReader {
	return &requestReader{stream: stream, wire: grpc.ServerTransportStreamFromContext(stream.Context()).(wireStream), claim: claim}
}

func (r *requestReader) nextLength() (int, error) {
	if err := r.wire.ReadMessageHeader(r.header[:]); err != nil {
		return 0, readFailure(err)
	}
	return int(binary.BigEndian.Uint32(r.header[1:])), nil
}

func readFailure(err error) error {
	if errors.Is(err, io.EOF) {
		return err
	}
	if _, isStatus := status.FromError(err); isStatus {
		return err
	}
	return status.Error(codes.Canceled, "the request was cut short")
}

// receive claims room for a request before it is read, and again before it is decoded.
func (r *requestReader) receive(into proto.Message) error {
	parts, err := r.read(into)
	if err != nil {
		return err
	}
	encoded := parts.MaterializeToBuffer(poolFor(parts.Len()))
	defer encoded.Free()
	parts.Free()

	items, err := countItems(encoded.ReadOnlyData(), into)
	if err != nil {
		return err
	}
	if err := r.claim.Grow(items * ItemBytes); err != nil {
		return err
	}
	if err := proto.Unmarshal(encoded.ReadOnlyData(), into); err != nil {
		return status.Errorf(codes.Internal, "the request cannot be decoded: %v", err)
	}
	return nil
}

func (r *requestReader) read(kind proto.Message) (mem.BufferSlice, error) {
	if compressor := r.wire.RecvCompress(); compressor != "" && compressor != encoding.Identity {
		return r.readCompressed(kind)
	}
	length, err := r.nextLength()
	if err != nil {
		return nil, err
	}
	if length > MaxBatchBytes {
		// In the words that gRPC itself has for this.
		return nil, status.Errorf(codes.ResourceExhausted, "received message larger than max (%d vs. %d)", length, MaxBatchBytes)
	}
	if err := r.admit(kind, length); err != nil {
		return nil, err
	}
	parts, err := r.wire.Read(length)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return parts, readFailure(err)
}

// readCompressed is reached only in a program that has registered a compressor. The length is not known beforehand.
func (r *requestReader) readCompressed(kind proto.Message) (parts mem.BufferSlice, _ error) {
	if err := r.stream.RecvMsg(&parts); err != nil {
		return nil, err
	}
	return parts, r.admit(kind, parts.Len())
}

// admit counts a request twice, since it is copied as it is decoded.
func (r *requestReader) admit(kind proto.Message, length int) error {
	if err := CheckSize(kind, length); err != nil {
		return err
	}
	return r.claim.Grow(2 * length)
}
