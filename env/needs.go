package env

import (
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// Need is how much of its world a step looks at. Each includes those before it.
type Need uint8

// The needs.
const (
	// NeedsTask is met by a World that has only its Task.
	NeedsTask Need = iota
	// NeedsHost is met by a World without its truth.
	NeedsHost
	NeedsTruth
)

// Needs says how much of the world Step would look at, so that a caller need not make or unpack
// the rest. The task is the world's own, whose budget the settings may have changed.
func (e Episode) Needs(task *worldgen.Task, action Action) Need {
	kind := action.Kind
	isLast := kind == SubmitCase || e.steps+1 >= task.Budget
	switch {
	case e.Done():
		return NeedsTask
	case isLast, e.paysByTruth():
		return NeedsTruth
	case kind == Tag, kind == Malformed:
		return NeedsTask
	}
	return NeedsHost
}

func (e Episode) paysByTruth() bool {
	return e.options.Feedback == Dense && !e.options.WithholdGrade && e.options.Rules != grader.Balanced
}
