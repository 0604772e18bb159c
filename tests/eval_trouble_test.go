package tests

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func neverSubmits(prompt) says { return calling(use("shell", "command", "echo hi")) }

func TestEvalSaysWhenEpisodesRunOutOfActions(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", neverSubmits)
	for _, limit := range [][]string{{"--max-steps", "2"}, {"--set", "budget=10"}} {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		played := p.evalSite(breachedSite, append(limit, "--seeds", "0-1", "--out", file)...)
		for _, run := range []finished{played, postmortem(t, "replay", file), p.evalSite(nil, "--out", file, "--resume")} {
			assert.Regexp(t, `out of actions │\n.*\n.* 2 │\n`, run.stdout)
			assert.Regexp(t, `breach_easy: 2 of 2 episodes ran out of actions.*\n.*--log steps`, run.stderr)
			assert.NotContains(t, run.stdout+run.stderr, "malformed")
		}
	}
}

func TestACaseOnTheLastStepIsNotOutOfActions(t *testing.T) {
	t.Parallel()
	run := startProvider(t, "openai", investigator).eval("--max-steps", "3")
	assert.Contains(t, run.stdout, "1.000")
	assert.NotContains(t, run.stdout+run.stderr, "out of actions")
}

func TestEvalCountsMalformedActionsAndNamesAReplyWithoutACall(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(p prompt) says {
		if p.turn == 0 {
			return calling(use("shell", "command", "false"), use("dance"))
		}
		return says{text: "Let me think."}
	})
	file := filepath.Join(t.TempDir(), "run.jsonl")
	run := p.evalSite(breachedSite, "--max-steps", "4", "--log", "steps", "--out", file)
	assert.Regexp(t, `step=2 .* error=malformed_action:_unknown_tool`, run.stdout)
	assert.Regexp(t, `step=3 .* error=malformed_action:_the_reply_called_no_tool\n`, run.stdout)
	assert.Regexp(t, `(?s)malformed actions.*breach_easy: 3 of the actions were malformed.*--mode json`, run.stderr)
	assert.Subset(t, firstTask(t, postmortem(t, "replay", file, "--json")), object{"malformed_actions": 3.0, "out_of_actions": 1.0})
}

func TestACleanSiteWithoutAGradeIsNotCountedAsCompromised(t *testing.T) {
	t.Parallel()
	running := serve(t) // which has no grader token
	for _, model := range []func(prompt) says{neverSubmits, func(prompt) says { return says{outOfContext: true} }} {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		run := startProvider(t, "openai", model).evalSite(untouchedSite, "--server", running.grpc, "--max-steps", "1", "--json", "--out", file)
		assert.Subset(t, firstTask(t, run), object{"mean": 0.0, "mean_findings": 0.0, "eviction_rate": nil, "compromised_sites": 0.0})
		assert.NotContains(t, run.stderr, "may be clean")
		assert.Zero(t, postmortem(t, "replay", file).code)

		untold := writeFile(t, strings.Replace(readFile(t, file), `"findings":0,`, `"findings":0,"containment":0,"evicted":false,`, 1))
		replayed := postmortem(t, "replay", untold)
		assert.Zero(t, replayed.code, replayed.stderr)
		assert.Regexp(t, "1 of the 1 sites under evicted .* may be clean", replayed.stderr)
		assert.Regexp(t, "1 of the sites under eviction rate .* may be clean", postmortem(t, "compare", untold, untold).stderr)
	}
}

func TestEvalAndCompareCountTheSameSites(t *testing.T) {
	t.Parallel()
	worlds := []string{"--task", "breach_easy", "--set", "clean=50", "--seeds", "0-5"}
	baseline, cutShort := filepath.Join(t.TempDir(), "a.jsonl"), filepath.Join(t.TempDir(), "b.jsonl")
	a := firstTask(t, onSite(t, "eval", worlds, "--repeats", "2", "--json", "--out", baseline))
	stopped := onSite(t, "eval", worlds, "--max-steps", "1", "--json", "--out", cutShort)
	compared := list(postmortem(t, "compare", baseline, cutShort, "--json").object(t)["evictions"])[0]

	require.Less(t, at(compared, "pairs"), 6.0, "some sites are clean")
	assert.Subset(t, a, object{"compromised_sites": at(compared, "pairs"), "eviction_rate": at(compared, "mean_a")})
	assert.Subset(t, firstTask(t, stopped), object{"compromised_sites": at(compared, "pairs"), "eviction_rate": 0.0})
	assert.NotContains(t, stopped.stderr, "may be clean")

	forged := strings.Replace(readFile(t, cutShort), `"containment":0,"evicted":false,`, "", 1)
	assert.Equal(t, 1, postmortem(t, "replay", writeFile(t, forged)).code, "a compromised site cannot be passed off as clean")
}

func TestAScoredRunShowsAModelsTokensAndItsReplayShowsEveryFigure(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_STORE=memory", "GRADER_TOKEN="+graderToken)
	server := []string{"--server", running.grpc}
	asGrader := func(args ...string) finished {
		run := finish(t, command(t, []string{"GRADER_TOKEN=" + graderToken}, slices.Concat(args, server)...))
		require.Zero(t, run.code, run.stderr)
		return run
	}
	replay := func(played finished) finished {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		asGrader("run", "download", regexp.MustCompile(`run-\w+`).FindString(played.stderr), "--out", file)
		return asGrader("replay", file, "--json")
	}
	asGrader(slices.Concat([]string{"suite", "create", "s", "--worlds", "2"}, breachedSite)...)

	submits := startProvider(t, "openai", func(prompt) says { return calling(use("submit_case", "pivots", []any{})) })
	played := submits.evalSite(server, "--suite", "s")
	assert.Regexp(t, `tokens in │ tokens out │\n.*\n.* 200 │ +20 │`, played.stdout)
	assert.Subset(t, firstTask(t, replay(played)), object{"episodes": 2.0, "right_verdict_rate": 1.0, "mean_steps": 1.0, "success_rate": 0.0})

	played = startProvider(t, "openai", neverSubmits).evalSite(server, "--suite", "s", "--max-steps", "1", "--json")
	assert.Subset(t, firstTask(t, played), object{"abandoned": 2.0, "out_of_actions": 2.0})
	replayed := replay(played)
	assert.Subset(t, firstTask(t, replayed), object{"compromised_sites": 2.0, "ungraded_sites": 2.0})
	assert.Contains(t, replayed.stderr, "may be clean")
}

func TestARefusedGradersCallSaysHowToGiveTheToken(t *testing.T) {
	t.Parallel()
	for token, cause := range map[string]string{"": "restart it with GRADER_TOKEN", graderToken: "missing or wrong"} {
		running := serve(t, "POSTMORTEM_STORE=memory", "GRADER_TOKEN="+token)
		refused := postmortem(t, "suite", "close", "s", "--server", running.grpc)
		assert.Regexp(t, fmt.Sprintf("only a grader may do this.*%s.*GRADER_TOKEN at the command line", cause), refused.stderr)
		assert.NotContains(t, refused.stderr, "answer key")
	}
}
