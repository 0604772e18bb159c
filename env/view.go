package env

import (
	"path"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/worldgen"
)

// maxEchoBytes leaves room for the answer when a view repeats a path or a query.
const maxEchoBytes = 160

// actionHelp is what the first view says of each action.
var actionHelp = map[string]struct{ fields, hint string }{
	"Search":     {"query, path?, offset?", " Search looks inside files, not at names."},
	"Inspect":    {"path", ""},
	"Read":       {"path, offset?", " Read on a folder lists it."},
	"Shell":      {"command", " Shell runs a read-only bash command line; try help."},
	"Tag":        {"label, value", ""},
	"SubmitCase": {"pivots", ""},
}

const pivotGuide = `
A pivot is {artifact: a file's path, ioc: the bare value it shows, type, reason}. Harmless look-alikes cost points.`

const remedyGuide = `
A remedy is {do: remove, restore, lock, rotate or patch; host; target}. The brief explains each.`

const strictGuide = `
Cite only files you opened, and give whole values. Wrong pivots lower the score`

// balancedGuide is no longer than strictGuide with either ending, so it fits wherever that does.
const balancedGuide = `
Cite opened files that show the whole value. Missed facts, wrong pivots and a wrong verdict cost`

var freeFacts = "; up to " + strconv.Itoa(grader.FreeSupportingFacts) + " further true facts about the intrusion are free."

// rulesGuide promises free facts only where a generator knows them all. A person's key may lack some.
func rulesGuide(task *worldgen.Task, rules grader.Rules) string {
	switch {
	case rules == grader.Strict && task.Generated():
		return strictGuide + freeFacts
	case rules == grader.Strict:
		return strictGuide + ", as may anything that the brief does not ask for."
	case rules == grader.Balanced && task.Generated():
		return balancedGuide + "; further true facts of the case are free."
	case rules == grader.Balanced:
		return balancedGuide + ", as may facts not asked for."
	}
	return ""
}

func firstView(world *worldgen.World, options Options) string {
	var view strings.Builder
	view.Grow(world.Task.Behaviour().ViewChars)
	view.WriteString("CASE " + world.Task.Name + "\n")
	view.WriteString(world.Brief)
	writeActions(&view, options.actions(world.Task), world.Task.Behaviour())
	view.WriteString(pivotGuide)
	view.WriteString(rulesGuide(world.Task, options.Rules))
	if world.Task.Behaviour().AsksRemedies {
		view.WriteString(remedyGuide)
	}
	view.WriteString("\nBudget: " + strconv.Itoa(world.Task.Budget))
	view.WriteString(" actions, SubmitCase included. Running out scores 0.")
	return view.String()
}

func writeActions(view *strings.Builder, actions []string, spec behaviour.Spec) {
	before := "\nActions: "
	for _, name := range actions {
		view.WriteString(before + name + "(")
		view.WriteString(actionHelp[name].fields)
		if name == SubmitCase.String() && spec.AsksVerdict {
			view.WriteString(", verdict?")
		}
		if name == SubmitCase.String() && spec.AsksRemedies {
			view.WriteString(", remedies?")
		}
		view.WriteString(")")
		before = ", "
	}
	view.WriteString(".")
	for _, name := range actions {
		view.WriteString(actionHelp[name].hint)
	}
}

// clip shortens text to about limit bytes, on a character boundary, and marks the cut.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return text[:charStart(text, limit)] + "…"
}

// charStart moves a position back to the first byte of the character it is in.
func charStart(text string, at int) int {
	for at > 0 && at < len(text) && !utf8.RuneStart(text[at]) {
		at--
	}
	return at
}

// echo makes text from an agent or a host safe to repeat on one line of a view.
func echo(text string) string { return clip(worldgen.Printable(text), maxEchoBytes) }

// locate finds an agent's path with StatEntry or LstatEntry, and gives its clean form. The working
// directory is always the root. Space around the path is dropped unless a file's name has it.
func locate(find func(string) (worldgen.Entry, bool), given string) (name string, entry worldgen.Entry, found bool) {
	if name = given; !path.IsAbs(name) {
		name = "/" + name
	}
	name = path.Clean(name)
	if entry, found = find(name); !found && given != strings.TrimSpace(given) {
		return locate(find, strings.TrimSpace(given))
	}
	return name, entry, found
}

func noSuchFile(name string) effect { return failure("no such file: " + echo(name)) }
