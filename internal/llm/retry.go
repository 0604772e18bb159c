package llm

import (
	"errors"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that is sat out. A longer one fails the call.
	maxRetryAfter = 10 * time.Minute
)

func isWorthRepeating(err error) bool {
	if failed, ok := errors.AsType[*failure](err); ok {
		return failed.isTransient()
	}
	return !errors.Is(err, errReplyTooLarge)
}

// delay gives the wait that the provider asks for, or else one that doubles with each attempt.
func delay(err error, attempts int) time.Duration {
	if failed, ok := errors.AsType[*failure](err); ok {
		if asked, ok := retryAfter(failed.header); ok {
			return asked
		}
	}
	wait := min(firstBackoff<<min(attempts-1, 10), maxBackoff)
	return wait - rand.N(wait/4) //nolint:gosec // jitter
}

func retryAfter(header http.Header) (time.Duration, bool) {
	for _, form := range []struct {
		name string
		unit time.Duration
	}{{"Retry-After-Ms", time.Millisecond}, {"Retry-After", time.Second}} {
		if count, err := strconv.ParseFloat(header.Get(form.name), 64); err == nil && count >= 0 {
			return time.Duration(min(count, 1e9) * float64(form.unit)), true
		}
	}
	at, err := http.ParseTime(header.Get("Retry-After"))
	return max(time.Until(at), 0), err == nil
}
