package eval

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// leaderboard is runs, in the order given, and the worlds that all of them scored.
type leaderboard struct {
	runs   []*indexedRun
	worlds []worldID
}

// leaderboards puts each run on at least one, with the largest first. A small or unfinished run is kept
// off a leaderboard that it would shrink by more than half, and gets another with the runs that cover it.
func leaderboards(runs []*indexedRun) (boards []leaderboard) {
	for unplaced := slices.Clone(runs); len(unplaced) > 0; {
		board := largestPair(unplaced, runs)
		board.grow(runs)
		boards = append(boards, board)
		unplaced = slices.DeleteFunc(unplaced, board.has)
	}
	return boards
}

// largestPair gives the two runs that share the most worlds, one of them unplaced.
// If no unplaced run shares a world, it gives the first alone.
func largestPair(unplaced, runs []*indexedRun) leaderboard {
	var best leaderboard
	for _, run := range unplaced {
		alone := leaderboard{[]*indexedRun{run}, run.worlds}
		if len(alone.worlds) <= len(best.worlds) {
			continue
		}
		if paired := alone.withBestOf(runs); len(paired.worlds) > len(best.worlds) {
			best = paired
		}
	}
	if len(best.worlds) == 0 {
		return leaderboard{[]*indexedRun{unplaced[0]}, unplaced[0].worlds}
	}
	return best
}

// grow adds runs for as long as half of the worlds remain.
func (b *leaderboard) grow(runs []*indexedRun) {
	least := max((len(b.worlds)+1)/2, 1)
	for larger := b.withBestOf(runs); len(larger.worlds) >= least; larger = b.withBestOf(runs) {
		*b = larger
	}
	b.runs = slices.DeleteFunc(slices.Clone(runs), func(run *indexedRun) bool { return !b.has(run) })
	b.worlds = sharedWorlds(b.runs...)
}

// withBestOf adds the run that keeps the most worlds. The result is empty if none keeps any.
func (b *leaderboard) withBestOf(runs []*indexedRun) (best leaderboard) {
	for _, run := range runs {
		if b.has(run) {
			continue
		}
		if kept := b.scoredBy(run); len(kept) > len(best.worlds) {
			best = leaderboard{append(slices.Clone(b.runs), run), kept}
		}
		if len(best.worlds) == len(b.worlds) {
			break
		}
	}
	return best
}

func (b *leaderboard) has(run *indexedRun) bool { return slices.Contains(b.runs, run) }

// scoredBy gives those of its worlds that another run scored too.
func (b *leaderboard) scoredBy(run *indexedRun) []worldID {
	if b.runs[0].worldSourceDifference(&run.Settings) != "" {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(b.worlds), func(world worldID) bool { return !run.has(world) })
}

// whyWithout says why a run is not on it.
func (b *leaderboard) whyWithout(run *indexedRun) string {
	kept := len(b.scoredBy(run))
	isPlanned := func(world worldID) bool { return run.includes(Job{Task: world.task, Seed: world.seed}) }
	isPlayed := func(world worldID) bool { return slices.Contains(run.Tasks, world.task) }
	switch difference := b.runs[0].worldSourceDifference(&run.Settings); {
	case difference != "":
		return difference
	case kept > 0:
		return fmt.Sprintf("scored only %d of these %s", kept, countWorlds(len(b.worlds)))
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

// title gives the range of the shared seeds.
func (b *leaderboard) title() string {
	shared := b.runs[0].Settings
	if len(b.runs) > 1 {
		bySeed := func(x, y worldID) int { return cmp.Compare(x.seed, y.seed) }
		shared.FirstSeed = slices.MinFunc(b.worlds, bySeed).seed
		shared.LastSeed = slices.MaxFunc(b.worlds, bySeed).seed
	}
	return shared.title()
}

// title says which worlds a run has, apart from its tasks.
func (s *Settings) title() string {
	parts := append([]string{s.Split, seedRange(s.FirstSeed, s.LastSeed)}, s.Techniques...)
	for _, technique := range s.ExcludeTechniques {
		parts = append(parts, "without "+technique)
	}
	for _, name := range slices.Sorted(maps.Keys(s.Overrides)) {
		parts = append(parts, fmt.Sprintf("%s=%d", name, s.Overrides[name]))
	}
	if s.Rules == "balanced" {
		parts = append(parts, "balanced rules")
	}
	return strings.Join(parts, ", ")
}
