// Package env is the episode state machine: a world, an episode and an action give the next
// episode and a result. It is pure.
package env

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// Feedback picks how steps are rewarded. The zero value stands for a task's default.
type Feedback uint8

// The feedback modes.
const (
	// Dense pays along the way, and so reveals which files and values are right.
	Dense Feedback = iota + 1
	// Terminal pays the score on the last step and nothing before.
	Terminal
)

// Options says how a world is played.
type Options struct {
	Rules    grader.Rules
	Feedback Feedback
}

// Defaults gives the options that a task is played with unless others are asked for.
func Defaults(task *worldgen.Task) Options {
	if task.Classic {
		return Options{Rules: grader.DefaultRules(task), Feedback: Dense}
	}
	return Options{Rules: grader.DefaultRules(task), Feedback: Terminal}
}

// For fills in the task's defaults, and refuses options that it does not offer.
func (o Options) For(task *worldgen.Task) (Options, error) {
	if o.Rules == grader.Classic && !task.Classic {
		return o, errors.New("the classic rules apply to the classic tasks only")
	}
	defaults := Defaults(task)
	return Options{Rules: cmp.Or(o.Rules, defaults.Rules), Feedback: cmp.Or(o.Feedback, defaults.Feedback)}, nil
}

// Evidence is a tagged pair.
type Evidence struct{ Label, Value string }

// Observation is all that the agent is shown.
type Observation struct {
	View string
	// Metadata is nil unless the step was an Inspect, or a Read of a file.
	Metadata *Metadata
	// Tags must not be changed.
	Tags      []Evidence
	Remaining int
	Log       string
}

// Result is the outcome of a start or a step.
type Result struct {
	Observation
	Reward float64
	// Return is the sum of the rewards so far.
	Return float64
	// Steps counts the actions charged so far.
	Steps int
	// Error says why the action did nothing.
	Error string
	// Truncated means that the budget ran out before a case was submitted.
	Truncated bool
	// Report is nil until the episode is over.
	Report *grader.Report
}

// Episode is one agent's progress through one world. It is an immutable value, so a step that
// cannot be stored is simply dropped. It does not hold the world, which a cache may evict and
// rebuild between steps.
type Episode struct {
	options Options
	steps   int
	earned  micros
	tags    []Evidence
	opened  []string
	// confirmed lists the values that a Tag has already been paid for.
	confirmed []string
	final     *Result
}

// Start begins an episode. The options must come from Defaults or Options.For.
func Start(world *worldgen.World, options Options) (Episode, Result) {
	first := Observation{View: firstView(world, options), Remaining: world.Task.Budget, Log: "Episode started."}
	return Episode{options: options}, Result{Observation: first}
}

// Resume rebuilds an episode by replaying its actions.
func Resume(world *worldgen.World, options Options, actions []Action) Episode {
	episode := Episode{options: options}
	for _, action := range actions {
		episode, _ = episode.Step(world, action)
	}
	return episode
}

// Done reports whether the episode is over.
func (e Episode) Done() bool { return e.final != nil }

// effect is what an action shows, before it is paid for.
type effect struct {
	view, log, err string
	metadata       *Metadata
	// opens is the file that the agent got to see, under the path it asked for and its real one.
	opens [2]string
}

func failure(problem string) effect {
	return effect{view: "ERROR: " + clip(problem, maxViewChars/2), log: "The action failed.", err: problem}
}

// Step plays one action in the world that the episode was started in.
func (e Episode) Step(world *worldgen.World, action Action) (Episode, Result) {
	if e.Done() {
		over := *e.final
		over.Reward, over.Error = 0, "the episode is over; reset to start another"
		return e, over
	}
	action = action.Checked()
	e.steps++
	result := Result{Steps: e.steps}
	result.Remaining = world.Task.Budget - e.steps

	var did effect
	switch action.Kind {
	case Search:
		did = search(world, action)
	case Inspect:
		did = inspect(world, action)
	case Read:
		did = read(world, action)
	case Tag:
		did = e.tag(action)
	case SubmitCase:
		did, result.Report = e.submit(world, action, result.Remaining)
	default:
		did = failure("malformed action: " + action.Problem)
	}

	reward, note := e.denseReward(world, action, did)
	e.open(did.opens)
	result.View, result.Metadata, result.Log, result.Error, result.Tags = did.view, did.metadata, did.log+note, did.err, e.tags

	if result.Report == nil && result.Remaining == 0 {
		report := grader.Grade(&world.Truth, grader.Case{Verdict: world.Truth.Verdict}, e.options.Rules)
		report.Verdict = "The budget ran out before a case was submitted."
		result.Report, result.Truncated = &report, true
		result.Log += " " + report.Verdict
	}
	if result.Report != nil {
		reward += toMicros(result.Report.Score)
	}
	e.earned += reward
	result.Reward, result.Return = reward.float(), e.earned.float()
	if result.Report != nil {
		final := result
		e.final = &final
	}
	return e, result
}

// with appends to a copy, since earlier episodes share the list.
func with[T any](list []T, item T) []T { return append(slices.Clip(list), item) }

func (e *Episode) open(paths [2]string) {
	for _, path := range paths {
		if path != "" && !e.hasOpened(path) {
			e.opened = with(e.opened, path)
		}
	}
}

func (e *Episode) hasOpened(path string) bool { return slices.Contains(e.opened, path) }

func (e *Episode) tag(action Action) effect {
	tagged := Evidence{action.Label, action.Value}
	if at := slices.IndexFunc(e.tags, func(t Evidence) bool { return t.Label == tagged.Label }); at >= 0 {
		e.tags = slices.Clone(e.tags)
		e.tags[at] = tagged
	} else {
		e.tags = with(e.tags, tagged)
	}
	return effect{
		view: "TAG recorded: [" + echo(action.Label) + "] = " + echo(action.Value),
		log:  "Tagged " + echo(action.Label) + ".",
	}
}

func (e *Episode) submit(world *worldgen.World, action Action, remaining int) (effect, *grader.Report) {
	opened := e.opened
	report := grader.Grade(&world.Truth, grader.Case{
		Pivots: action.Pivots, Verdict: action.Verdict, Budget: world.Task.Budget, Remaining: remaining,
		Opened: func(path string) bool { return slices.Contains(opened, path) },
		Resolve: func(path string) string {
			if _, file := locate(world.Host.Lstat, path); file != nil && path != "" {
				return file.Path
			}
			return path
		},
	}, e.options.Rules)
	filed := "Case filed with " + strconv.Itoa(len(action.Pivots)) + " pivot(s)."
	score := strconv.FormatFloat(report.Score, 'f', 4, 64)
	return effect{view: "SUBMIT: " + filed + "\nGrader score: " + score + " | " + report.Verdict, log: filed}, &report
}
