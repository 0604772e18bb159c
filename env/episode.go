// Package env is the episode state machine: a world, an episode and an action give the next
// episode and a result. It is pure.
package env

import (
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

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
	// Withheld means that Report is a notice and not the grade, as Options.WithholdGrade asks.
	Withheld bool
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
	// readByShell lists further files that may be cited, though no reward counts them as opened.
	readByShell fileSet
	// dir is the shell's working directory.
	dir string
	// confirmed lists the values that a Tag has already been paid for.
	confirmed []string
	final     *ending
}

// ending is how an episode finished.
type ending struct {
	last  Result
	grade *grader.Report
}

const withheldNotice = "The grade is kept by the server."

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

// Grade is nil until the episode is over. It is never withheld.
func (e Episode) Grade() *grader.Report {
	if !e.Done() {
		return nil
	}
	return e.final.grade
}

// effect is what an action shows, before it is paid for.
type effect struct {
	view, log string
	// err takes the place of an empty view.
	err      string
	metadata *Metadata
	// grade is that of a submitted case.
	grade *grader.Report
	// opens is the file that the agent got to see, under the path it asked for and its real one.
	opens [2]string
}

func failure(problem string) effect { return effect{log: "The action failed.", err: problem} }

// Step plays one action in the world that the episode was started in. It looks only at what Needs says.
func (e Episode) Step(world *worldgen.World, action Action) (Episode, Result) {
	if e.Done() {
		over := e.final.last
		over.Reward, over.Error = 0, "the episode is over; reset to start another"
		return e, over
	}
	action = action.Checked()
	e.steps++
	result := Result{Steps: e.steps}
	result.Remaining = world.Task.Budget - e.steps

	did := e.act(world, action, result.Remaining)
	if did.view == "" {
		did.view = "ERROR: " + clip(did.err, world.Task.Behaviour().ViewChars/2)
	}

	reward, note := e.denseReward(world, action, did)
	e.open(did.opens)
	result.View, result.Metadata, result.Log, result.Error, result.Tags = did.view, did.metadata, did.log+note, did.err, e.tags

	grade := did.grade
	if grade == nil && result.Remaining == 0 {
		grade = e.outOfBudget(world)
		result.Truncated = true
		result.Log += " " + grade.Verdict
	}
	switch {
	case grade == nil:
	case e.options.WithholdGrade:
		result.Report, result.Withheld = &grader.Report{Verdict: withheldNotice}, true
	default:
		result.Report = grade
		reward += toMicros(grade.Score)
	}
	e.earned += reward
	result.Reward, result.Return = reward.float(), e.earned.float()
	if grade != nil {
		e.final = &ending{result, grade}
	}
	return e, result
}

func (e *Episode) act(world *worldgen.World, action Action, remaining int) effect {
	name, offered := action.Kind.String(), e.options.actions(world.Task)
	if name != Malformed.String() && !slices.Contains(offered, name) {
		return failure("this task has no " + name + "; its actions are " + strings.Join(offered, ", "))
	}
	switch action.Kind {
	case Search:
		return search(world, action)
	case Inspect:
		return inspect(world, action)
	case Read:
		return read(world, action)
	case Tag:
		return e.tag(action)
	case Shell:
		return e.shell(world, action)
	case SubmitCase:
		return e.submit(world, action, remaining)
	}
	return failure("malformed action: " + action.Problem)
}

// with appends to a copy, since earlier episodes share the list.
func with[T any](list []T, item T) []T { return append(slices.Clip(list), item) }

func (e *Episode) open(paths [2]string) {
	for _, path := range paths {
		if path != "" && !e.hasOpened(path) {
			e.opened = with(e.opened, strings.Clone(path)) // or it might keep a large text alive
		}
	}
}

func (e *Episode) hasOpened(path string) bool { return slices.Contains(e.opened, path) }

func (e *Episode) tag(action Action) effect {
	// On a copy, since earlier episodes share the list.
	tags := append(make([]Evidence, 0, len(e.tags)+1), e.tags...)
	e.tags = setTag(tags, Evidence{action.Label, action.Value})
	return effect{
		view: "TAG recorded: [" + echo(action.Label) + "] = " + echo(action.Value),
		log:  "Tagged " + echo(action.Label) + ".",
	}
}

// Mark says what the grader would make of each part of a case, were it the episode's next action.
// The marks reveal the truth, so they are not for the agent.
func (e Episode) Mark(world *worldgen.World, submission Action) grader.Marks {
	return grader.Mark(&world.Truth, e.caseOf(world, submission, world.Task.Budget-e.steps-1), e.options.Rules)
}

func (e *Episode) caseOf(world *worldgen.World, action Action, remaining int) grader.Case {
	return grader.Case{
		Pivots: action.Pivots, Verdict: action.Verdict, Remedies: action.Remedies,
		Budget: world.Task.Budget, Remaining: remaining,
		Opened: func(path string) bool { return e.hasOpened(path) || e.readByShell.has(world.Host, path) },
		Resolve: func(path string) string {
			if _, entry, found := locate(world.Host.LstatEntry, path); found && path != "" {
				return entry.Path()
			}
			return path
		},
		Shows: world.Shows,
	}
}

func (e *Episode) submit(world *worldgen.World, action Action, remaining int) effect {
	report := grader.Grade(&world.Truth, e.caseOf(world, action, remaining), e.options.Rules)
	filed := "Case filed with " + strconv.Itoa(len(action.Pivots)) + " pivot(s)."
	if world.Task.Behaviour().AsksRemedies {
		filed += " Its plan has " + strconv.Itoa(len(action.Remedies)) + " remedy(s)."
	}
	outcome := withheldNotice
	if !e.options.WithholdGrade {
		outcome = "Grader score: " + strconv.FormatFloat(report.Score, 'f', 4, 64) + " | " + report.Verdict
	}
	return effect{view: "SUBMIT: " + filed + "\n" + outcome, log: filed, grade: &report}
}

// outOfBudget grades an empty case, which gave no verdict: neither a right one nor one to penalise.
func (e *Episode) outOfBudget(world *worldgen.World) *grader.Report {
	report := grader.Grade(&world.Truth, grader.Case{Verdict: world.Truth.Verdict}, e.options.Rules)
	report.Verdict = "The budget ran out before a case was submitted."
	if report.Measures != nil {
		report.Measures.RightVerdict = false
	}
	return &report
}
