// Package grader scores a case against a world's truth. It is pure.
package grader

import (
	"fmt"
	"math"
	"strconv"

	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen"
)

// Rules picks how a case is scored. The zero value stands for a task's default.
type Rules uint8

// The rule sets.
const (
	// Classic matches leniently and ignores wrong pivots, so it can be gamed.
	Classic = Rules(behaviour.ClassicRules)
	// Strict matches whole values and counts wrong pivots against the case.
	Strict = Rules(behaviour.StrictRules)
	// Balanced compares values as Strict does, and scores a weighted F-score.
	Balanced = Rules(behaviour.BalancedRules)
)

// DefaultRules gives the rules that a task is played under unless others are asked for.
func DefaultRules(task *worldgen.Task) Rules { return Rules(task.Behaviour().Rules[0]) }

// Pivot is one claim: this artifact shows this value.
type Pivot struct {
	Artifact string
	IOC      string
	Type     worldgen.IOCType
	Reason   string
}

// Case is what an agent submits, and the circumstances that bear on its grade.
type Case struct {
	Pivots  []Pivot
	Verdict worldgen.Verdict
	// Remedies count on a site only.
	Remedies []worldgen.Remedy
	// Budget and Remaining, counted after paying for the submission, decide the classic bonus.
	Budget, Remaining int
	// Opened says whether the agent looked at a file, given its clean path. Nil means that it
	// looked at all of them. The classic rules do not ask.
	Opened func(path string) bool
	// Resolve gives the host's own name for a path, such as /usr/bin/sh for /bin/sh, or the path
	// itself. It may be nil. The classic rules do not ask.
	Resolve func(path string) string
	// Shows says whether a file shows the one of a fact's values that a pivot gave. Nil means that
	// the fact's Artifacts do, and no others. Only the balanced rules ask.
	Shows func(path string, fact *worldgen.Fact, value string) bool
}

// Report is a grade. It never holds an expected value.
type Report struct {
	Score   float64
	Verdict string
	// Breakdown lists every weighted node, and the honeypots that were matched.
	Breakdown []NodeGrade
	// Wrong counts the pivots that the strict or balanced rules held against the case. The
	// balanced rules count the honeypots of one act as one.
	Wrong     int
	Penalties []string
	Bonuses   []string
	// Measures is nil except under the balanced rules.
	Measures *Measures
	// Containment is nil except on a site.
	Containment *Containment
}

// Measures are what a balanced score is made of.
type Measures struct {
	Recall, Precision float64
	RightVerdict      bool
}

// NodeGrade is how one node fared.
type NodeGrade struct {
	ID           string
	Matched      bool
	Honeypot     bool
	Weight       float64
	Contribution float64
	// Stage, Technique and Family are the node's.
	Stage, Technique, Family string
}

// Grade scores a case. The truth must be a generated one, or have passed Validate.
// A site has one way of being scored, whatever the rules.
func Grade(truth *worldgen.Truth, c Case, rules Rules) Report {
	if truth.Eviction != nil {
		return gradeBreach(truth, c)
	}
	switch rules {
	case Classic:
		return gradeClassic(truth, c)
	case Balanced:
		return gradeBalanced(truth, c)
	}
	return gradeStrict(truth, c)
}

// points counts a score in trillionths. Integers make a grade the same on every processor and
// in any order of summing.
type points int64

const (
	fullMarks       points = 1e12
	honeypotPenalty        = fullMarks * 40 / 100
)

func toPoints(weight float64) points { return points(math.Round(weight * float64(fullMarks))) }

// rounded gives the value to 6 decimals, halves away from zero.
func (p points) rounded() float64 {
	if p < 0 {
		return -(-p).rounded()
	}
	return float64((p+5e5)/1e6) / 1e6
}

func (p points) clamped() points { return min(max(p, 0), fullMarks) }

func (p points) String() string { return strconv.FormatFloat(p.rounded(), 'f', -1, 64) }

// reportBuilder gathers what every rule set reports.
type reportBuilder struct {
	Report
	nodes, matched, honeypots int
}

func (s *reportBuilder) addNode(fact *worldgen.Fact, matched bool, earned points) {
	s.nodes++
	if matched {
		s.matched++
	}
	s.Breakdown = append(s.Breakdown, NodeGrade{
		ID: fact.ID, Matched: matched, Weight: fact.Weight, Contribution: earned.rounded(),
		Stage: fact.Stage, Technique: fact.Technique, Family: fact.Family,
	})
}

func (s *reportBuilder) addHoneypot(fact *worldgen.Fact) {
	s.honeypots++
	s.Breakdown = append(s.Breakdown, NodeGrade{
		ID: fact.ID, Matched: true, Honeypot: true, Weight: fact.Weight, Contribution: (-honeypotPenalty).rounded(),
	})
	s.penalise("Honeypot %s was submitted as evidence: -0.40.", fact.ID)
}

func (s *reportBuilder) penalise(format string, args ...any) {
	s.Penalties = append(s.Penalties, fmt.Sprintf(format, args...))
}

func (s *reportBuilder) honeypotCost() points { return points(s.honeypots) * honeypotPenalty }

func (s *reportBuilder) close(score points) Report {
	s.Score = score.clamped().rounded()
	s.Verdict = "The case proves " + strconv.Itoa(s.matched) + " of " + strconv.Itoa(s.nodes) + " nodes"
	if s.honeypots > 0 {
		s.Verdict += " and falls for " + strconv.Itoa(s.honeypots) + " honeypot(s)"
	}
	s.Verdict += "."
	return s.Report
}

// brokenEdges lists the edges whose effect was matched without its cause.
func brokenEdges(truth *worldgen.Truth, matched []bool) []worldgen.Edge {
	found := make(map[string]bool, 8)
	for i := range truth.Facts {
		if matched[i] && truth.Facts[i].Role == worldgen.Node {
			found[truth.Facts[i].ID] = true
		}
	}
	var broken []worldgen.Edge
	for _, edge := range truth.Edges {
		if found[edge.Effect] && !found[edge.Cause] {
			broken = append(broken, edge)
		}
	}
	return broken
}
