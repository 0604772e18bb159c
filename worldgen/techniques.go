package worldgen

import (
	"github.com/postmortem/postmortem/worldgen/internal/site"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Technique is something that an intruder may do in the intrusion tasks.
type Technique struct {
	// Name starts the ids of its nodes.
	Name, Stage string
	// Twin is the benign look-alike.
	Twin       string
	Variations []Variation
	// Family is the kind of evidence that proves a breach task's way in.
	Family string
}

// Variation is one form of a technique.
type Variation struct {
	Summary string
	// ID is in ATT&CK Enterprise v19.
	ID string
	// TestOnly means that only the test split shows it.
	TestOnly bool
}

// Techniques lists those of version 1 of the intrusion tasks, stage by stage in the order of a story.
func Techniques() []Technique { return describeTechniques(technique.CatalogueV1) }

// Techniques lists those that the task draws from. Only a task that has some takes a curriculum.
func (t *Task) Techniques() []Technique {
	list := describeTechniques(t.techniques())
	if generator, makesSites := t.generator.(*breaches); makesSites {
		for i, described := range generator.techniques() {
			list[i].Family = string(site.FamilyOf(described.Name))
			for j := range list[i].Variations {
				list[i].Variations[j].TestOnly = generator.material.isTestOnly(described)
			}
		}
	}
	return list
}

func (t *Task) techniques() technique.Catalogue {
	if t.generator == nil {
		return nil
	}
	return t.generator.techniques()
}

func describeTechniques(catalogue technique.Catalogue) []Technique {
	list := make([]Technique, len(catalogue))
	for i, t := range catalogue {
		list[i] = Technique{Name: t.Name, Stage: string(t.Stage), Twin: t.Twin}
		for _, v := range t.Variations {
			list[i].Variations = append(list[i].Variations, Variation{v.Is, technique.Step{Technique: t, Variation: &v}.ATTACK(), v.TestOnly})
		}
	}
	return list
}
