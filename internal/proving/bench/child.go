package bench

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/server"
)

// A measured server is a process of its own, so that its CPU time is not the callers'. It writes
// its addresses, then answers each line of its input with its usage, and stops when that ends.
const (
	realServer   = "server"
	emptyHandler = "empty"

	askCPU    = "cpu"
	askMemory = "memory"
)

type usage struct {
	CPU          time.Duration
	Heap, Mapped float64
}

// ServeChild is the measured side.
func ServeChild(ctx context.Context, kind string, in io.Reader, out io.Writer) (err error) {
	var services daemon.Services
	if kind == realServer {
		services = server.New(server.Config{MaxEpisodes: 1 << 30})
	} else if services, err = newEmptyServices(ctx); err != nil {
		return err
	}
	running, err := daemon.Start(services, daemon.Addresses{GRPC: daemon.AnyLocalPort, HTTP: []string{daemon.AnyLocalPort}}, daemon.Config{})
	if err != nil {
		return err
	}
	defer running.Stop(time.Second)

	answers := json.NewEncoder(out)
	err = answers.Encode(running.Addresses)
	for questions := bufio.NewScanner(in); err == nil && questions.Scan(); {
		var u usage
		if questions.Text() == askMemory {
			var stats runtime.MemStats
			runtime.GC()
			runtime.GC() // pooled buffers go in the second
			runtime.ReadMemStats(&stats)
			u.Heap, u.Mapped = float64(stats.HeapAlloc), float64(stats.Sys)
		}
		u.CPU, err = processCPU()
		err = cmp.Or(err, answers.Encode(u))
	}
	return err
}

type child struct {
	daemon.Addresses
	client *client.Client
	http   *http.Client

	process   *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

func startChild(ctx context.Context, command []string, kind string) (*child, error) {
	c := &child{
		process: exec.CommandContext(ctx, command[0], append(command[1:len(command):len(command)], kind)...), //nolint:gosec // this same program
		http:    &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1 << 16}},
	}
	c.process.Stderr = os.Stderr
	questions, inErr := c.process.StdinPipe()
	answers, outErr := c.process.StdoutPipe()
	if err := cmp.Or(inErr, outErr, c.process.Start()); err != nil {
		return nil, err
	}
	c.questions, c.answers = questions, json.NewDecoder(answers)
	err := c.answers.Decode(&c.Addresses)
	if err == nil {
		c.client, err = client.Dial(c.GRPC)
	}
	if err != nil {
		c.stop()
		return nil, fmt.Errorf("start the %s process: %w", kind, err)
	}
	return c, nil
}

func (c *child) ask(question string) (u usage, err error) {
	if _, err := fmt.Fprintln(c.questions, question); err != nil {
		return u, err
	}
	err = c.answers.Decode(&u)
	return u, err
}

func (c *child) cpu() (time.Duration, error) {
	u, err := c.ask(askCPU)
	return u.CPU, err
}

func (c *child) stop() {
	if c.client != nil {
		_ = c.client.Close()
	}
	c.http.CloseIdleConnections()
	_ = c.questions.Close()
	_ = c.process.Wait()
}
