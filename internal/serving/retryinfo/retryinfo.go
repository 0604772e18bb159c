// Package retryinfo writes and reads the detail of a gRPC status that says when to try again.
package retryinfo

import (
	"time"

	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"
)

// Error makes an error that says when the same call may succeed. A wait of 0 says nothing.
func Error(wait time.Duration, code codes.Code, message string) error {
	failure := status.New(code, message)
	if wait > 0 {
		if detailed, err := failure.WithDetails(&errdetails.RetryInfo{RetryDelay: durationpb.New(wait)}); err == nil {
			failure = detailed
		}
	}
	return failure.Err()
}

// Delay reads what Error wrote.
func Delay(err error) (wait time.Duration, given bool) {
	if err == nil {
		return 0, false
	}
	for _, detail := range status.Convert(err).Details() {
		if info, ok := detail.(*errdetails.RetryInfo); ok {
			return info.GetRetryDelay().AsDuration(), true
		}
	}
	return 0, false
}
