package tests

import (
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// runFile plays a run into a file of the given name.
func runFile(t *testing.T, name, flags string) string {
	file := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	done := postmortem(t, append([]string{"eval", "--out", file, "--parallel", "1"}, strings.Fields(flags)...)...)
	require.Zero(t, done.code, done.stderr)
	return file
}

// cutTo leaves a run file as a run that was killed after some episodes would.
func cutTo(t *testing.T, file string, episodes int) string {
	lines := slices.Collect(strings.Lines(readFile(t, file)))
	require.NoError(t, os.WriteFile(file, []byte(strings.Join(lines[:1+episodes], "")), 0o600))
	return file
}

// rowsOf gives the text of each row of the page's table with that number, with single spaces.
func (b *tab) rowsOf(table int) (rows []string) {
	b.Helper()
	b.until(`document.querySelectorAll("tbody").length > %s`, table)
	for _, row := range list(b.eval(`[...document.querySelectorAll("tbody")[%s].rows].map(row => row.innerText)`, table)) {
		rows = append(rows, strings.Join(strings.Fields(row.(string)), " "))
	}
	return rows
}

// ranksOf gives each row of a leaderboard as its rank, file and mean.
func (b *tab) ranksOf(table int) (ranks []string) {
	b.Helper()
	parts := regexp.MustCompile(`^(\d+ )?.*?\((.+?)\).*? (\d\.\d{3}) .*`)
	for _, row := range b.rowsOf(table) {
		ranks = append(ranks, parts.ReplaceAllString(row, "$1$2 $3"))
	}
	return ranks
}

func TestRunsOfDifferentTasksAreRankedOnWhatTheyShare(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	// The worse run has the higher mean of its own, from a task that the other did not play.
	worse := runFile(t, "worse", "--task noisy_entry,timestomp_proxy --seeds 0-4 --max-steps 6")
	better := runFile(t, "better", "--task timestomp_proxy,intrusion_hard --seeds 0-4 --max-steps 7")
	b.visit(startView(t, worse, better))
	assert.Equal(t, []string{"1 better 1.000", "2 worse 0.400"}, b.ranksOf(0))
	b.sees(
		"Ranked on the 5 worlds that both runs scored", "5 worlds of timestomp_proxy@1 (classic rules)", "Ranked on 5 of the 10 worlds that it scored",
		"5 worlds of noisy_entry@1: baseline (better) did not play this task.",
	)
	b.inSight("1.000", "0.400")
	b.look("ranked-tasks")
}

func TestASmallRunDoesNotShrinkWhatOthersAreRankedOn(t *testing.T) {
	t.Parallel()
	const worlds = "--task timestomp_proxy --seeds 0-9"
	b := openTab(t)
	b.visit(startView(t,
		cutTo(t, runFile(t, "tiny", worlds), 2),
		runFile(t, "worse", worlds+" --max-steps 6"),
		runFile(t, "better", worlds),
		cutTo(t, runFile(t, "nearly", worlds), 8),
		runFile(t, "elsewhere", worlds+" --split test"),
		cutTo(t, runFile(t, "empty", worlds), 0),
	))
	assert.Equal(t, []string{"1 better 1.000", "1 nearly 1.000", "3 worse 0.400"}, b.ranksOf(0))
	assert.Equal(t, []string{"1 tiny 1.000", "1 better 1.000", "1 nearly 1.000", "4 worse 0.400"}, b.ranksOf(1))
	assert.Equal(t, []string{"elsewhere 1.000"}, b.ranksOf(2))
	b.sees(
		"timestomp_proxy@1: train, seeds 0–7", "Ranked on the 8 worlds that all 3 runs scored", "Unfinished: 8 of 10 episodes", "baseline (nearly) is unfinished, and lacks them.",
		"baseline (tiny): scored only 2 of these 8 worlds", "baseline (elsewhere): different splits",
		"Ranked on the 2 worlds that all 4 runs scored",
		"Not ranked: this run shares no scored world with another", "Not ranked: no episode of this run has a score",
	)
	assert.NotContains(t, b.text(), "different tasks")
	b.look("ranked-many")
	b.press("baseline (nearly)")
	b.sees("it holds 8 of 10 episodes", "/nearly --resume", "File modified 2")
	b.inSight("Mean 1.000")
	b.look("run-unfinished")
	b.press("Runs")
	b.press("baseline (empty)")
	b.sees("it holds 0 of 10 episodes", "No score")
}

func TestAProvidersErrorsAreMarkedAndScoreNothing(t *testing.T) {
	t.Parallel()
	b, file := openTab(t), filepath.Join(t.TempDir(), "model")
	episodes := 0
	p := startProvider(t, "openai", func(p prompt) says {
		if p.turn == 0 {
			episodes++
		}
		if episodes == 2 {
			return failWith(http.StatusInternalServerError)
		}
		return investigator(p)
	})
	played := p.eval("--task", "noisy_entry", "--seeds", "0-2", "--parallel", "1", "--retries", "0", "--out", file, "--json")
	require.Subset(t, firstTask(t, played), object{"errors": 1.0, "episodes": 2.0, "mean": 1.0})

	b.visit(startView(t, runFile(t, "idle", "--task noisy_entry --seeds 0-2 --policy nothing"), file))
	assert.Equal(t, []string{"1 model 1.000", "2 idle 0.000"}, b.ranksOf(0))
	b.sees("1 error", "Ranked on the 2 worlds", "a model (model) ended in an error on it.", "noisy_entry@1: train, seeds 0, 2")
	b.look("ranked-errors")
	b.press("a model (")
	b.sees("Mean 1.000 over 2 worlds", "1 episode ended in an error", "The first error: ")
	assert.Regexp(t, `^noisy_entry@1, seed 1 Error .* -$`, b.rowsOf(1)[0])
	b.look("run-errors")
	b.press("seed 1")
	b.sees("no score", "ended without a grade")
}

func TestTheMeansOfRunsWithManyTasksFitOnAPhone(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, runFile(t, "baseline", "--seeds 0-1 --rules strict"), runFile(t, "triage", "--seeds 0-1 --policy triage")))
	for _, rank := range b.ranksOf(0) {
		b.inSight(strings.Fields(rank)[2])
	}
	b.sees("2 worlds of each of noisy_entry@1, stealthy_persistence@1")
	assert.Equal(t, true, b.eval(`(box => box.scrollWidth <= box.clientWidth)(document.querySelector(".scroll"))`), "six tasks fit on a wide screen")
	b.look("ranked-wide")
}

func TestRunsUnderOtherRulesOrOfAnotherVersionAreNotRankedTogether(t *testing.T) {
	t.Parallel()
	b, classic := openTab(t), runFile(t, "classic", "--task noisy_entry")
	newer := writeFile(t, strings.ReplaceAll(readFile(t, classic), "noisy_entry@1", "noisy_entry@2"))
	b.visit(startView(t, classic, runFile(t, "strict", "--task noisy_entry --rules strict"), newer))
	assert.Equal(t, []string{"classic 1.000"}, b.ranksOf(0))
	b.sees("baseline (strict): different rules", "different tasks or task versions")
	assert.Contains(t, postmortem(t, "compare", classic, newer).stderr, "B played another version, noisy_entry@2.")
}

func TestTheHintToResumeQuotesTheFile(t *testing.T) {
	t.Parallel()
	b, file := openTab(t), cutTo(t, runFile(t, "Ann's $run", "--task noisy_entry --seeds 0-1"), 1)
	b.visit(startView(t, file))
	assert.Regexp(t, `File modified [\d-]+ [\d:]+ UTC`, b.rowsOf(0)[0])
	b.press("baseline (")
	b.sees("postmortem eval --out '" + filepath.Dir(file) + `/Ann'\''s $run' --resume`)
}

func TestFilesOfOneNameAreToldApart(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	before, after := runFile(t, "before/run.jsonl", "--task noisy_entry"), runFile(t, "after/run.jsonl", "--task noisy_entry")
	b.visit(startView(t, before, after, before))
	assert.Equal(t, []string{"1 before/run.jsonl 1.000", "1 after/run.jsonl 1.000", "1 before/run.jsonl, again as file 3 1.000"}, b.ranksOf(0))
	b.enter("b", "file-1")
	b.press("Compare")
	b.sees("Choose two different runs")
}
