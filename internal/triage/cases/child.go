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
	"os/exec"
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
	defer useOwnTemporaryFolder(cmd, job)()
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
	go c.instruct(ctx, stdin, job)
	final := c.await(ctx, cmd.Process, ended)
	// The group may still hold programs that the child started.
	killGroup(cmd.Process)
	exit := cmd.Wait()

	switch {
	case final == nil:
		return nil, c.explain(ctx, job, exit, stderr.String())
	case final.Error != "":
		return final.Outcome, errors.New(final.Error)
	}
	return final.Outcome, nil
}

// instruct sends the order and, when ctx ends, the word to stop. Closing the pipe ends a child that has no order.
func (c *Child[Settings]) instruct(ctx context.Context, stdin io.WriteCloser, job Job) {
	orders := gob.NewEncoder(stdin)
	if orders.Encode(order[Settings]{job, c.Settings, c.MemoryMiB}) != nil {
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
		case err != nil:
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

// explain says why a child gave no final message.
func (c *Child[Settings]) explain(ctx context.Context, job Job, exit error, stderr string) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if outOfMemory.MatchString(stderr) {
		c.Logger.Warn("an analysis reached its memory limit", "case", job.Workspace, "mib", c.MemoryMiB)
		return fmt.Errorf("the analysis needed more than its %d MiB of memory; the server's --case-memory-mib sets the limit", c.MemoryMiB)
	}
	c.Logger.Error("an analysis broke", "case", job.Workspace, "cause", exit, "stderr", stderr)
	return fmt.Errorf("the analysis ended unexpectedly (%w); the server's log has more", exit)
}

// useOwnTemporaryFolder lets the scratch files of a killed child be removed. Where no folder can be
// made, the child finds that out for itself if it needs one.
func useOwnTemporaryFolder(cmd *exec.Cmd, job Job) (remove func()) {
	if triage.CheckOutside(job.Evidence, os.TempDir()) != nil {
		return func() {}
	}
	folder, err := os.MkdirTemp("", "postmortem-case-")
	if err != nil {
		return func() {}
	}
	cmd.Env = append(os.Environ(), "TMPDIR="+folder)
	return func() { _ = os.RemoveAll(folder) }
}

// head keeps the start of what is written to it, which is where a crash names its cause.
type head struct{ kept bytes.Buffer }

func (h *head) Write(p []byte) (int, error) {
	const limit = 8 << 10
	h.kept.Write(p[:min(len(p), limit-h.kept.Len())])
	return len(p), nil
}

func (h *head) String() string { return h.kept.String() }
