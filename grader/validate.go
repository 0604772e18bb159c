package grader

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// Limits on a truth from outside. The largest site that the settings allow has about 5,500 facts.
const (
	maxFacts      = 8192
	maxEdges      = 4096
	maxClaims     = 100_000
	maxFieldBytes = 4096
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
		if err := validateFact(fact, rules); err != nil {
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
	case max(total-fullMarks, fullMarks-total) > fullMarks/100: // thirds and sixths get rounded by hand
		return fmt.Errorf("the nodes' weights sum to %s; they must sum to 1", total)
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

func validateFact(fact *worldgen.Fact, rules Rules) error {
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
	case slices.ContainsFunc(slices.Concat(fact.Values, fact.Artifacts), func(text string) bool { return len(text) > maxFieldBytes }):
		return errors.New("has a value or path over the limit of 4 KiB")
	case !(fact.Weight >= 0 && fact.Weight <= 1): // written so that NaN fails too
		return errors.New("has a weight outside 0 to 1")
	case fact.Role == worldgen.Node && fact.Weight == 0:
		return errors.New("has no weight; give one to every node or to none")
	case rules != Classic && !readable(fact.Type, fact.Values[0]):
		return fmt.Errorf("has an expected_ioc that is not a %s", fact.Type)
	}
	return nil
}

func readable(kind worldgen.IOCType, value string) bool {
	text := newClaim("", kind, value).text
	_, err := netip.ParseAddr(text)
	return (kind != worldgen.NetworkIP || err == nil) && (kind != worldgen.EventTimestamp || text == isInstant)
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
	index := indexFacts(truth).allClaims()
	slices.SortStableFunc(index, func(a, b acceptedClaim) int { return a.compare(b.claim) })
	for i := 1; i < len(index); i++ {
		if a, b := index[i-1], index[i]; a.fact != b.fact && a.near(b.claim, 2*timeTolerance) {
			return fmt.Errorf("one pivot could match both %s and %s", factName(truth, a.fact), factName(truth, b.fact))
		}
	}
	return nil
}
