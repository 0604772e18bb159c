package tests

import (
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// uneven gives up in some worlds, so that a run has differing scores.
func uneven(p prompt) says {
	reply := investigator(p)
	if reply.calls[0].name == "submit_case" && crc32.ChecksumIEEE([]byte(p.told[len(p.told)-1]))%3 == 0 {
		reply.calls[0].arguments = `{"pivots":[]}`
	}
	return reply
}

func sortedLines(t *testing.T, file string) []string {
	return slices.Sorted(strings.Lines(readFile(t, file)))
}

func TestAKilledRunResumesToTheSameResultsWithoutPayingTwice(t *testing.T) {
	t.Parallel()
	const parallel, answeredBeforeTheKill = 4, 31
	for policy := range wireFormats {
		settings := []string{"--seeds", "0-9", "--repeats", "2", "--parallel", fmt.Sprint(parallel), "--json", "--out"}
		unbrokenFile, file := filepath.Join(t.TempDir(), "unbroken.jsonl"), filepath.Join(t.TempDir(), "run.jsonl")
		unbroken := startProvider(t, policy, uneven).eval(append(settings, unbrokenFile)...)
		require.Zero(t, unbroken.code, unbroken.stderr)

		// Once every worker hangs, each reply that was paid for has been received.
		var hanging atomic.Int32
		stuck := make(chan struct{})
		doomed := startProvider(t, policy, func(p prompt) says {
			if p.number <= answeredBeforeTheKill {
				return uneven(p)
			}
			if hanging.Add(1) == parallel {
				close(stuck)
			}
			return hang
		})
		victim := command(t, doomed.environment, doomed.evalArgs(append(settings, file)...)...)
		require.NoError(t, victim.Start())
		<-stuck
		assert.Contains(t, doomed.eval("--out", file, "--resume").stderr, "another eval is writing")
		require.NoError(t, victim.Process.Kill())
		_ = victim.Wait()
		for _, torn := range []string{file, file + ".partial"} {
			require.NoError(t, os.WriteFile(torn, []byte(readFile(t, torn)+`{"task":"noisy_en`), 0o600))
		}
		assert.Equal(t, 1, postmortem(t, "replay", file).code, "it is incomplete")

		healthy := startProvider(t, policy, uneven)
		resumed := finish(t, command(t, healthy.environment, "eval", "--out", file, "--resume", "--json"))
		require.Zero(t, resumed.code, resumed.stderr)
		assert.Equal(t, unbroken.stdout, resumed.stdout)
		assert.Equal(t, sortedLines(t, unbrokenFile), sortedLines(t, file))
		assert.EqualValues(t, 20*3-answeredBeforeTheKill, healthy.requests.Load())
		assert.NoFileExists(t, file+".partial")
	}
}

func TestResumePlaysAFailedEpisodeOnFromWhereItFailed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "run.jsonl")
	p := startProvider(t, "openai", func(p prompt) says {
		if p.number == 3 {
			return failWith(400)
		}
		return investigator(p)
	})
	require.Equal(t, 3, p.eval("--out", file, "--resume").code)
	for range 2 {
		assert.Subset(t, firstTask(t, p.eval("--out", file, "--resume", "--json")), object{"mean": 1.0, "errors": 0.0})
		assert.EqualValues(t, 4, p.requests.Load())
	}
	assert.Len(t, sortedLines(t, file), 2)
}

// releasedRuns copies the files that the first release wrote.
func releasedRuns(t *testing.T) string {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder, os.DirFS("testdata/runs/v1")))
	return folder
}

func TestAReleasedRunFileReplays(t *testing.T) {
	t.Parallel()
	replayed := postmortem(t, "replay", filepath.Join(releasedRuns(t), "whole.jsonl"), "--json")
	require.Zero(t, replayed.code, replayed.stderr)
	assert.Subset(t, firstTask(t, replayed), object{"mean": 1.0, "mean_steps": 4.0, "refusals": 0.0})
}

func TestAReleasedRunResumesOnItsOwnAPIWithoutPayingTwice(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", investigator)
	resumed := finish(t, command(t, p.environment, "eval", "--out", filepath.Join(releasedRuns(t), "unfinished.jsonl"), "--resume", "--json"))
	require.Zero(t, resumed.code, resumed.stderr)
	assert.Subset(t, firstTask(t, resumed), object{"episodes": 2.0, "mean": 1.0, "mean_steps": 3.5})
	assert.Equal(t, "chat", at(resumed.object(t), "settings", "openai_api"))
	assert.EqualValues(t, 1, p.requests.Load(), "two of the second episode's three replies were kept")
}

func baselineRun(t *testing.T, args ...string) string {
	file := filepath.Join(t.TempDir(), "run.jsonl")
	run := postmortem(t, append([]string{"eval", "--task", strings.Join(classicTasks, ","), "--seeds", "0-4", "--out", file}, args...)...)
	require.Zero(t, run.code, run.stderr)
	return file
}

func TestARunFileIsNeverLostToASlip(t *testing.T) {
	t.Parallel()
	file, notARun := baselineRun(t), writeFile(t, "my notes\n")
	before := readFile(t, file)
	for cause, args := range map[string][]string{
		"add --resume":         {"--out", file},
		"another last_seed":    {"--out", file, "--resume", "--seeds", "0-9"},
		"another rules":        {"--out", file, "--resume", "--rules", "strict"},
		"another world_key_id": {"--out", file, "--resume", "--world-key", "k"},
		"unknown task":         {"--out", file, "--overwrite", "--task", "nope"},
		"not a run file":       {"--out", notARun, "--resume"},
		"names the run file":   {"--out", file, "--resume", "--junit", file},
		"needs --out":          {"--resume"},
	} {
		run := postmortem(t, append([]string{"eval"}, args...)...)
		assert.Equal(t, 2, run.code, cause)
		assert.Contains(t, run.stderr, cause)
	}
	assert.Equal(t, before, readFile(t, file))
	assert.Equal(t, "my notes\n", readFile(t, notARun))
}

func TestReplayFailsOnAnyChange(t *testing.T) {
	t.Parallel()
	file := baselineRun(t)
	text := readFile(t, file)
	lines := strings.SplitAfter(text, "\n")
	for cause, row := range map[string]struct {
		text string
		code int
	}{
		"all 15 episodes replay":   {"\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n\r\n"), 0},
		"says that it scored 0.9":  {strings.Replace(text, `"score":1,`, `"score":0.9,`, 1), 1},
		"result of step 1 differs": {strings.Replace(text, `"reward":-0.05`, `"reward":-0.04`, 1), 1},
		"result of step 3 differs": {strings.Replace(text, `{"action":"Read","path":"/var/log/auth.log"`, `{"action":"Read","path":"/var/log/syslog"`, 1), 1},
		"first observation":        {strings.Replace(text, "Alert", "alert", 1), 1},
		"marked as an error":       {strings.Replace(text, `"score":1,`, `"score":null,"error":"outage",`, 1), 1},
		"only 14 of":               {strings.Join(slices.Delete(slices.Clone(lines), 3, 4), ""), 1},
		"repeats an episode":       {text + lines[1], 2},
		"line 2 is not an episode": {lines[0] + "{\n" + lines[1], 2},
		"needs a newer postmortem": {strings.Replace(text, `"format_version":1`, `"format_version":3`, 1), 2},
	} {
		junit := filepath.Join(t.TempDir(), "junit.xml")
		run := postmortem(t, "replay", writeFile(t, row.text), "--junit", junit)
		if row.code == 1 {
			assert.Contains(t, readFile(t, junit), `failures="1"`)
		}
		assert.Equal(t, row.code, run.code, cause)
		assert.Contains(t, run.stderr, cause)
	}
}

func TestAKeyedRunReplaysWithItsKeyWhichItDoesNotHold(t *testing.T) {
	t.Parallel()
	const key = "a-secret-world-key"
	file := baselineRun(t, "--world-key", key)
	assert.NotContains(t, readFile(t, file), key)
	assert.Contains(t, postmortem(t, "replay", file).stderr, "another world key")
	assert.Zero(t, postmortem(t, "replay", file, "--server", serve(t, "POSTMORTEM_WORLD_KEY="+key).grpc).code)
}

func TestCompareAndTheGateSeeARegression(t *testing.T) {
	t.Parallel()
	// Six steps are one too few for timestomp_proxy: the baseline files its case without the address.
	good, bad := baselineRun(t), baselineRun(t, "--max-steps", "6")
	compared := postmortem(t, "compare", good, bad, "--json").object(t)
	assert.Subset(t, list(compared["tasks"])[2], object{"task": "timestomp_proxy", "pairs": 5.0, "difference": -0.6, "worse": 5.0})
	assert.Subset(t, compared["overall"], object{"pairs": 15.0, "difference": -0.2})
	assert.Regexp(t, `all +│ +15 │ 1\.000 │ 0\.800 │ -0\.200 │ -0\.362 to -0\.038`, postmortem(t, "compare", good, bad).stdout)

	junit := filepath.Join(t.TempDir(), "junit.xml")
	assert.Equal(t, 1, postmortem(t, "replay", bad, "--min-score", "0.9", "--junit", junit).code)
	assert.Contains(t, readFile(t, junit), `tests="3" failures="1" errors="0"`)
	assert.Contains(t, readFile(t, junit), `<failure message="the mean on timestomp_proxy is 0.4, below --min-score 0.9">`)
}
