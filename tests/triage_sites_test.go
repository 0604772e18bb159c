package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheInvestigatorPlaysSitesAndItsRunReplays(t *testing.T) {
	t.Parallel()
	file := t.TempDir() + "/run.jsonl"
	run := postmortem(t, "eval", "--policy", "triage", "--task", "breach_easy,breach_medium", "--seeds", "0-5", "--out", file, "--json")
	require.Zero(t, run.code, run.stderr)
	tasks := run.object(t)["tasks"].([]any)
	require.Len(t, tasks, 2)
	for _, task := range tasks {
		summary := task.(map[string]any)
		assert.EqualValues(t, 6, summary["episodes"])
		assert.Equal(t, "balanced", summary["rules"])
		for _, figure := range []string{"detection_rate", "false_alarm_rate", "recall", "mean_findings", "mean_containment", "eviction_rate"} {
			assert.NotNil(t, summary[figure], figure)
		}
	}
	replayed := postmortem(t, "replay", file)
	assert.Zero(t, replayed.code, replayed.stderr)
}

func TestTheInvestigatorSeldomCallsACleanSiteCompromised(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "eval", "--policy", "triage", "--task", "breach_easy,breach_medium", "--set", "clean=100", "--seeds", "0-24", "--json")
	require.Zero(t, run.code, run.stderr)
	var sites, alarms float64
	for _, task := range run.object(t)["tasks"].([]any) {
		summary := task.(map[string]any)
		sites += summary["clean_hosts"].(float64)
		alarms += summary["clean_hosts"].(float64) * summary["false_alarm_rate"].(float64)
	}
	require.Equal(t, 50, int(sites))
	assert.LessOrEqual(t, alarms/sites, 0.02)
}
