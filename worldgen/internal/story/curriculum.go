package story

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Curriculum lists techniques to practise, by name or by ATT&CK id, sorted and each once.
type Curriculum []string

// ParseCurriculum takes names and ids in any letter case and order. A parent id stands for its
// sub-techniques, and a revoked one for its successor.
func ParseCurriculum(items []string, catalogue technique.Catalogue) (Curriculum, error) {
	known := func(item string) bool { return Curriculum{item}.steps(catalogue) != nil }
	var parsed Curriculum
	for _, given := range items {
		item := strings.ToUpper(strings.TrimSpace(given))
		item = cmp.Or(technique.RevokedIDs[item], item)
		if !known(item) {
			item = strings.ToLower(item)
		}
		if !known(item) {
			return nil, unknownTechnique(given, catalogue)
		}
		if at, found := slices.BinarySearch(parsed, item); !found {
			parsed = slices.Insert(parsed, at, item)
		}
	}
	return parsed, nil
}

func unknownTechnique(given string, catalogue technique.Catalogue) error {
	var names []string
	for _, t := range catalogue {
		if !slices.Contains(names, t.Name) {
			names = append(names, t.Name)
		}
	}
	return fmt.Errorf("unknown technique %.80q; give an ATT&CK id such as T1053.003, or one of: %s", given, strings.Join(names, ", "))
}

func (c Curriculum) includes(step technique.Step) bool {
	id := step.ATTACK()
	parent, _, _ := strings.Cut(id, ".")
	return slices.ContainsFunc(c, func(item string) bool { return item == step.Name || item == id || item == parent })
}

// steps lists what the curriculum includes in every split.
func (c Curriculum) steps(catalogue technique.Catalogue) (steps []technique.Step) {
	for _, t := range catalogue {
		for i := range t.Variations {
			if step := (technique.Step{Technique: t, Variation: &t.Variations[i]}); !step.Variation.TestOnly && c.includes(step) {
				steps = append(steps, step)
			}
		}
	}
	return steps
}

// stages gives the stages of its steps in random order, with repeats.
func (c Curriculum) stages(dice draw.Stream, catalogue technique.Catalogue) (stages []stage.Stage) {
	steps := c.steps(catalogue)
	for _, step := range draw.Sample(dice, steps, len(steps)) {
		stages = append(stages, step.Stage)
	}
	return stages
}
