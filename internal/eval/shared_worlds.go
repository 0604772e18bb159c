package eval

import (
	"fmt"
	"maps"
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stats"
)

// worldID names a world among runs that have no worldSourceDifference. Scores under different rules
// do not compare, so the rules are part of it.
type worldID struct {
	task, rules string
	seed        int64
}

func (o Outcome) worldID() worldID { return worldID{o.Task, o.Rules, o.Seed} }

// worldSourceDifference names a setting that gives the same task and seed another world, or is empty.
func (s *Settings) worldSourceDifference(other *Settings) string {
	switch {
	case s.WorldKeyID != other.WorldKeyID:
		return "different world keys"
	case s.Split != other.Split:
		return "different splits"
	case !slices.Equal(s.Techniques, other.Techniques) || !slices.Equal(s.ExcludeTechniques, other.ExcludeTechniques):
		return "different curricula (--techniques, --exclude-techniques)"
	case !maps.Equal(s.Overrides, other.Overrides):
		return "different settings (--set)"
	}
	return ""
}

// indexedRun is a run with its scored episodes by world. As in its summary, an episode that ended
// in an error has no score, and a world counts if any of its repeats has one.
type indexedRun struct {
	*Run
	// name is what messages call it.
	name string
	// scored holds positions in Outcomes, in the order of the repeats.
	scored map[worldID][]int
	// worlds are the keys of scored, by the run's order of tasks and then by seed.
	worlds []worldID
	// rules names those of each task that has a score.
	rules map[string]string
}

func index(run *Run, name string) *indexedRun {
	indexed := &indexedRun{Run: run, name: name, scored: map[worldID][]int{}, rules: map[string]string{}}
	byTask := map[string][]int{}
	for position, o := range run.Outcomes {
		if o.Score != nil {
			byTask[o.Task] = append(byTask[o.Task], position)
			indexed.rules[o.Task] = o.Rules
		}
	}
	for _, task := range run.Tasks {
		slices.SortFunc(byTask[task], func(i, j int) int { return run.Outcomes[i].compare(run.Outcomes[j].Job) })
		for _, position := range byTask[task] {
			world := run.Outcomes[position].worldID()
			if !indexed.has(world) {
				indexed.worlds = append(indexed.worlds, world)
			}
			indexed.scored[world] = append(indexed.scored[world], position)
		}
	}
	return indexed
}

func (run *indexedRun) has(world worldID) bool { return run.scored[world] != nil }

// outcomesOn gives the scored episodes of some worlds.
func (run *indexedRun) outcomesOn(worlds ...worldID) (outcomes []Outcome) {
	for _, world := range worlds {
		for _, position := range run.scored[world] {
			outcomes = append(outcomes, run.Outcomes[position])
		}
	}
	return outcomes
}

// scoreOn is the mean of a world's repeats.
func (run *indexedRun) scoreOn(world worldID) float64 {
	var scores []float64
	for _, o := range run.outcomesOn(world) {
		scores = append(scores, *o.Score)
	}
	return stats.Mean(scores)
}

// meanOn is nil for no worlds.
func (run *indexedRun) meanOn(worlds []worldID) *float64 {
	scores := make([]float64, len(worlds))
	for i, world := range worlds {
		scores[i] = run.scoreOn(world)
	}
	return stats.MeanIfAny(scores)
}

// sharedWorlds gives the worlds that all the runs scored.
func sharedWorlds(runs ...*indexedRun) []worldID {
	return slices.DeleteFunc(slices.Clone(runs[0].worlds), func(world worldID) bool {
		return slices.ContainsFunc(runs, func(run *indexedRun) bool { return !run.has(world) })
	})
}

// tasksOf gives each task of any of the runs once.
func tasksOf(runs ...*indexedRun) (tasks []string) {
	for _, run := range runs {
		for _, task := range run.Tasks {
			if !slices.Contains(tasks, task) {
				tasks = append(tasks, task)
			}
		}
	}
	return tasks
}

// seedRange spells a range, both of whose ends are included.
func seedRange(first, last int64) string {
	if first == last {
		return fmt.Sprint("seed ", first)
	}
	return fmt.Sprintf("seeds %d–%d", first, last)
}

func countWorlds(n int) string {
	if n == 1 {
		return "1 world"
	}
	return fmt.Sprint(n, " worlds")
}
