package finding

// Recommendation is one thing to do about a case.
type Recommendation struct {
	Action Action `json:"action"`
	// Host is where to do it. It is empty for a step that is taken on the network, or for the whole case.
	Host       string     `json:"host"`
	Target     string     `json:"target"`
	TargetType TargetType `json:"target_type"`
	// File holds the target, where that is one line of a file that must stay.
	File   string `json:"file,omitempty"`
	Reason string `json:"reason"`
	// Findings are the ids of those behind it. A step that fills a gap in the evidence has none.
	Findings []string `json:"findings"`
}

// Action is what a recommendation says to do.
type Action string

// The actions.
const (
	Isolate  Action = "isolate"
	Preserve Action = "preserve"
	Block    Action = "block"
	Stop     Action = "stop"
	Lock     Action = "lock"
	Remove   Action = "remove"
	Restore  Action = "restore"
	Patch    Action = "patch"
	Rotate   Action = "rotate"
	Rebuild  Action = "rebuild"
	Examine  Action = "examine"
	Check    Action = "check"
	Collect  Action = "collect"
)

// Actions lists them in the order in which they are taken.
var Actions = []Action{Isolate, Preserve, Block, Stop, Lock, Remove, Restore, Patch, Rotate, Rebuild, Examine, Check, Collect}

// TargetType says what a recommendation's target names.
type TargetType string

// The types of target. OfOther is a phrase for a person, and no name that a program could act on.
const (
	OfHost    TargetType = "host"
	OfFile    TargetType = "file"
	OfKey     TargetType = "key"
	OfAccount TargetType = "account"
	OfProcess TargetType = "process"
	OfAddress TargetType = "address"
	OfDomain  TargetType = "domain"
	OfOther   TargetType = "other"
)
