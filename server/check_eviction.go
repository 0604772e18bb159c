package server

import (
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// checkEviction says why a site's truth from outside cannot be graded against.
func checkEviction(truth *worldgen.Truth, rules grader.Rules) error {
	key := truth.Eviction
	switch {
	case key == nil:
		return nil
	case rules != grader.Balanced:
		return errors.New("a site is graded under the balanced rules only")
	case (truth.Verdict == worldgen.Clean) != (len(key.Footholds) == 0):
		return errors.New("a compromised site must have a foothold, and a clean one must have none")
	}
	known := map[string]bool{}
	for _, remedy := range key.Remedies {
		if known[remedy.ID] {
			return fmt.Errorf("two known remedies have the id %.80q", remedy.ID)
		}
		if len(remedy.Spellings) == 0 || slices.ContainsFunc(remedy.Spellings, isIncomplete) {
			return fmt.Errorf("the known remedy %.80q needs spellings, each with a verb and a target", remedy.ID)
		}
		known[remedy.ID] = true
	}
	for _, foothold := range key.Footholds {
		if err := checkNeeds(foothold.Needs, known); err != nil {
			return fmt.Errorf("the foothold %.80q %w", foothold.ID, err)
		}
	}
	return nil
}

func isIncomplete(remedy worldgen.Remedy) bool { return !remedy.Do.Valid() || remedy.Target == "" }

func checkNeeds(needs [][]string, known map[string]bool) error {
	isEmpty := func(ids []string) bool { return len(ids) == 0 }
	if len(needs) == 0 || slices.ContainsFunc(needs, isEmpty) {
		return errors.New("must have needs, each of which lists the id of a known remedy")
	}
	for _, id := range slices.Concat(needs...) {
		if !known[id] {
			return fmt.Errorf("needs %.80q, which is not a known remedy", id)
		}
	}
	return nil
}
