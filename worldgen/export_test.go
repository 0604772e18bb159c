package worldgen

import (
	"slices"
	"testing"

	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen/internal/story"
)

// AddVersion2 adds a changed copy of an intrusion task to the built-in ones, until the test ends.
func AddVersion2(t *testing.T, name string, change func(*story.Material, *story.Difficulty, *behaviour.Spec)) *Task {
	at := slices.IndexFunc(tasks, func(task *Task) bool { return task.Name == name })
	task, generator, spec := *tasks[at], *tasks[at].generator.(*intrusions), *tasks[at].behaviour
	change(&generator.material, &generator.difficulty, &spec)
	task.Version, task.generator, task.behaviour = 2, &generator, &spec

	released := tasks
	tasks = slices.Insert(slices.Clone(tasks), at+1, &task)
	t.Cleanup(func() { tasks = released })
	return &task
}
