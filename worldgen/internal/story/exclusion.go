package story

import (
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Without gives a copy of the catalogue that lacks the excluded variations, and any technique that has no others.
func Without(catalogue technique.Catalogue, excluded Curriculum) (left technique.Catalogue) {
	if len(excluded) == 0 {
		return catalogue
	}
	for _, t := range catalogue {
		kept := *t
		kept.Variations = slices.DeleteFunc(slices.Clone(t.Variations), func(v technique.Variation) bool {
			return excluded.includes(technique.Step{Technique: t, Variation: &v})
		})
		if len(kept.Variations) > 0 {
			left = append(left, &kept)
		}
	}
	return left
}

// CheckExclusions says why no task could make worlds of the catalogue that have the one list and lack the other.
func CheckExclusions(catalogue technique.Catalogue, wanted, excluded Curriculum) error {
	left := Without(catalogue, excluded)
	for _, item := range wanted {
		if (Curriculum{item}).steps(left) == nil {
			return fmt.Errorf("%s is both asked for and excluded", item)
		}
	}
	if !slices.Contains(left.Stages(), stage.Access) {
		return errors.New("every way in is excluded; leave at least one technique of the access stage")
	}
	return nil
}

// A world gets 10,000 tries at an outline. If 10 of 1,000 tries work, the chance that some
// given seed finds none is below one in a trillion.
const (
	trialOutlines   = 1000
	workingOutlines = 10
)

// CheckOutlines says why the options leave too few stories to tell. It draws outlines with fixed
// dice, so it gives the same answer every time.
func CheckOutlines(options Options) error {
	if left := len(options.Techniques.Stages()); left < options.Stages[0] {
		return fmt.Errorf("its intrusions have at least %d stages, and the exclusions leave techniques for %d", options.Stages[0], left)
	}
	if options.AntiForensic && !slices.ContainsFunc(options.Techniques, func(t *technique.Technique) bool { return t.AntiForensic }) {
		return errors.New("its intruders always destroy or falsify evidence, and every technique that does so is excluded")
	}
	dice, working := draw.NewSource("", "trial outlines").Stream("plan"), 0
	for range trialOutlines {
		p := &planner{Options: options, dice: dice}
		if _, ok := p.outline(); ok {
			working++
		}
		if working == workingOutlines {
			return nil
		}
	}
	return errors.New("the techniques that are left seldom or never fit together on one host; exclude fewer, or ask for others")
}
