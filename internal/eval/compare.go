package eval

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/stats"
)

// Comparison sets run B against run A, on the worlds that both scored under the same rules.
type Comparison struct {
	// Tasks has each task of either run, even one without a pair.
	Tasks   []stats.Comparison `json:"tasks"`
	Overall stats.Comparison   `json:"overall"`
	// Evictions is as stats.CompareEvictions gives it.
	Evictions []stats.Comparison `json:"evictions,omitempty"`
	// UngradedSites counts the sites in Evictions that may be clean, since neither run has a grade for them.
	UngradedSites int       `json:"ungraded_sites,omitzero"`
	LeftOut       []LeftOut `json:"left_out,omitempty"`
}

// Compare fails if the runs share no world.
func Compare(a, b *Run) (*Comparison, error) {
	paired, err := pair(a, b)
	if err != nil {
		return nil, err
	}
	return paired.compare(), nil
}

// pairing is two runs and the worlds that they share.
type pairing struct {
	a, b   *indexedRun
	worlds []worldID
}

func pair(a, b *Run) (*pairing, error) {
	if difference := a.worldSourceDifference(&b.Settings); difference != "" {
		return nil, fmt.Errorf("the runs have %s, so they share no world", difference)
	}
	p := &pairing{a: index(a, "A"), b: index(b, "B")}
	p.worlds = sharedWorlds(p.a, p.b)
	if len(p.worlds) > 0 {
		return p, nil
	}
	lines := []string{"the runs have no scored world in common: pairs need the same task, version, seed and rules."}
	for _, left := range leftOut(p.a, p.b) {
		lines = append(lines, left.String())
	}
	return nil, errors.New(strings.Join(lines, "\n"))
}

func (p *pairing) compare() *Comparison {
	c := &Comparison{LeftOut: leftOut(p.a, p.b), UngradedSites: p.ungradedSites()}
	var scores, evictions []stats.Pairs
	for _, task := range tasksOf(p.a, p.b) {
		ownScores, ownEvictions := p.pairsOf(task)
		if at := slices.IndexFunc(c.LeftOut, func(left LeftOut) bool { return left.Task == task }); at >= 0 {
			ownScores.Unpaired = c.LeftOut[at].Worlds
		}
		scores = append(scores, ownScores)
		evictions = append(evictions, ownEvictions)
	}
	c.Tasks, c.Overall = stats.CompareTasks(scores)
	c.Evictions = stats.CompareEvictions(evictions)
	return c
}

func (p *pairing) pairsOf(task string) (scores, evictions stats.Pairs) {
	scores.Task, evictions.Task = taskName(task), taskName(task)
	for _, world := range p.worlds {
		if world.task != task {
			continue
		}
		scores.Add(p.a.scoreOn(world), p.b.scoreOn(world))
		inA, inB := ratesOf(p.a.outcomesOn(world)).eviction, ratesOf(p.b.outcomesOn(world)).eviction
		if inA != nil && inB != nil {
			evictions.Add(*inA, *inB)
		}
	}
	return scores, evictions
}

// ungradedSites counts the sites among the evictions that neither run shows to be compromised.
func (p *pairing) ungradedSites() (count int) {
	for _, world := range p.worlds {
		if ratesOf(slices.Concat(p.a.outcomesOn(world), p.b.outcomesOn(world))).presumed {
			count++
		}
	}
	return count
}

func (p *pairing) largestDifferences() []*pb.WorldDifference {
	worlds := make([]*pb.WorldDifference, len(p.worlds))
	for i, world := range p.worlds {
		worlds[i] = &pb.WorldDifference{
			Task: world.task, Index: int32(world.seed - p.a.FirstSeed), Seed: &world.seed,
			ScoreA: p.a.scoreOn(world), PositionA: new(int32(p.a.scored[world][0])),
			ScoreB: p.b.scoreOn(world), PositionB: new(int32(p.b.scored[world][0])),
		}
	}
	return stats.LargestDifferences(worlds)
}

// matchedOutcomes gives the episodes of A that each have one of B to set against them. Both runs then
// count the same facts equally often, whatever their repeats and whichever episodes have no grade.
func (p *pairing) matchedOutcomes() (matched []Outcome) {
	for _, world := range p.worlds {
		inA := slices.DeleteFunc(p.a.outcomesOn(world), Outcome.lacksTallies)
		inB := slices.DeleteFunc(p.b.outcomesOn(world), Outcome.lacksTallies)
		matched = append(matched, inA[:min(len(inA), len(inB))]...)
	}
	return matched
}

// lacksTallies is true of an episode without a grade, and of one whose task has no stages.
func (o Outcome) lacksTallies() bool { return len(o.Found) == 0 }
