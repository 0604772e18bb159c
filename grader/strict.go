package grader

import (
	"slices"

	"github.com/postmortem/postmortem/worldgen"
)

// FreeSupportingFacts is how many true but unrequested facts a case may cite at no cost.
const FreeSupportingFacts = 12

func gradeStrict(truth *worldgen.Truth, c Case) Report {
	found := indexFacts(truth).matchStrict(truth, c)
	broken := brokenEdges(truth, found.matched)
	var (
		s                    reportBuilder
		recall               points
		unopened, supporting int
	)
	for i := range truth.Facts {
		switch fact := &truth.Facts[i]; {
		case fact.Role == worldgen.Node && found.matched[i]:
			earned := s.halveIfUnfounded(fact, toPoints(fact.Weight), broken)
			recall += earned
			s.addNode(fact, true, earned)
		case fact.Role == worldgen.Node:
			if found.namedUnseen[i] {
				unopened++
			}
			s.addNode(fact, false, 0)
		case fact.Role == worldgen.Honeypot && found.matched[i]:
			s.addHoneypot(fact)
		case found.matched[i]:
			supporting++
		}
	}

	// Right guesses from unopened files are not told apart from misses, which would confirm them.
	misses := found.strays + unopened
	if misses > 0 {
		s.penalise("%d pivot(s) match no fact, or cite a file that was never opened: each counts as wrong.", misses)
	}
	surplus := max(supporting-FreeSupportingFacts, 0)
	if surplus > 0 {
		s.penalise("%d supporting fact(s) beyond the %d free ones: each counts as wrong.", surplus, FreeSupportingFacts)
	}
	if s.Wrong = misses + surplus + s.honeypots; c.Verdict != truth.Verdict {
		s.penalise("The verdict is wrong: the case scores 0.")
		return s.close(0)
	}
	if s.matched == 0 {
		return s.close(0)
	}
	return s.close(recall*points(s.matched)/points(s.matched+s.Wrong) - s.honeypotCost())
}

// halveIfUnfounded gives what a matched node earns of its worth.
func (s *reportBuilder) halveIfUnfounded(node *worldgen.Fact, worth points, broken []worldgen.Edge) points {
	at := slices.IndexFunc(broken, func(e worldgen.Edge) bool { return e.Effect == node.ID })
	if at < 0 {
		return worth
	}
	s.penalise("Node %s was matched without its prerequisite %s: it counts half.", node.ID, broken[at].Cause)
	return worth / 2
}

// pivotMatches says, by index into the truth's facts, what the pivots hit.
type pivotMatches struct {
	matched []bool
	// namedUnseen marks nodes that were cited from a file the agent never opened.
	namedUnseen []bool
	// strays counts the distinct pivots that hit no fact.
	strays int
}

func (index factIndex) matchStrict(truth *worldgen.Truth, c Case) pivotMatches {
	found := pivotMatches{matched: make([]bool, len(truth.Facts)), namedUnseen: make([]bool, len(truth.Facts))}
	strays := make(map[claim]struct{})
	for _, pivot := range c.Pivots {
		claimed := newClaim(pivot.Artifact, pivot.Type, pivot.IOC)
		i, ok := index.find(claimed)
		if !ok && c.Resolve != nil {
			claimed.artifact = cleanPath(c.Resolve(pivot.Artifact))
			if i, ok = index.find(claimed); !ok && pivot.Type == worldgen.PathToFile {
				claimed.text = cleanPath(unquoted(c.Resolve(pivot.IOC)))
				i, ok = index.find(claimed)
			}
		}
		switch {
		case !ok:
			strays[claimed] = struct{}{}
		case truth.Facts[i].Role == worldgen.Node && c.Opened != nil && !c.Opened(claimed.artifact):
			found.namedUnseen[i] = true
		default:
			found.matched[i] = true
		}
	}
	found.strays = len(strays)
	return found
}
