// Package behaviour describes how a task version is played. It is internal so that it can grow.
package behaviour

// Spec says what an agent may do, what it is shown, and how it is graded and rewarded. Each task
// version has one, and the packages env and grader read it.
type Spec struct {
	// Actions names what an agent may do, in the order in which the first view lists them.
	Actions []string
	// ViewChars is the most characters in a view.
	ViewChars int
	// AsksVerdict means that the first view offers a verdict, since a host may be clean.
	AsksVerdict bool
	// AsksRemedies means that the world is a site, and that a case holds a plan to evict its intruder.
	AsksRemedies bool
	// TrimsQueries means that a Search ignores space around its query.
	TrimsQueries bool
	// ShowsMatches means that a Search of one file shows each matching line, and not only its offset.
	ShowsMatches bool
	// FullMetadata adds birth times, hashes, link targets and capabilities to what is said of a file.
	FullMetadata bool

	// Rules lists the rule sets that may grade a case. The first is the default.
	Rules []RuleSet
	// DenseByDefault means that steps are rewarded unless terminal feedback is asked for.
	DenseByDefault bool
	// Shaping is what dense feedback pays for, except under the balanced rules, which pay for a world's clues.
	Shaping Shaping

	// SlowToMake means that a world takes a millisecond or more, which is worth handing to another core.
	SlowToMake bool
}

// RuleSet is a grader.Rules, which this package cannot import.
type RuleSet uint8

// The rule sets.
const (
	ClassicRules RuleSet = iota + 1
	StrictRules
	BalancedRules
)

// Shaping is a way of rewarding steps.
type Shaping uint8

// The ways.
const (
	// Milestones charges for each step, and pays for opening a node's file and for tagging its value.
	Milestones Shaping = iota + 1
	// Discoveries pays a share of each node's weight when a file that shows it is first opened.
	// It charges nothing, since in a long episode that would reward giving up.
	Discoveries
)
