package store

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// writersPerTenant also keeps one tenant from taking every connection.
	writersPerTenant = 2
	// A write is shared, so it has a limit of its own and not its callers'.
	writeTimeout   = 20 * time.Second
	maxSharedWrite = 1024
)

// writeQueue lets a tenant's simultaneous calls share a statement and a commit, which cost far
// more than a row does. Nobody waits for company: a call shares only what queued up while
// earlier writes were under way.
type writeQueue struct {
	mu      sync.Mutex
	waiting []*queuedWrite
	writers int
}

type queuedWrite struct {
	ctx     context.Context
	changes []*Change
	// done is closed once written, which is sorted, and err are set.
	done    chan struct{}
	written []string
	err     error
}

// write gives, in order, ids among which are those that its changes created or appended to.
func (q *writeQueue) write(ctx context.Context, c *connection, tenant string, changes []*Change) ([]string, error) {
	own := &queuedWrite{ctx: ctx, changes: changes, done: make(chan struct{})}
	q.mu.Lock()
	if q.waiting = append(q.waiting, own); q.writers < writersPerTenant {
		q.writers++
		go q.drain(c, tenant) //nolint:gosec // it serves other callers too
	}
	q.mu.Unlock()
	<-own.done // even if ctx ends, since the writer reads the changes
	return own.written, own.err
}

func (q *writeQueue) drain(c *connection, tenant string) {
	for {
		sharing, changes := q.next()
		if sharing == nil {
			return
		}
		// In one order, so that two statements do not lock rows against each other.
		slices.SortStableFunc(changes, func(a, b *Change) int { return strings.Compare(a.Episode.ID, b.Episode.ID) })
		ctx, cancel := context.WithTimeout(context.Background(), writeTimeout)
		written, err := c.write(ctx, tenant, now(), changes)
		cancel()
		if slices.Sort(written); err != nil {
			err = unavailable(err)
		}
		for _, w := range sharing {
			w.written, w.err = written, err
			close(w.done)
		}
	}
}

// next takes the leading writes that are on different episodes. If there are none, the writer retires.
func (q *writeQueue) next() (sharing []*queuedWrite, changes []*Change) {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken := map[string]bool{}
	for ; len(q.waiting) > 0 && len(changes) < maxSharedWrite; q.waiting[0], q.waiting = nil, q.waiting[1:] {
		w := q.waiting[0]
		if w.err = w.ctx.Err(); w.err != nil {
			close(w.done)
			continue
		}
		if slices.ContainsFunc(w.changes, func(c *Change) bool { return taken[c.Episode.ID] }) {
			break
		}
		for _, change := range w.changes {
			taken[change.Episode.ID] = true
		}
		sharing, changes = append(sharing, w), append(changes, w.changes...)
	}
	if sharing == nil {
		q.writers--
	}
	return sharing, changes
}
