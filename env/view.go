package env

import (
	"path"
	"strconv"
	"unicode/utf8"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	maxViewChars = 1000
	// maxEchoBytes leaves room for the answer when a view repeats a path or a query.
	maxEchoBytes = 160
)

const actionGuide = `
Actions: Search(query, path?, offset?), Inspect(path), Read(path, offset?), Tag(label, value), SubmitCase(pivots). Read on a folder lists it.
A pivot is {artifact, ioc, type, reason}: the file, the value it shows, the value's type, and why. Harmless look-alikes cost points.`

var strictGuide = `
Cite only files you opened, and give whole values. Wrong pivots lower the score; up to ` +
	strconv.Itoa(grader.FreeSupportingFacts) + ` further true facts about the intrusion are free.`

func firstView(world *worldgen.World, options Options) string {
	rules := ""
	if options.Rules == grader.Strict {
		rules = strictGuide
	}
	return "CASE " + world.Task.Name + "\n" + world.Brief + actionGuide + rules +
		"\nBudget: " + strconv.Itoa(world.Task.Budget) + " actions, SubmitCase included. Running out scores 0."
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

// absolute resolves an agent's path against the working directory, which is always the root.
func absolute(name string) string {
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Clean("/" + name)
}

func noSuchFile(name string) effect { return failure("no such file: " + echo(name)) }
