// Package cases keeps a server's cases, and analyses them in the background. Its errors are gRPC statuses.
package cases

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/report/obsidian"
)

const (
	// maxRunning bounds the memory of all analyses, and maxWaiting one tenant's share of the queue.
	maxRunning = 2
	maxWaiting = 16
)

var (
	errShutdown = errors.New("the server stopped")
	errTooLong  = errors.New("the time limit has passed")
)

// Config sets up a queue.
type Config struct {
	EvidenceRoot, DataDir string
	// Private lists the server's other data, which cases must not reach.
	Private []string

	Analyze Analyzer
	// Timeout bounds an analysis, from the moment that it leaves the queue.
	Timeout time.Duration
	// MaxIterations is that of Analyze's models, or 0 if it has none.
	MaxIterations int
	// Obsidian, if set, gets each case's first note.
	Obsidian *obsidian.Vault
}

// Queue is safe for concurrent use.
type Queue struct {
	config Config
	// named is the evidence root as the operator wrote it, and root is that without its links.
	named, root, folder string

	ctx   context.Context
	stop  context.CancelCauseFunc
	slots chan struct{}
	work  sync.WaitGroup

	mu sync.Mutex
	// active has the queued and running cases, by workspace.
	active map[string]*analysis
	// turns lets a tenant hold or await one slot at a time, so that its queue delays nobody else.
	turns map[Tenant]chan struct{}

	// intakes has a mutex for each Tenant, held from the search for a request_id until its case is saved.
	intakes sync.Map

	probe     sync.Mutex
	probed    time.Time
	reachable bool
}

// Open refuses an evidence root from which a case could read the server's own data.
func Open(config Config) (*Queue, error) {
	q := &Queue{config: config, slots: make(chan struct{}, maxRunning), active: map[string]*analysis{}, turns: map[Tenant]chan struct{}{}}
	q.named, _ = filepath.Abs(config.EvidenceRoot)
	var err error
	if q.root, err = evidence.RealPath(config.EvidenceRoot); err == nil {
		_, err = os.ReadDir(q.root)
	}
	if err != nil {
		return nil, fmt.Errorf("--evidence-root: %w", err)
	} else if config.DataDir == "" {
		return nil, errors.New("cases need --data-dir, for their workspaces")
	} else if q.folder, err = evidence.RealPath(filepath.Join(config.DataDir, "cases")); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	for _, path := range append(config.Private, q.folder) {
		if actual, _ := evidence.RealPath(path); path != "" && (evidence.Within(q.root, actual) || evidence.Within(actual, q.root)) {
			return nil, fmt.Errorf("--evidence-root overlaps %s, the server's own data, which a case could then read", path)
		}
	}
	q.finishDeleting()
	q.ctx, q.stop = context.WithCancelCause(context.Background())
	return q, os.MkdirAll(q.folder, 0o700)
}

// Close interrupts the analyses, and waits for them until ctx ends.
func (q *Queue) Close(ctx context.Context) {
	q.mu.Lock()
	q.stop(errShutdown)
	q.mu.Unlock()
	stopped := make(chan struct{})
	go func() {
		q.work.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
}

// Health asks Obsidian at most every ten seconds, since anyone may call it.
func (q *Queue) Health(ctx context.Context) *pb.GetHealthResponse {
	q.probe.Lock()
	defer q.probe.Unlock()
	if q.config.Obsidian != nil && time.Since(q.probed) > 10*time.Second {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		q.reachable, q.probed = q.config.Obsidian.Reachable(ctx), time.Now()
	}
	return &pb.GetHealthResponse{Ok: true, CasesEnabled: true, ModelsEnabled: q.config.MaxIterations > 0, ObsidianConfigured: q.config.Obsidian != nil, ObsidianReachable: q.reachable}
}

// Tenant is the queue as one tenant sees it.
type Tenant struct {
	queue               *Queue
	named, root, folder string
}

// For takes the empty name on a server without tenants.
func (q *Queue) For(name string) Tenant {
	if name == "" {
		return Tenant{q, q.named, q.root, filepath.Join(q.folder, "open")}
	}
	return Tenant{q, filepath.Join(q.named, name), filepath.Join(q.root, name), filepath.Join(q.folder, "tenant-"+name)}
}
