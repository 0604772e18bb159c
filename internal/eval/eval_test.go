package eval_test

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/internal/proving/stats"
	"github.com/postmortem/postmortem/server"
)

// uncached gives a client whose server makes each world anew for every call.
func uncached(t *testing.T) *client.Client {
	s := server.New(server.Config{WorldCacheBytes: 1})
	t.Cleanup(func() { s.Shutdown(t.Context()) })
	return client.New(s.Conn())
}

func TestBaselineSolvesNoisyEntryInUnderTenActions(t *testing.T) {
	s := server.New(server.Config{})
	defer s.Shutdown(t.Context())
	runner := eval.Runner{
		Client: client.New(s.Conn()), Settings: &eval.Settings{Tasks: []string{"noisy_entry@1"}, LastSeed: 999, Repeats: 1},
		Parallel: 4, Script: policy.Baseline, Finished: func(episode *eval.Episode) error { return episode.Err },
	}
	outcomes, err := runner.Run(t.Context())
	require.NoError(t, err)
	require.Len(t, outcomes, 1000)
	for _, outcome := range outcomes {
		assert.InDelta(t, 1, *outcome.Score, 0)
		assert.Less(t, outcome.StepCount, 10)
	}
}

// A failure here means that a released task's views, rewards or scores changed, or the baseline's moves.
func TestAnEpisodeIsTheSameAHundredTimesOver(t *testing.T) {
	c := uncached(t)
	for task, golden := range map[string]string{
		"noisy_entry@1":          "dd331a9419d8eab7a51d753e86177c86df7e87b5c77699617f45996a17339292",
		"stealthy_persistence@1": "bc3b384ff5972c49de7d82861aca5709948eb868d37ca7789fcf499af3b21641",
		"timestomp_proxy@1":      "27cc85ead4f86986e1be9db952c6475ad44f1693bf6bdfaf42b15b3bbc4bc02f",
	} {
		for range 100 {
			episode := eval.Play(t.Context(), c, new(eval.Settings), eval.Job{Task: task, Seed: 42}, policy.Baseline)
			require.NoError(t, episode.Err)
			shown := sha256.New()
			fmt.Fprint(shown, episode.Start.Result.Observation.CurrentView)
			for _, step := range episode.Steps {
				text, err := dialect.Marshal(dialect.NewResult(step.Result))
				require.NoError(t, err)
				shown.Write(text)
			}
			if !assert.Equal(t, golden, fmt.Sprintf("%x", shown.Sum(nil)), task) {
				break
			}
		}
	}
}

// run makes a run of task "a@2" from each seed's scores. A negative one stands for an error.
func run(scores ...[]float64) *eval.Run {
	r := &eval.Run{Settings: eval.Settings{Tasks: []string{"a@2"}, LastSeed: int64(len(scores) - 1), Repeats: len(scores[0])}}
	for seed, repeats := range slices.Backward(scores) {
		for repeat, score := range repeats {
			outcome := eval.Outcome{Job: eval.Job{Task: "a@2", Seed: int64(seed), Repeat: repeat}, Rules: "strict", Tokens: llm.Usage{Input: 10, Output: 1}}
			if score >= 0 {
				outcome.Score, outcome.StepCount, outcome.Honeypots = &score, seed, seed/4
			}
			r.Outcomes = append(r.Outcomes, outcome)
		}
	}
	return r
}

func summarise(r *eval.Run) eval.TaskSummary { return eval.Summarise(&r.Settings, r.Outcomes)[0] }

func TestASummaryHasStudentsIntervalAndKeepsErrorsApart(t *testing.T) {
	// The standard error is 0.1, and t for 4 degrees of freedom is 2.776445.
	assert.Equal(t, eval.TaskSummary{
		Task: "a", Version: 2, Rules: "strict", Episodes: 5, Errors: 1, Worlds: 5, Mean: new(0.5), CI95: [2]float64{0.222355, 0.777645},
		SuccessRate: new(0.2), MeanSteps: new(2.0), HoneypotRate: new(0.2), Tokens: llm.Usage{Input: 60, Output: 6},
	}, summarise(run([]float64{0.2}, []float64{0.4}, []float64{0.5}, []float64{0.6}, []float64{0.8}, []float64{-1})))
	assert.Equal(t, [2]float64{0.158114, 1}, summarise(run([]float64{1}, []float64{1})).CI95, "two successes prove little")
	assert.Nil(t, summarise(run([]float64{-1})).Mean)
}

func TestRepeatsGivePassRatesAndDoNotNarrowTheInterval(t *testing.T) {
	s := summarise(run([]float64{1, 0.8}, []float64{1, 0}, []float64{0, 0.79}, []float64{0, 0}, []float64{1, -1}))
	assert.Equal(t, []float64{0.5, 0.25}, []float64{*s.PassAtK, *s.PassHatK}, "the world with an error is left out")
	assert.Equal(t,
		summarise(run([]float64{0.4}, []float64{0.5}, []float64{0.6})).CI95,
		summarise(run([]float64{0.4, 0.4}, []float64{0.5, 0.5}, []float64{0.6, 0.6})).CI95)
}

func TestEqualDifferencesStillHaveAnIntervalWithWidth(t *testing.T) {
	// Five worlds could all miss a share of 1 - 0.025^(1/5) = 0.521824 of the others.
	same := []float64{0, 1, 1, 0, 1}
	assert.Equal(t, [2]float64{-0.521824, 0.521824}, stats.Compare("a", same, same, 0).CI95)
	assert.Equal(t, [2]float64{-0.043648, 1}, stats.Compare("a", make([]float64, 5), []float64{1, 1, 1, 1, 1}, 0).CI95)
	thirds := stats.Compare("a", []float64{0, 0.333333}, []float64{0.333333, 0.666667}, 0)
	assert.Negative(t, thirds.CI95[0], "rounding is no spread")
}

func TestComparePairsWorldsAndRefusesUnlikeRuns(t *testing.T) {
	a, b := run([]float64{0.1}, []float64{0.5}, []float64{0.7}, []float64{1}), run([]float64{0.2}, []float64{0.7}, []float64{1}, []float64{-1})
	compared, err := eval.Compare(a, b)
	require.NoError(t, err)
	// The differences are 0.1, 0.2 and 0.3, and t for 2 degrees of freedom is 4.302653.
	assert.Equal(t, []stats.Comparison{{
		Task: "a", Pairs: 3, MeanA: new(0.433333), MeanB: new(0.633333), Difference: new(0.2), CI95: [2]float64{-0.048414, 0.448414}, Better: 3, Unpaired: 1,
	}}, compared.Tasks)

	b.Tasks, b.Outcomes[0].Task, b.Outcomes[0].Score = []string{"a@2", "b@1"}, "b@1", new(1.0)
	compared, err = eval.Compare(a, b)
	require.NoError(t, err)
	assert.Equal(t, stats.Comparison{Task: "b", CI95: [2]float64{-1, 1}, Unpaired: 1}, compared.Tasks[1], "a task without pairs is not hidden")
	assert.Equal(t, 2, compared.Overall.Unpaired)

	for i := range b.Outcomes {
		b.Outcomes[i].Rules = "classic"
	}
	_, err = eval.Compare(a, b)
	require.ErrorContains(t, err, "classic rules")
	b.WorldKeyID = "other"
	_, err = eval.Compare(a, b)
	require.ErrorContains(t, err, "world keys")
}
