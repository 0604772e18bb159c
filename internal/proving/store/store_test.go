package store_test

import (
	"bytes"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/pgtest"
	"github.com/postmortem/postmortem/internal/proving/store"
	"github.com/postmortem/postmortem/worldgen"
)

// rules is what every back end must do.
var rules = map[string]func(subject){
	"an episode comes back exactly as it was stored":          keepsEveryByte,
	"of racing steps one wins":                                oneRacerWins,
	"another tenant cannot see, step or close an episode":     keepsTenantsApart,
	"a request id makes one episode, even at the cap":         createsOnce,
	"racing creations do not pass the cap":                    holdsTheCap,
	"only idle episodes expire":                               expiresTheIdle,
	"a default that was replaced frees its place":             retiresDefaults,
	"a token works until it is revoked":                       keepsTokens,
	"a suite allows only its attempts":                        capsAttempts,
	"a run fills each slot once, and abandons for good":       fillsSlotsOnce,
	"lists page in order, and show only the tenant's entries": pages,
}

func TestConformance(t *testing.T) {
	for name, start := range map[string]func(*testing.T) func() string{
		"memory":  func(*testing.T) func() string { return func() string { return "memory" } },
		"default": func(*testing.T) func() string { return func() string { return "" } },
		"sqlite": func(t *testing.T) func() string {
			return func() string { return "sqlite:" + filepath.Join(t.TempDir(), "a b?c#d.db") }
		},
		"postgres": func(t *testing.T) func() string { return pgtest.Start(t).NewDatabase },
	} {
		t.Run(name, func(t *testing.T) {
			address := start(t)
			for rule, check := range rules {
				t.Run(rule, func(t *testing.T) {
					opened, err := store.OpenOrDefault(t.Context(), address(), t.TempDir())
					require.NoError(t, err)
					t.Cleanup(func() { assert.NoError(t, opened.Close()) })
					check(subject{t, opened})
					require.NoError(t, opened.Ping(t.Context()))
				})
			}
		})
	}
}

type subject struct {
	t *testing.T
	store.Store
}

const plenty = 100

func (s subject) apply(tenant string, maxLive int, changes ...*store.Change) *store.Change {
	assert.NoError(s.t, s.Apply(s.t.Context(), tenant, maxLive, changes))
	return changes[0]
}

func creation(id, request string) *store.Change {
	return &store.Change{Kind: store.Create, RequestID: request, Episode: store.Episode{ID: id}}
}

func closing(id string) *store.Change {
	return &store.Change{Kind: store.Close, Episode: store.Episode{ID: id}}
}

func (s subject) get(tenant, id string) store.Episode {
	episodes, err := s.Load(s.t.Context(), tenant, []string{"no\x00such", id}, true)
	require.NoError(s.t, err)
	require.Empty(s.t, episodes[0].ID)
	return episodes[1]
}

func (s subject) step(id string, finished bool, score int64) error {
	return s.apply("t", plenty, &store.Change{Kind: store.Append, Episode: s.get("t", id), Finished: finished, Score: score}).Err
}

func keepsEveryByte(s subject) {
	want := store.Episode{
		ID: "e", Digest: "d", Options: env.Options{Rules: grader.Strict, Feedback: env.Dense, Shell: true},
		World: store.World{Task: "t@1", Split: worldgen.Test, Seed: 1<<63 - 1, Curriculum: "a b", Settings: "days=10 hosts=3"},
	}
	s.apply("t", plenty, &store.Change{Kind: store.Create, Episode: want, RequestID: "\x00'"})
	actions := []env.Action{
		{Kind: env.Search, Query: "\x00\xff'; --", Path: "é", Offset: 1<<63 - 1},
		{Problem: strings.Repeat("x", 10_000)},
		{},
		{Kind: env.Shell, Command: "grep '\x00\xff' /etc/*"},
		{Kind: env.Tag, Label: "l", Value: "v"},
		{Kind: env.SubmitCase, Verdict: worldgen.Clean, Pivots: []grader.Pivot{{Artifact: "a", IOC: "i", Type: worldgen.FileHash, Reason: "r"}, {}}},
		{
			Kind: env.SubmitCase, Pivots: []grader.Pivot{{IOC: "i"}},
			Remedies: []worldgen.Remedy{{Do: worldgen.Remove, Host: "web-1", Target: "/\x00\xff"}, {Do: worldgen.Rotate, Target: "t"}},
		},
		{Kind: env.SubmitCase, Remedies: []worldgen.Remedy{{Do: worldgen.Lock, Target: "deploy"}}},
	}
	var journal []byte
	for i, action := range actions {
		records := bytes.Repeat([]byte{0, 0xff}, i%3)
		change := &store.Change{Kind: store.Append, Episode: s.remembered("e"), Action: action, Journal: records}
		require.NoError(s.t, s.apply("t", plenty, change).Err)
		journal = append(journal, records...)
	}
	got := s.get("t", "e")
	assert.Equal(s.t, actions, s.actions(got))
	assert.Equal(s.t, actions, s.actions(s.remembered("e")))
	if s.KeepsEpisodes() {
		assert.Equal(s.t, journal, got.Journal)
	}
	got.Actions, got.Journal = store.Actions{}, nil
	assert.Equal(s.t, want, got)
}

func (s subject) remembered(id string) store.Episode {
	episodes, err := s.Load(s.t.Context(), "t", []string{id}, false)
	require.NoError(s.t, err)
	return episodes[0]
}

func (s subject) actions(episode store.Episode) []env.Action {
	actions, err := episode.Actions.Decode(s.t.Context())
	require.NoError(s.t, err)
	return actions
}

func oneRacerWins(s subject) {
	s.apply("t", plenty, creation("e", ""))
	for round := range 10 {
		var racing sync.WaitGroup
		changes, before := make([]store.Change, 6), s.get("t", "e")
		for i := range changes {
			changes[i] = store.Change{Kind: store.Append, Episode: before, Action: env.Action{Offset: int64(i)}}
			racing.Go(func() { s.apply("t", plenty, &changes[i]) })
		}
		racing.Wait()
		after := s.actions(s.get("t", "e"))
		require.Len(s.t, after, round+1)
		for i, change := range changes {
			assert.Equal(s.t, int64(i) == after[round].Offset, change.Err == nil)
		}
	}
}

func keepsTenantsApart(s subject) {
	mine := s.apply("a", 1, creation("e", "r")).Episode
	remembered, err := s.Load(s.t.Context(), "b", []string{"e"}, false)
	require.NoError(s.t, err)
	assert.Empty(s.t, remembered[0].ID+s.get("b", "e").ID+s.get("", "e").ID)
	require.ErrorIs(s.t, s.apply("b", 1, &store.Change{Kind: store.Append, Episode: mine}).Err, store.ErrConflict)
	s.apply("b", 1, closing("e"), closing("\x00"))
	kept := s.get("a", "e")
	assert.Equal(s.t, mine.ID, kept.ID)
	assert.Empty(s.t, s.actions(kept))
	assert.Equal(s.t, "f", s.apply("b", 1, creation("f", "r")).Episode.ID, "request ids and caps are per tenant")
	assert.Equal(s.t, "f", s.get("b", "f").ID)
}

func createsOnce(s subject) {
	first, twin, second, third := creation("a", "r"), creation("b", "r"), creation("c", ""), creation("d", "other")
	s.apply("t", 2, first, twin)
	s.apply("t", 2, second, third)
	assert.Equal(s.t, []any{"a", "a", nil, store.ErrFull}, []any{first.Episode.ID, twin.Episode.ID, second.Err, third.Err})
	retry := s.apply("t", 2, creation("e", "r"))
	assert.Equal(s.t, []any{"a", nil}, []any{retry.Episode.ID, retry.Err})

	require.NoError(s.t, s.step("a", true, 0))
	require.NoError(s.t, s.apply("t", 2, creation("f", "")).Err, "a finished episode holds no place")
	s.apply("t", 2, closing("c"), closing("a"))
	assert.Equal(s.t, "g", s.apply("t", 2, creation("g", "r")).Episode.ID, "a request id goes with its episode")
}

func holdsTheCap(s subject) {
	var racing sync.WaitGroup
	changes := make([]*store.Change, 40)
	for i := range changes {
		changes[i] = creation(fmt.Sprint(i), "")
		racing.Go(func() { s.apply("t", 5, changes[i]) })
	}
	racing.Wait()
	assert.Len(s.t, slices.DeleteFunc(changes, func(c *store.Change) bool { return c.Err != nil }), 5)
}

func pause() time.Time {
	time.Sleep(2 * time.Millisecond)
	defer time.Sleep(2 * time.Millisecond)
	return time.Now()
}

func expiresTheIdle(s subject) {
	s.apply("t", plenty, creation("idle", ""), creation("busy", ""), creation("old", ""), creation("recent", ""))
	require.NoError(s.t, s.step("old", true, 0))
	cutoff := pause()
	require.NoError(s.t, s.step("busy", false, 0))
	require.NoError(s.t, s.step("recent", true, 0))
	require.NoError(s.t, s.Expire(s.t.Context(), cutoff, cutoff))
	assert.Equal(s.t, "busyrecent", s.get("t", "idle").ID+s.get("t", "busy").ID+s.get("t", "old").ID+s.get("t", "recent").ID)
}

func retiresDefaults(s subject) {
	ctx := s.t.Context()
	hasRoom := func() bool {
		defer s.apply("t", 2, closing("probe"))
		return s.apply("t", 2, creation("probe", "")).Err == nil
	}
	replace := func(played bool) {
		require.NoError(s.t, s.SetDefault(ctx, "me", "first"))
		id, err := s.Default(ctx, "me", played)
		require.Equal(s.t, []any{"first", nil}, []any{id, err})
		require.NoError(s.t, s.SetDefault(ctx, "me", "second"))
	}
	s.apply("t", 2, creation("first", ""), creation("second", ""))
	replace(false)
	assert.False(s.t, hasRoom(), "a grader only looked at it")
	replace(true)
	assert.True(s.t, hasRoom())
	require.NoError(s.t, s.step("first", false, 0))
	assert.False(s.t, hasRoom(), "its player knew the id after all")
	_, err := s.Default(ctx, "someone else", true)
	assert.ErrorIs(s.t, err, store.ErrNotFound)
}

func keepsTokens(s subject) {
	ctx := s.t.Context()
	identify := func(tenant string, role store.Role) (string, store.Token, store.Tenant) {
		secret, err := s.CreateToken(ctx, tenant, role, "label")
		require.NoError(s.t, err)
		token, owner, err := s.Authenticate(ctx, secret)
		require.Equal(s.t, []any{nil, role, tenant}, []any{err, token.Role, owner.Name})
		return secret, token, owner
	}
	secret, token, a := identify("a", store.Agent)
	require.NoError(s.t, s.SetLimits(ctx, "a", 7, 9))
	_, _, again := identify("a", store.Grader)
	_, _, b := identify("b", store.Runner)
	assert.Equal(s.t, store.Tenant{Name: "a", WorldKey: a.WorldKey, MaxEpisodes: 7, Rate: 9}, again)
	assert.NotEqual(s.t, a.WorldKey, b.WorldKey)

	require.NoError(s.t, s.RevokeToken(ctx, token.ID))
	for _, refused := range []string{secret, "", token.ID} {
		_, _, err := s.Authenticate(ctx, refused)
		require.ErrorIs(s.t, err, store.ErrNotFound)
	}
	require.ErrorIs(s.t, s.RevokeToken(ctx, "nobody"), store.ErrNotFound)
	tokens, err := s.ListTokens(ctx)
	require.NoError(s.t, err)
	assert.Equal(s.t, []bool{true, false, false}, []bool{tokens[0].Revoked, tokens[1].Revoked, tokens[2].Revoked})
}

func (s subject) suite(tenant, name string, attempts int) store.Suite {
	made, err := s.CreateSuite(s.t.Context(), tenant, store.Suite{Name: name, Tasks: []string{"x@1", "y@1"}, Worlds: 3, Split: worldgen.Test, MaxAttempts: attempts})
	require.NoError(s.t, err)
	return made
}

func capsAttempts(s subject) {
	ctx := s.t.Context()
	assert.Equal(s.t, s.suite("t", "s", 3), s.suite("t", "s", 5), "the first stands")
	assert.NotEqual(s.t, s.suite("t", "s", 3).WorldKey, s.suite("other", "s", 3).WorldKey)
	var racing sync.WaitGroup
	for i := range 12 {
		racing.Go(func() {
			if _, err := s.CreateRun(ctx, "t", "s", "p", fmt.Sprint(i/2)); err != nil {
				assert.ErrorIs(s.t, err, store.ErrFull)
			}
		})
	}
	racing.Wait()
	runs, err := s.ListRuns(ctx, "t", "s", "", plenty)
	require.NoError(s.t, err)
	assert.Len(s.t, runs, 3)
	assert.Equal(s.t, 3, runs[0].Suite.Attempts)

	require.NoError(s.t, s.CloseSuite(ctx, "t", "s"))
	_, err = s.CreateRun(ctx, "t", "s", "p", "")
	require.ErrorIs(s.t, err, store.ErrClosed)
	ended, err := s.GetRun(ctx, "t", runs[0].ID)
	assert.True(s.t, err == nil && ended.Complete())
	_, err = s.CreateRun(ctx, "t", "none", "p", "")
	require.ErrorIs(s.t, err, store.ErrNotFound)
	_, err = s.CreateRun(ctx, "other", "s", "p", "")
	require.NoError(s.t, err)
}

func fillsSlotsOnce(s subject) {
	ctx, suite := s.t.Context(), s.suite("t", "s", 1)
	run, err := s.CreateRun(ctx, "t", "s", "p", "")
	require.NoError(s.t, err)
	create := func(tenant string, position int, request string) (string, error) {
		id := store.NewEpisodeID(true)
		return id, s.CreateRunEpisode(ctx, tenant, plenty, store.Episode{ID: id, World: suite.WorldAt(position % 6), Slot: &store.Slot{Run: run.ID, Position: position}}, request)
	}
	var ids []string
	for position := range 5 {
		id, err := create("t", position, fmt.Sprint("request", position))
		require.NoError(s.t, err)
		ids = append(ids, id)
	}
	for _, refused := range []struct {
		tenant   string
		position int
		request  string
	}{{"t", 4, ""}, {"t", 6, ""}, {"other", 5, ""}, {"t", 5, "request0"}} {
		_, err := create(refused.tenant, refused.position, refused.request)
		require.ErrorIs(s.t, err, store.ErrConflict, refused)
	}
	earlier, err := s.FindRunEpisode(ctx, "t", "request1")
	assert.Equal(s.t, []any{nil, ids[1], suite.WorldKey}, []any{err, earlier.ID, earlier.Slot.WorldKey})
	assert.Equal(s.t, "plain", s.apply("t", plenty, creation("plain", "request1")).Episode.ID, "a plain reset cannot reach a run's episode")

	require.NoError(s.t, s.step(ids[0], true, 1e6))
	require.NoError(s.t, s.step(ids[1], true, 5e5))
	s.apply("t", plenty, closing(ids[0]), closing(ids[2]))
	cutoff := pause()
	require.NoError(s.t, s.step(ids[4], false, 0))
	require.NoError(s.t, s.Expire(ctx, cutoff, time.Now()))
	require.ErrorIs(s.t, s.EndRun(ctx, "other", run.ID), store.ErrNotFound)
	run, err = s.GetRun(ctx, "t", run.ID)
	assert.Equal(s.t, []any{nil, 5, 1, false}, []any{err, run.Taken, run.Live, run.Complete()})

	require.NoError(s.t, s.EndRun(ctx, "t", run.ID))
	for _, id := range ids[2:] {
		require.ErrorIs(s.t, s.step(id, true, 1e6), store.ErrConflict)
	}
	_, err = create("t", 5, "")
	require.ErrorIs(s.t, err, store.ErrConflict)
	totals, err := s.Totals(ctx, "t", run.ID)
	assert.Equal(s.t, []any{nil, map[string]store.Totals{"x@1": {Graded: 2, Sum: 15e5, SumOfSquares: 125e10}}}, []any{err, totals})
	listed, err := s.ListRunEpisodes(ctx, "t", run.ID, 0, 2)
	require.NoError(s.t, err)
	assert.Equal(s.t, []string{ids[1], ids[2]}, []string{listed[0].ID, listed[1].ID})
}

func pages(s subject) {
	ctx := s.t.Context()
	var ids []string
	for _, name := range []string{"b", "B", "a-z", "a"} {
		s.suite("t", name, 1)
		s.suite("other", name+"2", 1)
		run, err := s.CreateRun(ctx, "t", name, "p", "")
		require.NoError(s.t, err)
		ids = append(ids, run.ID)
	}
	suites, err := s.ListSuites(ctx, "t", "B", 2)
	require.NoError(s.t, err)
	assert.Equal(s.t, []string{"a", "a-z"}, []string{suites[0].Name, suites[1].Name})
	runs, err := s.ListRuns(ctx, "t", "", ids[2], plenty)
	require.NoError(s.t, err)
	assert.Equal(s.t, []any{2, ids[1], ids[0]}, []any{len(runs), runs[0].ID, runs[1].ID})
	runs, err = s.ListRuns(ctx, "other", "", "", plenty)
	assert.True(s.t, err == nil && runs == nil)
}

func TestTheOldestFinishedEpisodesInMemoryMakeRoom(t *testing.T) {
	opened, err := store.Open(t.Context(), "memory")
	require.NoError(t, err)
	s, large := subject{t, opened}, env.Action{Value: strings.Repeat("x", 50<<20)}
	s.apply("", plenty, creation("live", ""))
	for _, id := range []string{"a", "b", "c"} {
		s.apply("", plenty, &store.Change{Kind: store.Append, Episode: s.apply("", plenty, creation(id, "")).Episode, Action: large, Finished: true})
	}
	assert.Equal(t, "livebc", s.get("", "live").ID+s.get("", "a").ID+s.get("", "b").ID+s.get("", "c").ID)
}

func TestATenantsLiveEpisodesInMemoryHoldOnlySoMuchBeyondTheUsual(t *testing.T) {
	opened, err := store.Open(t.Context(), "memory")
	require.NoError(t, err)
	s := subject{t, opened}
	s.apply("t", plenty, creation("huge", ""), creation("usual", ""))
	huge := env.Action{Query: strings.Repeat("x", store.MaxExcessBytes+1<<20)}
	require.NoError(t, s.apply("t", plenty, &store.Change{Kind: store.Append, Episode: s.get("t", "huge"), Action: huge}).Err)
	require.ErrorIs(t, s.step("huge", false, 0), store.ErrFull)
	require.NoError(t, s.step("usual", false, 0))
	assert.NoError(t, s.step("huge", true, 0), "it can still be ended")
}
