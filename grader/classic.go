package grader

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/worldgen"
)

const (
	efficiencyBonus   = fullMarks / 10
	efficiencyPercent = 40
	// maxHalvings stops the chain multiplier at 0.25.
	maxHalvings = 2
)

func gradeClassic(truth *worldgen.Truth, c Case) Report {
	matched := matchClassic(truth, c.Pivots)
	var (
		s        reportBuilder
		positive points
	)
	for i := range truth.Facts {
		switch fact := &truth.Facts[i]; {
		case fact.Role == worldgen.Node && matched[i]:
			positive += toPoints(fact.Weight)
			s.addNode(fact, true, toPoints(fact.Weight))
		case fact.Role == worldgen.Node:
			s.addNode(fact, false, 0)
		case fact.Role == worldgen.Honeypot && matched[i]:
			s.addHoneypot(fact)
		}
	}
	broken := brokenEdges(truth, matched)
	for _, edge := range broken[:min(len(broken), maxHalvings)] {
		positive /= 2
		s.penalise("Node %s was matched without its prerequisite %s: the positive score is halved.", edge.Effect, edge.Cause)
	}

	score := (positive - s.honeypotCost()).clamped()
	if score.rounded() > 0 && c.Budget > 0 && 100*c.Remaining >= efficiencyPercent*c.Budget {
		if gain := min(efficiencyBonus, fullMarks-score); gain.rounded() > 0 {
			score += gain
			s.Bonuses = append(s.Bonuses, "At least 40% of the budget was left: +"+gain.String()+".")
		}
	}
	return s.close(score)
}

func matchClassic(truth *worldgen.Truth, pivots []Pivot) []bool {
	folded := make([]Pivot, len(pivots))
	for i, p := range pivots {
		folded[i] = Pivot{Artifact: unrooted(fold(p.Artifact)), IOC: fold(p.IOC)}
	}
	matched := make([]bool, len(truth.Facts))
	for i := range truth.Facts {
		fact := &truth.Facts[i]
		if fact.Role == worldgen.Supporting {
			continue
		}
		artifact, expected := unrooted(fold(fact.Artifacts[0])), fold(fact.Values[0])
		matched[i] = slices.ContainsFunc(folded, func(p Pivot) bool {
			return p.Artifact == artifact && p.IOC != "" && classicEqual(fact.Type, p.IOC, expected)
		})
	}
	return matched
}

func classicEqual(kind worldgen.IOCType, given, expected string) bool {
	switch {
	case kind == worldgen.PathToFile:
		return unrooted(given) == unrooted(expected)
	case kind == worldgen.CommandString:
		return strings.Contains(given, expected) || distinctivePart(given, expected)
	case kind == worldgen.EventTimestamp && strings.Contains(expected, " vs "):
		return given == expected || distinctivePart(given, expected)
	}
	return given == expected
}

// distinctivePart asks for at least 8 characters and a quarter of the whole.
func distinctivePart(part, whole string) bool {
	length := utf8.RuneCountInString(part)
	return length >= 8 && 4*length >= utf8.RuneCountInString(whole) && strings.Contains(whole, part)
}

func fold(value string) string { return strings.ToLower(strings.Trim(value, " \t\r\n\"'`")) }

func unrooted(path string) string { return strings.TrimLeft(path, "/") }
