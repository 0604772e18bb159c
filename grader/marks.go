package grader

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen"
)

// Marks say what Grade makes of each pivot and remedy, in the case's order. Unlike a Report they
// confirm guesses, so show them only to someone who may see the truth.
type Marks struct {
	Pivots   []PivotMark
	Remedies []RemedyMark
}

// PivotMark is how one pivot fared.
type PivotMark struct {
	Outcome PivotOutcome
	// ID is that of the node or honeypot that it matched or nearly matched, if any.
	ID string
}

// PivotOutcome is what a pivot matched, or why it did not.
type PivotOutcome uint8

// The outcomes of a pivot. The last three are misses that one correction would make a Hit.
const (
	NoMatch PivotOutcome = iota
	Hit
	LookAlike
	Supporting
	UnopenedFile
	WrongFile
	WrongType
)

// RemedyMark is how one remedy fared.
type RemedyMark struct {
	// Outcome is the worst on any of the hosts that the remedy applies to.
	Outcome RemedyOutcome
	// Footholds holds the ids of those that it helps to close.
	Footholds []string
}

// RemedyOutcome is what a remedy does to a site.
type RemedyOutcome uint8

// The outcomes of a remedy.
const (
	Needless RemedyOutcome = iota
	Warranted
	Precaution
	Harmful
)

var (
	outcomeOfRole = map[worldgen.Role]PivotOutcome{worldgen.Node: Hit, worldgen.Honeypot: LookAlike, worldgen.Supporting: Supporting}
	iocTypes      = []worldgen.IOCType{
		worldgen.NetworkIP, worldgen.EventTimestamp, worldgen.PathToFile, worldgen.CommandString,
		worldgen.UserAccount, worldgen.FileHash, worldgen.DomainName,
	}
)

// Mark takes what Grade takes, and matches as it does.
func Mark(truth *worldgen.Truth, c Case, rules Rules) (marks Marks) {
	m := marker{truth, indexFacts(truth), rules}
	for _, pivot := range c.Pivots {
		marks.Pivots = append(marks.Pivots, m.markPivot(c, pivot))
	}
	if key := truth.Eviction; key != nil {
		for _, remedy := range c.Remedies {
			marks.Remedies = append(marks.Remedies, markRemedy(key, site{key.Hosts, c.Resolve}.canonicalRemedy(remedy)))
		}
	}
	return marks
}

type marker struct {
	truth *worldgen.Truth
	index factIndex
	rules Rules
}

func (m marker) markPivot(c Case, pivot Pivot) PivotMark {
	if fact := m.match(c, pivot); fact != nil {
		return PivotMark{outcomeOfRole[fact.Role], fact.ID}
	}
	c.Opened = nil
	if fact := m.match(c, pivot); isNode(fact) {
		return PivotMark{UnopenedFile, fact.ID}
	}
	for _, kind := range iocTypes {
		retyped := pivot
		retyped.Type = kind
		if fact := m.match(c, retyped); isNode(fact) {
			return PivotMark{WrongType, fact.ID}
		}
	}
	for i := range m.truth.Facts {
		node, recited := &m.truth.Facts[i], pivot
		recited.Artifact = node.Artifacts[0]
		if isNode(node) && m.match(c, recited) == node {
			return PivotMark{WrongFile, node.ID}
		}
	}
	return PivotMark{Outcome: NoMatch}
}

func isNode(fact *worldgen.Fact) bool { return fact != nil && fact.Role == worldgen.Node }

// match gives the fact that a case of this one pivot would match, or nil.
func (m marker) match(c Case, pivot Pivot) *worldgen.Fact {
	c.Pivots = []Pivot{pivot}
	var matched []bool
	switch key := m.truth.Eviction; {
	case key != nil:
		c.Pivots[0] = site{key.Hosts, c.Resolve}.canonicalPivot(pivot)
		matched = m.index.matchBalanced(m.truth, c).matched
	case m.rules == Classic:
		matched = matchClassic(m.truth, c.Pivots)
	case m.rules == Balanced:
		matched = m.index.matchBalanced(m.truth, c).matched
	default:
		matched = m.index.matchStrict(m.truth, c).matched
	}
	if i := slices.Index(matched, true); i >= 0 {
		return &m.truth.Facts[i]
	}
	return nil
}

func markRemedy(key *worldgen.Eviction, remedy worldgen.Remedy) (mark RemedyMark) {
	alone := readPlan(key, []worldgen.Remedy{remedy})
	for _, foothold := range key.Footholds {
		if alone.addresses(foothold) {
			mark.Footholds = append(mark.Footholds, foothold.ID)
		}
	}
	switch {
	case alone.harmful != nil:
		mark.Outcome = Harmful
	case alone.needless != nil:
		mark.Outcome = Needless
	case mark.Footholds != nil:
		mark.Outcome = Warranted
	default:
		mark.Outcome = Precaution
	}
	return mark
}
