package tests

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var writeRun = flag.Bool("write-run", false, "write testdata/runs/v2 again")

// shellInvestigator solves noisy_entry with one command.
func shellInvestigator(p prompt) says {
	if p.turn == 0 {
		return calling(use("shell", "command", "grep 'Accepted password' /var/log/auth.log"))
	}
	return investigator(p)
}

func TestAModelIsOfferedTheShellAndItsRunReplaysResumesAndCompares(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		assert.Equal(t, 6, p.tools)
		return shellInvestigator(p)
	}, func(p provider) {
		file := filepath.Join(p.TempDir(), "run.jsonl")
		run := p.eval("--shell", "--rules", "strict", "--seeds", "0-1", "--log", "steps", "--out", file)
		assert.Equal(p, 2, strings.Count(run.stdout, "step=1 action=Shell "), run.stdout)
		assert.Equal(p, 2, strings.Count(run.stdout, "success=true steps=2 score=1.00"), run.stderr)
		lines := slices.Collect(strings.Lines(readFile(p.T, file)))
		assert.Regexp(p, `"format_version":2,.*"shell":true`, lines[0])
		assert.Contains(p, lines[1], `"action":{"action":"Shell","command":"grep`)

		require.NoError(p, os.WriteFile(file, []byte(lines[0]+lines[1]), 0o600))
		assert.Contains(p, p.eval("--out", file, "--resume", "--shell=false").stderr, "another shell")
		assert.Subset(p, firstTask(p.T, p.eval("--out", file, "--resume", "--json")), object{"episodes": 2.0, "mean": 1.0})
		assert.Contains(p, postmortem(p, "replay", file).stderr, "all 2 episodes replay exactly")
		assert.Regexp(p, "the runs differ in: .*shell", postmortem(p, "compare", file, baselineRun(p.T, "--rules", "strict")).stderr)
	})
}

func TestInJSONModeTheShellIsDescribedOnlyIfItIsOffered(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(p prompt) says {
		if p.turn > 0 {
			return says{text: `{"action":"SubmitCase","pivots":[]}`}
		}
		if strings.Contains(p.system, `{"action":"Shell"`) {
			return says{text: `{"action":"Shell","command":"echo described"}`}
		}
		return says{text: `{"action":"Shell","command":"echo guessed"}`}
	})
	assert.Regexp(t, `action=Shell .* error=null\n.*echo described`, p.eval("--mode", "json", "--shell", "--log", "steps").stdout)
	assert.Regexp(t, `action=Malformed .*unknown_action.*\n.*echo guessed`, p.eval("--mode", "json", "--log", "steps").stdout)
}

func TestASuiteDecidesWhetherItsRunsHaveTheShell(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_STORE=memory")
	onServer := func(args string) finished {
		return postmortem(t, append(strings.Fields(args), "--server", running.grpc)...)
	}
	require.Zero(t, onServer("suite create s --task noisy_entry --worlds 2 --shell").code)
	assert.Contains(t, onServer("suite create s --task noisy_entry --worlds 2").stderr, "exists with other settings")
	assert.Regexp(t, `false\W+true`, onServer("suite create sites --task breach_easy").stdout, "open, and with the shell")
	assert.Contains(t, onServer("suite create mixed --task breach_easy,noisy_entry").stdout, "some tasks")
	assert.Contains(t, onServer("eval --suite s --shell").stderr, "the suite decides --shell")

	p := startProvider(t, "openai", func(p prompt) says {
		if p.tools != 6 {
			return says{text: "OK"}
		}
		return shellInvestigator(p)
	})
	run := finish(t, command(t, p.environment, slices.Concat([]string{"eval", "--suite", "s", "--server", running.grpc, "--json"}, p.flags)...))
	require.Zero(t, run.code, run.stderr)
	assert.Subset(t, firstTask(t, run), object{"episodes": 2.0, "mean": 1.0})
	assert.Equal(t, true, at(run.object(t), "settings", "shell"))
	assert.Zero(t, onServer("replay "+at(run.object(t), "settings", "run").(string)).code)
}

func TestEvalAveragesWhatABalancedScoreIsMadeOf(t *testing.T) {
	t.Parallel()
	file, args := filepath.Join(t.TempDir(), "run.jsonl"), []string{"eval", "--task", "intrusion_medium", "--seeds", "0-7"}
	summary := firstTask(t, postmortem(t, append(args, "--rules", "balanced", "--json", "--out", file)...))

	sums := map[string]float64{}
	for _, line := range slices.Collect(strings.Lines(readFile(t, file)))[1:] {
		var episode object
		require.NoError(t, json.Unmarshal([]byte(line), &episode))
		steps := list(episode["steps"])
		report := at(steps[len(steps)-1], "result", "info", "grader_report")
		assert.Subset(t, report, episode["measures"])
		sums["mean_recall"] += at(report, "recall").(float64)
		sums["mean_precision"] += at(report, "precision").(float64)
		if at(report, "right_verdict").(bool) {
			sums["right_verdict_rate"]++
		}
	}
	require.Len(t, sums, 3)
	for name, sum := range sums {
		assert.InDelta(t, sum/8, at(summary, name), 1e-6, name)
	}
	assert.Regexp(t, `(?i)recall +│ precision +│ right verdicts`, postmortem(t, "replay", file).stdout)
	altered := strings.Replace(readFile(t, file), `"measures":{"recall":`, `"measures":{"recall":7,"was":`, 1)
	assert.Contains(t, postmortem(t, "replay", writeFile(t, altered)).stderr, "its recall, precision or verdict differs")
	assert.NotContains(t, firstTask(t, postmortem(t, append(args, "--json")...)), "mean_recall")
}

func TestAnEpisodeWithNoCaseCountsZeroInEachMeasure(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(prompt) says { return calling(use("search", "query", "x")) })
	for _, maxSteps := range []string{"2", "0"} {
		run := p.eval("--task", "intrusion_easy", "--rules", "balanced", "--max-steps", maxSteps, "--json")
		require.Zero(t, run.code, run.stderr)
		assert.Subset(t, firstTask(t, run), object{"mean_recall": 0.0, "mean_precision": 0.0, "right_verdict_rate": 0.0})
	}
}

func TestEvalExcludesTechniquesAndKeepsSuchRunsApart(t *testing.T) {
	t.Parallel()
	const cron = "T1053.003"
	play := func(more ...string) (file string) {
		file = filepath.Join(t.TempDir(), "run.jsonl")
		run := postmortem(t, append([]string{"eval", "--task", "intrusion_medium", "--seeds", "0-11", "--out", file}, more...)...)
		require.Zero(t, run.code, run.stderr)
		return file
	}
	all, without := play(), play("--exclude-techniques", cron)
	assert.Contains(t, readFile(t, all), `"technique":"`+cron)
	assert.NotContains(t, readFile(t, without), `"technique":"`+cron)
	assert.Zero(t, postmortem(t, "replay", without).code)
	assert.Contains(t, postmortem(t, "compare", all, without).stderr, "they share no world")
	assert.Len(t, evaluate(t, "--exclude-techniques", cron), 3, "the classic tasks have no techniques")
	assert.Equal(t, 2, postmortem(t, "eval", "--exclude-techniques", "juggling").code)
}

func TestARunFileOfVersionTwoReplays(t *testing.T) {
	t.Parallel()
	const file = "testdata/runs/v2/whole.jsonl"
	if *writeRun {
		p := startProvider(t, "openai", func(p prompt) says {
			if p.turn == 0 {
				return calling(use("shell", "command", "cd /etc && head -2 passwd"))
			}
			return says{calls: []toolCall{{"submit_case", `{"pivots":[]}`}}}
		})
		require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o750))
		args := []string{"eval", "--task", "intrusion_easy", "--shell", "--rules", "balanced", "--exclude-techniques", "T1053.003", "--overwrite", "--out", absolute(t, file)}
		require.Zero(t, finish(t, command(t, p.environment, append(args, p.flags...)...)).code)
	}
	replayed := postmortem(t, "replay", absolute(t, file), "--json")
	require.Zero(t, replayed.code, replayed.stderr)
	assert.Subset(t, replayed.object(t)["settings"], object{"shell": true, "rules": "balanced", "exclude_techniques": []any{"t1053.003"}})
}

func TestATruthOfVersionTwoChargesOnceForAnAct(t *testing.T) {
	t.Parallel()
	truth := readFile(t, "testdata/truths/v2.json")
	pivots := writeFile(t, `[
		{"artifact": "/var/log/auth.log", "ioc": "192.0.2.7", "type": "NETWORK_IP"},
		{"artifact": "/etc/cron.d/backup", "ioc": "/etc/cron.d/backup", "type": "PATH_TO_FILE"},
		{"artifact": "/opt/backup.sh", "ioc": "/opt/backup.sh", "type": "PATH_TO_FILE"}]`)
	precision := func(truth string) any {
		return postmortem(t, "grade", "--rules", "balanced", "--truth", writeFile(t, truth), "--pivots", pivots).object(t)["precision"]
	}
	assert.Greater(t, precision(truth), precision(strings.Replace(truth, `"act": "backup"`, `"act": "another"`, 1)))
}
