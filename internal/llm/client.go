package llm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
)

// protocol makes one attempt in one provider's wire format.
type protocol interface {
	attempt(ctx context.Context, conversation *Conversation) (*Reply, error)
}

// client does what every protocol needs: it repeats attempts, tells a failed turn from an
// outage, and keeps secrets out of both.
type client struct {
	protocol                protocol
	config                  Config
	maskErrors, maskReplies *strings.Replacer
	truncationWarning       sync.Once
}

func newClient(config Config, protocol protocol) *client {
	secrets := secretsOf(config)
	return &client{
		protocol:    protocol,
		config:      config,
		maskErrors:  newMasker(secrets, minSecretInErrors),
		maskReplies: newMasker(secrets, minSecretInReplies),
	}
}

func (c *client) Complete(ctx context.Context, conversation *Conversation) (*Reply, error) {
	for attempts := 1; ; attempts++ {
		reply, err := c.attempt(ctx, conversation)
		if err == nil {
			return c.finish(conversation, reply)
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		cause, wait := c.printable(err.Error()), delay(err, attempts)
		if !isWorthRepeating(err) || attempts > c.config.Retries {
			return nil, fmt.Errorf("%s (attempt %d)%s", cause, attempts, advice(err))
		}
		if wait > maxRetryAfter {
			return nil, fmt.Errorf("%s (it asks for a wait of %s, over the limit of %s)", cause, wait, maxRetryAfter)
		}
		c.config.Warn(fmt.Sprintf("%s; trying again in %s", cause, wait.Round(100*time.Millisecond)))
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// advice follows a failure that the user's own settings usually cause.
func advice(err error) string {
	failed, ok := errors.AsType[*failure](err)
	switch {
	case ok && failed.status == http.StatusUnauthorized:
		return "; check the API key"
	case ok && failed.status == http.StatusNotFound:
		return "; check --model and the base URL"
	}
	return ""
}

func (c *client) attempt(ctx context.Context, conversation *Conversation) (*Reply, error) {
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	reply, err := c.protocol.attempt(ctx, conversation)
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, fmt.Errorf("the provider did not answer within %s; --request-timeout sets that limit", c.config.Timeout)
	}
	if failed, ok := errors.AsType[*failure](err); ok {
		if stop := failed.stop(); stop != "" {
			return &Reply{Text: failed.generation, Stop: stop, StopDetail: failed.message}, nil
		}
	}
	return reply, err
}

func (c *client) finish(conversation *Conversation, reply *Reply) (*Reply, error) {
	reply.StopDetail = c.printable(reply.StopDetail)
	if reply.Stop != "" {
		reply.Calls = nil
	}
	// The model has written nothing yet, so the settings are at fault.
	if reply.Stop == StopContextFull && len(conversation.Turns) == 0 && reply.Usage.Output == 0 {
		return nil, fmt.Errorf("even the first request does not fit the model's context: %s", reply.StopDetail)
	}
	reply.InputTruncated = conversation.wasTruncated(reply.Usage.Input)
	if reply.InputTruncated {
		c.truncationWarning.Do(func() { c.config.Warn(truncationWarning(reply.Usage.Input)) })
	}
	return c.masked(reply)
}

func (c *client) printable(text string) string { return oneLine(c.maskErrors.Replace(text)) }

// masked goes through JSON, which reaches every field and leaves the reply as a stored one would be.
func (c *client) masked(reply *Reply) (*Reply, error) {
	text, err := json.Marshal(reply, anyJSON)
	if err != nil {
		return nil, err
	}
	clean := new(Reply)
	return clean, json.Unmarshal([]byte(c.maskReplies.Replace(string(text))), clean, anyJSON)
}
