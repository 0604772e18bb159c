package tests

import (
	"encoding/base64"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// comparedRows gives the rows that have pairs in each of the tables that compare prints, spelled as the page spells them.
func comparedRows(t *testing.T, args ...string) (tables [][]string) {
	done := postmortem(t, append([]string{"compare"}, args...)...)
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
	refused := postmortem(t, "compare", baseline, triage, "--json")
	assert.Equal(t, 2, refused.code, "a gate must not pass on part of the work")
	assert.Empty(t, refused.stdout)
	assert.Contains(t, refused.stderr, "noisy_entry@1 was scored under the classic rules in A and the strict rules in B")
	assert.Contains(t, refused.stderr, "--skip-different-rules")
	assert.NotContains(t, refused.stderr, "intrusion_")
	printed := postmortem(t, "compare", baseline, triage, "--json", "--skip-different-rules")
	assert.Contains(t, printed.stderr, why)
	assert.Subset(t, printed.object(t)["overall"], object{"pairs": 3.0, "unpaired": 3.0})
	assert.Len(t, printed.object(t)["left_out"], 3)

	b.visit(startView(t, baseline, triage))
	b.sees("Ranked on the 3 worlds", "the classic rules in baseline (baseline) and the strict rules in triage (triage)")
	b.look("ranked-rules")
	b.press("Compare")
	b.sees(why, "A longer bar is worse")
	b.agreesWithCompare(comparedRows(t, baseline, triage, "--skip-different-rules"))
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
	b.sees("A baseline (before)", "B baseline (after)", "The runs differ in: step limit.")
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
	b.sees("The runs differ in: seeds, repeats.")
	b.assertEqualMisses()
	assert.Regexp(t, `^A \d+ of \d+ missed$`, b.eval(`document.querySelector(".miss").innerText`))
}

func (b *tab) seesAllEvictions() {
	b.Helper()
	b.until(`(text => text.includes("Evictions") && !text.includes("These figures cover") && !text.includes("Still counting"))(document.body.innerText)`)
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
	// The page takes the focus once it has loaded.
	b.sees("Seed")
	b.press("Runs")
	b.sees("baseline ("+ids[0][len(ids[0])-8:]+")", "baseline ("+ids[2][len(ids[2])-8:]+")", "12 abandoned")
	b.press("Compare")
	b.sees("A nothing (", "B baseline (", "over 12 pairs of graded episodes")
	b.seesAllEvictions()
	tables := comparedRows(t, files[1], files[2])
	require.Len(t, tables, 2)
	b.agreesWithCompare(tables)
	b.look("compare-sites")

	b.visit(c.url("#/runs/" + ids[0] + "/against/" + ids[2]))
	b.sees("Nothing to chart")
	b.seesAllEvictions()
	b.agreesWithCompare(comparedRows(t, files[0], files[2]))

	b.visit(startView(t, files[0], files[0]))
	b.press("Compare")
	b.sees("12 of these sites may be clean")

	b.visit(startView(t, files[1], files[2]))
	b.press("Compare")
	b.sees("Evictions")
	b.agreesWithCompare(tables)
	b.press("baseline (")
	b.press("breach_easy@1, seed")
	b.sees("a copy of the scored run " + ids[2])
}

// abandonedRun makes a suite, and ends a run of it that took no episode.
func abandonedRun(t *testing.T, runs pb.RunServiceClient, suite *pb.Suite) string {
	_, err := runs.CreateSuite(t.Context(), &pb.CreateSuiteRequest{Suite: suite})
	require.NoError(t, err)
	created, err := runs.CreateRun(t.Context(), &pb.CreateRunRequest{Suite: suite.Name})
	require.NoError(t, err)
	_, err = runs.EndRun(t.Context(), &pb.EndRunRequest{RunId: created.Run.Id})
	require.NoError(t, err)
	return created.Run.Id
}

func TestAServerComparesEvictionsTenSitesAtATimeAndOnlyWhereThereWasAnIntruder(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "", "--tenant-rate", "1000000")
	runs := c.as(c.token("team", "grader")).Runs
	firstRequest := func(name string, clean int32) *pb.CompareRunsRequest {
		id := abandonedRun(t, runs, &pb.Suite{Name: name, Tasks: []string{"breach_easy"}, Worlds: 12, Settings: map[string]int32{"clean": clean}})
		return &pb.CompareRunsRequest{RunId: id, OtherRunId: id, OnlyEvictions: true}
	}
	clean, err := runs.CompareRuns(t.Context(), firstRequest("clean", 100))
	require.NoError(t, err)
	assert.Empty(t, clean.Evictions, "an abandoned clean site is no failed eviction")

	request := firstRequest("compromised", 0)
	for _, sites := range []int32{10, 12} {
		page, err := runs.CompareRuns(t.Context(), request)
		require.NoError(t, err)
		assert.Equal(t, []int32{sites, sites, 12}, []int32{page.Evictions[0].Pairs, page.CheckedSites, page.Sites})
		request.PageToken = page.NextPageToken
	}
	assert.Empty(t, request.PageToken)

	for _, counts := range []string{
		"junk", `{"Checked":10}`, `{"Checked":-1,"Tasks":[[[0,0],[0,0]]]}`, `{"Checked":13,"Tasks":[[[0,0],[0,0]]]}`,
		`{"Checked":10,"Tasks":[[[6,0],[0,6]]]}`, `{"Checked":10,"Tasks":[[[-5,0],[0,15]]]}`,
	} {
		request.PageToken = base64.RawURLEncoding.EncodeToString([]byte(counts))
		_, err = runs.CompareRuns(t.Context(), request)
		assert.Equal(t, codes.InvalidArgument, status.Code(err), counts)
	}
}

func TestScoresAndTheFirstEvictionsAreShownBeforeTheRest(t *testing.T) {
	t.Parallel()
	b, c := openTab(t), startCluster(t, "", "--tenant-rate", "1000000")
	grader := c.token("team", "grader")
	id := abandonedRun(t, c.as(grader).Runs, &pb.Suite{Name: "sites", Tasks: []string{"breach_easy"}, Worlds: 301, Settings: map[string]int32{"clean": 0}})
	target, err := url.Parse(c.url(""))
	require.NoError(t, err)
	proxy, refuse := httputil.NewSingleHostReverseProxy(target), make(chan struct{})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !r.URL.Query().Has("only_evictions") || r.URL.Query().Get("page_token") == "" {
			proxy.ServeHTTP(w, r)
			return
		}
		select {
		case <-refuse:
		case <-t.Context().Done():
		}
		w.WriteHeader(http.StatusBadGateway)
	}))
	t.Cleanup(front.Close)

	b.visit(front.URL + "/#token=" + grader)
	b.sees("Seed")
	b.eval("location.hash = %s", "#/runs/"+id+"/against/"+id)
	b.sees("on the 301 worlds that both scored", "Still counting: these figures cover the first 10 of 301 sites")
	assert.Regexp(t, `^breach_easy@1 10 `, b.rowsOf(1)[0])
	b.look("compare-counting")
	close(refuse)
	b.sees("These figures cover only the first 10 of 301 sites", "The server answered 502")
}
