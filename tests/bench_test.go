package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestBenchMeasuresEveryTransportBesideTheEmptyHandlerAndATrainersLoad(t *testing.T) {
	t.Parallel()
	report := postmortem(t, "bench", "--json", "--episodes", "24", "--rounds", "1", "--live", "50", "--callers", "2").object(t)
	compared := 0
	for _, cost := range report["costs"].([]any) {
		assert.Positive(t, at(cost, "per_second"))
		if at(cost, "empty_handler") != nil {
			compared++
		}
	}
	assert.Equal(t, 5, compared)
	assert.Positive(t, at(report["memory"].([]any)[0], "heap_bytes_per_episode"))
	assert.InDelta(t, 6, at(report, "hosts", "many", "worlds"), 0)
	for _, load := range []string{"hosts", "hosts_scattered", "sites"} {
		assert.Positive(t, at(report, load, "many", "step", "per_second"))
		assert.Positive(t, at(report, load, "many", "peak_bytes"))
	}
	assert.Len(t, report["replicas"], 4)

	// Bench fails if the other tenant does.
	causes := []string{
		"in flight|limit of 64 MiB", "in flight|limit of 64 MiB", "limit of 64 MiB", "limit of 4096", "limit of 4096", "limit of 250000",
		"needs a token", "in flight", "needs a token",
	}
	abuses := report["abuses"].([]any)
	require.Len(t, abuses, len(causes))
	for i, abuse := range abuses {
		assert.Regexp(t, causes[i], at(abuse, "refusal"), at(abuse, "name"))
		assert.LessOrEqual(t, at(abuse, "largest_reply_bytes"), float64(64<<20), at(abuse, "name"))
	}
}

func TestBenchNamesItsParts(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "bench", "--only", "trainer")
	assert.Equal(t, 2, run.code)
	assert.Contains(t, run.stderr, "classic, hosts, sites, cores, replicas, abuses")
}
