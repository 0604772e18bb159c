// Package worldgen turns a task, a seed and a key into a Linux host and its answer key.
//
// It is pure: no clock, disk, map order or floating point decides a byte of a world.
package worldgen

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen/internal/draw"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// Task is one version of a named family of worlds.
type Task struct {
	Name    string
	Version int
	Summary string
	Budget  int
	// Classic marks the three fixed stories. It is a label: their behaviour is their own.
	Classic bool

	behaviour *behaviour.Spec
	// A task has a generator, or else one fixed world.
	generator generator
	fixed     *World
}

// generator makes the worlds of one task version.
type generator interface {
	generate(ID, draw.Source) draft
	// techniques is nil if the version's stories are not made of any.
	techniques() technique.Catalogue
}

// draft is a world before its file system is checked.
type draft struct {
	brief string
	files []File
	truth Truth
	leads []Lead
	clues Clues
}

// Tasks lists every task version; a task's versions are adjacent, oldest first.
// Callers must not change them.
func Tasks() []*Task { return slices.Clone(tasks) }

// FindTask is Find among the built-in tasks.
func FindTask(ref string) (*Task, error) { return Catalogue(tasks).Find(ref) }

// Catalogue lists tasks. A task's versions are adjacent, oldest first.
type Catalogue []*Task

// Find resolves NAME to its newest version and NAME@VERSION to that version.
func (tasks Catalogue) Find(ref string) (*Task, error) {
	name, version, pinned := strings.Cut(ref, "@")
	for _, task := range slices.Backward(tasks) {
		if task.Name == name && (!pinned || strconv.Itoa(task.Version) == version) {
			return task, nil
		}
	}
	valid := make([]string, len(tasks))
	for i, task := range tasks {
		valid[i] = task.Name
		if pinned {
			valid[i] = task.String()
		}
	}
	return nil, fmt.Errorf("unknown task %.80q; valid tasks: %s", ref, strings.Join(slices.Compact(valid), ", "))
}

// Behaviour is for this module's own packages. Its type is internal, and may change in any release.
func (t *Task) Behaviour() behaviour.Spec {
	switch {
	case t.behaviour != nil:
		return *t.behaviour
	case t.Classic:
		// A Task that a caller wrote out has only this field to go by.
		return *classicBehaviourV1
	}
	return *intrusionBehaviourV1
}

// String gives NAME@VERSION.
func (t *Task) String() string { return t.Name + "@" + strconv.Itoa(t.Version) }

// Split names one of a task's disjoint sets of worlds.
type Split string

// The splits of every task.
const (
	Train      Split = "train"
	Validation Split = "validation"
	Test       Split = "test"
)

// Splits lists the task's splits.
func (t *Task) Splits() []Split { return []Split{Train, Validation, Test} }
