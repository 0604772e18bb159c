package server

import (
	"fmt"
	"math"
	"sync"
	"time"

	"google.golang.org/grpc/codes"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/worldgen"
)

// What calls cost, in steps.
const (
	stepCost = 1
	// worldCost is for a call that may have to make a world.
	worldCost = 20
	// shellCost is for running a command, which may read the whole host.
	shellCost = 20
)

// siteBytesPerStep prices work on a whole site, whose size a caller chooses and may be many times a host's.
const siteBytesPerStep = 100_000

const closingCredit = 10 * time.Second

// bucket holds a tenant to a rate, with a second's worth in hand. A call is let in whenever the
// tenant owes nothing, so a batch of any size passes whole, and is paid for afterwards.
type bucket struct {
	mu sync.Mutex
	// paidUntil is when all that has been let in will have been paid for.
	paidUntil time.Time
}

// spend refuses without charging, and says when to come back.
func (c *caller) spend(cost int) error { return c.spendOnCredit(cost, 0) }

// charge is for work that is already under way.
func (c *caller) charge(cost int) { _ = c.spendOnCredit(cost, math.MaxInt64/2) }

// chargeForSite adds to the cost of making a world, or of going through all of it, if it is a site.
func (c *caller) chargeForSite(world *worldgen.World) {
	if world.Task.Behaviour().AsksRemedies {
		c.charge(world.Footprint() / siteBytesPerStep)
	}
}

func (c *caller) spendOnCredit(cost int, credit time.Duration) error {
	if c.bucket == nil {
		return nil
	}
	b, now := c.bucket, time.Now()
	b.mu.Lock()
	defer b.mu.Unlock()
	if full := now.Add(-time.Second); b.paidUntil.Before(full) {
		b.paidUntil = full
	}
	if wait := b.paidUntil.Sub(now) - credit; wait > 0 {
		wait = wait.Truncate(time.Millisecond) + time.Millisecond
		return retryinfo.Error(wait, codes.ResourceExhausted, fmt.Sprintf("the tenant is over its rate of %d steps a second; try again in %s", c.Rate, wait))
	}
	b.paidUntil = b.paidUntil.Add(time.Duration(cost) * time.Second / time.Duration(c.Rate))
	return nil
}

// costOf counts a reset as a step if it will only be refused.
func (c *caller) costOf(operations ...*pb.Operation) (cost int) {
	for _, operation := range operations {
		if cost += stepCost; operation.GetResetEpisode() != nil && c.has(store.Runner) {
			cost += worldCost - stepCost
		}
	}
	return max(cost, stepCost)
}
