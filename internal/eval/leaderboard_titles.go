package eval

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A title names up to this many tasks, and ranges of seeds.
const mostTitleTasks, mostTitleRanges = 3, 4

// titles gives each leaderboard one of its own. Those that would be alike also say what tells them apart.
func titles(boards []leaderboard) []string {
	names := make([]string, len(boards))
	for i := range boards {
		names[i] = boards[i].title()
	}
	for _, detail := range []func(place int) string{
		func(place int) string { return boards[place].rules() },
		func(place int) string { return boards[place].worldKey() },
		func(place int) string { return fmt.Sprint("table ", place+1) },
	} {
		alike := map[string][]string{}
		for i, name := range names {
			alike[name] = append(alike[name], detail(i))
		}
		for i, name := range names {
			own := detail(i)
			if own != "" && slices.ContainsFunc(alike[name], func(other string) bool { return other != own }) {
				names[i] += ", " + own
			}
		}
	}
	return names
}

// title names only the tasks and seeds that are ranked.
func (b *leaderboard) title() string {
	first := b.runs[0]
	if len(b.worlds) == 0 {
		return spellTasks(first.Tasks) + ": " + first.titleWith("no scored seed")
	}
	var tasks []string
	var seeds []int64
	for _, world := range b.worlds {
		tasks = append(tasks, world.task)
		seeds = append(seeds, world.seed)
	}
	slices.Sort(seeds)
	tasks, seeds = slices.Compact(tasks), slices.Compact(seeds)
	ranges := rangesOf(seeds)
	eachTaskHasEachSeed := len(b.worlds) == len(tasks)*len(seeds)
	spelled := "seeds " + strings.Join(ranges, ", ")
	switch {
	case len(seeds) == 1:
		spelled = "seed " + ranges[0]
	case !eachTaskHasEachSeed || len(ranges) > mostTitleRanges:
		spelled = "some of " + seedRange(seeds[0], seeds[len(seeds)-1])
	}
	return spellTasks(tasks) + ": " + first.titleWith(spelled)
}

func spellTasks(tasks []string) string {
	if len(tasks) > mostTitleTasks {
		return fmt.Sprintf("%s and %d more tasks", tasks[0], len(tasks)-1)
	}
	return strings.Join(tasks, ", ")
}

// rangesOf turns the sorted seeds 1, 2, 3 and 7 into "1–3" and "7".
func rangesOf(seeds []int64) (ranges []string) {
	for from := 0; from < len(seeds); {
		to := from
		for to+1 < len(seeds) && seeds[to+1] == seeds[to]+1 {
			to++
		}
		if to == from {
			ranges = append(ranges, fmt.Sprint(seeds[from]))
		} else {
			ranges = append(ranges, fmt.Sprintf("%d–%d", seeds[from], seeds[to]))
		}
		from = to + 1
	}
	return ranges
}

// rules is empty if it has no worlds.
func (b *leaderboard) rules() string {
	names := map[string]bool{}
	for _, world := range b.worlds {
		names[world.rules] = true
	}
	if len(names) == 0 {
		return ""
	}
	return strings.Join(slices.Sorted(maps.Keys(names)), " and ") + " rules"
}

func (b *leaderboard) worldKey() string {
	if id := b.runs[0].WorldKeyID; id != "" {
		return "world key id " + id
	}
	return "no world key"
}

// title says which worlds a run has, apart from its tasks.
func (s *Settings) title() string { return s.titleWith(seedRange(s.FirstSeed, s.LastSeed)) }

func (s *Settings) titleWith(seeds string) string {
	parts := append([]string{s.Split, seeds}, s.Techniques...)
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
