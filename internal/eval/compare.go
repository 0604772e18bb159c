package eval

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stats"
)

// Compare gives a comparison for each task of either run, and one over all the pairs.
func Compare(a, b *Run) (tasks []stats.Comparison, overall stats.Comparison, err error) {
	sameCurriculum := slices.Equal(a.Techniques, b.Techniques) && slices.Equal(a.ExcludeTechniques, b.ExcludeTechniques)
	if a.Split != b.Split || a.WorldKeyID != b.WorldKeyID || !sameCurriculum {
		return nil, overall, errors.New("the runs have different splits, curricula or world keys, so they share no world")
	}
	if !maps.Equal(a.Overrides, b.Overrides) {
		return nil, overall, errors.New("the runs have different settings (--set), so they share no world")
	}
	var allA, allB []float64
	unpaired := 0
	for _, task := range slices.Concat(a.Tasks, slices.DeleteFunc(slices.Clone(b.Tasks), func(task string) bool { return slices.Contains(a.Tasks, task) })) {
		ownA, worldsA := byWorld(a.Outcomes, task)
		ownB, worldsB := byWorld(b.Outcomes, task)
		scoresA, scoresB := paired(worldsA, worldsB)
		if len(scoresA) > 0 && rulesOf(ownA) != rulesOf(ownB) {
			return nil, overall, fmt.Errorf("%s was scored under the %s rules in one run and the %s rules in the other", task, rulesOf(ownA), rulesOf(ownB))
		}
		alone := len(worldsA) + len(worldsB) - 2*len(scoresA)
		tasks = append(tasks, stats.Compare(taskName(task), scoresA, scoresB, alone))
		allA, allB, unpaired = append(allA, scoresA...), append(allB, scoresB...), unpaired+alone
	}
	if len(allA) == 0 {
		return nil, overall, errors.New("the runs have no scored world in common: pairs need the same task, version and seed")
	}
	return tasks, stats.Compare("all", allA, allB, unpaired), nil
}

func rulesOf(outcomes []Outcome) string {
	return outcomes[slices.IndexFunc(outcomes, func(o Outcome) bool { return o.Score != nil })].Rules
}

// paired gives the mean scores of the seeds that both lists have.
func paired(a, b []worldScores) (scoresA, scoresB []float64) {
	inB := make(map[int64][]float64, len(b))
	for _, world := range b {
		inB[world.seed] = world.scores
	}
	for _, world := range a {
		if scores := inB[world.seed]; scores != nil {
			scoresA, scoresB = append(scoresA, stats.Mean(world.scores)), append(scoresB, stats.Mean(scores))
		}
	}
	return scoresA, scoresB
}
