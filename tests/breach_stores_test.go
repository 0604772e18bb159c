package tests

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
	"github.com/postmortem/postmortem/server"
)

func playSteps(t *testing.T, episode *client.Episode, steps []*pb.SolutionStep) {
	t.Helper()
	for _, step := range steps {
		_, err := episode.Step(t.Context(), step.Action)
		require.NoError(t, err)
	}
}

func TestSettingsAndRemediesOutliveTheServer(t *testing.T) {
	t.Parallel()
	for name, newStore := range map[string]func(*testing.T) string{
		"sqlite":   func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "store.db") },
		"postgres": func(t *testing.T) string { return pgtest.Start(t).NewDatabase() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			running, ctx := startCluster(t, newStore(t)), t.Context()
			token := running.token("team", "grader")
			restart := func() *client.Client {
				require.NoError(t, running.Process.Kill())
				running = startCluster(t, running.store)
				return running.as(token)
			}
			overrides := settings{"clean": 0, "hosts": 2, "budget": 99}
			c := running.as(token)
			_, err := c.Runs.CreateSuite(ctx, &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s", Tasks: []string{breachEasy}, Settings: overrides}})
			require.NoError(t, err)
			episode, err := c.Reset(ctx, &pb.ResetRequest{Task: breachEasy, Settings: overrides})
			require.NoError(t, err)
			id := episode.Start.EpisodeId
			solution, err := c.Grader.GetSolution(ctx, &pb.GetSolutionRequest{World: &pb.WorldRef{EpisodeId: id}})
			require.NoError(t, err)
			last := len(solution.Steps) - 1
			playSteps(t, episode, solution.Steps[:last])

			graded, err := restart().Attach(id, last).Step(ctx, solution.Steps[last].Action)
			require.NoError(t, err)
			exactly(t, 1, graded.Report.Score)
			assert.True(t, graded.Report.GetEvicted())
			assert.EqualValues(t, 99-len(solution.Steps), graded.Observation.RemainingBudget)

			c = restart()
			retried, err := c.Attach(id, last).Step(ctx, solution.Steps[last].Action)
			require.NoError(t, err, "the stored remedies are the ones that were sent")
			sameMessage(t, graded, retried)
			run, err := c.StartRun(ctx, "s", "", "")
			require.NoError(t, err)
			assert.Equal(t, overrides, run.Suite.Settings)
			scored, _, err := c.Take(ctx, run.Id)
			require.NoError(t, err)
			assert.Equal(t, overrides, scored.Start.Settings)
			assert.EqualValues(t, 99, scored.Last.Observation.RemainingBudget)
		})
	}
}

func TestAScoredRunOfSitesWithholdsTheGradeAndTalliesEvictions(t *testing.T) {
	t.Parallel()
	s, ctx := startSite(t, server.Config{GraderToken: graderToken}), t.Context()
	const worlds = 12
	_, err := s.Runs.CreateSuite(ctx, &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s", Tasks: []string{breachEasy}, Worlds: worlds, Settings: neverClean}})
	require.NoError(t, err)
	run, err := s.StartRun(ctx, "s", "p", "")
	require.NoError(t, err)
	for position := range worlds {
		episode, _, err := s.Take(ctx, run.Id)
		require.NoError(t, err)
		assert.True(t, episode.Start.Shell && episode.Start.Remedies)
		steps := s.solutionOf(t, &pb.WorldRef{EpisodeId: episode.Start.EpisodeId}).Steps
		if position%2 == 1 {
			steps[len(steps)-1].Action.GetSubmitCase().Remedies = nil
		}
		playSteps(t, episode, steps)
		sameMessage(t, &pb.GraderReport{Withheld: true, Verdict: "The grade is kept by the server."}, episode.Last.Report)
		assert.NotContains(t, episode.Last.String(), "evicted")
		assert.Zero(t, episode.Last.Reward)
	}
	run, err = s.Run(ctx, run.Id)
	require.NoError(t, err)
	exactly(t, 0.75, run.Results[0].Mean)

	var compromisedSites, evictions, footholds, closed int32
	for request, more := (&pb.TallyRunRequest{RunId: run.Id}), true; more; more = request.PageToken != "" {
		page, err := s.Runs.TallyRun(asGrader(t), request)
		require.NoError(t, err)
		compromisedSites += page.CompromisedSites
		evictions += page.Evictions
		for _, family := range page.Families {
			footholds += family.Footholds
			closed += family.Closed
		}
		request.PageToken = page.NextPageToken
	}
	assert.EqualValues(t, worlds, compromisedSites)
	assert.EqualValues(t, worlds/2, evictions)
	assert.Positive(t, closed)
	assert.Less(t, closed, footholds)

	regraded, err := s.Runs.RegradeRun(ctx, &pb.RegradeRunRequest{RunId: run.Id})
	require.NoError(t, err)
	assert.Empty(t, regraded.Differing)
	trajectory, err := s.Runs.GetRunEpisode(asGrader(t), &pb.GetRunEpisodeRequest{RunId: run.Id})
	require.NoError(t, err)
	assert.NotEmpty(t, trajectory.Actions[len(trajectory.Actions)-1].Action.GetSubmitCase().Remedies)
	assert.True(t, trajectory.Results[len(trajectory.Results)-1].Report.GetEvicted())
}

func TestASuitesSettingsAreCheckedAndEachTaskKeepsItsRules(t *testing.T) {
	t.Parallel()
	s, ctx := startSite(t, server.Config{}), t.Context()
	create := func(name string, overrides settings, tasks ...string) error {
		_, err := s.Runs.CreateSuite(ctx, &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: name, Tasks: tasks, Worlds: 1, Settings: overrides}})
		return err
	}
	require.ErrorContains(t, create("s", settings{"days": 0}, breachEasy), "the setting days is 0")
	require.ErrorContains(t, create("s", neverClean, breachEasy, "intrusion_easy"), "takes no settings")
	require.NoError(t, create("s", neverClean, breachEasy))
	require.NoError(t, create("s", settings{"CLEAN": 0}, breachEasy))
	err := create("s", nil, breachEasy)
	assert.Equal(t, codes.AlreadyExists, status.Code(err))
	require.ErrorContains(t, err, "clean=0")

	require.NoError(t, create("mixed", nil, "intrusion_easy", breachEasy))
	run, err := s.StartRun(ctx, "mixed", "", "")
	require.NoError(t, err)
	for _, rules := range []pb.Rules{strict, balanced} {
		episode, _, err := s.Take(ctx, run.Id)
		require.NoError(t, err)
		assert.Equal(t, rules, episode.Start.Rules)
		assert.Equal(t, rules == balanced, episode.Start.Shell)
	}
}
