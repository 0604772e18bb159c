package triage

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestARealRunOfUACShowsAllSixStandIns(t *testing.T) {
	archives, _ := filepath.Glob(artifacttest.Sample(t, "../corpus/uac/*.tar.gz"))
	require.Len(t, archives, 1)
	result := analyze(t, Case{Evidence: archives, Workspace: filepath.Join(t.TempDir(), "out")}).Result
	assert.Equal(t, finding.Compromised, result.Verdict)

	// Each names its rule, one of its indicators, and a part of its description.
	for _, want := range [][3]string{
		{"replaced_binary", "3c62eddd2a8664c07be1d1d4d22e4695e8730bb1", "package manager"},
		{"running_process", "pool.example", "listens on 127.0.0.1:21030"},
		{"deleted_program", "/tmp/.kw", "pid 5 of root"},
		{"deleted_program", "/var/tmp/xmrig", "pid 9 of root"},
		{"setuid_program", "/usr/local/bin/.dbus-helper", "copy of /usr/bin/dash"},
		{"cron_job", "/etc/cron.d/sync", ".dbus-helper"},
	} {
		assert.True(t, slices.ContainsFunc(result.Findings, func(f finding.Finding) bool {
			lists := slices.ContainsFunc(f.IOCs, func(ioc finding.IOC) bool { return ioc.Value == want[1] })
			return f.Rule == want[0] && lists && strings.Contains(f.Description, want[2]) && f.Severity.AtLeast(finding.Medium) && !f.Time.IsZero()
		}), "%v", want)
	}
	for _, f := range result.Findings {
		assert.NotContains(t, []string{"timestomping", "hidden_process"}, f.Rule, f.Title)
		assert.NotContains(t, f.Description, "./uac", f.Title)
	}
	parsed := map[string]bool{}
	for _, row := range result.Coverage {
		assert.NotEqual(t, finding.Unreadable, row.Status, row.Path)
		assert.False(t, row.Status == finding.PartlyRead && strings.Contains(row.Path, "live_response"), row.Path)
		parsed[row.Parser] = parsed[row.Parser] || row.Records > 0
	}
	for _, parser := range []string{"ps", "proc_links", "proc_status", "hidden_pids", "ss", "hash_list", "setuid_list"} {
		assert.True(t, parsed[parser], parser)
	}
}
