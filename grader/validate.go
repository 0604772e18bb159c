package grader

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// Limits on a truth from outside, far above any real one.
const (
	maxFacts  = 4096
	maxEdges  = 4096
	maxClaims = 100_000
)

// Validate says why a truth cannot be graded against under the given rules.
func Validate(truth *worldgen.Truth, rules Rules) error {
	if len(truth.Facts) > maxFacts || len(truth.Edges) > maxEdges || countClaims(truth) > maxClaims {
		return fmt.Errorf("the truth is over the limit of %d facts, %d edges or %d pairs of value and file", maxFacts, maxEdges, maxClaims)
	}
	nodes := make(map[string]bool)
	var total points
	for i := range truth.Facts {
		fact := &truth.Facts[i]
		if err := validateFact(fact); err != nil {
			return fmt.Errorf("%s %w", factName(truth, i), err)
		}
		if fact.Role == worldgen.Node {
			nodes[fact.ID] = true
			total += toPoints(fact.Weight)
		}
	}
	switch {
	case len(nodes) == 0:
		return errors.New("the truth has no node to find")
	case total == 0 || total > fullMarks+fullMarks/100: // thirds and sixths get rounded up by hand
		return fmt.Errorf("the nodes' weights sum to %s; they must sum to more than 0 and at most 1", total)
	}
	if err := validateEdges(truth.Edges, nodes); err != nil || rules == Classic {
		return err
	}
	return validateDistinct(truth)
}

func factName(truth *worldgen.Truth, i int) string {
	if truth.Facts[i].Role == worldgen.Supporting {
		return fmt.Sprintf("the supporting fact %.80q", strings.Join(truth.Facts[i].Values, ", "))
	}
	return fmt.Sprintf("node %.80q", truth.Facts[i].ID)
}

func validateFact(fact *worldgen.Fact) error {
	blank := func(texts []string) bool {
		return len(texts) == 0 || slices.ContainsFunc(texts, func(text string) bool { return fold(text) == "" })
	}
	switch {
	case !fact.Type.Valid():
		return errors.New("has no valid type")
	case blank(fact.Values):
		return errors.New("has an empty expected_ioc")
	case blank(fact.Artifacts):
		return errors.New("has an empty required_artifact")
	case !(fact.Weight >= 0 && fact.Weight <= 1): // written so that NaN fails too
		return errors.New("has a weight outside 0 to 1")
	}
	return nil
}

func validateEdges(edges []worldgen.Edge, nodes map[string]bool) error {
	effects, waiting := make(map[string][]string), make(map[string]int)
	for _, edge := range edges {
		if !nodes[edge.Cause] || !nodes[edge.Effect] {
			return fmt.Errorf("the edge from %.80q to %.80q does not join two weighted nodes", edge.Cause, edge.Effect)
		}
		effects[edge.Cause] = append(effects[edge.Cause], edge.Effect)
		waiting[edge.Effect]++
	}
	var reached []string
	for id := range nodes {
		if waiting[id] == 0 {
			reached = append(reached, id)
		}
	}
	for i := 0; i < len(reached); i++ {
		for _, effect := range effects[reached[i]] {
			if waiting[effect]--; waiting[effect] == 0 {
				reached = append(reached, effect)
			}
		}
	}
	if len(reached) < len(nodes) {
		return errors.New("the edges form a cycle")
	}
	return nil
}

func validateDistinct(truth *worldgen.Truth) error {
	index := indexFacts(truth)
	slices.SortStableFunc(index, func(a, b acceptedClaim) int { return a.compare(b.claim) })
	for i := 1; i < len(index); i++ {
		if a, b := index[i-1], index[i]; a.fact != b.fact && a.near(b.claim, 2*timeTolerance) {
			return fmt.Errorf("one pivot could match both %s and %s", factName(truth, a.fact), factName(truth, b.fact))
		}
	}
	return nil
}
