package harbor

import (
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/postmortem/postmortem/worldgen"
)

// minSolutionReward allows for a key's weights, which need only sum to 1 within a hundredth.
const minSolutionReward = 0.99

// solve writes the answer that names every node. It works for real evidence too, which has no worked solution.
func solve(truth *worldgen.Truth) ([]byte, error) {
	type pivot struct {
		Artifact string           `json:"artifact"`
		IOC      string           `json:"ioc"`
		Type     worldgen.IOCType `json:"type"`
	}
	var answer struct {
		Verdict string  `json:"verdict"`
		Pivots  []pivot `json:"pivots"`
	}
	answer.Verdict = truth.Verdict.String()
	for _, fact := range truth.Facts {
		if fact.Role == worldgen.Node {
			answer.Pivots = append(answer.Pivots, pivot{fact.Artifacts[0], fact.Values[0], fact.Type})
		}
	}
	text, err := json.Marshal(answer, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}
