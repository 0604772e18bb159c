package eval_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/eval"
)

// scoredOn makes a run that scored some seeds of each of some tasks.
func scoredOn(tasks []string, rules string, seeds ...int64) *eval.Run {
	r := &eval.Run{Settings: eval.Settings{Tasks: tasks, Split: "train", FirstSeed: slices.Min(seeds), LastSeed: slices.Max(seeds), Repeats: 1}}
	for _, task := range tasks {
		for _, seed := range seeds {
			r.Outcomes = append(r.Outcomes, eval.Outcome{Job: eval.Job{Task: task, Seed: seed}, Rules: rules, Score: new(1.0)})
		}
	}
	return r
}

// checkpoints makes runs of 100 seeds, each of which starts a stride after the one before.
func checkpoints(count, stride int) (runs []*eval.Run) {
	for i := range count {
		seeds := make([]int64, 100)
		for j := range seeds {
			seeds[j] = int64(i*stride + j)
		}
		runs = append(runs, scoredOn([]string{"a@1"}, "strict", seeds...))
		runs[i].Path = fmt.Sprint("checkpoint-", i)
	}
	return runs
}

func leaderboardsOf(t *testing.T, runs ...*eval.Run) []*pb.Leaderboard {
	listed, err := eval.NewViewer(runs, nil).ListRuns(t.Context(), nil)
	require.NoError(t, err)
	return listed.Leaderboards
}

func TestManyRunsAreRankedInLessThanCubicWork(t *testing.T) {
	for stride, tables := range map[int]int{0: 1, 1: 2, 10: 17, 100: 100} {
		assert.Len(t, leaderboardsOf(t, checkpoints(100, stride)...), tables, "stride %d", stride)
		work := func(count int) float64 {
			runs := checkpoints(count, stride)
			return testing.AllocsPerRun(1, func() { eval.NewViewer(runs, nil) })
		}
		assert.Less(t, work(100)/work(50), 5.0, "stride %d", stride)
	}
}

func BenchmarkRankingAHundredRuns(b *testing.B) {
	for _, stride := range []int{0, 1, 10, 100} {
		runs := checkpoints(100, stride)
		b.Run(fmt.Sprint("stride=", stride), func(b *testing.B) {
			for b.Loop() {
				eval.NewViewer(runs, nil)
			}
		})
	}
}

func TestEachTableHasATitleOfItsOwnThatNamesOnlyWhatIsRanked(t *testing.T) {
	a, ab := []string{"a@1"}, []string{"a@1", "b@1"}
	keyed, cut := scoredOn(a, "strict", 0), scoredOn(ab, "strict", 0, 1, 2)
	keyed.WorldKeyID, cut.Outcomes = "k", cut.Outcomes[:4]
	for _, c := range []struct {
		runs []*eval.Run
		want []string
	}{
		{[]*eval.Run{scoredOn(ab, "strict", 0, 1, 2, 3, 7), scoredOn(a, "strict", 1, 2, 4, 7)}, []string{"a@1: train, seeds 1–2, 7"}},
		{[]*eval.Run{scoredOn(a, "strict", 0, 2, 4, 6, 8)}, []string{"a@1: train, some of seeds 0–8"}},
		{[]*eval.Run{cut}, []string{"a@1, b@1: train, some of seeds 0–2"}},
		{[]*eval.Run{scoredOn([]string{"a@1", "b@1", "c@1", "d@1"}, "strict", 3)}, []string{"a@1 and 3 more tasks: train, seed 3"}},
		{[]*eval.Run{scoredOn(a, "classic", 0), scoredOn(a, "strict", 0), keyed}, []string{
			"a@1: train, seed 0, classic rules", "a@1: train, seed 0, strict rules, no world key", "a@1: train, seed 0, strict rules, world key id k",
		}},
	} {
		var titles []string
		for _, board := range leaderboardsOf(t, c.runs...) {
			titles = append(titles, board.Title)
		}
		assert.Equal(t, c.want, titles)
	}
}

func TestRulesConflictOnlyOnWorldsThatBothRunsScored(t *testing.T) {
	a := []string{"a@1"}
	assert.Len(t, eval.RuleConflicts(scoredOn(a, "classic", 0, 1), scoredOn(a, "strict", 1, 2)), 1)
	assert.Empty(t, eval.RuleConflicts(scoredOn(a, "classic", 0), scoredOn(a, "strict", 1)))
	assert.Empty(t, eval.RuleConflicts(scoredOn(a, "strict", 0), scoredOn(a, "strict", 0)))
}
