package env

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen"
)

// Feedback picks how steps are rewarded. The zero value stands for a task's default.
type Feedback uint8

// The feedback modes.
const (
	// Dense pays along the way, and so reveals which files and values are right. Under the balanced
	// rules it reveals only which files are worth a look.
	Dense Feedback = iota + 1
	// Terminal pays the score on the last step and nothing before.
	Terminal
)

// Options says how a world is played.
type Options struct {
	Rules    grader.Rules
	Feedback Feedback
	// WithholdGrade keeps the grade, and every reward, out of the results. Episode.Grade still gives it.
	WithholdGrade bool
	// Shell offers the Shell action beside the task's own.
	Shell bool
}

// Defaults gives the options that a task is played with unless others are asked for.
func Defaults(task *worldgen.Task) Options {
	options := Options{Rules: grader.DefaultRules(task), Feedback: Terminal}
	options.Shell = slices.Contains(task.Behaviour().Actions, Shell.String())
	if task.Behaviour().DenseByDefault {
		options.Feedback = Dense
	}
	return options
}

// For fills in the task's defaults, and refuses options that it does not offer.
func (o Options) For(task *worldgen.Task) (Options, error) {
	defaults, filled := Defaults(task), o
	filled.Rules = cmp.Or(o.Rules, defaults.Rules)
	filled.Shell = o.Shell || defaults.Shell
	if filled.Rules == grader.Balanced {
		defaults.Feedback = Terminal
	}
	filled.Feedback = cmp.Or(o.Feedback, defaults.Feedback)
	switch {
	case filled.Feedback == Dense && task.Behaviour().AsksRemedies:
		return o, fmt.Errorf("%s has no dense feedback, since any reward for opening a file would point to the intruder; use terminal feedback", task)
	case filled.Rules == grader.Balanced && filled.Feedback == Dense && !hasClues(task):
		return o, fmt.Errorf("%s has no dense feedback under the balanced rules, since its files are the same in every world; use terminal feedback", task)
	case slices.Contains(task.Behaviour().Rules, behaviour.RuleSet(filled.Rules)):
		return filled, nil
	case task.Behaviour().AsksRemedies:
		return o, fmt.Errorf("%s is graded under the balanced rules only", task)
	case o.Rules == grader.Classic:
		return o, errors.New("the classic rules apply to the classic tasks only")
	}
	return o, fmt.Errorf("%s cannot be graded under these rules", task)
}

// hasClues is false of the classic tasks and of task packs.
func hasClues(task *worldgen.Task) bool {
	return task.Generated() && task.Behaviour().Shaping == behaviour.Discoveries
}

// actions names what the agent may do.
func (o Options) actions(task *worldgen.Task) []string {
	own := task.Behaviour().Actions
	if !o.Shell || slices.Contains(own, Shell.String()) {
		return own
	}
	return append([]string{Shell.String()}, own...)
}
