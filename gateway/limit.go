package gateway

import (
	"bytes"
	"fmt"
	"io"
	"net/http"

	"google.golang.org/grpc/codes"
)

// Most clients send their whole body before they read. Unless it is taken off their hands, they
// see a broken pipe and not the refusal.
const maxDiscardBytes = 128 << 20

// limitBody refuses a body over the limit before anything parses it.
func limitBody(limit int64, next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		size, sent := r.ContentLength, r.Body
		if size < 0 {
			body, err := io.ReadAll(io.LimitReader(sent, limit+1))
			if err != nil {
				writeError(w, r, http.StatusBadRequest, codes.InvalidArgument, "the request's body was cut short")
				return
			}
			size, r.Body = int64(len(body)), io.NopCloser(bytes.NewReader(body))
		}
		if size <= limit {
			next.ServeHTTP(w, r)
			return
		}
		if r.Header.Get("Expect") == "" && size <= maxDiscardBytes {
			_, _ = io.CopyN(io.Discard, sent, maxDiscardBytes)
		}
		writeError(w, r, http.StatusRequestEntityTooLarge, codes.ResourceExhausted, fmt.Sprintf("the request is over the limit of %.0f MiB", float64(limit)/(1<<20)))
	}
}
