package detect

import (
	"github.com/postmortem/postmortem/internal/triage/detect/facts"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// This file is the decision table of docs/verdicts.md, and a test holds the two together.

// severities gives a trace's severity by the trust in its actor, then by its weight. An empty one is not reported.
var severities = map[facts.Trust][shell.Grave + 1]finding.Severity{
	facts.Usual:      {"", finding.Info, finding.Low, finding.Medium},
	facts.Unjudged:   {"", finding.Low, finding.Medium, finding.High},
	facts.Unfamiliar: {"", finding.Low, finding.Medium, finding.High},
	facts.Suspect:    {"", finding.Medium, finding.Medium, finding.High},
	facts.Intruder:   {finding.Medium, finding.High, finding.High, finding.Critical},
}

// actorKinds is a set of the kinds of actor, as they are before their conduct is weighed.
type actorKinds uint8

const (
	fromUsualSource actorKinds = 1 << iota
	// fromOtherSource has too little before it to compare with.
	fromOtherSource
	fromNewSource
	// server is a service that answers the network.
	server
	// automation is any other service, a job or a container.
	automation

	anyActor = fromUsualSource | fromOtherSource | fromNewSource | server | automation
)

func kindOf(actor *facts.Login) actorKinds {
	switch {
	case actor.Launcher != nil && actor.Launcher.Exposed:
		return server
	case actor.Launcher != nil:
		return automation
	case actor.BySource == facts.Usual:
		return fromUsualSource
	case actor.BySource == facts.Unjudged:
		return fromOtherSource
	}
	return fromNewSource
}

// conduct is what one actor is known to have done.
type conduct struct {
	// heaviest has the weight of its heaviest trace in each stage.
	heaviest map[finding.Stage]shell.Weight
	// entry is the weight of the heaviest trace about how it got in, and forced is set if that was as attacks do.
	entry  shell.Weight
	forced bool
	// ranGrave is set if a record shows it running a grave command. A grave file is tied to it only by time.
	ranGrave bool

	// The traces behind heaviest, entry and ranGrave, for the report to name.
	heaviestTraces           map[finding.Stage]*judged
	entryTrace, graveCommand *judged
}

// stages counts those in which it left a trace of at least some weight.
func (c *conduct) stages(least shell.Weight) (count int) {
	for _, weight := range c.heaviest {
		if weight >= least {
			count++
		}
	}
	return count
}

func (c *conduct) touched(stages ...finding.Stage) bool {
	for _, stage := range stages {
		if c.heaviest[stage] >= shell.Routine {
			return true
		}
	}
	return false
}

// takesOrHides is false of setting a host up, which touches only persistence and rights.
func (c *conduct) takesOrHides() bool {
	return c.touched(finding.Exfiltration, finding.Credentials, finding.Evasion)
}

// conductRow is a row of the table of trust. Did completes "It".
type conductRow struct {
	actors actorKinds
	did    string
	holds  func(c *conduct) bool
	trust  facts.Trust
	reason conductReason
}

// conductRows are tried in order.
var conductRows = []conductRow{
	{
		anyActor, "began with a grave trace",
		func(c *conduct) bool { return c.entry == shell.Grave }, facts.Intruder,
		beganGravely,
	},
	{
		anyActor, "ran a grave command",
		func(c *conduct) bool { return c.ranGrave }, facts.Intruder,
		ranGraveCommand,
	},
	{
		anyActor &^ fromUsualSource, "left a grave trace",
		func(c *conduct) bool { return c.stages(shell.Grave) >= 1 }, facts.Intruder,
		didGraveThing,
	},
	{
		fromUsualSource, "left grave traces in two stages, and an odd one in a third",
		func(c *conduct) bool { return c.stages(shell.Grave) >= 2 && c.stages(shell.Odd) >= 3 }, facts.Intruder,
		usualButOdd,
	},
	{
		fromOtherSource | fromNewSource | server, "left odd traces in two stages",
		func(c *conduct) bool { return c.stages(shell.Odd) >= 2 }, facts.Intruder,
		didOddThings,
	},
	{
		fromNewSource | server, "left traces in five stages, one of them odd",
		func(c *conduct) bool { return c.stages(shell.Odd) >= 1 && c.stages(shell.Routine) >= 5 }, facts.Intruder,
		spannedStages,
	},
	{
		automation, "left odd traces in three stages",
		func(c *conduct) bool { return c.stages(shell.Odd) >= 3 }, facts.Intruder,
		didOddThings,
	},
	{
		fromNewSource, "began as an attack does, and went on to take rights or a foothold",
		func(c *conduct) bool { return c.forced && c.touched(finding.Persistence, finding.Escalation) }, facts.Intruder,
		forcedItsWay,
	},
	{
		anyActor, "began with an odd trace",
		func(c *conduct) bool { return c.entry == shell.Odd }, facts.Suspect,
		beganOddly,
	},
	{
		fromUsualSource, "left odd traces in three stages",
		func(c *conduct) bool { return c.stages(shell.Odd) >= 3 }, facts.Suspect,
		usualButOdd,
	},
	{
		fromOtherSource | server, "left traces in three stages, one of them odd or of taking or hiding",
		func(c *conduct) bool {
			return c.stages(shell.Routine) >= 3 && (c.stages(shell.Odd) >= 1 || c.takesOrHides())
		}, facts.Suspect,
		spannedStages,
	},
	{
		fromNewSource, "left an odd trace",
		func(c *conduct) bool { return c.stages(shell.Odd) >= 1 }, facts.Suspect,
		didOddThing,
	},
	{
		fromNewSource, "left traces in two stages, one of them of taking or hiding",
		func(c *conduct) bool { return c.stages(shell.Routine) >= 2 && c.takesOrHides() }, facts.Suspect,
		spannedStages,
	},
}

// rowFor returns the first row that holds for an actor, or nil if its conduct changes nothing.
func rowFor(kind actorKinds, c *conduct) *conductRow {
	for i, row := range conductRows {
		if row.actors&kind != 0 && row.holds(c) {
			return &conductRows[i]
		}
	}
	return nil
}
