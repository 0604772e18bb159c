package worldgen

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/worldgen/internal/site"
	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Curriculum is a set of techniques, at least one of which is in every world made with it, and a
// set that is in none. It comes from NewCurriculum or NewCurriculumExcluding; the zero value asks for nothing.
type Curriculum string

const (
	maxCurriculum = 256
	// excludedMark starts each excluded item of a Curriculum.
	excludedMark = "-"
)

// NewCurriculum takes techniques' names and ATT&CK ids, in any order and letter case. Each must be
// in some built-in task; ID.Validate says whether all are in a given one.
func NewCurriculum(techniques []string) (Curriculum, error) {
	return NewCurriculumExcluding(techniques, nil)
}

// NewCurriculumExcluding is NewCurriculum with a second list, of techniques that neither an intruder
// nor an administrator carries out. ID.Validate says whether enough are left for a given task.
func NewCurriculumExcluding(techniques, excluded []string) (Curriculum, error) {
	switch longer := max(len(techniques), len(excluded)); {
	case longer == 0:
		return "", nil
	case longer > maxCurriculum:
		return "", fmt.Errorf("%d techniques are named, over the limit of %d", longer, maxCurriculum)
	}
	return parseCurriculum(techniques, excluded, builtInTechniques())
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

func parseCurriculum(techniques, excluded []string, catalogue technique.Catalogue) (Curriculum, error) {
	items, wantedErr := story.ParseCurriculum(techniques, catalogue)
	unwanted, excludedErr := story.ParseCurriculum(excluded, catalogue)
	if err := cmp.Or(wantedErr, excludedErr); err != nil {
		return "", err
	}
	if unwanted != nil {
		if err := story.CheckExclusions(catalogue, items, unwanted); err != nil {
			return "", err
		}
	}
	for _, item := range unwanted {
		items = append(items, excludedMark+item)
	}
	return Curriculum(strings.Join(items, " ")), nil
}

func (c Curriculum) lists() (wanted, excluded []string) {
	for item := range strings.FieldsSeq(string(c)) {
		if name, marked := strings.CutPrefix(item, excludedMark); marked {
			excluded = append(excluded, name)
		} else {
			wanted = append(wanted, item)
		}
	}
	return wanted, excluded
}

// parsedFor makes the curriculum again, of the task's own techniques.
func (c Curriculum) parsedFor(task *Task) (Curriculum, error) {
	wanted, excluded := c.lists()
	if task.Behaviour().AsksRemedies {
		// A site that never has a technique meets its exclusion.
		return parseCurriculum(wanted, excluded, builtInTechniques())
	}
	return parseCurriculum(wanted, excluded, task.techniques())
}

func (c Curriculum) validate(task *Task) error {
	switch {
	case c == "":
		return nil
	case task.techniques() == nil:
		return errors.New("techniques can be chosen on the intrusion tasks only")
	case c.asksASiteForSome(task):
		return fmt.Errorf("%s can exclude techniques, but cannot be asked for some", task)
	}
	made, err := c.parsedFor(task)
	switch {
	case err != nil:
		return c.refusedBy(task, err)
	case made != c:
		return errors.New("a curriculum must come from NewCurriculum")
	}
	return nil
}

func (c Curriculum) asksASiteForSome(task *Task) bool {
	wanted, _ := c.lists()
	return wanted != nil && task.Behaviour().AsksRemedies
}

// isKnownTo says whether the task has every technique that is named, wanted or not.
func (c Curriculum) isKnownTo(task *Task) bool {
	wanted, excluded := c.lists()
	_, err := story.ParseCurriculum(slices.Concat(wanted, excluded), task.techniques())
	return err == nil
}

// refusedBy gives the cause or, if the task lacks a technique, points to one that takes the curriculum.
func (c Curriculum) refusedBy(task *Task, cause error) error {
	takesIt := func(other *Task) bool {
		_, err := c.parsedFor(other)
		return err == nil && !c.asksASiteForSome(other)
	}
	if at := slices.IndexFunc(tasks, takesIt); at >= 0 && !c.isKnownTo(task) {
		return fmt.Errorf("%s lacks one of these techniques; %s has them all", task, tasks[at])
	}
	return fmt.Errorf("%s: %w", task, cause)
}

// checkExclusions refuses, for all seeds alike, a curriculum that leaves the task too few stories.
func (id ID) checkExclusions() error {
	if _, excluded := id.Curriculum.lists(); excluded == nil {
		return nil
	}
	var err error
	switch generator := id.Task.generator.(type) {
	case *intrusions:
		err = story.CheckOutlines(generator.options(id))
	case *breaches:
		err = site.CheckTechniques(generator.options(id).Techniques)
	}
	if err != nil {
		return fmt.Errorf("%s cannot be played with these exclusions: %w", id.Task, err)
	}
	return nil
}
