package eval

import (
	"fmt"
	"slices"
)

// leaderboard is runs, in the order given, and the worlds that all of them scored.
type leaderboard struct {
	runs   []*indexedRun
	worlds []worldID
	// scored counts how many of those worlds each run scored, by its place among all the runs.
	scored []int
}

// leaderboards puts each run on at least one, with the largest first. A small or unfinished run is kept
// off a leaderboard that it would shrink by more than half, and gets another with the runs that cover it.
func leaderboards(runs []*indexedRun) (boards []leaderboard) {
	scorers, isPlaced := indexScorers(runs), make([]bool, len(runs))
	order, mostShared := make([]int, len(runs)), make([]int, len(runs))
	for i := range runs {
		order[i] = i
		_, mostShared[i] = scorers.overlapOf(i).bestOutsider(isPlaced)
	}
	slices.SortStableFunc(order, func(i, j int) int { return mostShared[j] - mostShared[i] })

	for _, first := range order {
		if isPlaced[first] {
			continue
		}
		shared := scorers.overlapOf(first)
		grow(shared, isPlaced)
		for i, isMember := range shared.isMember {
			isPlaced[i] = isPlaced[i] || isMember
		}
		boards = append(boards, leaderboardOf(shared, runs))
	}
	return boards
}

// grow adds to one run the run that shares most with it, and then others for as long as half of those worlds remain.
func grow(shared *overlap, isPlaced []bool) {
	next, kept := shared.bestOutsider(isPlaced)
	least := max((kept+1)/2, 1)
	for kept >= least {
		shared.add(next)
		next, kept = shared.bestOutsider(isPlaced)
	}
}

func leaderboardOf(shared *overlap, runs []*indexedRun) leaderboard {
	board := leaderboard{scored: shared.scored}
	for i, run := range runs {
		if shared.isMember[i] {
			board.runs = append(board.runs, run)
		}
	}
	board.worlds = sharedWorlds(board.runs...)
	return board
}

func (b *leaderboard) has(run *indexedRun) bool { return slices.Contains(b.runs, run) }

// whyWithout says why a run, which is at that place among all the runs, is not on it.
func (b *leaderboard) whyWithout(run *indexedRun, place int) string {
	isPlanned := func(world worldID) bool { return run.includes(Job{Task: world.task, Seed: world.seed}) }
	isPlayed := func(world worldID) bool { return slices.Contains(run.Tasks, world.task) }
	switch difference := b.runs[0].worldSourceDifference(&run.Settings); {
	case difference != "":
		return difference
	case b.scored[place] > 0:
		return fmt.Sprintf("scored only %d of these %s", b.scored[place], countWorlds(len(b.worlds)))
	case len(run.worlds) == 0:
		return "no episode has a score"
	case !slices.ContainsFunc(b.worlds, isPlayed):
		return "different tasks or task versions"
	case !slices.ContainsFunc(b.worlds, isPlanned):
		return "different seeds"
	case slices.ContainsFunc(b.worlds, run.hasOtherRulesFor):
		return "different rules"
	}
	return "scored none of these worlds"
}

func (run *indexedRun) hasOtherRulesFor(world worldID) bool {
	rules, isScored := run.rules[world.task]
	return isScored && rules != world.rules
}
