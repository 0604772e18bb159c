package bench

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/serving/daemon"
	"github.com/postmortem/postmortem/server"
)

// A measured server is a process of its own, so that its CPU time is not the callers'. It reads its
// setup, writes its addresses, then answers each question with its usage, and stops when its input ends.
const (
	askCPU    = "cpu"
	askMemory = "memory"
)

// setup says how a measured server differs from `serve` with no flags. By default it keeps nothing on disk.
type setup struct {
	// Empty makes it the empty handler.
	Empty bool
	Store string
	Auth  bool
	// Cores is 0 for all of them.
	Cores int
}

type usage struct {
	CPU time.Duration
	// Peak is the most memory that the process has had resident.
	Heap, Mapped, Peak float64
}

func (s setup) open(ctx context.Context) (daemon.Services, error) {
	if s.Cores > 0 {
		runtime.GOMAXPROCS(s.Cores)
	}
	if s.Empty {
		return newEmptyServices(ctx)
	}
	services, err := server.Open(ctx, server.Config{Store: cmp.Or(s.Store, "memory"), Auth: s.Auth, MaxEpisodes: 1 << 30})
	if err != nil {
		return nil, err
	}
	go services.PaceCollector(ctx)
	return services, nil
}

// ServeChild is the measured side.
func ServeChild(ctx context.Context, in io.Reader, out io.Writer) error {
	questions := json.NewDecoder(in)
	var wanted setup
	if err := questions.Decode(&wanted); err != nil {
		return err
	}
	services, err := wanted.open(ctx)
	if err != nil {
		return err
	}
	running, err := daemon.Start(services, daemon.Addresses{GRPC: daemon.AnyLocalPort, HTTP: []string{daemon.AnyLocalPort}}, daemon.Config{})
	if err != nil {
		return err
	}
	defer running.Stop(time.Second)

	answers := json.NewEncoder(out)
	err = answers.Encode(running.Addresses)
	for question := ""; err == nil && questions.Decode(&question) == nil; {
		var u usage
		if u, err = ownUsage(question); err == nil {
			err = answers.Encode(u)
		}
	}
	return err
}

func ownUsage(question string) (u usage, err error) {
	if question == askMemory {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // pooled buffers go in the second
		runtime.ReadMemStats(&stats)
		u.Heap, u.Mapped = float64(stats.HeapAlloc), float64(stats.Sys)
		u.Peak = cmp.Or(peakResident(), u.Mapped)
	}
	u.CPU, err = processCPU()
	return u, err
}

// peakResident gives 0 except on Linux. Getrusage would count the parent's memory too.
func peakResident() (bytes float64) {
	status, _ := os.ReadFile("/proc/self/status")
	_, figure, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(figure, &bytes)
	return bytes * 1024
}

type child struct {
	daemon.Addresses
	client *client.Client
	http   *http.Client

	process   *exec.Cmd
	questions io.WriteCloser
	answers   *json.Decoder
}

func startChild(ctx context.Context, command []string, wanted setup) (*child, error) {
	c := &child{
		process: exec.CommandContext(ctx, command[0], command[1:]...), //nolint:gosec // this same program
		http:    &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1 << 16}},
	}
	c.process.Stderr = os.Stderr
	questions, inErr := c.process.StdinPipe()
	answers, outErr := c.process.StdoutPipe()
	if err := cmp.Or(inErr, outErr, c.process.Start()); err != nil {
		return nil, err
	}
	c.questions, c.answers = questions, json.NewDecoder(answers)
	err := cmp.Or(json.NewEncoder(questions).Encode(wanted), c.answers.Decode(&c.Addresses))
	if err == nil {
		c.client, err = client.Dial(c.GRPC)
	}
	if err != nil {
		c.stop()
		return nil, fmt.Errorf("start a server to measure: %w", err)
	}
	return c, nil
}

func (c *child) ask(question string) (u usage, err error) {
	if err := json.NewEncoder(c.questions).Encode(question); err != nil {
		return u, err
	}
	err = c.answers.Decode(&u)
	return u, err
}

func (c *child) cpu() (time.Duration, error) {
	u, err := c.ask(askCPU)
	return u.CPU, err
}

func (c *child) peakBytes() (float64, error) {
	u, err := c.ask(askMemory)
	return u.Peak, err
}

func (c *child) stop() {
	if c.client != nil {
		_ = c.client.Close()
	}
	c.http.CloseIdleConnections()
	_ = c.questions.Close()
	_ = c.process.Wait()
}
