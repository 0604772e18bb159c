package cases_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"runtime/debug"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/cases"
)

const asChild = "as-child"

// The test binary is its own child. The end-to-end tests hold the real one to its memory limit,
// under which the race detector could not start.
func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == asChild {
		_ = cases.RunChild(func(name string, warn func(string)) (cases.Analyzer, error) {
			warn("a warning")
			return childAnalyzers[name], nil
		})
		return
	}
	m.Run()
}

func recurse(depth int) int { return recurse(depth+1) + 1 } //nolint:staticcheck // as a parser might

var childAnalyzers = map[string]cases.Analyzer{
	"echo": func(_ context.Context, job cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		fmt.Println("a stray line")
		report(cases.Progress{Doing: job.Evidence[0]})
		return &cases.Outcome{Findings: 2}, errors.New("and an error")
	},
	"nothing": func(context.Context, cases.Job, func(cases.Progress)) (*cases.Outcome, error) { return nil, nil },
	"overflow": func(context.Context, cases.Job, func(cases.Progress)) (*cases.Outcome, error) {
		debug.SetMaxStack(1 << 20)
		return &cases.Outcome{Findings: recurse(0)}, nil
	},
	// The real fault comes only now and then, so this prints what it does.
	"starved": func(context.Context, cases.Job, func(cases.Progress)) (*cases.Outcome, error) {
		fmt.Fprint(os.Stderr, "SIGSEGV: segmentation violation\nPC=0x437f3d m=3 sigcode=1 addr=0x0\n\n",
			"goroutine 0 gp=0x549019732c0 m=3 mp=0x549019d3008 [idle]:\nruntime.(*spanQueue).tryDrain(0x54900002000?, 0x45d090?, 0x1f68000?)\n")
		os.Exit(2)
		return nil, nil
	},
	"polite": func(ctx context.Context, _ cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		report(cases.Progress{Doing: "waiting"})
		<-ctx.Done()
		return &cases.Outcome{Partial: "stopped"}, nil
	},
	"stuck": func(_ context.Context, _ cases.Job, report func(cases.Progress)) (*cases.Outcome, error) {
		program := exec.Command("sleep", "600")
		if err := program.Start(); err != nil {
			return nil, err
		}
		report(cases.Progress{Doing: strconv.Itoa(program.Process.Pid) + " " + os.TempDir()})
		return nil, program.Wait()
	},
}

// child has a memory limit that the race detector's shadow memory fits in.
func child(analyzer string, log *strings.Builder) *cases.Child[string] {
	return &cases.Child[string]{
		Args: []string{asChild}, Settings: analyzer, MemoryMiB: 1 << 24, Grace: time.Minute, Logger: slog.New(slog.NewTextHandler(log, nil)),
	}
}

func TestAChildPassesOnItsJobProgressWarningsOutcomeAndError(t *testing.T) {
	var log strings.Builder
	var doing string
	outcome, err := child("echo", &log).Analyze(t.Context(), cases.Job{Evidence: []string{"/not \xff UTF-8"}}, func(p cases.Progress) { doing = p.Doing })
	require.EqualError(t, err, "and an error")
	assert.Equal(t, &cases.Outcome{Findings: 2}, outcome)
	assert.Equal(t, "/not \xff UTF-8", doing)
	assert.Contains(t, log.String(), "a warning")
}

func TestAChildThatCrashesFailsItsJobAndTellsOnlyTheLogWhy(t *testing.T) {
	var log strings.Builder
	_, err := child("overflow", &log).Analyze(t.Context(), cases.Job{Workspace: t.TempDir()}, nil)
	require.EqualError(t, err, "the analysis ended unexpectedly (exit status 2); the server's log has more")
	assert.Contains(t, log.String(), "stack overflow")
}

func TestAChildWhoseCollectorFaultsForLackOfMemoryNamesTheLimit(t *testing.T) {
	_, err := child("starved", new(strings.Builder)).Analyze(t.Context(), cases.Job{Workspace: t.TempDir()}, nil)
	assert.ErrorContains(t, err, "--case-memory-mib")
}

func TestAChildThatGivesNoOutcomeHasFailed(t *testing.T) {
	_, err := child("nothing", new(strings.Builder)).Analyze(t.Context(), cases.Job{Workspace: t.TempDir()}, nil)
	assert.Error(t, err)
}

func TestAChildThatIsStoppedMayWriteWhatItHas(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	outcome, err := child("polite", new(strings.Builder)).Analyze(ctx, cases.Job{Workspace: t.TempDir()}, func(cases.Progress) { stop() })
	require.NoError(t, err)
	assert.Equal(t, "stopped", outcome.Partial)
}

func TestAChildThatWillNotStopIsKilledWithItsProgramsAndScratchFiles(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stuck := child("stuck", new(strings.Builder))
	stuck.Grace = time.Millisecond
	var pid, scratch string
	_, err := stuck.Analyze(ctx, cases.Job{Workspace: t.TempDir()}, func(p cases.Progress) {
		pid, scratch, _ = strings.Cut(p.Doing, " ")
		assert.DirExists(t, scratch)
		stop()
	})
	require.ErrorIs(t, err, context.Canceled)
	assert.NoDirExists(t, scratch)
	assert.Eventually(t, func() bool {
		line, _ := os.ReadFile("/proc/" + pid + "/cmdline") // which is empty once it has died
		return len(line) == 0
	}, time.Minute, 10*time.Millisecond)
}
