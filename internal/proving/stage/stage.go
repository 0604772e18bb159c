// Package stage names the stages of a generated intrusion, and is the one place that orders them.
package stage

import (
	"cmp"
	"slices"
)

// Stage is a fact's part in a story.
type Stage string

// The stages.
const (
	Access       Stage = "access"
	Escalation   Stage = "escalation"
	Control      Stage = "control"
	Persistence  Stage = "persistence"
	Credentials  Stage = "credentials"
	Lateral      Stage = "lateral"
	Exfiltration Stage = "exfiltration"
	Impact       Stage = "impact"
	Evasion      Stage = "evasion"
	// Scope is the stage of the hosts and accounts that an intruder held on a site.
	Scope Stage = "scope"
	// Explanation is the stage of what explains the alert on a clean host.
	Explanation Stage = "explanation"
)

// Order is the order of a story. A new stage may go anywhere, but released worlds rely on the order of these.
var Order = []Stage{Access, Escalation, Control, Persistence, Credentials, Lateral, Exfiltration, Impact, Evasion, Scope, Explanation}

// Compare orders as a story does. Other names, which a task pack may use, come first and in alphabetical order.
func Compare(a, b Stage) int {
	return cmp.Or(cmp.Compare(slices.Index(Order, a), slices.Index(Order, b)), cmp.Compare(a, b))
}
