package env_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// actionsOnTheTruth draws actions that earn rewards and change the grade, so that any lost state shows.
func actionsOnTheTruth(world *worldgen.World) *rapid.Generator[env.Action] {
	return rapid.Custom(func(t *rapid.T) env.Action {
		fact := world.Truth.Facts[rapid.IntRange(0, min(len(world.Truth.Facts), 8)-1).Draw(t, "fact")]
		file, value := fact.Artifacts[0], fact.Values[0]
		return rapid.SampledFrom([]env.Action{
			{Kind: env.Read, Path: file},
			{Kind: env.Inspect, Path: file},
			{Kind: env.Search, Path: file, Query: value},
			{Kind: env.Search, Query: value},
			{Kind: env.Tag, Label: string(fact.Type), Value: value},
			{Kind: env.Shell, Command: "cat " + file + " >/dev/null"},
			{Kind: env.Shell, Command: "head -2 " + file},
			{Kind: env.Shell, Command: "cd $(dirname " + file + "); ls -l | head -3"},
			{Kind: env.Shell, Command: "pwd; cd .."},
			{Kind: env.Read},
		}).Draw(t, "action")
	})
}

func wholeCase(world *worldgen.World) env.Action {
	submit := env.Action{Kind: env.SubmitCase, Verdict: world.Truth.Verdict}
	for _, fact := range world.Truth.Facts[:min(len(world.Truth.Facts), 8)] {
		submit.Pivots = append(submit.Pivots, grader.Pivot{Artifact: fact.Artifacts[0], IOC: fact.Values[0], Type: fact.Type})
	}
	return submit
}

func TestAnEpisodeGoesOnFromItsJournalWithOnlyWhatItNeedsOfAPackedWorld(t *testing.T) {
	for _, name := range []string{"noisy_entry", "intrusion_easy", "breach_easy"} {
		task, err := worldgen.FindTask(name)
		require.NoError(t, err)
		world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: 1})
		require.NoError(t, err)
		shortTask := *task
		shortTask.Budget, world.Task = 12, &shortTask
		packed := world.Pack()

		rapid.Check(t, func(t *rapid.T) {
			options, err := env.Options{
				Rules:    rapid.SampledFrom([]grader.Rules{0, grader.Strict, grader.Balanced}).Draw(t, "rules"),
				Feedback: rapid.SampledFrom([]env.Feedback{env.Dense, env.Terminal}).Draw(t, "feedback"), Shell: true,
			}.For(task)
			if err != nil {
				options = env.Defaults(task)
			}
			episode, _ := env.Start(world, options)
			var journal []byte
			for steps, action := range append(rapid.SliceOfN(actionsOnTheTruth(world), 0, 12).Draw(t, "actions"), wholeCase(world)) {
				restored, err := env.Restore(options, journal, steps)
				require.NoError(t, err)
				require.Equal(t, steps, restored.Steps())
				least := map[env.Need]*worldgen.World{
					env.NeedsTask: {Task: world.Task}, env.NeedsHost: packed.UnpackWithoutTruth(), env.NeedsTruth: packed.Unpack(),
				}[restored.Needs(world.Task, action)]
				_, got := restored.Step(least, action)

				before := episode
				var want env.Result
				episode, want = before.Step(world, action)
				require.Equal(t, want, got)
				if episode.Done() {
					return
				}
				journal = episode.AppendRecord(journal, before)
			}
		})
	}
}

func TestRestoreStopsAtAGapPassesOverRepeatsAndRefusesDamage(t *testing.T) {
	world := &worldgen.World{Task: worldgen.Tasks()[0]}
	options := env.Options{Rules: grader.Strict, Feedback: env.Terminal}
	episode := env.Resume(world, options, nil)
	var records []string
	for _, label := range []string{"a", "b", "c"} {
		before := episode
		episode, _ = before.Step(world, env.Action{Kind: env.Tag, Label: label, Value: "v"})
		records = append(records, string(episode.AppendRecord(nil, before)))
	}
	a, b, c := records[0], records[1], records[2]
	for journal, steps := range map[string]int{"": 0, b + c: 0, a + c: 1, a + a + b + c: 3, a + c + b + c: 3} {
		restored, err := env.Restore(options, []byte(journal), 3)
		require.NoError(t, err)
		assert.Equal(t, steps, restored.Steps())
	}
	for cut := 1; cut < len(a); cut++ {
		_, err := env.Restore(options, []byte(a[:cut]), 1)
		require.ErrorContains(t, err, "damaged")
	}
	rapid.Check(t, func(t *rapid.T) {
		journal := rapid.SliceOf(rapid.SampledFrom([]byte{0, 1, 2, 3, 4, 5, 6, 7, 0x7f, 0xff})).Draw(t, "journal")
		restored, _ := env.Restore(options, journal, 5)
		require.LessOrEqual(t, restored.Steps(), 5)
	})
}
