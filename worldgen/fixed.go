package worldgen

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
)

var validTaskName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

// Fixed makes a task that is one given world, whatever the seed, split and key. Of task it takes the name,
// version, summary and budget. The truth must have passed the grader's checks.
func Fixed(task Task, brief string, host *Host, truth Truth) (*Task, error) {
	switch {
	case !validTaskName.MatchString(task.Name) || task.Name == "all":
		return nil, errors.New("a task's name is a small letter, then up to 39 more, digits, - and _; and it is not \"all\"")
	case slices.ContainsFunc(tasks, func(own *Task) bool { return own.Name == task.Name }):
		return nil, fmt.Errorf("%s is the name of a built-in task", task.Name)
	}
	made := &Task{Name: task.Name, Version: task.Version, Summary: task.Summary, Budget: task.Budget, behaviour: intrusionBehaviourV1}
	made.fixed = &World{Task: made, Brief: brief, Host: host, Truth: truth}
	made.fixed.digest = made.fixed.Digest()
	return made, nil
}

// Generated reports whether the task's worlds are drawn from their seeds.
func (t *Task) Generated() bool { return t.fixed == nil }
