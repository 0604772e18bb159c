// Package policy holds the players that eval can score. A policy is handed views and nothing
// else: no seed, no reward, no episode id and no way to the answer key.
package policy

import (
	"context"
	"errors"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// ErrOver is what Terminal.Do fails with once the episode has ended.
var ErrOver = errors.New("the episode is over")

// Terminal is a policy's whole access to an episode.
type Terminal interface {
	// Brief gives the first view.
	Brief() string
	// Left counts the actions that may still be taken.
	Left() int
	// Do takes an action and gives the next view. The action that ends the episode, and any
	// after it, fail with ErrOver.
	Do(ctx context.Context, action *pb.ForensicAction) (view string, err error)
}

// Policy plays one episode. It is called for many at once. An error other than ErrOver means
// that the episode could not be played, which is not a score of 0.
type Policy func(ctx context.Context, terminal Terminal) error

// Scripted gives the baseline, a routine or a cheat, or nil for any other name.
func Scripted(name string, study Study) Policy {
	if name == "baseline" {
		return Baseline
	}
	if routines[name] != nil {
		return routine(name)
	}
	return cheat(name, study)
}
