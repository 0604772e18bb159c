package rpc

import (
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// ItemBytes is about what an item of a list takes once decoded, however short its encoding.
const ItemBytes = 128

// uncountedBytes is too few to hold many items, so most steps are spared the count.
const uncountedBytes = 256

// The refusals of a request that would take far more memory decoded than it does encoded.
var (
	ErrTooManyOperations = status.Errorf(codes.ResourceExhausted, "the batch has too many operations: it is over the limit of %d", MaxBatchOperations)
	ErrTooManyItems      = status.Errorf(codes.ResourceExhausted, "the request's lists have too many items: together they are over the limit of %d", MaxRequestItems)
)

// CheckSize refuses a request of some size if that is too large for its kind.
func CheckSize(request proto.Message, size int) error {
	limit := MaxRequestBytes
	switch request.(type) {
	case *pb.BatchRequest, *pb.PlayRequest:
		limit = MaxBatchBytes // their operations are measured one by one
	case *pb.GradeRequest:
		limit = MaxBatchBytes // a large site's truth passes 1 MiB
	}
	if size > limit {
		return status.Errorf(codes.ResourceExhausted, "the request is %d bytes, over the limit of %d MiB", size, limit>>20)
	}
	return nil
}

// itemCounter counts the items of an encoded request's lists without decoding it. It stops at
// whatever is malformed, which decoding then reports.
type itemCounter struct{ items, operations int }

var operationType = (*pb.Operation)(nil).ProtoReflect().Descriptor()

func countItems(encoded []byte, kind proto.Message) (int, error) {
	if len(encoded) <= uncountedBytes {
		return 0, nil
	}
	var counter itemCounter
	err := counter.count(encoded, kind.ProtoReflect().Descriptor())
	return counter.items, err
}

func (c *itemCounter) count(encoded []byte, message protoreflect.MessageDescriptor) error {
	for fields := message.Fields(); len(encoded) > 0; {
		number, kind, length := protowire.ConsumeField(encoded)
		if length < 0 {
			return nil
		}
		if field := fields.ByNumber(number); field != nil && kind == protowire.BytesType {
			if err := c.countField(encoded[:length], field); err != nil {
				return err
			}
		}
		encoded = encoded[length:]
	}
	return nil
}

func (c *itemCounter) countField(encoded []byte, field protoreflect.FieldDescriptor) error {
	inner := field.Message()
	if field.Cardinality() == protoreflect.Repeated {
		c.items++
	}
	if inner == operationType {
		c.operations++
	}
	switch {
	case c.operations > MaxBatchOperations:
		return ErrTooManyOperations
	case c.items > MaxRequestItems:
		return ErrTooManyItems
	case inner == nil:
		return nil
	}
	_, _, tagLength := protowire.ConsumeTag(encoded)
	value, _ := protowire.ConsumeBytes(encoded[tagLength:])
	return c.count(value, inner) // no request's type holds itself, so this ends
}
