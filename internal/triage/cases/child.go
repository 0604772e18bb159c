package cases

import (
	"bytes"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"regexp"
	"time"

	"github.com/postmortem/postmortem/internal/triage"
)

// Child does each job in a new process of this same program, so that evidence which crashes,
// hangs or bloats a parser costs the server nothing but that case.
type Child[Settings any] struct {
	// Args make the program call RunChild.
	Args []string
	// Settings go to the child through a pipe, since they may hold keys.
	Settings  Settings
	MemoryMiB int
	// Grace is how long a child that is told to stop may take to write what it has.
	Grace  time.Duration
	Logger *slog.Logger
}

// order is the first message to a child. Any later one tells it to stop. The messages are gobs,
// which keep file names that are not UTF-8.
type order[Settings any] struct {
	Job       Job
	Settings  Settings
	MemoryMiB int
	// Scratch is the child's own folder for temporary files, if it has one.
	Scratch string
}

// message is from a child. Its last one is Final.
type message struct {
	Progress Progress
	Warning  string

	Final   bool
	Outcome *Outcome
	Error   string
}

// Analyze is an Analyzer.
func (c *Child[Settings]) Analyze(ctx context.Context, job Job, report func(Progress)) (*Outcome, error) {
	cmd, err := sameProgram(c.Args)
	if err != nil {
		return nil, err
	}
	scratch := makeScratch(job)
	if scratch != "" {
		cmd.Env = append(os.Environ(), "TMPDIR="+scratch)
		defer os.RemoveAll(scratch)
	}
	var stderr head
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("the analysis could not be started: %w", err)
	}

	ended := make(chan *message)
	go func() { ended <- c.listen(stdout, job, report) }()
	ctx, finished := context.WithCancel(ctx)
	defer finished()
	go instruct(ctx, stdin, order[Settings]{job, c.Settings, c.MemoryMiB, scratch})
	final := c.await(ctx, cmd.Process, ended)
	// The group may still hold programs that the child started.
	killGroup(cmd.Process)
	exit := cmd.Wait()

	switch {
	case final == nil:
		triage.DiscardUnfinished(job.Workspace)
		return nil, c.explain(ctx, job, exit, stderr.String())
	case final.Error != "" || final.Outcome == nil:
		return final.Outcome, errors.New(final.Error)
	}
	return final.Outcome, nil
}

// instruct sends the order and, when ctx ends, the word to stop. Closing the pipe ends a child that has no order.
func instruct(ctx context.Context, stdin io.WriteCloser, order any) {
	orders := gob.NewEncoder(stdin)
	if orders.Encode(order) != nil {
		_ = stdin.Close()
		return
	}
	<-ctx.Done()
	_ = orders.Encode(true) // the child may have ended
}

// listen gives nil if the child ends without a final message.
func (c *Child[Settings]) listen(stdout io.Reader, job Job, report func(Progress)) *message {
	for messages := gob.NewDecoder(stdout); ; {
		var m message
		switch err := messages.Decode(&m); {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			c.Logger.Error("an analysis sent a broken message", "case", job.Workspace, "cause", err)
			return nil
		case m.Final:
			return &m
		case m.Warning != "":
			c.Logger.Warn(m.Warning, "case", job.Workspace)
		default:
			report(m.Progress)
		}
	}
}

// await kills a child that outstays its grace.
func (c *Child[Settings]) await(ctx context.Context, child *os.Process, ended <-chan *message) *message {
	select {
	case final := <-ended:
		return final
	case <-ctx.Done():
	}
	select {
	case final := <-ended:
		return final
	case <-time.After(c.Grace):
		killGroup(child)
		return <-ended
	}
}

// outOfMemory matches what Go's runtime says as it dies of the limit.
var outOfMemory = regexp.MustCompile(`(?m)^(fatal error|runtime): .*(out of memory|cannot allocate memory)`)

// collectorFault matches its other way of dying: Go 1.26's collector uses a queue that it failed to allocate.
var collectorFault = regexp.MustCompile(`^SIGSEGV.*\n.* addr=0x0\n\ngoroutine 0 .*\nruntime\.\(\*spanQueue\)`)

// explain says why a child gave no final message.
func (c *Child[Settings]) explain(ctx context.Context, job Job, exit error, stderr string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if outOfMemory.MatchString(stderr) || collectorFault.MatchString(stderr) {
		c.Logger.Warn("an analysis reached its memory limit", "case", job.Workspace, "mib", c.MemoryMiB)
		return fmt.Errorf("the analysis needed more than its %d MiB of memory; the server's --case-memory-mib sets the limit", c.MemoryMiB)
	}
	c.Logger.Error("an analysis broke", "case", job.Workspace, "cause", exit, "stderr", stderr)
	if stderr == "" {
		return fmt.Errorf("the analysis ended unexpectedly (%w); the machine may have run out of memory", exit)
	}
	return fmt.Errorf("the analysis ended unexpectedly (%w); the server's log has more", exit)
}

// makeScratch gives a folder that can be removed after a child is killed. It gives "" where none
// can be made, which the child then finds out for itself if it needs one.
func makeScratch(job Job) string {
	if triage.CheckOutside(job.Evidence, os.TempDir()) != nil {
		return ""
	}
	folder, _ := os.MkdirTemp("", "postmortem-case-")
	return folder
}

// head keeps the start of what is written to it, which is where a crash names its cause.
type head struct{ kept bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	const limit = 8 << 10
	h.kept.Write(p[:min(len(p), limit-h.kept.Len())])
	return len(p), nil
}

func (h *head) String() string { return h.kept.String() }
