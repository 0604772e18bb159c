package main

import (
	"fmt"
	"io"

	"github.com/postmortem/postmortem/internal/eval"
)

const (
	outOfActionsAdvice = "To see how the actions were spent, play a few episodes with --log steps. " +
		"Check that the policy submits a case while it has actions left, and that any --max-steps leaves it enough."
	malformedAdvice = "A malformed action uses up a step and does nothing; --log steps shows what was wrong with each. " +
		"If a model calls no tools, turn on tool calls in its server, or add --tool-choice required or --mode json."
	ungradedCaveat = "had no episode with a grade, and may be clean. Such a site counts as compromised and not evicted"
)

// printNotes says what the scores alone would hide, and then what to check.
func printNotes(w io.Writer, summaries []eval.TaskSummary) {
	note := func(format string, args ...any) { _, _ = fmt.Fprintf(w, format+"\n", args...) }
	var outOfActions, malformed int
	for _, s := range summaries {
		if s.OutOfActions > 0 {
			note("%s: %d of %d episodes ran out of actions before a case was submitted, and score 0", s.Label(), s.OutOfActions, s.Episodes)
		}
		if s.MalformedActions > 0 {
			note("%s: %d of the actions were malformed", s.Label(), s.MalformedActions)
		}
		if s.SiteSummary != nil && s.UngradedSites > 0 {
			note("%s: %d of the %d sites under evicted %s", s.Label(), s.UngradedSites, s.CompromisedSites, ungradedCaveat)
		}
		outOfActions += s.OutOfActions
		malformed += s.MalformedActions
	}
	if outOfActions > 0 {
		note(outOfActionsAdvice)
	}
	if malformed > 0 {
		note(malformedAdvice)
	}
}
