package tests

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// writeBloatingArchive writes a small file that implies 600,000 folders.
func writeBloatingArchive(t *testing.T, name string) {
	file, err := os.Create(name)
	require.NoError(t, err)
	packer, _ := gzip.NewWriterLevel(file, gzip.BestSpeed)
	archive := tar.NewWriter(packer)
	for i := range 3000 {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: fmt.Sprint(i, strings.Repeat("/a", 200)), Format: tar.FormatGNU}))
	}
	require.NoError(t, errors.Join(archive.Close(), packer.Close(), file.Close()))
}

func TestEvidenceThatBloatsItsAnalysisFailsThatCaseAlone(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	root := filepath.Dir(evidence)
	writeBloatingArchive(t, root+"/bloat.tar.gz")
	running := serveCases(t, root, t.TempDir(), "POSTMORTEM_CASE_MEMORY_MIB=192")
	episode, err := dial(t, running.grpc).Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)

	w := newWeb(t, "http://"+running.http[0])
	bloated, ordinary := w.openCase("bloat.tar.gz", ""), w.openCase("shop01", "")
	assert.Contains(t, w.caseIn(bloated, "failed")["problem"], "more than its 192 MiB of memory; the server's --case-memory-mib")
	assert.Equal(t, "compromised", w.caseIn(ordinary, "done")["verdict"])
	_, err = episode.Step(t.Context(), client.Search("root"))
	assert.NoError(t, err)
}

// hangingCase is a case whose model never answers, once that model has been asked.
func hangingCase(t *testing.T, environment ...string) (_ process, _ web, id string) {
	c := startCrew(t, "api", roles{"log": func(prompt) says { return hang }})
	running := serveCases(t, filepath.Dir(c.evidence), t.TempDir(), append(append(environment, c.environment...), "POSTMORTEM_CASE_MODELS=api")...)
	w := newWeb(t, "http://"+running.http[0])
	id = w.openCase("shop01", "")
	require.Eventually(t, func() bool { return c.requests.Load() > 0 }, time.Minute, 10*time.Millisecond)
	return running, w, id
}

func (p process) onlyChild(t *testing.T) int {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", p.Process.Pid))
	var children []string
	for _, name := range threads {
		children = append(children, strings.Fields(readFile(t, name))...)
	}
	require.Len(t, children, 1)
	pid, err := strconv.Atoi(children[0])
	require.NoError(t, err)
	return pid
}

func TestACaseOverItsTimeLimitKeepsWhatTheRulesFound(t *testing.T) {
	t.Parallel()
	_, w, id := hangingCase(t, "POSTMORTEM_CASE_TIMEOUT=20s")
	stopped := w.caseIn(id, "partial")
	assert.Contains(t, stopped["problem"], "stopped after 20s")
	assert.Equal(t, "compromised", stopped["verdict"])
	assert.Zero(t, postmortem(t, "verify", stopped["workspace"].(string)).code)
}

func TestACaseWhoseProcessIsKilledFailsAndTheServerGoesOn(t *testing.T) {
	t.Parallel()
	running, w, id := hangingCase(t)
	require.NoError(t, syscall.Kill(running.onlyChild(t), syscall.SIGKILL))
	killed := w.caseIn(id, "failed")
	assert.Contains(t, killed["problem"], "ended unexpectedly (signal: killed)")
	assert.NoDirExists(t, killed["workspace"].(string)+"/.unfinished")
	w.caseIn(w.openCase("shop01", `,"rules_only":true`), "done")
}

func TestAnAnalysisDoesNotOutliveAKilledServer(t *testing.T) {
	t.Parallel()
	scratch := t.TempDir()
	running, _, _ := hangingCase(t, "TMPDIR="+scratch)
	child := running.onlyChild(t)
	require.NoError(t, running.Process.Kill())
	assert.Eventually(t, func() bool {
		line, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", child)) // which is empty once it has died
		return len(line) == 0
	}, time.Minute, 10*time.Millisecond)
	left, _ := filepath.Glob(scratch + "/*")
	assert.Empty(t, left)
}
