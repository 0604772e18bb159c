package triage

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func stepsOf(result *finding.Result) (steps []string) {
	for _, r := range result.Recommendations {
		steps = append(steps, string(r.Action)+" "+r.Target)
	}
	return steps
}

func indicatorValues(result *finding.Result) (values []string) {
	for _, indicator := range result.Indicators {
		values = append(values, indicator.Value)
	}
	return values
}

// A case's comment lists the steps that its plan has and lacks, and the values to hunt for and to spare.
func TestRecommendationsCloseFootholdsAndSpareTheHost(t *testing.T) {
	cases, _ := filepath.Glob("testdata/recommendations/*.txtar")
	require.NotEmpty(t, cases)
	for _, name := range cases {
		t.Run(filepath.Base(name), func(t *testing.T) {
			archive, err := txtar.ParseFile(name)
			require.NoError(t, err)
			result := analyze(t, writeCase(t, readHost(t, archive, "intruder"))).Result
			checkShape(t, result)
			listed := func(key string) []string { return strings.Split(expectations(archive)[key], ", ") }
			assert.Subset(t, stepsOf(result), listed("has"))
			assert.Subset(t, indicatorValues(result), listed("hunt"))
			for _, step := range listed("lacks") {
				assert.NotContains(t, stepsOf(result), step)
			}
			for _, value := range listed("spare") {
				assert.NotContains(t, indicatorValues(result), value)
			}
		})
	}
}

func TestARunWithNoModelDoesNotSpeakOfOne(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/recommendations/footholds.txtar")
	require.NoError(t, err)
	c := writeCase(t, readHost(t, archive, "intruder"))
	analysis := analyze(t, c)
	const modelTalk = `(?i)hallucinat|auditor|self-(learn|correct)|\bmodels?\b|\bskill|dropped`
	require.Contains(t, analysis.files, "report.html")
	for name, content := range analysis.files {
		if filepath.Ext(name) != ".json" {
			assert.NotRegexp(t, modelTalk, string(content), name)
		}
	}
	learned, err := os.ReadFile(filepath.Join(c.Workspace, learningLog))
	require.NoError(t, err)
	assert.NotRegexp(t, modelTalk, string(learned))
}

// checkRecommendations holds what must be true of any result's plan and indicators.
func checkRecommendations(t *testing.T, result *finding.Result) {
	t.Helper()
	ids := map[string]bool{}
	for _, f := range result.Findings {
		ids[f.ID] = true
	}
	last := 0
	for _, r := range result.Recommendations {
		place := slices.Index(finding.Actions, r.Action)
		assert.GreaterOrEqual(t, place, last, "%+v is out of order", r)
		last = place
		assert.True(t, r.Target != "" && r.Reason != "" && r.TargetType != "", "%+v is incomplete", r)
		assert.True(t, len(r.Findings) > 0 || r.Action == finding.Collect, "%+v has no finding", r)
		for _, id := range r.Findings {
			assert.True(t, ids[id], "%+v names an unknown finding", r)
		}
		if result.Verdict != finding.Compromised {
			assert.Contains(t, []finding.Action{finding.Preserve, finding.Check, finding.Collect}, r.Action)
		}
	}
	for _, harm := range []string{"lock root", "remove /etc/passwd", "remove /etc/shadow", "remove /etc/crontab", "remove /etc/sudoers", "remove /etc/ssh/sshd_config"} {
		assert.NotContains(t, stepsOf(result), harm)
	}
	for _, stock := range []string{"root", "www-data", "/etc/passwd", "ls", "127.0.0.1"} {
		assert.NotContains(t, indicatorValues(result), stock)
	}
}
