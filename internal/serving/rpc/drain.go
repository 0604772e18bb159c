package rpc

import (
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

// endWhen ends network streams once draining is closed, so that idle ones do not hold up a
// shutdown. A request that the handler has received is answered first. It also ends one on which
// no message has passed for a while.
func endWhen(draining <-chan struct{}, idle time.Duration) grpc.StreamServerInterceptor {
	return func(impl any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
		// Only returning can interrupt a handler that waits for a message, so it runs aside.
		guarded, ended := &drainingStream{ServerStream: stream}, make(chan error, 1)
		go func() {
			defer guarded.release()
			ended <- handle(impl, guarded)
		}()
		ticker := time.NewTicker(idle)
		defer ticker.Stop()
		for {
			select {
			case err := <-ended:
				return err
			case <-ticker.C:
				if !guarded.used.Swap(false) {
					return status.Error(codes.DeadlineExceeded, "the stream was idle for too long")
				}
			case <-draining:
				guarded.busy.Lock()
				defer guarded.busy.Unlock()
				guarded.stopped = true
				return errShuttingDown
			}
		}
	}
}

// drainingStream is busy from a request's arrival until its answer is sent.
type drainingStream struct {
	grpc.ServerStream
	busy    sync.Mutex
	stopped bool
	used    atomic.Bool
	// holding belongs to the handler's goroutine.
	holding bool
}

func (s *drainingStream) hold() error {
	s.used.Store(true)
	if !s.holding {
		s.busy.Lock()
		s.holding = true
	}
	if s.stopped {
		return errShuttingDown
	}
	return nil
}

func (s *drainingStream) release() {
	if s.holding {
		s.holding = false
		s.busy.Unlock()
	}
}

func (s *drainingStream) RecvMsg(into any) error {
	s.release()
	if err := s.ServerStream.RecvMsg(into); err != nil {
		return err
	}
	return s.hold()
}

func (s *drainingStream) SendMsg(message any) error {
	defer s.release()
	if err := s.hold(); err != nil {
		return err
	}
	return s.ServerStream.SendMsg(message)
}
