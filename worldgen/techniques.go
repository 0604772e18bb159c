package worldgen

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Technique is something that an intruder may do in the intrusion tasks.
type Technique struct {
	// Name starts the ids of its nodes.
	Name, Stage string
	// Twin is the benign look-alike.
	Twin       string
	Variations []Variation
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
func (t *Task) Techniques() []Technique { return describeTechniques(t.techniques()) }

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

// Curriculum is a set of techniques, at least one of which is in every world made with it.
// It comes from NewCurriculum; the zero value asks for none.
type Curriculum string

const maxCurriculum = 256

// NewCurriculum takes techniques' names and ATT&CK ids, in any order and letter case. Each must be
// in some built-in task; ID.Validate says whether all are in a given one.
func NewCurriculum(techniques []string) (Curriculum, error) {
	switch {
	case len(techniques) == 0:
		return "", nil
	case len(techniques) > maxCurriculum:
		return "", fmt.Errorf("%d techniques are named, over the limit of %d", len(techniques), maxCurriculum)
	}
	return parseCurriculum(techniques, builtInTechniques())
}

// builtInTechniques may hold a name twice, if two versions differ in that technique.
func builtInTechniques() (all technique.Catalogue) {
	for _, task := range tasks {
		for _, t := range task.techniques() {
			if !slices.Contains(all, t) {
				all = append(all, t)
			}
		}
	}
	return all
}

func parseCurriculum(techniques []string, catalogue technique.Catalogue) (Curriculum, error) {
	parsed, err := story.ParseCurriculum(techniques, catalogue)
	return Curriculum(strings.Join(parsed, " ")), err
}

func (c Curriculum) items() []string { return strings.Fields(string(c)) }

func (c Curriculum) validate(task *Task) error {
	switch {
	case c == "":
		return nil
	case task.techniques() == nil:
		return errors.New("techniques can be chosen on the intrusion tasks only")
	}
	made, err := parseCurriculum(c.items(), task.techniques())
	switch {
	case err != nil:
		return c.lackedBy(task, err)
	case made != c:
		return errors.New("a curriculum must come from NewCurriculum")
	}
	return nil
}

// lackedBy points to a task that takes the curriculum, if one does.
func (c Curriculum) lackedBy(task *Task, cause error) error {
	for _, other := range tasks {
		if _, err := parseCurriculum(c.items(), other.techniques()); err == nil {
			return fmt.Errorf("%s lacks one of these techniques; %s has them all", task, other)
		}
	}
	return fmt.Errorf("%s: %w", task, cause)
}
