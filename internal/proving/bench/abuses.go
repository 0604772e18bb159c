package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/proving/store"
)

// Abuse is how a server of its own stood up to one tenant's attempt to fill its memory.
type Abuse struct {
	Name string `json:"name"`
	// Calls is how many were made at once, of which some were Refused in whole or in part.
	Calls   int `json:"calls"`
	Refused int `json:"refused"`
	// Refusal is the message of the median refusal, by the time that it took to come.
	Refusal       string  `json:"refusal"`
	RefusalMillis float64 `json:"refusal_ms"`
	// LargestReplyBytes is counted as the reply was encoded.
	LargestReplyBytes int     `json:"largest_reply_bytes"`
	PeakBytes         float64 `json:"peak_bytes"`
	// OtherTenantMillis is the longest that another tenant took meanwhile for a batch of ten-step episodes.
	OtherTenantMillis float64 `json:"other_tenant_ms"`
}

// abuser has an agent's token, and an episode whose last step gives a large reply.
type abuser struct {
	target *child
	token  string
	// unread is closed once the replies may be read.
	unread chan struct{}
	// answered counts down the calls whose replies have begun, or that have failed.
	answered sync.WaitGroup
	runner   *client.Client

	mu       sync.Mutex
	started  time.Time
	result   Abuse
	refusals []refusedCall
}

type refusedCall struct {
	message string
	took    time.Duration
}

// otherEpisodes is the size of the other tenant's batches, which its default rate allows.
const otherEpisodes = 16

func (c Config) abuses(ctx context.Context) (results []Abuse, _ error) {
	for _, kind := range abuseKinds {
		c.say(kind.name)
		result, err := c.withstand(ctx, kind)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", kind.name, err)
		}
		results = append(results, result)
	}
	return results, nil
}

// newTenants gives the abuser's tokens and the other tenant's.
func newTenants(ctx context.Context, address string) (agent, runner, other string, _ error) {
	stored, err := store.Open(ctx, address)
	if err != nil {
		return "", "", "", err
	}
	agent, agentErr := stored.CreateToken(ctx, "abuser", store.Agent, "")
	runner, runnerErr := stored.CreateToken(ctx, "abuser", store.Runner, "")
	other, otherErr := stored.CreateToken(ctx, "other", store.Runner, "")
	return agent, runner, other, errors.Join(agentErr, runnerErr, otherErr, stored.Close())
}

func (c Config) withstand(ctx context.Context, kind abuseKind) (Abuse, error) {
	address, remove, err := newSQLiteStore()
	if err != nil {
		return Abuse{}, err
	}
	defer remove()
	agentToken, runnerToken, otherToken, err := newTenants(ctx, address)
	if err != nil {
		return Abuse{}, err
	}
	target, err := startChild(ctx, c.ChildCommand, setup{Store: address, Auth: true})
	if err != nil {
		return Abuse{}, err
	}
	defer target.stop()
	conn, err := dialWithoutReading(target.GRPC)
	if err != nil {
		return Abuse{}, err
	}
	defer conn.Close()
	runner, runnerErr := client.Dial(target.GRPC, client.WithToken(runnerToken))
	other, otherErr := client.Dial(target.GRPC, client.WithToken(otherToken))
	if err := cmp.Or(runnerErr, otherErr); err != nil {
		return Abuse{}, err
	}
	defer runner.Close()
	defer other.Close()

	a := &abuser{target: target, token: agentToken, runner: runner, unread: make(chan struct{}), result: Abuse{Name: kind.name, Calls: kind.calls}}
	if err := a.run(ctx, kind, conn, other); err != nil {
		return Abuse{}, err
	}
	a.result.Refused = len(a.refusals)
	if a.result.Refused > 0 {
		slices.SortFunc(a.refusals, func(x, y refusedCall) int { return cmp.Compare(x.took, y.took) })
		median := a.refusals[a.result.Refused/2]
		a.result.Refusal, a.result.RefusalMillis = median.message, millis(median.took)
	}
	a.result.PeakBytes, err = target.peakBytes()
	return a.result, err
}

// run has the other tenant play while the calls are made, and once more while their replies lie unread.
func (a *abuser) run(ctx context.Context, kind abuseKind, conn *grpc.ClientConn, other *client.Client) error {
	call, err := kind.prepare(ctx, a, conn)
	if err != nil {
		return err
	}
	var calls sync.WaitGroup
	defer calls.Wait()
	defer close(a.unread)
	a.started = time.Now()
	a.answered.Add(kind.calls)
	for range kind.calls {
		calls.Go(call)
	}
	answered := make(chan struct{})
	calls.Go(func() {
		a.answered.Wait()
		close(answered)
	})
	for last := false; !last; {
		select {
		case <-answered:
			last = true
		case <-time.After(100 * time.Millisecond):
		}
		began := time.Now()
		if _, err := playAll(ctx, other, resets(0, otherEpisodes), tenSteps); err != nil {
			return fmt.Errorf("the other tenant failed: %w", err)
		}
		a.result.OtherTenantMillis = max(a.result.OtherTenantMillis, millis(time.Since(began)))
	}
	return nil
}

func millis(d time.Duration) float64 { return d.Seconds() * 1000 }

// pause notes when a call's reply began, and waits until it may be read.
func (a *abuser) pause() (began time.Duration) {
	began = time.Since(a.started)
	a.answered.Done()
	<-a.unread
	return began
}

// note takes an empty message for a call that was served in full.
func (a *abuser) note(began time.Duration, replyBytes int, message string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := &a.result
	r.LargestReplyBytes = max(r.LargestReplyBytes, replyBytes)
	if message == "" {
		return
	}
	a.refusals = append(a.refusals, refusedCall{message, began})
}
