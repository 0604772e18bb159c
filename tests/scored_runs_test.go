package tests

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func TestAPlayerLearnsNoGradeAndCannotReachASuitesWorlds(t *testing.T) {
	t.Parallel()
	s, ctx := startSite(t, server.Config{GraderToken: graderToken}), t.Context()
	_, err := s.Runs.CreateSuite(ctx, &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s", Tasks: []string{"noisy_entry"}, Worlds: 4, MaxAttempts: 2}})
	require.NoError(t, err)

	// One run solves its first world and the other fails it. Both then close one, leave one open and leave one untaken.
	var (
		runs   []*pb.Run
		ends   []*pb.StepResult
		worlds []string
	)
	for _, solves := range []bool{true, false} {
		run, err := s.StartRun(ctx, "s", "p", "")
		require.NoError(t, err)
		episode, _, err := s.Take(ctx, run.Id)
		require.NoError(t, err)
		solution, err := s.Grader.GetSolution(asGrader(t), &pb.GetSolutionRequest{World: &pb.WorldRef{EpisodeId: episode.Start.EpisodeId}})
		require.NoError(t, err)
		for _, step := range solution.Steps {
			if submission := step.Action.GetSubmitCase(); submission != nil && !solves {
				submission.Verdict = pb.Verdict_VERDICT_CLEAN
			}
			_, err = episode.Step(ctx, step.Action)
			require.NoError(t, err)
		}
		after, err := s.Attach(episode.Start.EpisodeId, len(solution.Steps)).Step(ctx, client.Search("x"))
		require.NoError(t, err)
		runs, ends, worlds = append(runs, run), append(ends, episode.Last, after), append(worlds, s.answerKey(t, episode.Start.EpisodeId).Digest)

		closed, _, err := s.Take(ctx, run.Id)
		require.NoError(t, err)
		require.NoError(t, closed.Close(ctx))
		_, err = closed.Step(ctx, client.Search("x"))
		assert.Equal(t, codes.FailedPrecondition, status.Code(err))
		_, _, err = s.Take(ctx, run.Id)
		require.NoError(t, err)
		run, err = s.Run(ctx, run.Id)
		assert.True(t, err == nil && run.Results == nil, "there is no running total")
	}
	assert.True(t, proto.Equal(ends[0], ends[2]) && proto.Equal(ends[1], ends[3]) && ends[0].Done, "right and wrong look alike")
	assert.Equal(t, worlds[0], worlds[1])
	plain, err := s.Grader.GetAnswerKey(asGrader(t), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: "noisy_entry", Split: "test", Seed: new(int64(0))}})
	require.NoError(t, err)
	assert.NotEqual(t, worlds[0], plain.Digest)
	_, err = s.StartRun(ctx, "s", "p", "")
	require.ErrorContains(t, err, "no attempts left")

	ended, err := s.Runs.EndRun(ctx, &pb.EndRunRequest{RunId: runs[0].Id})
	require.NoError(t, err)
	assert.True(t, proto.Equal(&pb.TaskResult{Task: "noisy_entry@1", Episodes: 4, Worlds: 4, Abandoned: 3, Mean: 0.25, StandardDeviation: 0.5, Ci95: []float64{0, 1}}, ended.Run.Results[0]), ended)

	listing := &pb.ListRunEpisodesRequest{RunId: runs[0].Id, PageSize: 2}
	_, err = s.Runs.ListRunEpisodes(ctx, listing)
	require.Equal(t, codes.PermissionDenied, status.Code(err))
	_, err = s.Runs.CloseSuite(asGrader(t), &pb.CloseSuiteRequest{Name: "s"})
	require.NoError(t, err)
	var scores []float64
	for more := true; more; more = listing.PageToken != "" {
		page, err := s.Runs.ListRunEpisodes(ctx, listing)
		require.NoError(t, err)
		for _, episode := range page.Episodes {
			scores = append(scores, episode.Score)
		}
		listing.PageToken = page.NextPageToken
	}
	assert.Equal(t, []float64{1, 0, 0}, scores)
	other, err := s.Run(ctx, runs[1].Id)
	assert.True(t, err == nil && other.Complete, "closing a suite ends its runs")
}

func TestARepeatedTakeGivesTheSameEpisode(t *testing.T) {
	t.Parallel()
	s, ctx := startSite(t, server.Config{}), t.Context()
	_, err := s.Runs.CreateSuite(ctx, &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s", Tasks: []string{"noisy_entry"}, Worlds: 1}})
	require.NoError(t, err)
	run, err := s.StartRun(ctx, "s", "p", "")
	require.NoError(t, err)
	ids := make([]string, 8)
	var racing sync.WaitGroup
	for i := range ids {
		racing.Go(func() {
			taken, err := s.Runs.TakeEpisode(ctx, &pb.TakeEpisodeRequest{RunId: run.Id, RequestId: "once"})
			if assert.NoError(t, err) {
				ids[i] = taken.GetEpisode().GetEpisodeId()
			}
		})
	}
	racing.Wait()
	require.NotEmpty(t, ids[0])
	assert.Equal(t, strings.Repeat(ids[0], len(ids)), strings.Join(ids, ""))
}

func TestWorkersDrainOneRunWhichIsThenComparedAndReplayed(t *testing.T) {
	t.Parallel()
	c, folder := startCluster(t, ""), t.TempDir()
	runner, grader := c.token("team", "runner"), c.token("team", "grader")
	as := func(token string, args ...string) finished {
		return finish(t, command(t, []string{"POSTMORTEM_TOKEN=" + token}, append(args, "--server", c.grpc)...))
	}
	c.admin("tenant", "set", "team", "--max-episodes", "6")
	require.Zero(t, as(runner, "suite", "create", "june", "--task", "intrusion_easy,timestomp_proxy", "--worlds", "20").code)

	workers := make([]finished, 3)
	var draining sync.WaitGroup
	for i := range workers {
		draining.Go(func() {
			workers[i] = as(runner, "eval", "--suite", "june", "--run-name", "nightly", "--min-score", "0.6", "--json")
		})
	}
	draining.Wait()
	for _, worker := range workers {
		require.Zero(t, worker.code, worker.stderr)
		assert.Equal(t, workers[0].stdout, worker.stdout)
	}
	assert.Subset(t, list(workers[0].object(t)["tasks"])[1], object{"task": "timestomp_proxy", "episodes": 20.0, "mean": 1.0})
	cheat := as(runner, "eval", "--suite", "june", "--policy", "nothing", "--min-score", "0.6")
	assert.Equal(t, 1, cheat.code)
	assert.Contains(t, as(runner, "eval", "--run", regexp.MustCompile(`run-\w+`).FindString(cheat.stderr)).stderr, `the run was started by the policy or model "nothing"`)

	var files []string
	for i, played := range []finished{workers[0], cheat} {
		id, file := regexp.MustCompile(`run-\w+`).FindString(played.stderr), filepath.Join(folder, fmt.Sprint(i, ".jsonl"))
		assert.Contains(t, as(runner, "replay", id).stderr, "all 40 episodes that were played replay")
		assert.Equal(t, 2, as(runner, "run", "download", id, "--out", file).code)
		assert.NoFileExists(t, file)
		downloaded := as(grader, "run", "download", id, "--out", file)
		require.Zero(t, downloaded.code, downloaded.stderr)
		files = append(files, file)
	}
	assert.Len(t, list(as(runner, "run", "list", "--json").object(t)["runs"]), 2)
	assert.Subset(t, list(postmortem(t, "compare", files[0], files[1], "--json").object(t)["tasks"])[1], object{"pairs": 20.0, "difference": -1.0})

	require.Zero(t, as(grader, "replay", files[1]).code)
	require.NoError(t, os.WriteFile(files[1], []byte(strings.Replace(readFile(t, files[1]), `"score":0`, `"score":1`, 1)), 0o600))
	forged := as(grader, "replay", files[1])
	assert.Equal(t, 1, forged.code)
	assert.Contains(t, forged.stderr, "the file's line is not the server's")
	lines := strings.SplitAfter(readFile(t, files[0]), "\n")
	require.NoError(t, os.WriteFile(files[0], []byte(strings.Join(lines[:21], "")), 0o600))
	assert.Contains(t, as(grader, "replay", files[0]).stderr, "the file holds 20 of the run's 40 episodes")
}

func TestAModelThatRefusesItsKeyCostsNoAttempt(t *testing.T) {
	t.Parallel()
	refusing := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusUnauthorized) }))
	defer refusing.Close()
	s := startSite(t, server.Config{})
	require.Zero(t, postmortem(t, "suite", "create", "s", "--server", s.GRPC).code)
	run := finish(t, command(t, []string{"OPENAI_API_KEY=wrong"}, "eval", "--server", s.GRPC, "--suite", "s", "--policy", "openai", "--base-url", refusing.URL))
	assert.Equal(t, 3, run.code)
	suite, err := s.Runs.GetSuite(t.Context(), &pb.GetSuiteRequest{Name: "s"})
	require.NoError(t, err)
	assert.Zero(t, suite.Suite.Attempts)
}

func TestAModelThatTakesNoToolsCostsNoAttemptAndRefusalsAreCounted(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	require.Zero(t, postmortem(t, "suite", "create", "s", "--server", s.GRPC, "--task", "intrusion_easy", "--worlds", "20").code)
	play := func(script func(prompt) says) finished {
		p := startProvider(t, "openai", script)
		return finish(t, command(t, p.environment, "eval", "--server", s.GRPC, "--suite", "s", "--policy", "openai", "--json"))
	}
	run := play(func(p prompt) says {
		if p.tools > 0 {
			return errorWith(400, `{"error":{"message":"Function tools are not supported here. Use /v1/responses."}}`)
		}
		return says{text: "OK"}
	})
	assert.Regexp(t, "no episode was taken.*try --openai-api responses", run.stderr)

	run = play(func(p prompt) says { return says{text: "OK", refuses: p.number > 1} })
	require.Zero(t, run.code, run.stderr)
	assert.Subset(t, firstTask(t, run), object{"mean": 0.0, "refusals": 20.0})
}
