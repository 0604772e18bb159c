package triage

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestCommandsAndRightsInTheCorpus(t *testing.T) {
	samples := os.Getenv("POSTMORTEM_SAMPLES")
	if samples == "" {
		t.Skip("POSTMORTEM_SAMPLES is not set")
	}
	result := func(name string) *finding.Result {
		return analyze(t, Case{Evidence: []string{filepath.Join(samples, "../corpus", name)}, Workspace: filepath.Join(t.TempDir(), "out")}).Result
	}
	for _, row := range []struct {
		name, technique string
		least, most     finding.Severity
	}{
		{"cam-lds/pkexec-exploit/log/auth.log", "T1068", finding.High, finding.High},
		{"cam-lds/pam-swap", "T1556.003", finding.High, finding.Critical},
		{"cam-lds/backup-wipe", "T1490", finding.Medium, finding.Medium},
		{"cam-lds/shadow-read", "T1003.008", finding.Medium, finding.Medium},
	} {
		found := result(row.name)
		assert.True(t, slices.ContainsFunc(found.Findings, func(f finding.Finding) bool {
			return f.Technique == row.technique && f.Severity.AtLeast(row.least) && row.most.AtLeast(f.Severity)
		}), row.name)
		assert.Empty(t, titlesWith(found, "refused by sudo"), row.name)
	}
	clean := result("lab/clean.tar.xz")
	assert.NotEqual(t, finding.Compromised, clean.Verdict)
	assert.Empty(t, severityOf(clean, "log_editing", ""))
	assert.Equal(t, finding.Low, severityOf(clean, "sudoers_entry", "www-data"))
}
