package eval

import (
	"fmt"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// LeftOut counts the worlds of a task that some runs scored but do not all share, and says why.
type LeftOut struct {
	Task    string   `json:"task"`
	Worlds  int      `json:"worlds"`
	Reasons []string `json:"reasons"`
}

func (l LeftOut) String() string {
	return fmt.Sprintf("%s of %s: %s", countWorlds(l.Worlds), l.Task, strings.Join(l.Reasons, " "))
}

func leftOutProtos(list []LeftOut) (protos []*pb.LeftOut) {
	for _, l := range list {
		protos = append(protos, &pb.LeftOut{Task: l.Task, Worlds: int32(l.Worlds), Reasons: l.Reasons})
	}
	return protos
}

// leftOut has an entry for each task that has such worlds.
func leftOut(runs ...*indexedRun) (list []LeftOut) {
	unshared := unsharedSeeds(runs)
	for _, task := range tasksOf(runs...) {
		seeds := unshared[task]
		if len(seeds) == 0 {
			continue
		}
		reasons := differingRules(runs, task)
		for _, run := range runs {
			reasons = append(reasons, run.whyUnscored(task, seeds)...)
		}
		list = append(list, LeftOut{task, len(seeds), reasons})
	}
	return list
}

// unsharedSeeds gives, by task, the seeds that some of the runs scored and that are no shared world.
func unsharedSeeds(runs []*indexedRun) map[string]map[int64]bool {
	seeds := map[string]map[int64]bool{}
	for _, run := range runs {
		for _, world := range run.worlds {
			if seeds[world.task] == nil {
				seeds[world.task] = map[int64]bool{}
			}
			seeds[world.task][world.seed] = true
		}
	}
	for _, world := range sharedWorlds(runs...) {
		delete(seeds[world.task], world.seed)
	}
	return seeds
}

// differingRules gives one sentence, or none if the runs scored the task under the same rules.
func differingRules(runs []*indexedRun, task string) []string {
	var rules, uses []string
	for _, run := range runs {
		if own, isScored := run.rules[task]; isScored {
			rules = append(rules, own)
			uses = append(uses, fmt.Sprintf("the %s rules in %s", own, run.name))
		}
	}
	if len(slices.Compact(rules)) < 2 {
		return nil
	}
	return []string{"It was scored under " + strings.Join(uses, " and ") + "."}
}

// RuleConflicts gives a line for each task of which both runs scored a world, but under different rules.
func RuleConflicts(a, b *Run) (lines []string) {
	inA, inB := index(a, "A"), index(b, "B")
	for _, task := range a.Tasks {
		isScoredByB := func(world worldID) bool {
			return world.task == task && inB.has(worldID{task, inB.rules[task], world.seed})
		}
		if inA.rules[task] != inB.rules[task] && slices.ContainsFunc(inA.worlds, isScoredByB) {
			lines = append(lines, fmt.Sprintf("%s was scored under the %s rules in A and the %s rules in B", task, inA.rules[task], inB.rules[task]))
		}
	}
	return lines
}

// whyUnscored gives a sentence for each cause of the run's having no score for some of a task's seeds.
func (run *indexedRun) whyUnscored(task string, seeds map[int64]bool) (reasons []string) {
	if !slices.Contains(run.Tasks, task) {
		if at := slices.IndexFunc(run.Tasks, func(own string) bool { return taskName(own) == taskName(task) }); at >= 0 {
			return []string{fmt.Sprintf("%s played another version, %s.", run.name, run.Tasks[at])}
		}
		return []string{run.name + " did not play this task."}
	}
	unplanned, failed, unplayed := run.countUnscored(task, seeds)
	if unplanned > 0 {
		reasons = append(reasons, fmt.Sprintf("%s played only %s.", run.name, seedRange(run.FirstSeed, run.LastSeed)))
	}
	if failed > 0 {
		reasons = append(reasons, fmt.Sprintf("%s ended in an error on %s.", run.name, partOf(failed, len(seeds))))
	}
	if unplayed > 0 {
		reasons = append(reasons, fmt.Sprintf("%s is unfinished, and lacks %s.", run.name, partOf(unplayed, len(seeds))))
	}
	return reasons
}

// partOf refers to some of the worlds that a sentence before it has counted.
func partOf(part, all int) string {
	switch {
	case part < all:
		return fmt.Sprint(part, " of them")
	case all == 1:
		return "it"
	}
	return "them"
}

func (run *indexedRun) countUnscored(task string, seeds map[int64]bool) (unplanned, failed, unplayed int) {
	played, scored := map[int64]bool{}, map[int64]bool{}
	for _, o := range run.Outcomes {
		if o.Task == task {
			played[o.Seed] = true
			scored[o.Seed] = scored[o.Seed] || o.Score != nil
		}
	}
	for seed := range seeds {
		switch {
		case seed < run.FirstSeed || seed > run.LastSeed:
			unplanned++
		case !played[seed]:
			unplayed++
		case !scored[seed]:
			failed++
		}
	}
	return unplanned, failed, unplayed
}
