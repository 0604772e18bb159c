package env_test

import (
	"slices"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	w "github.com/postmortem/postmortem/worldgen"
)

var (
	balanced      = env.Options{Rules: grader.Balanced, Feedback: env.Terminal}
	balancedDense = env.Options{Rules: grader.Balanced, Feedback: env.Dense}
	strictDense   = env.Options{Rules: grader.Strict, Feedback: env.Dense}
)

func asPack(t *testing.T, world *w.World) *w.World {
	task, err := w.Fixed(w.Task{Name: "pack", Version: 1, Budget: 60}, world.Brief, world.Host, world.Truth)
	require.NoError(t, err)
	pack, err := w.Generate(w.ID{Task: task, Split: w.Train})
	require.NoError(t, err)
	return pack
}

func TestEveryTaskOffersTheBalancedRulesAndOnlyVariedOnesWithDenseFeedback(t *testing.T) {
	worlds := []*w.World{asPack(t, firstWorld(t, "intrusion_easy"))}
	for _, task := range oneHostTasks() {
		worlds = append(worlds, firstWorld(t, task.String()))
	}
	for _, world := range worlds {
		options, err := env.Options{Rules: grader.Balanced}.For(world.Task)
		require.NoError(t, err)
		assert.Equal(t, balanced, options)
		won, results := playAll(world, options, winning(world))
		assert.InDelta(t, 1, won.Grade().Score, 0, world.Task)

		_, strict := env.Start(world, strictDense)
		assert.Contains(t, results[0].View, "Missed facts, wrong pivots and a wrong verdict cost")
		assert.LessOrEqual(t, utf8.RuneCountInString(results[0].View), utf8.RuneCountInString(strict.View), "it must fit wherever the strict view does")

		if _, err = balancedDense.For(world.Task); world.Task.Classic || !world.Task.Generated() {
			assert.ErrorContains(t, err, "use terminal feedback")
		} else {
			assert.NoError(t, err)
		}
	}
}

func TestRunningOutOfBudgetIsNoRightVerdict(t *testing.T) {
	world := firstWorld(t, "intrusion_easy")
	episode, _ := playAll(world, balanced, make([]env.Action, world.Task.Budget))
	assert.Equal(t, &grader.Measures{}, episode.Grade().Measures)
	assert.Empty(t, episode.Grade().Penalties)
}

func TestUnderBalancedRulesTheCitedFileMustShowTheValue(t *testing.T) {
	owned := text("/tmp/a", "")
	owned.UID = 1001
	world := handMade(t,
		text("/etc/passwd", "eve:x:1001:1001::/home/eve:/bin/sh\n"), text("/access.log", "GET /steve\n"), text("/cron.log", "session for eve.\n"),
		text("/job", "run /tmp/a /tmp/b2\n"), text("/encoded", "MTkyLjAuMi43\n"), owned, text("/tmp/b", ""))
	var (
		account = w.Fact{Type: w.UserAccount, Values: []string{"eve"}, Artifacts: []string{"/access.log", "/tmp/a"}}
		files   = w.Fact{Type: w.PathToFile, Values: []string{"/tmp/a", "/tmp/b"}, Artifacts: []string{"/tmp/a", "/tmp", "/tmp/b", "/job"}}
		folder  = w.Fact{Type: w.PathToFile, Values: []string{"/tmp"}, Artifacts: []string{"/tmp", "/job"}}
		address = w.Fact{Type: w.NetworkIP, Values: []string{"192.0.2.7"}, Artifacts: []string{"/encoded"}}
	)
	for _, row := range []struct {
		fact             w.Fact
		file, value      string
		strict, balanced float64
	}{
		{account, "/access.log", "eve", 1, 0},
		{account, "/cron.log", "eve", 0, 1},
		{account, "/tmp/a", "eve", 1, 1},
		{files, "/tmp/a", "/tmp/a", 1, 1},
		{files, "/tmp", "/tmp/b", 1, 1},
		{files, "job", "tmp//a", 1, 1},
		{files, "/job", "/tmp/b", 1, 0},
		{files, "/tmp/a", "/tmp/b", 1, 0},
		{folder, "/job", "/tmp", 1, 1},
		{address, "/encoded", "192[.]0.2.7:80", 1, 1},
		{address, "/job", "192.0.2.7", 0, 0},
	} {
		row.fact.ID, row.fact.Weight = "A", 1
		world.Truth.Facts = []w.Fact{row.fact}
		open := env.Action{Kind: env.Read, Path: row.file}
		submit := env.Action{Kind: env.SubmitCase, Pivots: []grader.Pivot{{Artifact: row.file, IOC: row.value, Type: row.fact.Type}}}
		score := func(options env.Options, actions ...env.Action) float64 {
			episode, _ := playAll(world, options, actions)
			return episode.Grade().Score
		}
		assert.Equal(t, [2]float64{row.strict, row.balanced}, [2]float64{score(strictDense, open, submit), score(balanced, open, submit)}, "%s in %s", row.value, row.file)
		assert.Zero(t, score(balanced, submit), "unopened")
	}
}

func TestEachCluePaysOnceUntilEnoughAreOpened(t *testing.T) {
	world := handMade(t, text("/a", "x"), text("/b", "x"), text("/c", "x"), text("/d", "x"), text("/log", "x"))
	world.Clues = w.Clues{Files: []string{"/a", "/b", "/c", "/d"}, Enough: 3}
	var rewards []float64
	for _, result := range play(world, balancedDense, inspecting("/log", "/d", "/d", "/a", "/b", "/c")...) {
		rewards = append(rewards, result.Reward)
	}
	assert.Equal(t, []float64{0, 0.066666, 0, 0.066666, 0.066666, 0}, rewards)
}

func inspecting(paths ...string) (actions []env.Action) {
	for _, path := range paths {
		actions = append(actions, env.Action{Kind: env.Inspect, Path: path})
	}
	return actions
}

func TestHoneypotsShareAnActOnlyIfOnePieceOfWorkLeftThem(t *testing.T) {
	world := firstWorld(t, "intrusion_hard")
	require.Equal(t, w.Compromised, world.Truth.Verdict)
	acts := map[string][]string{}
	for _, fact := range world.Truth.Facts {
		// A scanner has no stage, and is an act of its own.
		assert.Equal(t, fact.Role == w.Honeypot && fact.Stage != "", fact.Act != "", fact.ID)
		if fact.Act != "" {
			acts[fact.Act] = append(acts[fact.Act], fact.Stage+fact.Technique)
		}
	}
	longest := 0
	for _, origins := range acts {
		longest = max(longest, len(origins))
		assert.Len(t, slices.Compact(origins), 1)
	}
	assert.Greater(t, longest, 1)
}
