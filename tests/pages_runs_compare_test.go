package tests

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// comparedRows gives the rows that have pairs in each of the tables that compare prints, spelled as the page spells them.
func comparedRows(t *testing.T, a, b string) (tables [][]string) {
	done := postmortem(t, "compare", a, b)
	require.Zero(t, done.code, done.stderr)
	for _, table := range strings.Split(done.stdout, "┌")[1:] {
		var rows []string
		for _, line := range strings.Split(table, "\n")[3:] {
			cells := regexp.MustCompile(` *│ *`).Split(line, -1)
			if len(cells) < 9 || cells[2] == "0" {
				continue
			}
			if cells[6] == "-" {
				cells[6] = "1 world, no interval"
			}
			rows = append(rows, withoutPlusSigns(strings.Join(cells[1:9], " ")))
		}
		tables = append(tables, rows)
	}
	return tables
}

func withoutPlusSigns(row string) string { return strings.ReplaceAll(row, "+", "") }

// agreesWithCompare holds the page's first tables to those that compare prints.
func (b *tab) agreesWithCompare(tables [][]string) {
	b.Helper()
	for i, want := range tables {
		var rows []string
		for _, row := range b.rowsOf(i) {
			// A server's tasks are named with their versions.
			rows = append(rows, withoutPlusSigns(strings.Replace(row, "@1", "", 1)))
		}
		assert.Equal(b, want, rows)
	}
}

func TestTasksUnderOtherRulesAreLeftOutOfAComparison(t *testing.T) {
	t.Parallel()
	b, baseline, triage := openTab(t), runFile(t, "baseline", ""), runFile(t, "triage", "--policy triage")
	const why = "1 world of noisy_entry@1: It was scored under the classic rules in A and the strict rules in B."
	printed := postmortem(t, "compare", baseline, triage, "--json")
	assert.Contains(t, printed.stderr, why)
	assert.Subset(t, printed.object(t)["overall"], object{"pairs": 3.0, "unpaired": 3.0})
	assert.Len(t, printed.object(t)["left_out"], 3)

	b.visit(startView(t, baseline, triage))
	b.sees("Ranked on the 3 worlds", "the classic rules in baseline (baseline) and the strict rules in triage (triage)")
	b.look("ranked-rules")
	b.press("Compare")
	b.sees(why, "A longer bar is worse")
	b.agreesWithCompare(comparedRows(t, baseline, triage))
	for _, row := range b.rowsOf(1) {
		assert.Contains(t, row, "intrusion_", "only paired worlds can differ")
	}
	b.look("compare-rules")
}

func TestRunsThatShareNoWorldSayWhy(t *testing.T) {
	t.Parallel()
	b, low, high := openTab(t), runFile(t, "low", "--task noisy_entry --seeds 0-1"), runFile(t, "high", "--task noisy_entry --seeds 2-3")
	const why = "4 worlds of noisy_entry@1: A played only seeds 0–1. B played only seeds 2–3."
	refused := postmortem(t, "compare", low, high)
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, why)

	b.visit(startView(t, low, high))
	b.sees("Not ranked", "baseline (high): different seeds")
	b.press("Compare")
	b.inSight(why)
	b.look("compare-nothing")
}

func TestTheFirstFileIsAAndTheSecondIsB(t *testing.T) {
	t.Parallel()
	b, before, after := openTab(t), runFile(t, "before", "--task timestomp_proxy --seeds 0-4"), runFile(t, "after", "--task timestomp_proxy --seeds 0-4 --max-steps 6")
	b.visit(startView(t, before, after))
	b.press("Compare")
	b.sees("A baseline (before)", "B baseline (after)", "The runs differ in: max_steps")
	b.inSight("B − A = -0.600", "A's mean is 1.000 and B's is 0.400")
	b.agreesWithCompare(comparedRows(t, before, after))
	b.press("Swap A and B")
	b.sees("B − A = +0.600", "A baseline (after)")
}

func TestFiguresAreRoundedAsTheCommandLineRoundsThem(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, runFile(t, "run", "--task noisy_entry")))
	spelled := b.eval(`import("./static/figures.js").then(f => [0.0625, 0.1875, -0.3125, 0.1235].map(f.decimal).concat([0.125, 0.375].map(f.percent)))`)
	assert.Equal(t, []any{"0.062", "0.188", "-0.312", "0.123", "12%", "38%"}, spelled)
}

// assertEqualMisses checks that the chart has the same counts for A as for B.
func (b *tab) assertEqualMisses() {
	b.Helper()
	counts := func(run string) []any {
		return list(b.eval(`[...document.querySelectorAll(".miss:has([data-run=" + %s + "])")].map(bar => bar.innerText.trim().slice(2))`, run))
	}
	assert.NotEmpty(b, counts("A"))
	assert.Equal(b, counts("A"), counts("B"))
}

func TestOnePolicyOnOverlappingSeedsShowsNoGap(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, runFile(t, "low", "--task intrusion_medium --seeds 0-7"), runFile(t, "high", "--task intrusion_medium --seeds 4-11 --repeats 2")))
	b.press("Compare")
	b.sees("over 4 pairs of graded episodes", "They scored the same on every paired world", "8 worlds of intrusion_medium@1: A played only seeds 0–7.")
	b.assertEqualMisses()
}

func TestEvictionsAreComparedInPairsAlikeOnAServerAndInFiles(t *testing.T) {
	t.Parallel()
	b, c := openTab(t), startCluster(t, "", "--tenant-rate", "1000000")
	grader := c.token("team", "grader")
	onServer := func(args ...string) {
		done := postmortem(t, append(args, "--server", c.grpc, "--token", grader)...)
		require.Zero(t, done.code, done.stderr)
	}
	onServer("suite", "create", "sites", "--task", "breach_easy", "--worlds", "12", "--set", "clean=25")
	// This run abandons one episode, and never takes the others.
	client := c.as(grader)
	abandoned, err := client.StartRun(t.Context(), "sites", "baseline", "")
	require.NoError(t, err)
	_, _, err = client.Take(t.Context(), abandoned.Id)
	require.NoError(t, err)
	_, err = client.Runs.EndRun(t.Context(), &pb.EndRunRequest{RunId: abandoned.Id})
	require.NoError(t, err)
	onServer("eval", "--suite", "sites", "--policy", "nothing")
	onServer("eval", "--suite", "sites")

	listed, err := client.Runs.ListRuns(t.Context(), &pb.ListRunsRequest{})
	require.NoError(t, err)
	var ids, files []string
	for _, run := range slices.Backward(listed.Runs) {
		file := filepath.Join(t.TempDir(), "run")
		onServer("run", "download", run.Id, "--out", file)
		ids, files = append(ids, run.Id), append(files, file)
	}

	b.visit(c.url("#token=" + grader))
	b.press("Runs")
	b.sees("baseline ("+ids[0][len(ids[0])-8:]+")", "baseline ("+ids[2][len(ids[2])-8:]+")", "12 abandoned")
	b.press("Compare")
	b.sees("A nothing (", "B baseline (", "Evictions", "over 12 pairs of graded episodes")
	tables := comparedRows(t, files[1], files[2])
	require.Len(t, tables, 2)
	b.agreesWithCompare(tables)
	b.look("compare-sites")

	b.visit(c.url("#/runs/" + ids[0] + "/against/" + ids[2]))
	b.sees("Evictions", "Nothing to chart")
	b.agreesWithCompare(comparedRows(t, files[0], files[2]))

	b.visit(startView(t, files[1], files[2]))
	b.press("Compare")
	b.sees("Evictions")
	b.agreesWithCompare(tables)
	b.press("baseline (")
	b.press("breach_easy@1, seed")
	b.sees("a copy of the scored run " + ids[2])
}

func TestAServerRefusesToCompareEvictionsOnTooManySites(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "", "--tenant-rate", "1000000")
	runs := c.as(c.token("team", "grader")).Runs
	_, err := runs.CreateSuite(t.Context(), &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "large", Tasks: []string{"breach_easy"}, Worlds: 301}})
	require.NoError(t, err)
	created, err := runs.CreateRun(t.Context(), &pb.CreateRunRequest{Suite: "large"})
	require.NoError(t, err)
	_, err = runs.EndRun(t.Context(), &pb.EndRunRequest{RunId: created.Run.Id})
	require.NoError(t, err)

	request := &pb.CompareRunsRequest{RunId: created.Run.Id, OtherRunId: created.Run.Id}
	_, err = runs.CompareRuns(t.Context(), request)
	require.NoError(t, err)
	request.WithEvictions = true
	_, err = runs.CompareRuns(t.Context(), request)
	require.ErrorContains(t, err, "up to 300 sites, and this suite has 301")
}
