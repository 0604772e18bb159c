package gateway

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"

	"github.com/postmortem/postmortem/internal/serving/inflight"
	"github.com/postmortem/postmortem/internal/serving/rpc"
)

const (
	// Most clients send their whole body before they read. Unless it is taken off their hands, they
	// see a broken pipe and not the refusal.
	maxDiscardBytes = 128 << 20
	// A message up to this size takes no more than its connection's own buffers, so it is not counted.
	smallMessageBytes = 16 << 10
	// requestCopies is how often a request's text is in memory: as read, in the parser, and decoded.
	requestCopies = 4
)

// requestLimits counts what the gateway holds for a caller against their tenant's share of memory.
type requestLimits struct {
	// claimer is nil if the services are in another process.
	claimer rpc.Claimer
}

func newRequestLimits(conn grpc.ClientConnInterface) requestLimits {
	claimer, _ := conn.(rpc.Claimer)
	return requestLimits{claimer}
}

// claim fails if the caller that ctx names is unknown, or has no room.
func (l requestLimits) claim(ctx context.Context, size int) (*inflight.Claim, error) {
	if l.claimer == nil {
		return nil, nil
	}
	claim, err := l.claimer.NewClaim(ctx)
	if err != nil {
		return nil, err
	}
	return claim, claim.Grow(size)
}

// hold counts a reply while it is written, which takes as long as the client likes.
func (l requestLimits) hold(ctx context.Context, size int) *inflight.Counter {
	if size <= smallMessageBytes {
		return nil
	}
	claim, _ := l.claim(ctx, 0) // a token that was just revoked still gets its reply
	held := claim.NewCounter()
	held.Add(size)
	return held
}

// limit refuses a body before anything parses it, if it is too large, if its sender has no valid
// token or no room, or if it would take far more memory once parsed.
func (l requestLimits) limit(maxBytes int64, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		ctx, release := rpc.ForJSONReply(r.Context())
		defer release()
		r = r.WithContext(ctx)
		switch size := r.ContentLength; {
		case size > maxBytes:
			discardBody(r)
			writeTooLarge(w, r, maxBytes)
		case size >= 0 && size <= smallMessageBytes:
			next.ServeHTTP(w, r)
		default:
			l.serveLarge(w, r, maxBytes, next)
		}
	}
}

// serveLarge also takes a body of unknown size. If that is not small, it is counted as the largest allowed.
func (l requestLimits) serveLarge(w http.ResponseWriter, r *http.Request, maxBytes int64, next http.Handler) {
	var (
		claim *inflight.Claim
		body  bytes.Buffer
		err   error
	)
	defer func() { claim.Release() }()
	expected := r.ContentLength
	if expected < 0 {
		expected = maxBytes
		_, err = body.ReadFrom(io.LimitReader(r.Body, smallMessageBytes+1))
	}
	isLarge := r.ContentLength > 0 || body.Len() > smallMessageBytes
	if isLarge && err == nil {
		if claim, err = l.claim(asSender(r.Context(), r), requestCopies*int(expected)); err != nil {
			discardBody(r)
			writeStatus(w, r, err)
			return
		}
		body.Grow(int(max(r.ContentLength, 0)) + bytes.MinRead)
		_, err = body.ReadFrom(io.LimitReader(r.Body, maxBytes+1))
	}
	switch {
	case err != nil:
		writeError(w, r, http.StatusBadRequest, codes.InvalidArgument, "the request's body was cut short")
		return
	case int64(body.Len()) > maxBytes:
		discardBody(r)
		writeTooLarge(w, r, maxBytes)
		return
	}
	if err := admitItems(claim, r.URL.Path, body.Bytes()); err != nil {
		writeStatus(w, r, err)
		return
	}
	r.Body = io.NopCloser(&body)
	next.ServeHTTP(w, r)
}

// discardBody does nothing if the client is waiting to be told to send it.
func discardBody(r *http.Request) {
	isWaiting := r.Header.Get("Expect") != "" && r.ContentLength >= 0
	if !isWaiting && r.ContentLength <= maxDiscardBytes {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscardBytes)
	}
}

func writeTooLarge(w http.ResponseWriter, r *http.Request, maxBytes int64) {
	cause := fmt.Sprintf("the request is over the limit of %.0f MiB", float64(maxBytes)/(1<<20))
	writeError(w, r, http.StatusRequestEntityTooLarge, codes.ResourceExhausted, cause)
}
