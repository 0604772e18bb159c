// Package inflight bounds the memory that requests and replies hold on their way through a server.
package inflight

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/internal/serving/retryinfo"
)

const (
	// maxUnidentifiedBytes is all that a call may hold until it is known whose it is.
	maxUnidentifiedBytes = 64 << 10
	retryAfter           = 250 * time.Millisecond
	collectionInterval   = 3 * time.Second
)

// Budget shares bytes among tenants and their calls. A tenant may hold half of what the other tenants
// leave, and a call half of what its tenant has left. So however much some take, smaller calls find room.
type Budget struct {
	max int
	// byTenant holds an *int for each, which mu guards.
	byTenant sync.Map

	mu sync.Mutex
	// counted is held, without what any tenant has beyond its share.
	held, counted int
	collected     time.Time
}

// NewBudget makes a budget of some bytes in all.
func NewBudget(maxBytes int) *Budget { return &Budget{max: maxBytes} }

// Held counts the bytes in flight.
func (b *Budget) Held() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.held
}

// Claim is what one call holds. A nil claim accepts everything.
type Claim struct {
	// AsJSON means that the reply will be written as JSON, in which text takes more room.
	AsJSON bool

	budget     *Budget
	tenantHeld *int
	// temporary is a part of bytes.
	bytes, temporary int
}

type claimKey struct{}

// WithClaim gives a call its claim.
func WithClaim(ctx context.Context, claim *Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// FromContext gives nil outside a call.
func FromContext(ctx context.Context) *Claim {
	claim, _ := ctx.Value(claimKey{}).(*Claim)
	return claim
}

// Bind says whose an empty claim is.
func (c *Claim) Bind(budget *Budget, tenant string) {
	if c == nil {
		return
	}
	held, known := budget.byTenant.Load(tenant)
	if !known {
		held, _ = budget.byTenant.LoadOrStore(tenant, new(int))
	}
	c.budget, c.tenantHeld = budget, held.(*int)
}

// Grow takes more bytes, or fails with a status that says what to do.
func (c *Claim) Grow(bytes int) error {
	switch {
	case c == nil || bytes <= 0:
		return nil
	case c.budget == nil && c.bytes+bytes > maxUnidentifiedBytes:
		return status.Errorf(codes.ResourceExhausted, "a call that needs no token may hold at most %d KiB", maxUnidentifiedBytes>>10)
	case c.budget == nil:
		c.bytes += bytes
		return nil
	}
	b := c.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	otherTenants := b.counted - b.share(*c.tenantHeld)
	otherCalls := *c.tenantHeld - c.bytes
	tenantRoom := (b.max-otherTenants)/2 - otherCalls
	if c.bytes+bytes > tenantRoom/2 {
		return b.refuse(c.bytes + bytes)
	}
	b.add(c.tenantHeld, bytes)
	c.bytes += bytes
	return nil
}

// GrowTemporarily is Grow for bytes that are needed only until ReleaseTemporary.
func (c *Claim) GrowTemporarily(bytes int) error {
	err := c.Grow(bytes)
	if c != nil && err == nil {
		c.temporary += bytes
	}
	return err
}

// ReleaseTemporary gives back what GrowTemporarily took.
func (c *Claim) ReleaseTemporary() {
	if c != nil {
		c.giveBack(c.temporary)
	}
}

// Holds reports whether the claim has at least some bytes.
func (c *Claim) Holds(bytes int) bool { return c.bytes >= bytes }

// AlwaysFits gives a size for which there is room while the server does little else.
func (c *Claim) AlwaysFits() int {
	if c.budget == nil {
		return maxUnidentifiedBytes
	}
	return c.budget.max / 5
}

// GrowTo takes what the claim lacks of some bytes.
func (c *Claim) GrowTo(bytes int) error { return c.Grow(bytes - c.bytes) }

// Release gives everything back. The claim may be used again.
func (c *Claim) Release() {
	if c != nil {
		c.giveBack(c.bytes)
	}
}

// giveBack takes at least the temporary bytes.
func (c *Claim) giveBack(bytes int) {
	c.bytes -= bytes
	c.temporary = 0
	if c.budget == nil || bytes == 0 {
		return
	}
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.budget.add(c.tenantHeld, -bytes)
}

// add counts a tenant against the others only up to its share, which a Counter may pass.
func (b *Budget) add(tenantHeld *int, bytes int) {
	b.counted -= b.share(*tenantHeld)
	*tenantHeld += bytes
	b.counted += b.share(*tenantHeld)
	b.held += bytes
}

func (b *Budget) share(tenantHeld int) int { return min(tenantHeld, b.max/2) }

func (b *Budget) refuse(wanted int) error {
	if largest := b.max / 4; wanted > largest {
		return status.Errorf(codes.ResourceExhausted,
			"the call needs %d MiB of memory, over the limit of %d MiB (a quarter of --in-flight-mib); send less at once", wanted>>20, largest>>20)
	}
	// The replies on a connection that has broken are given back only when the collector finds them.
	if time.Since(b.collected) > collectionInterval {
		b.collected = time.Now()
		go runtime.GC()
	}
	return retryinfo.Error(retryAfter, codes.ResourceExhausted, fmt.Sprintf(
		"too many bytes of requests and replies are in flight (--in-flight-mib); try again in %s, and read any replies that are waiting", retryAfter))
}
