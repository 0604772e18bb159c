package worldgen

import (
	"slices"
	"testing"

	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen/internal/story"
)

// AddVersion adds a changed copy of intrusion_easy@1 to the built-in tasks as its newest version, until the test ends.
func AddVersion(t *testing.T, change func(*story.Material, *story.Difficulty, *behaviour.Spec)) *Task {
	first, _ := FindTask("intrusion_easy@1")
	newest, _ := FindTask("intrusion_easy")
	task, generator, spec := *first, *first.generator.(*intrusions), *first.behaviour
	change(&generator.material, &generator.difficulty, &spec)
	task.Version, task.generator, task.behaviour = newest.Version+1, &generator, &spec

	released := tasks
	tasks = slices.Insert(slices.Clone(tasks), slices.Index(tasks, newest)+1, &task)
	t.Cleanup(func() { tasks = released })
	return &task
}
