package eval

import "slices"

// scorerIndex says which runs scored each world. It knows a run by its place in the list that it was made from.
type scorerIndex struct {
	// worldsOf lists each run's worlds.
	worldsOf [][]*scorers
}

// scorers are the runs that scored one world, in ascending order.
type scorers struct{ runs []int }

func indexScorers(runs []*indexedRun) scorerIndex {
	type sourcedWorld struct {
		// source is the first run whose seeds give the same worlds.
		source int
		worldID
	}
	byWorld := map[sourcedWorld]*scorers{}
	index := scorerIndex{make([][]*scorers, len(runs))}
	for i, run := range runs {
		source := slices.IndexFunc(runs, func(other *indexedRun) bool { return run.worldSourceDifference(&other.Settings) == "" })
		for _, world := range run.worlds {
			key := sourcedWorld{source, world}
			if byWorld[key] == nil {
				byWorld[key] = new(scorers)
			}
			byWorld[key].runs = append(byWorld[key].runs, i)
			index.worldsOf[i] = append(index.worldsOf[i], byWorld[key])
		}
	}
	return index
}

// overlap is the worlds that all of its members scored.
type overlap struct {
	isMember []bool
	worlds   []*scorers
	// scored counts how many of those worlds each run scored, member or not.
	scored []int
}

// overlapOf starts with one member.
func (index scorerIndex) overlapOf(run int) *overlap {
	runs := len(index.worldsOf)
	o := &overlap{isMember: make([]bool, runs), worlds: slices.Clone(index.worldsOf[run]), scored: make([]int, runs)}
	o.isMember[run] = true
	for _, world := range o.worlds {
		o.count(world, 1)
	}
	return o
}

func (o *overlap) count(world *scorers, change int) {
	for _, run := range world.runs {
		o.scored[run] += change
	}
}

// bestOutsider gives the run that would keep the most worlds as a member, and how many. That is 0 if none would keep any.
// Of equals it prefers one that is not yet placed, so that runs on sliding seeds do not get a table each.
func (o *overlap) bestOutsider(isPlaced []bool) (best, kept int) {
	for run, scored := range o.scored {
		winsTie := scored == kept && isPlaced[best] && !isPlaced[run]
		if !o.isMember[run] && (scored > kept || winsTie) {
			best, kept = run, scored
		}
	}
	return best, kept
}

// add makes a run a member, and drops the worlds that it did not score.
func (o *overlap) add(run int) {
	o.isMember[run] = true
	var kept []*scorers
	for _, world := range o.worlds {
		if _, isScored := slices.BinarySearch(world.runs, run); isScored {
			kept = append(kept, world)
		} else {
			o.count(world, -1)
		}
	}
	o.worlds = kept
}
