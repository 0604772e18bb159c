package store

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/worldgen"
)

// World names a world, but for its key.
type World struct {
	// Task is NAME@VERSION.
	Task       string
	Split      worldgen.Split
	Seed       int64
	Curriculum worldgen.Curriculum
	Settings   worldgen.Settings
}

// Episode is all that is kept of an episode. Its world and its actions decide the rest.
type Episode struct {
	ID    string
	World World
	// Digest is the world's, if the episode was given one.
	Digest  string
	Options env.Options
	Actions Actions
	// Journal is for env.Restore. It may lack the latest steps, or all of them.
	Journal []byte
	// Slot is nil outside a run.
	Slot *Slot

	// Memo is what came with the last change, or nil: a store may drop it at any time.
	Memo any
	// Remembered means that another replica may have changed the episode since.
	Remembered bool
}

// Slot is an episode's place in a run. The database keeps its position in the column "seat".
type Slot struct {
	Run      string
	Position int
	// WorldKey is the suite's.
	WorldKey string
	// Abandoned means that it was ended without a grade.
	Abandoned bool
	// Score is in millionths, and 0 until it has a grade.
	Score int64
	Live  bool
}

const runEpisodePrefix = "r-"

// NewEpisodeID gives an id that nobody can guess.
func NewEpisodeID(inRun bool) string {
	if inRun {
		return runEpisodePrefix + rand.Text()
	}
	return rand.Text()
}

func inRun(id string) bool { return strings.HasPrefix(id, runEpisodePrefix) }

// ChangeKind is what a change does.
type ChangeKind uint8

// The kinds of change.
const (
	// Create stores Episode, or fails with ErrFull. If a stored episode was made with the same
	// RequestID, that one is put in Episode instead.
	Create ChangeKind = iota + 1
	// Append adds Action to Episode. It fails with ErrConflict unless the stored episode is still
	// there and as long as Episode.Actions, so of two racing steps one wins. A store in memory
	// fails it with ErrFull if the tenant's live episodes hold too much, unless it ends the episode.
	Append
	// Close forgets the episode with Episode.ID or, in a run, abandons it if it is live. An unknown id is no error.
	// It sets Memo to the episode's, if the store has that.
	Close
)

// Change is one write to one episode.
type Change struct {
	Kind      ChangeKind
	Episode   Episode
	RequestID string

	Action env.Action
	// Finished means that the action ended the episode, with Score millionths.
	Finished bool
	Score    int64
	// Journal is added to the episode's, by a store that may drop a Memo.
	Journal []byte
	// Memo spares the next step reading the journal, if the store can keep it.
	Memo any

	// Err is set by Apply.
	Err error
}

// Episodes keeps episodes. One is live from its creation until it is finished or closed.
type Episodes interface {
	// Load gives an episode for each id, with an empty ID where there is none. Unless fresh is
	// set, it may give what it remembers.
	Load(ctx context.Context, tenant string, ids []string, fresh bool) ([]Episode, error)
	// Apply makes changes to different episodes, in one round trip. maxLive caps the tenant's live
	// episodes; replicas may together pass it by what they create within a second.
	Apply(ctx context.Context, tenant string, maxLive int, changes []*Change) error
	// Expire closes the live episodes whose last step came before idle. It forgets finished ones
	// outside a run that ended before old; a store in memory forgets those when idle, or to make room.
	Expire(ctx context.Context, idle, old time.Time) error
	// SetDefault makes an episode its owner's default. If the previous default was played as such, its
	// player knows no id and cannot come back, so it counts as finished until it is stepped again.
	SetDefault(ctx context.Context, owner, id string) error
	// Default gives the id of an owner's default episode, or fails with ErrNotFound.
	Default(ctx context.Context, owner string, toPlay bool) (string, error)
}

const (
	// episodeBytes is roughly what an episode takes in memory beyond its actions.
	episodeBytes = 2048
)

func (e *Episode) footprint() int { return episodeBytes + len(e.Actions.encoded) + e.Actions.tagBytes }
