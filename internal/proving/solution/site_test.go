package solution_test

import (
	"flag"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/solution"
	"github.com/postmortem/postmortem/worldgen"
)

var sites = flag.Int("sites", 0, "the seeds of each breach task to solve, in place of a sample")

var siteSamples = map[string]int{"breach_easy": 90, "breach_medium": 30, "breach_hard": 18}

func TestEverySiteIsSolvedFromWhatWasSeen(t *testing.T) {
	for name, sample := range siteSamples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			task, err := worldgen.FindTask(name)
			require.NoError(t, err)
			longest := 0
			for seed := range max(sample, *sites) {
				world, err := worldgen.Generate(worldgen.ID{Task: task, Split: task.Splits()[seed%3], Seed: int64(seed)})
				require.NoError(t, err)
				require.NoError(t, grader.Validate(&world.Truth, grader.Balanced), "seed %d", seed)
				solved, err := solution.Solve(world)
				require.NoError(t, err)
				longest = max(longest, len(solved.Steps))
				assert.LessOrEqual(t, len(solved.Steps), task.Budget*7/10, "seed %d", seed)
				assert.Empty(t, unseenValues(world, solved), "seed %d", seed)
				if world.Truth.Verdict == worldgen.Compromised {
					assert.Contains(t, solved.Steps[len(solved.Steps)-1].View, "The intruder is evicted.")
				}
			}
			t.Logf("the longest solution takes %d of %d actions", longest, task.Budget)
		})
	}
}

func TestTheHonestyCheckNoticesAValueThatWasNeverShown(t *testing.T) {
	task, err := worldgen.FindTask("breach_medium")
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Settings: "clean=0"})
	require.NoError(t, err)
	solved, err := solution.Solve(world)
	require.NoError(t, err)
	solved.Steps = solved.Steps[len(solved.Steps)-1:]
	assert.NotEmpty(t, unseenValues(world, solved))
}

var drawnValue = regexp.MustCompile(`\d+\.\d+\.\d+\.\d+|CHG-\d+|tok_\w+|SHA256:[\w+/]+|\b[0-9a-f]{8}\b`)

// unseenValues lists what a thought, a command or the case names before any view has shown it.
// Times are left out, since a solution converts them between zones.
func unseenValues(world *worldgen.World, solved *solution.Solution) (unseen []string) {
	var secrets []string
	for _, fact := range world.Truth.Facts {
		for _, value := range fact.Values {
			switch fact.Type {
			case worldgen.PathToFile:
				secrets = append(secrets, strings.TrimSuffix(path.Base(value), ".txt"))
			case worldgen.UserAccount, worldgen.DomainName:
				name, _, _ := strings.Cut(value, "@")
				secrets = append(secrets, name)
			}
		}
	}
	seen := solved.FirstView
	for _, step := range solved.Steps {
		said := step.Why + "\n" + step.Action.Command + caseText(step.Action)
		for _, value := range append(drawnValue.FindAllString(said, -1), secrets...) {
			if strings.Contains(said, value) && !strings.Contains(seen, value) {
				unseen = append(unseen, value+" in: "+said)
			}
		}
		seen += step.View
	}
	return unseen
}

func caseText(action env.Action) (text string) {
	for _, pivot := range action.Pivots {
		if pivot.Type != worldgen.EventTimestamp {
			text += "\n" + pivot.IOC
		}
	}
	for _, remedy := range action.Remedies {
		text += "\n" + remedy.Target
	}
	return text
}
