package env_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

func firstWorld(t *testing.T, name string) *worldgen.World {
	task, err := worldgen.FindTask(name)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train})
	require.NoError(t, err)
	return world
}

// winning opens, tags and submits every node.
func winning(world *worldgen.World) (actions []env.Action) {
	submission := env.Action{Kind: env.SubmitCase, Verdict: world.Truth.Verdict}
	for _, fact := range world.Truth.Facts {
		if fact.Role == worldgen.Node {
			actions = append(actions, env.Action{Kind: env.Inspect, Path: fact.Artifacts[0]}, env.Action{Kind: env.Tag, Label: "a", Value: fact.Values[0]})
			submission.Pivots = append(submission.Pivots, grader.Pivot{Artifact: fact.Artifacts[0], IOC: fact.Values[0], Type: fact.Type})
		}
	}
	return append(actions, submission)
}

func playAll(world *worldgen.World, options env.Options, actions []env.Action) (env.Episode, []env.Result) {
	episode, result := env.Start(world, options)
	results := []env.Result{result}
	for _, action := range actions {
		episode, result = episode.Step(world, action)
		results = append(results, result)
	}
	return episode, results
}

func TestWithTheGradeWithheldNoResultDependsOnTheTruth(t *testing.T) {
	for _, name := range []string{"noisy_entry", "intrusion_easy"} {
		world := firstWorld(t, name)
		other := *world
		other.Truth = firstWorld(t, "timestomp_proxy").Truth
		options := env.Options{Rules: grader.Strict, Feedback: env.Dense, WithholdGrade: true}
		actions := append(winning(world), env.Action{Kind: env.Read, Path: "/"})

		won, results := playAll(world, options, actions)
		lost, otherResults := playAll(&other, options, actions)
		assert.Equal(t, results, otherResults)
		assert.Equal(t, [2]float64{1, 0}, [2]float64{won.Grade().Score, lost.Grade().Score})

		last := results[len(results)-1]
		assert.True(t, last.Withheld)
		assert.Zero(t, last.Return)
		assert.Regexp(t, `^SUBMIT: Case filed with \d+ pivot\(s\)\.\nThe grade is kept by the server\.$`, last.View)
	}
}

func TestAWithheldGradeLeavesTheLastViewWholeWhenTheBudgetRunsOut(t *testing.T) {
	world := firstWorld(t, "intrusion_easy")
	actions := make([]env.Action, world.Task.Budget)
	actions[len(actions)-1] = env.Action{Kind: env.Read, Path: "/etc/passwd"}
	_, open := playAll(world, env.Defaults(world.Task), actions)
	_, withheld := playAll(world, env.Options{Rules: grader.Strict, Feedback: env.Terminal, WithholdGrade: true}, actions)
	assert.Equal(t, open[len(actions)].Observation, withheld[len(actions)].Observation)
	assert.Equal(t, &grader.Report{Verdict: "The grade is kept by the server."}, withheld[len(actions)].Report)
}

func TestATaskThatACallerWritesOutIsPlayedAsItsClassicFieldSays(t *testing.T) {
	for _, name := range []string{"noisy_entry", "intrusion_easy"} {
		world := firstWorld(t, name)
		own := *world
		own.Task = &worldgen.Task{Name: name, Budget: world.Task.Budget, Classic: world.Task.Classic}
		_, want := playAll(world, env.Defaults(world.Task), winning(world))
		_, got := playAll(&own, env.Defaults(own.Task), winning(world))
		assert.Equal(t, want, got)
	}
}

func TestAKindThatNoTaskHasIsAMalformedAction(t *testing.T) {
	result := once(t, firstWorld(t, "noisy_entry"), env.Action{Kind: 200, Problem: "why"})
	assert.Equal(t, "malformed action: why", result.Error)
}
