package eval_test

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	"github.com/postmortem/postmortem/internal/dialect"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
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
	plan, played := &eval.Plan{Tasks: []string{"noisy_entry@1"}, LastSeed: 999}, 0
	require.NoError(t, eval.Run(t.Context(), client.New(s.Conn()), plan, policy.Baseline, 4, func(episode *eval.Episode) error {
		played++
		assert.InDelta(t, 1, episode.Report().GetScore(), 0)
		assert.Less(t, len(episode.Steps), 10)
		return episode.Err
	}))
	assert.Equal(t, 1000, played)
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
			episode := eval.Play(t.Context(), c, new(eval.Plan), eval.Job{Task: task, Seed: 42}, policy.Baseline)
			require.NoError(t, episode.Err)
			shown := sha256.New()
			fmt.Fprint(shown, episode.First.Observation.CurrentView)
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

func TestASummaryHasStudentsIntervalAndKeepsErrorsApart(t *testing.T) {
	var outcomes []eval.Outcome
	for seed, score := range []float64{0.2, 0.4, 0.5, 0.6, 0.8} {
		outcomes = append(outcomes, eval.Outcome{Job: eval.Job{Task: "a@2", Seed: int64(seed)}, Score: score, Steps: seed})
	}
	outcomes = append(outcomes, eval.Outcome{Job: eval.Job{Task: "a@2", Seed: 9}, Failed: true})
	// The standard error is 0.1, and t for 4 degrees of freedom is 2.776445.
	assert.Equal(t, []eval.TaskSummary{{
		Task: "a", Version: 2, Episodes: 5, Errors: 1, Mean: 0.5, CI95: [2]float64{0.222355, 0.777645}, SuccessRate: 0.2, MeanSteps: 2,
	}}, eval.Summarise(&eval.Plan{Tasks: []string{"a@2"}}, outcomes))
}
