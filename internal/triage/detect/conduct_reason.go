package detect

import (
	"slices"

	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// conductReason is a row of the table of trust as a report tells it.
type conductReason struct {
	// says completes "The login is treated as an intruder's because".
	says string
	// examples picks the traces that made the row hold.
	examples func(c *conduct) []*judged
}

var (
	beganGravely    = conductReason{"the way it began seldom has an innocent cause", entryTrace}
	beganOddly      = conductReason{"the way it began needs an explanation", entryTrace}
	ranGraveCommand = conductReason{"it ran a command that seldom has an innocent cause", graveCommand}
	didGraveThing   = conductReason{"it did something that seldom has an innocent cause", heaviestFrom(shell.Grave)}
	didOddThing     = conductReason{"it came from a new source and did something that needs an explanation", heaviestFrom(shell.Odd)}
	didOddThings    = conductReason{"it did several different kinds of thing that need an explanation", heaviestFrom(shell.Odd)}
	usualButOdd     = conductReason{"it did several different kinds of thing that need an explanation, although its source is a usual one", heaviestFrom(shell.Odd)}
	spannedStages   = conductReason{"its actions cover several stages of a typical intrusion", heaviestFrom(shell.Routine)}
	forcedItsWay    = conductReason{"it began with an attack, and then gained privileges or set up a way back in", heaviestFrom(shell.Routine)}
)

func entryTrace(c *conduct) []*judged { return []*judged{c.entryTrace} }

func graveCommand(c *conduct) []*judged { return []*judged{c.graveCommand} }

// heaviestFrom picks the heaviest trace of each stage, if it has at least some weight. The heaviest come first.
func heaviestFrom(least shell.Weight) func(*conduct) []*judged {
	return func(c *conduct) (traces []*judged) {
		for _, stage := range finding.Stages {
			if j := c.heaviestTraces[stage]; j != nil && j.Weight >= least {
				traces = append(traces, j)
			}
		}
		slices.SortStableFunc(traces, func(a, b *judged) int { return int(b.Weight - a.Weight) })
		return traces
	}
}

// seeAlso quotes the titles of the other traces that put a trace's actor under suspicion, by which a reader finds them.
func (in *inquiry) seeAlso(j *judged) string {
	const mostQuoted = 3
	var titles []string
	for _, example := range in.raisedBy[j.actor] {
		if example == j {
			titles = slices.Insert(titles, 0, "this finding")
		} else {
			titles = append(titles, "“"+example.Title+"”")
		}
	}
	if len(titles) == 0 {
		return ""
	}
	return " (see " + facts.Some(titles, mostQuoted) + ")"
}
