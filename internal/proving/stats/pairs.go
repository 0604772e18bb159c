package stats

import (
	"cmp"
	"math"
	"slices"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// mostDifferences is how many worlds a comparison lists.
const mostDifferences = 1000

// Pairs holds two runs' values on the same worlds, in the same order.
type Pairs struct {
	Task string
	A, B []float64
	// Unpaired is as in Comparison.
	Unpaired int
}

// Add takes one more world.
func (p *Pairs) Add(a, b float64) {
	p.A = append(p.A, a)
	p.B = append(p.B, b)
}

// CompareTasks gives a comparison for each task, and one over all the pairs.
func CompareTasks(tasks []Pairs) (each []Comparison, overall Comparison) {
	var all Pairs
	for _, task := range tasks {
		each = append(each, Compare(task.Task, task.A, task.B, task.Unpaired))
		all.A = append(all.A, task.A...)
		all.B = append(all.B, task.B...)
		all.Unpaired += task.Unpaired
	}
	return each, Compare("all", all.A, all.B, all.Unpaired)
}

// CompareEvictions takes each task's compromised sites, where an eviction is 1. It leaves out the tasks
// that have none, and ends with a comparison over all the sites if several remain.
func CompareEvictions(tasks []Pairs) []Comparison {
	withSites := slices.DeleteFunc(slices.Clone(tasks), func(task Pairs) bool { return len(task.A) == 0 })
	each, overall := CompareTasks(withSites)
	if len(each) > 1 {
		return append(each, overall)
	}
	return each
}

// Protos leaves out the comparisons that have no pair.
func Protos(comparisons []Comparison) (protos []*pb.TaskComparison) {
	for _, c := range comparisons {
		if c.Pairs > 0 {
			protos = append(protos, c.Proto())
		}
	}
	return protos
}

// LargestDifferences takes worlds with their two scores, and gives those that differ most, with the difference.
func LargestDifferences(worlds []*pb.WorldDifference) []*pb.WorldDifference {
	var differing []*pb.WorldDifference
	for _, world := range worlds {
		if world.ScoreA != world.ScoreB {
			world.Difference = Round6(world.ScoreB - world.ScoreA)
			differing = append(differing, world)
		}
	}
	slices.SortStableFunc(differing, func(x, y *pb.WorldDifference) int {
		return cmp.Compare(math.Abs(y.Difference), math.Abs(x.Difference))
	})
	return differing[:min(len(differing), mostDifferences)]
}
