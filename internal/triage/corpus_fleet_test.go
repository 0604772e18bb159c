package triage

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestAnotherTeamsSiteIsOneCase(t *testing.T) {
	site := artifacttest.Sample(t, "../corpus/evidenceforge/site.tar.xz")
	analysis := analyze(t, Case{Evidence: []string{site}, Workspace: filepath.Join(t.TempDir(), "out")})
	result := analysis.Result
	checkShape(t, result)

	hosts := map[finding.Verdict][]string{}
	for _, host := range result.Hosts {
		if !host.Sensor {
			hosts[host.Verdict] = append(hosts[host.Verdict], host.Name)
		}
	}
	assert.Equal(t, map[finding.Verdict][]string{
		finding.Compromised: {"APP-INT-01", "DB-PROD-01", "WEB-EXT-01"},
		finding.NoEvidence:  {"MAIL-CLIN-01", "MAIL-EDGE-01", "PROXY-01", "WS-LNGUYEN-01", "WS-OHADDAD-01"},
	}, hosts)
	assert.Equal(t, "WEB-EXT-01", result.FirstHost)
	assert.Equal(t, []string{"WEB-EXT-01>APP-INT-01", "APP-INT-01>DB-PROD-01", "DB-PROD-01>APP-INT-01"}, movesOf(result))

	inChain := map[string]string{}
	for _, step := range result.Chain {
		inChain[step.Finding] = step.Host
	}
	for _, hop := range result.Hops {
		assert.Equal(t, hop.To, inChain[hop.Finding])
	}
	tunnels := findingsOf(analysis, "dns_tunnel")
	require.Len(t, tunnels, 1)
	assert.Equal(t, "APP-INT-01", tunnels[0].Host)
	assert.Empty(t, findingsOf(analysis, "beacon"))
}
