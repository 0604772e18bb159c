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

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const (
	// maxRunning bounds the server's memory, and maxWaiting one tenant's share of the queue.
	maxRunning = 2
	maxWaiting = 16
)

var (
	errOff      = status.Error(codes.NotFound, "cases are off; start the server with --evidence-root DIR")
	errShutdown = errors.New("the server stopped")
)

// Desk is safe for concurrent use. A nil one refuses everything.
type Desk struct {
	// named is the evidence root as the operator wrote it, and root is that without its links.
	named, root, folder string
	// template has the models and the Obsidian of every case.
	template triage.Case

	ctx   context.Context
	stop  context.CancelCauseFunc
	slots chan struct{}
	work  sync.WaitGroup

	mu sync.Mutex
	// active has the queued and running cases, by workspace.
	active map[string]*analysis
	// turns lets a tenant hold or await one slot at a time, so that its queue delays nobody else.
	turns map[Tenant]chan struct{}

	probe     sync.Mutex
	probed    time.Time
	reachable bool
}

// Open takes the folder of the evidence, the one for the server's data, and any other path that cases must not reach.
func Open(evidenceRoot, dataDir string, template triage.Case, private ...string) (*Desk, error) {
	d := &Desk{template: template, slots: make(chan struct{}, maxRunning), active: map[string]*analysis{}, turns: map[Tenant]chan struct{}{}}
	d.named, _ = filepath.Abs(evidenceRoot)
	var err error
	if d.root, err = evidence.RealPath(evidenceRoot); err == nil {
		_, err = os.ReadDir(d.root)
	}
	if err != nil {
		return nil, fmt.Errorf("--evidence-root: %w", err)
	} else if dataDir == "" {
		return nil, errors.New("cases need --data-dir, for their workspaces")
	} else if d.folder, err = evidence.RealPath(filepath.Join(dataDir, "cases")); err != nil {
		return nil, fmt.Errorf("--data-dir: %w", err)
	}
	for _, path := range append(private, d.folder) {
		if actual, _ := evidence.RealPath(path); path != "" && (evidence.Within(d.root, actual) || evidence.Within(actual, d.root)) {
			return nil, fmt.Errorf("--evidence-root overlaps %s, the server's own data, which a case could then read", path)
		}
	}
	d.ctx, d.stop = context.WithCancelCause(context.Background())
	return d, os.MkdirAll(d.folder, 0o700)
}

// Close interrupts the analyses, and waits for them until ctx ends.
func (d *Desk) Close(ctx context.Context) {
	if d == nil {
		return
	}
	d.mu.Lock()
	d.stop(errShutdown)
	d.mu.Unlock()
	stopped := make(chan struct{})
	go func() {
		d.work.Wait()
		close(stopped)
	}()
	select {
	case <-stopped:
	case <-ctx.Done():
	}
}

// Health asks Obsidian at most every ten seconds, since anyone may call it.
func (d *Desk) Health(ctx context.Context) *pb.GetHealthResponse {
	if d == nil {
		return &pb.GetHealthResponse{Ok: true}
	}
	d.probe.Lock()
	defer d.probe.Unlock()
	if d.template.Obsidian != nil && time.Since(d.probed) > 10*time.Second {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
		defer cancel()
		d.reachable, d.probed = d.template.Obsidian.Reachable(ctx), time.Now()
	}
	return &pb.GetHealthResponse{Ok: true, CasesEnabled: true, ModelsEnabled: d.template.Models != nil, ObsidianConfigured: d.template.Obsidian != nil, ObsidianReachable: d.reachable}
}

// Tenant is the desk as one tenant sees it.
type Tenant struct {
	desk                *Desk
	named, root, folder string
}

// For takes the empty name on a server without tenants.
func (d *Desk) For(name string) Tenant {
	switch {
	case d == nil:
		return Tenant{}
	case name == "":
		return Tenant{d, d.named, d.root, filepath.Join(d.folder, "open")}
	}
	return Tenant{d, filepath.Join(d.named, name), filepath.Join(d.root, name), filepath.Join(d.folder, "tenant-"+name)}
}
