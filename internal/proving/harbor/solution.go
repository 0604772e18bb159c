package harbor

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/worldgen"
)

// minSolutionReward allows for a key's weights, which need only sum to 1 within a hundredth.
const minSolutionReward = 0.99

type pivot struct {
	Artifact string           `json:"artifact"`
	IOC      string           `json:"ioc"`
	Type     worldgen.IOCType `json:"type"`
}

// solve writes the answer that names every node. It works for real evidence too, which has no worked solution.
func solve(world *worldgen.World) ([]byte, error) {
	var answer struct {
		Verdict string  `json:"verdict"`
		Pivots  []pivot `json:"pivots"`
	}
	answer.Verdict = world.Truth.Verdict.String()
	for _, fact := range world.Truth.Facts {
		if fact.Role == worldgen.Node {
			answer.Pivots = append(answer.Pivots, cite(world, &fact))
		}
	}
	text, err := json.Marshal(answer, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// cite prefers a file that shows the very value given, as the balanced rules demand.
func cite(world *worldgen.World, fact *worldgen.Fact) pivot {
	for _, value := range fact.Values {
		for _, artifact := range fact.Artifacts {
			if world.Shows(artifact, fact, value) {
				return pivot{artifact, value, fact.Type}
			}
		}
	}
	return pivot{fact.Artifacts[0], fact.Values[0], fact.Type}
}
