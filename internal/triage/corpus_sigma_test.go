package triage

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func analyzeWithPublishedSigma(t *testing.T, evidence string) *Analysis {
	rules := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "tar", "-xf", artifacttest.Sample(t, "../corpus/sigma/rules.tar.xz"), "-C", rules).CombinedOutput()
	require.NoError(t, err, string(out))
	return analyze(t, Case{Evidence: []string{evidence}, Sigma: []string{rules}, Workspace: filepath.Join(t.TempDir(), "out")})
}

func sigmaFindings(result *finding.Result) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(result.Findings), func(f finding.Finding) bool { return f.Sigma == nil })
}

func isInChain(result *finding.Result, f finding.Finding) bool {
	return slices.ContainsFunc(result.Chain, func(step finding.Step) bool { return step.Finding == f.ID })
}

func TestPublishedSigmaRulesRunAndJoinTheChain(t *testing.T) {
	result := analyzeWithPublishedSigma(t, artifacttest.Sample(t, "../corpus/lab/compromised.tar.xz")).Result
	assert.Len(t, result.Sigma.Rules, 244)
	assert.LessOrEqual(t, result.Sigma.NotRun, 3)
	inChain := 0
	for _, f := range sigmaFindings(result) {
		assert.Contains(t, f.Description, f.Sigma.ID)
		assert.NotEmpty(t, f.Sigma.Author)
		if isInChain(result, f) {
			inChain++
		}
	}
	assert.Positive(t, inChain)
}

func TestPublishedSigmaRulesDoNotDateAnIntrusionFromAScan(t *testing.T) {
	site := artifacttest.Sample(t, "../corpus/evidenceforge/site.tar.xz")
	without, err := Examine(t.Context(), Case{Evidence: []string{site}})
	require.NoError(t, err)
	with := analyzeWithPublishedSigma(t, site)
	require.Len(t, with.Hosts, len(without.Hosts))
	for i, host := range without.Hosts {
		assert.Equal(t, host.TakenAt, with.Hosts[i].TakenAt, host.Name)
	}
}

func TestPublishedSigmaRulesSeeRunningProcesses(t *testing.T) {
	analysis := analyzeWithPublishedSigma(t, artifacttest.Sample(t, "../corpus/uac/uac-web1-linux-20261229030600.tar.gz"))
	assert.Empty(t, analysis.Partial)
	assert.True(t, slices.ContainsFunc(sigmaFindings(analysis.Result), func(f finding.Finding) bool {
		return strings.Contains(f.Description, "A process was running")
	}))
}

func TestPublishedSigmaRulesLeaveCleanHostsAlone(t *testing.T) {
	hosts := map[string]string{
		"lab":   artifacttest.Sample(t, "../corpus/lab/clean.tar.xz"),
		"login": artifacttest.Sample(t, "../corpus/ait-lds/benign-ssh"),
	}
	if stock := os.Getenv("POSTMORTEM_DEBIAN"); stock != "" {
		hosts["stock"] = stock
	}
	for name, evidence := range hosts {
		t.Run(name, func(t *testing.T) {
			analysis := analyzeWithPublishedSigma(t, evidence)
			assert.NotEqual(t, finding.Compromised, analysis.Verdict)
			assert.Positive(t, analysis.Sigma.Ran)
			for _, f := range sigmaFindings(analysis.Result) {
				assert.False(t, f.Severity.AtLeast(finding.Medium), f.Title)
			}
		})
	}
}
