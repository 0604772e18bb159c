package tests

import (
	"bufio"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const policyThatCheats = "keywords"

func TestRunsAreRankedComparedAndSteppedThroughInTheBrowser(t *testing.T) {
	t.Parallel()
	b, c := openTab(t), startCluster(t, "", "--tenant-rate", "1000000")
	runner, grader := c.token("team", "runner"), c.token("team", "grader")
	b.visit(c.url("#/runs"))
	b.sees("A token is needed")
	b.look("token")
	b.enter("token", runner)
	b.press("Use this token")
	b.sees("No scored runs yet")
	b.look("runs-empty")
	for _, args := range []string{"suite create weekly --task intrusion_easy,intrusion_medium --worlds 12", "eval --suite weekly", "eval --suite weekly --policy " + policyThatCheats} {
		done := postmortem(t, append(strings.Fields(args), "--server", c.grpc, "--token", runner)...)
		require.Zero(t, done.code, done.stderr)
	}
	_, err := c.as(runner).StartRun(t.Context(), "weekly", markup, "")
	require.NoError(t, err)

	b.visit(c.url("#/runs"))
	b.sees("weekly", markup, "0 of 24")
	assert.Regexp(t, `(?s)1\s+baseline.*\d\.\d+ to \d\.\d+.*2\s+`+policyThatCheats, b.text())
	b.look("runs")
	b.press("baseline")
	b.sees("The episodes are sealed")
	b.press("Give a grader's token")
	b.enter("token", grader)
	b.press("Use this token")
	b.sees("What it misses")
	b.press("Runs")
	b.press("Compare")
	b.sees("B better", "Persistence", "Where they differ most", "world ")
	b.look("compare")
	b.press("baseline")
	b.sees("What it misses", "A longer bar is worse")
	b.look("run")
	b.sees("intrusion_medium@1, world")
	episodes := list(b.eval(`[...document.querySelectorAll("a")].filter(a => a.textContent.includes("intrusion_medium@1, world")).map(a => a.href)`))
	b.press("intrusion_medium@1, world")
	// A suite's worlds are random, and the worst may have lost its points to honeypots alone.
	for _, next := range episodes[1:] {
		b.sees("Fact by fact")
		if strings.Contains(b.text(), "Missed") {
			break
		}
		b.visit(next.(string))
	}
	b.sees("CASE intrusion_medium", "The answer key", "Missed", "The strict rules add")
	b.press("Brief")
	b.key(keyEnd)
	b.sees("SUBMIT: Case filed")
	b.look("trajectory")

	// A closed suite's episodes are open to a runner. Its answer keys are not.
	require.Zero(t, postmortem(t, "suite", "close", "weekly", "--server", c.grpc, "--token", grader).code)
	b.eval(`(sessionStorage.token = %s, dispatchEvent(new Event("hashchange")))`, runner)
	b.sees("shown only to a grader, and this token is a runner's")
	assert.NotContains(t, b.text(), "The answer key")
}

// startView gives the address that postmortem view prints.
func startView(t *testing.T, args ...string) string {
	cmd := command(t, nil, append([]string{"view"}, args...)...)
	stdout, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address)
}

func TestViewShowsARunsShellExclusionsAndMeasures(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, absolute(t, "testdata/runs/v2/whole.jsonl")))
	b.sees("without t1053.003, balanced rules", "with the shell")
	b.press("a model (")
	b.sees("Right verdicts")
	b.look("view-balanced")
	b.press("seed 42")
	b.sees("cd /etc && head -2 passwd", "Recall 0.000, precision ", "The answer key")
}

func TestViewOpensRunFilesInTheBrowser(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	for _, policy := range []string{"baseline", policyThatCheats} {
		done := postmortem(t, "eval", "--task", "intrusion_easy", "--seeds", "5-9", "--policy", policy, "--world-key", "k", "--out", filepath.Join(folder, policy+".jsonl"))
		require.Zero(t, done.code, done.stderr)
	}
	address := startView(t, folder+"/baseline.jsonl", filepath.Join(folder, policyThatCheats+".jsonl"), "--world-key", "k")
	bare, _, _ := strings.Cut(address, "#")
	inEachBrowser(t, func(t *testing.T, b *tab) {
		b.visit(bare + "#/runs/file-1/0")
		b.sees("CASE intrusion_easy", "the token at the end of the address that postmortem view printed")

		b.visit(address)
		b.sees("seeds 5–9", "baseline (baseline.jsonl)")
		assert.NotContains(t, b.text(), "Play")
		b.press("Compare")
		b.sees("Access", "seed 5")
		b.press("baseline (")
		b.press("seed 7")
		b.sees("The answer key", "Score ")
		b.press("Next")
		b.until(`/^(READ|SEARCH)/.test(document.querySelector(".view pre").textContent)`)
		b.look("view")
	})
}

func TestViewShowsARunsEvictionsFamiliesAndRemediesInTheBrowser(t *testing.T) {
	t.Parallel()
	b, file := openTab(t), filepath.Join(t.TempDir(), "run.jsonl")
	solution := workedSolution(t, breachedSite)
	submitted := solution[len(solution)-1]
	submitted["remedies"] = append(list(submitted["remedies"]), object{"do": "lock", "target": markup})
	submitting(t, submitted).evalSite(breachedSite, "--out", file)

	b.visit(startView(t, file))
	b.sees("clean=0")
	b.press("a model (")
	b.sees("Containment", "Evicted the intruder in 1 of 1 episodes on compromised sites", "Footholds closed")
	b.look("view-sites")
	b.press("seed 42")
	b.sees("Findings 1.000", "Closed by", "The answer key")
	b.press("Brief")
	b.key(keyEnd)
	b.sees(markup)
	b.look("view-site")
}
