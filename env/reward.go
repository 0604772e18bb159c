package env

import (
	"math"
	"slices"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen"
)

// micros counts reward in millionths, so that sums are exact.
type micros int64

const (
	stepCost       micros = -50_000
	milestone      micros = 200_000
	confirmedTag   micros = 100_000
	honeypotTagged micros = -400_000
	// allClues is the most that clues pay in an episode.
	allClues micros = 200_000
)

func toMicros(value float64) micros { return micros(math.Round(value * 1e6)) }

func (m micros) float() float64 { return float64(m) / 1e6 }

// denseReward gives what a step pays apart from the score, and a note for the log line.
// It runs before the step's file is marked as opened.
func (e *Episode) denseReward(world *worldgen.World, action Action, did effect) (micros, string) {
	switch {
	case e.options.Feedback != Dense, e.options.WithholdGrade:
		return 0, ""
	case e.options.Rules == grader.Balanced:
		return e.clueReward(world.Clues, did.opens[1]), ""
	case world.Task.Behaviour().Shaping == behaviour.Discoveries:
		return e.discoveryReward(world, did.opens[1]), ""
	case action.Kind == Tag:
		reward, note := e.tagReward(world, action.Value)
		return stepCost + reward, note
	}
	path := did.opens[1]
	required := func(f worldgen.Fact) bool { return f.Role == worldgen.Node && f.Artifacts[0] == path }
	if path != "" && !e.hasOpened(path) && slices.ContainsFunc(world.Truth.Facts, required) {
		return stepCost + milestone, " MILESTONE +0.20."
	}
	return stepCost, ""
}

func (e *Episode) tagReward(world *worldgen.World, value string) (micros, string) {
	isIOC := false
	for i := range world.Truth.Facts {
		switch fact := &world.Truth.Facts[i]; fact.Role {
		case worldgen.Honeypot:
			if value == fact.Values[0] || value == fact.Artifacts[0] {
				return honeypotTagged, " HONEYPOT PENALTY -0.40."
			}
		case worldgen.Node:
			isIOC = isIOC || value == fact.Values[0]
		}
	}
	if !isIOC || slices.Contains(e.confirmed, value) {
		return 0, ""
	}
	e.confirmed = with(e.confirmed, value)
	return confirmedTag, " EVIDENCE CONFIRMED +0.10."
}

// discoveryReward pays a fifth of each node's weight when a file that shows it is first opened.
func (e *Episode) discoveryReward(world *worldgen.World, path string) (reward micros) {
	for _, fact := range world.Truth.Facts {
		if fact.Role == worldgen.Node && slices.Contains(fact.Artifacts, path) && !slices.ContainsFunc(fact.Artifacts, e.hasOpened) {
			reward += toMicros(fact.Weight / 5)
		}
	}
	return reward
}

// clueReward pays the same for each clue that is first opened, until enough have been. It never looks at the truth.
func (e *Episode) clueReward(clues worldgen.Clues, path string) micros {
	if clues.Enough == 0 || e.hasOpened(path) || !slices.Contains(clues.Files, path) {
		return 0
	}
	share := allClues / micros(clues.Enough)
	if e.earned+share > allClues {
		return 0
	}
	return share
}
