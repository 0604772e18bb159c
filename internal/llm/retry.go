package llm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	firstBackoff = 500 * time.Millisecond
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that is sat out. A longer one fails the call.
	maxRetryAfter = 10 * time.Minute
	maxErrorChars = 400
	// Shorter keys are placeholders, such as "EMPTY" or "anything". Masking one where it is an
	// ordinary word would garble an error, or change what a model does.
	minSecretInErrors  = 8
	minSecretInReplies = 20
)

// patient repeats attempts and keeps secrets out of what they give. The SDKs' own retries are off:
// they differ on time-outs, and neither repeats a 200 that holds no reply.
type patient struct {
	attempt                     func(context.Context, *Conversation) (*Reply, error)
	config                      Config
	hideInErrors, hideInReplies *strings.Replacer
}

func withRetries(config Config, attempt func(context.Context, *Conversation) (*Reply, error)) Model {
	secrets := []string{config.APIKey}
	if address, err := url.Parse(config.BaseURL); err == nil {
		password, _ := address.User.Password()
		secrets = append(secrets, address.User.Username(), password, address.RawQuery)
	}
	return &patient{attempt, config, hider(secrets, minSecretInErrors), hider(secrets, minSecretInReplies)}
}

func hider(secrets []string, minBytes int) *strings.Replacer {
	var pairs []string
	for _, secret := range secrets {
		if len(secret) >= minBytes {
			pairs = append(pairs, secret, "[hidden]")
		}
	}
	return strings.NewReplacer(pairs...)
}

func (p *patient) Complete(ctx context.Context, conversation *Conversation) (*Reply, error) {
	for attempts := 1; ; attempts++ {
		reply, err := p.once(ctx, conversation)
		if err == nil || ctx.Err() != nil {
			return reply, err
		}
		wait, worthRepeating := delay(err, attempts)
		err = fmt.Errorf("%.*s", maxErrorChars, oneLine(p.hideInErrors.Replace(err.Error())))
		// If even the opening does not fit, the settings are at fault and not the model.
		if !worthRepeating && len(conversation.Turns) > 0 && contextFull.MatchString(err.Error()) {
			return nil, ErrContextFull
		}
		if wait > maxRetryAfter {
			return nil, fmt.Errorf("%w (it asks for a wait of %s, over the limit of %s)", err, wait, maxRetryAfter)
		}
		if !worthRepeating || attempts > p.config.Retries {
			return nil, fmt.Errorf("%w (attempt %d)", err, attempts)
		}
		if p.config.OnRetry != nil {
			p.config.OnRetry(err, wait)
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (p *patient) once(ctx context.Context, conversation *Conversation) (*Reply, error) {
	limited, cancel := context.WithTimeout(ctx, p.config.Timeout)
	defer cancel()
	reply, err := p.attempt(limited, conversation)
	switch {
	case ctx.Err() != nil && err != nil:
		return nil, ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return nil, fmt.Errorf("the provider did not answer within %s", p.config.Timeout)
	case err != nil:
		return nil, notJSON(err)
	}
	// Through JSON, which reaches every field and leaves the reply as a stored one would be.
	text, err := json.Marshal(reply, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	clean := new(Reply)
	if err == nil {
		err = json.Unmarshal([]byte(p.hideInReplies.Replace(string(text))), clean, jsontext.AllowDuplicateNames(true))
	}
	return clean, err
}

func delay(err error, attempts int) (wait time.Duration, worthRepeating bool) {
	wait = min(firstBackoff<<min(attempts-1, 10), maxBackoff)
	wait -= rand.N(wait / 4) //nolint:gosec // jitter
	refused, ok := errors.AsType[*refusal](err)
	if !ok {
		return wait, true
	}
	code := refused.response.StatusCode
	if code < 500 && code != http.StatusTooManyRequests && code != http.StatusRequestTimeout && code != http.StatusConflict {
		return 0, false
	}
	if asked, ok := retryAfter(refused.response.Header); ok {
		return asked, true
	}
	return wait, true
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
