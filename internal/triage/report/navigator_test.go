package report

import (
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestTheLayerShowsEveryTechniqueInTheCurrentRelease(t *testing.T) {
	var layer struct {
		Versions map[string]string   `json:"versions"`
		Filters  map[string][]string `json:"filters"`
	}
	require.NoError(t, json.Unmarshal([]byte(rendered(t, richResult())["navigator.json"]), &layer))
	assert.Equal(t, finding.AttackRelease, layer.Versions["attack"])
	for id, technique := range finding.Techniques {
		for _, revoked := range []string{"T1562", "T1070.001", "T1070.002", "T1656", "T1672"} {
			assert.False(t, strings.HasPrefix(id, revoked), id)
		}
		assert.NotEqual(t, "defense-evasion", technique.Tactic, id)
		if technique.Tactic == "reconnaissance" {
			assert.Contains(t, layer.Filters["platforms"], "PRE", id)
		}
	}
}
