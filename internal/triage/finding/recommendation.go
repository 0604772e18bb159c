package finding

import (
	"cmp"
	"slices"
)

// Recommendation is one thing to do about a case.
type Recommendation struct {
	Action Action `json:"action"`
	// Phase is the heading that it stands under, and Verb the words before its target, as in
	// "Lock the account". Both follow from the other fields. An older result has neither.
	Phase string `json:"phase,omitempty"`
	Verb  string `json:"verb,omitempty"`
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

const (
	contain        = "Contain"
	closeFootholds = "Close each way back in"
)

var (
	phases = map[Action]string{
		Isolate: contain, Preserve: contain, Block: contain, Stop: contain, Lock: contain,
		Remove: closeFootholds, Restore: closeFootholds, Patch: closeFootholds, Rotate: closeFootholds, Rebuild: closeFootholds,
		Examine: "Find the extent", Check: "Check with the owners", Collect: "Fill the gaps in the evidence",
	}
	// nouns go before the targets that do not show what they are.
	nouns = map[TargetType]string{OfKey: " the key", OfAccount: " the account", OfProcess: " the process"}
)

// Worded fills in Phase and Verb, so that the reports and the page of a case say the same.
func (r Recommendation) Worded() Recommendation {
	r.Phase = cmp.Or(phases[r.Action], "Other steps")
	r.Verb = r.verb()
	return r
}

func (r Recommendation) verb() string {
	switch {
	case !slices.Contains(Actions, r.Action):
		return "See to" + nouns[r.TargetType]
	case r.Action == Rotate && r.TargetType == OfAccount:
		return "Rotate the credentials of the account"
	case r.Action == Rotate && r.TargetType == OfFile:
		return "Rotate the secrets in"
	}
	word := r.Action.Word()
	return Capitalised(word) + nouns[r.TargetType]
}

// Action is what a recommendation says to do.
type Action string

// Word is what a person reads for it. Much that is under Patch, such as a sudo rule, takes no patch.
func (a Action) Word() string {
	if a == Patch {
		return "fix"
	}
	return string(a)
}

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
