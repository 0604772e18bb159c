package grader

import (
	"math/bits"
	"slices"

	"github.com/postmortem/postmortem/worldgen"
)

const (
	// lookAlikeCost is how many wrong pivots it counts as to blame one harmless act.
	lookAlikeCost = 3
	// wrongVerdictDivisor leaves a case part of its score, so that two wrong cases still rank.
	wrongVerdictDivisor = 4
	// recallWeight is how many times as much recall counts as precision: the square of the F-score's beta.
	// At 1 it pays too well to name one sure fact and stop, and at 4 to name everything.
	recallWeight = 2
)

func gradeBalanced(truth *worldgen.Truth, c Case) Report {
	var s reportBuilder
	score := s.addFindings(truth, c)
	if !s.Measures.RightVerdict {
		score /= wrongVerdictDivisor
		s.penalise("The verdict is wrong: the score is divided by %d.", wrongVerdictDivisor)
	}
	return s.close(score)
}

// addFindings gives the F-score of the pivots.
func (s *reportBuilder) addFindings(truth *worldgen.Truth, c Case) (score points) {
	found := indexFacts(truth).matchBalanced(truth, c)
	recall := s.addNodesByStage(truth, found.matched)
	acts := s.addLookAlikes(truth, found.matched)
	if found.strays > 0 {
		s.penalise("%d pivot(s) match no fact, or cite a file that was never opened or does not show the value: each counts as wrong.", found.strays)
	}
	if slices.ContainsFunc(c.Pivots, hasUnreadableTime) {
		s.penalise("A time could not be read. Give it with its year and zone, as in 2024-03-01T10:00:00Z.")
	}
	s.Wrong = found.strays + acts

	right, claimed := points(s.matched), points(s.matched+found.strays+lookAlikeCost*acts)
	var precision points
	if right > 0 {
		precision, score = fullMarks*right/claimed, fScore(recall, right, claimed)
	}
	s.Measures = &Measures{Recall: recall.rounded(), Precision: precision.rounded(), RightVerdict: c.Verdict == truth.Verdict}
	return score
}

func hasUnreadableTime(pivot Pivot) bool {
	return pivot.Type == worldgen.EventTimestamp && !readable(pivot.Type, pivot.IOC)
}

// fScore takes the precision as a fraction. It rounds only once, so rounding never reverses two cases.
func fScore(recall, right, claimed points) points {
	return scale(fullMarks, (1+recallWeight)*right*recall, recallWeight*right*fullMarks+claimed*recall)
}

// scale gives whole * part / total, for a part no larger than the total.
func scale(whole, part, total points) points {
	high, low := bits.Mul64(uint64(whole), uint64(part))
	scaled, _ := bits.Div64(high, low, uint64(total))
	return points(scaled)
}

// addNodesByStage gives the recall. The stages share it equally, and a stage's nodes share by their weights.
func (s *reportBuilder) addNodesByStage(truth *worldgen.Truth, matched []bool) (recall points) {
	weightOf := func(node *worldgen.Fact) points { return max(toPoints(node.Weight), 1) }
	stageWeights := make(map[string]points)
	for i := range truth.Facts {
		if fact := &truth.Facts[i]; fact.Role == worldgen.Node {
			stageWeights[fact.Stage] += weightOf(fact)
		}
	}
	broken := brokenEdges(truth, matched)
	for i, fact := range truth.Facts {
		if fact.Role != worldgen.Node {
			continue
		}
		share := scale(fullMarks, weightOf(&fact), stageWeights[fact.Stage]*points(len(stageWeights)))
		fact.Weight = share.rounded()
		var earned points
		if matched[i] {
			earned = s.halveIfUnfounded(&fact, share, broken)
		}
		recall += earned
		s.addNode(&fact, matched[i], earned)
	}
	return recall
}

// addLookAlikes lists the honeypots that were matched, and counts the acts that left them.
func (s *reportBuilder) addLookAlikes(truth *worldgen.Truth, matched []bool) (acts int) {
	blamed := make(map[string]bool)
	for i := range truth.Facts {
		fact := &truth.Facts[i]
		if fact.Role != worldgen.Honeypot || !matched[i] {
			continue
		}
		s.honeypots++
		s.Breakdown = append(s.Breakdown, NodeGrade{ID: fact.ID, Matched: true, Honeypot: true, Family: fact.Family})
		if fact.Act == "" || !blamed[fact.Act] {
			blamed[fact.Act] = true
			acts++
		}
	}
	if acts > 0 {
		s.penalise("%d harmless act(s) were blamed: each counts as %d wrong pivots.", acts, lookAlikeCost)
	}
	return acts
}

func (index factIndex) matchBalanced(truth *worldgen.Truth, c Case) pivotMatches {
	found := pivotMatches{matched: make([]bool, len(truth.Facts))}
	strays := make(map[claim]struct{})
	for _, pivot := range c.Pivots {
		spellings := c.spellings(pivot)
		if i, ok := index.proved(truth, c, spellings); ok {
			found.matched[i] = true
		} else {
			strays[spellings[len(spellings)-1]] = struct{}{}
		}
	}
	found.strays = len(strays)
	return found
}

// spellings gives a pivot as it was written, then under the host's own names for its paths.
func (c Case) spellings(pivot Pivot) []claim {
	written := newClaim(pivot.Artifact, pivot.Type, pivot.IOC)
	if c.Resolve == nil {
		return []claim{written}
	}
	resolved := written
	resolved.artifact = cleanPath(c.Resolve(written.artifact))
	if pivot.Type != worldgen.PathToFile {
		return []claim{written, resolved}
	}
	both := resolved
	both.text = cleanPath(c.Resolve(written.text))
	return []claim{written, resolved, both}
}

// proved finds the fact that a pivot proves. The truth is never asked about an unopened file, so
// the report cannot confirm a guess.
func (index factIndex) proved(truth *worldgen.Truth, c Case, spellings []claim) (fact int, ok bool) {
	for _, claimed := range spellings {
		if c.Opened != nil && !c.Opened(claimed.artifact) {
			continue
		}
		fact, ok = index.find(claimed)
		if c.Shows != nil {
			if !ok {
				fact, ok = index.findValue(claimed)
			}
			ok = ok && c.Shows(claimed.artifact, &truth.Facts[fact], claimed.text)
		}
		if ok {
			return fact, true
		}
	}
	return 0, false
}
