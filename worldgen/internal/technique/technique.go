// Package technique is the catalogue of what intruders do to a host. Each technique is one file,
// and the same function plays its benign twin, so that both draw their names, folders and sizes
// from the same pools.
package technique

import (
	"cmp"

	"github.com/postmortem/postmortem/internal/proving/stage"
)

// Need is a set of conditions.
type Need uint

// The conditions.
const (
	// Root means that root is held. A variation that needs it acts as root, and any other as the foothold's account.
	Root Need = 1 << iota
	// NoRoot means that root is not held. A variation that needs it gains root.
	NoRoot
	// Login means that the foothold is a person's SSH login, and Service that it is a service's account.
	Login
	Service
	OnWeb
	OnDatabase
	OnCI
	OnDebian
	OnRocky
)

// Technique is one way of carrying out a stage.
type Technique struct {
	Name  string
	Stage stage.Stage
	// ID is in ATT&CK Enterprise v19.
	ID string
	// Twin says what the benign look-alike is.
	Twin  string
	Needs Need
	// AntiForensic means that it destroys or falsifies evidence.
	AntiForensic bool
	Variations   []Variation
}

// Variation is one form of a technique.
type Variation struct {
	Is string
	// ID and Needs replace and add to the technique's.
	ID    string
	Needs Need
	// Touches names a file of fixed path that it changes. No two acts in a world touch the same one.
	Touches  string
	TestOnly bool
	Do       func(*Act)
}

// Step is a technique in one of its variations.
type Step struct {
	*Technique
	Variation *Variation
}

// ATTACK gives the step's ATT&CK id.
func (s Step) ATTACK() string { return cmp.Or(s.Variation.ID, s.ID) }

// Requires reports whether the step needs any of the conditions.
func (s Step) Requires(need Need) bool { return (s.Needs|s.Variation.Needs)&need != 0 }

// RevokedIDs maps ids that ATT&CK v19 revoked to their successors.
var RevokedIDs = map[string]string{
	"T1070.002": "T1685.006", "T1562": "T1685", "T1562.001": "T1685", "T1562.003": "T1690", "T1562.004": "T1686", "T1562.012": "T1685.004",
}
