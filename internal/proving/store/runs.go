package store

import (
	"context"
	"time"

	"github.com/postmortem/postmortem/worldgen"
)

// Suite is a fixed set of secret worlds.
type Suite struct {
	Name string
	// Tasks are pinned. Each has Worlds worlds.
	Tasks       []string
	Worlds      int
	Split       worldgen.Split
	MaxAttempts int
	// Shell means that its episodes offer the Shell action.
	Shell bool
	// Settings apply to all its worlds.
	Settings worldgen.Settings

	// The store sets the rest.
	WorldKey string
	Attempts int
	Created  time.Time
	Closed   bool
}

// Size counts a run's episodes.
func (s *Suite) Size() int { return len(s.Tasks) * s.Worlds }

// WorldAt names the world at a position.
func (s *Suite) WorldAt(position int) World {
	return World{Task: s.Tasks[position/s.Worlds], Split: s.Split, Seed: int64(position % s.Worlds), Settings: s.Settings}
}

// Run is one attempt at a suite.
type Run struct {
	ID, Policy string
	Suite      Suite
	Created    time.Time
	// Taken counts the episodes handed out, and Live those of them still being played.
	Taken, Live int
	// Ended means that no more are handed out.
	Ended bool
}

// Complete reports whether the run's result is final.
func (r *Run) Complete() bool { return r.Live == 0 && (r.Ended || r.Taken == r.Suite.Size()) }

// Totals sums the episodes of one task that have a grade. Scores are in millionths.
type Totals struct{ Graded, Sum, SumOfSquares int64 }

// Runs keeps suites and runs. A list starts after the given name, id or position, and has at most limit entries.
type Runs interface {
	// CreateSuite gives the stored suite of that name, which is the given one unless there was another.
	CreateSuite(ctx context.Context, tenant string, suite Suite) (Suite, error)
	GetSuite(ctx context.Context, tenant, name string) (Suite, error)
	// ListSuites goes by name.
	ListSuites(ctx context.Context, tenant, after string, limit int) ([]Suite, error)
	// CloseSuite also ends its runs.
	CloseSuite(ctx context.Context, tenant, name string) error

	// CreateRun uses up an attempt, or fails with ErrFull or ErrClosed. A request id that was used
	// before gives that run.
	CreateRun(ctx context.Context, tenant, suite, policy, requestID string) (Run, error)
	GetRun(ctx context.Context, tenant, id string) (Run, error)
	// ListRuns gives the newest first, of one suite or, given no name, of all.
	ListRuns(ctx context.Context, tenant, suite, after string, limit int) ([]Run, error)
	// EndRun abandons its live episodes.
	EndRun(ctx context.Context, tenant, id string) error

	// CreateRunEpisode creates a run's episode, or fails with ErrFull. It fails with ErrConflict unless its position
	// is the next one of a run that has not ended, and its request id is new.
	CreateRunEpisode(ctx context.Context, tenant string, maxLive int, episode Episode, requestID string) error
	// FindRunEpisode gives the episode that a request id made, or fails with ErrNotFound.
	FindRunEpisode(ctx context.Context, tenant, requestID string) (Episode, error)
	// ListRunEpisodes goes by position.
	ListRunEpisodes(ctx context.Context, tenant, run string, after, limit int) ([]Episode, error)
	// Totals sums a run by task.
	Totals(ctx context.Context, tenant, run string) (map[string]Totals, error)
}
