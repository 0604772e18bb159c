package harbor

import (
	"slices"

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

type remedy struct {
	Do     worldgen.Verb `json:"do"`
	Host   string        `json:"host,omitzero"`
	Target string        `json:"target"`
}

// solve writes the answer that names every node and closes every foothold. It works for real evidence too, which has no worked solution.
func solve(world *worldgen.World) ([]byte, error) {
	var answer struct {
		Verdict  string   `json:"verdict"`
		Pivots   []pivot  `json:"pivots"`
		Remedies []remedy `json:"remedies,omitempty"`
	}
	answer.Verdict = world.Truth.Verdict.String()
	for _, fact := range world.Truth.Facts {
		if fact.Role == worldgen.Node {
			answer.Pivots = append(answer.Pivots, cite(world, &fact))
		}
	}
	if key := world.Truth.Eviction; key != nil {
		answer.Remedies = evict(key)
	}
	text, err := json.Marshal(answer, jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

// evict meets each need of each foothold with the first remedy that is not harmful.
func evict(key *worldgen.Eviction) (plan []remedy) {
	warranted := map[string]remedy{}
	for _, known := range key.Remedies {
		if !known.Harmful {
			warranted[known.ID] = remedy(known.Spellings[0])
		}
	}
	isWarranted := func(id string) bool { return warranted[id] != remedy{} }
	for _, foothold := range key.Footholds {
		for _, need := range foothold.Needs {
			at := slices.IndexFunc(need, isWarranted)
			if at >= 0 && !slices.Contains(plan, warranted[need[at]]) {
				plan = append(plan, warranted[need[at]])
			}
		}
	}
	return plan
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
