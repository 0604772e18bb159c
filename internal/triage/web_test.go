package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// shellRequests has a line for each command to a web shell. The layout takes a number, a target and a size.
func shellRequests(layout string) string {
	var log strings.Builder
	for i, command := range []string{"id", "uname%20-a", "ls%20/", "ps%20-e", "pwd", "whoami", "hostname"} {
		fmt.Fprintf(&log, layout+"\n", i+1, "/media/k.php?cmd="+command, 40+i*900)
	}
	return log.String()
}

func indicatorOf(result *finding.Result, address string) *finding.Indicator {
	if i := slices.IndexFunc(result.Indicators, func(known finding.Indicator) bool { return known.Value == address }); i >= 0 {
		return &result.Indicators[i]
	}
	return nil
}

func TestAWebShellIsFoundInEachLayout(t *testing.T) {
	for _, layout := range []string{
		`203.0.113.9 - - [10/févr./2024:14:00:0%d +0000] "GET %s HTTP/1.1" 200 %d "-" "u"`,
		`[10/Mar/2024:14:00:0%d +0000] - 200 200 - GET https a.example "%s" [Client 203.0.113.9] [Length %d] [Gzip -] [Sent-to 10.0.0.8] "u" "-"`,
		`h2 2024-03-10T14:00:0%[1]d.000000Z app/lb/1 203.0.113.9:28 10.0.0.1:80 0.000 0.001 0.000 200 200 34 %[3]d "GET https://a.example:443%[2]s HTTP/2.0" "u" - -`,
		`[2024-03-10T14:00:0%d.000Z] "GET %s HTTP/1.1" 200 - 0 %d 2 1 "203.0.113.9" "u" "id" "a.example" "10.0.2.1:80"`,
	} {
		result := analyze(t, loose(t, map[string]string{"proxy.log": shellRequests(layout)})).Result
		assert.Contains(t, titles(result, finding.High), "Commands were sent to the page /media/k.php", layout)
		assert.NotNil(t, indicatorOf(result, "203.0.113.9"), layout)
	}
}

func TestAForwardedClientIsOnlyAClaim(t *testing.T) {
	const throughCDN = `198.51.100.%[1]d - - [10/Mar/2024:14:00:0%[1]d +0000] "GET %s HTTP/1.1" 200 %d "-" "u" "192.0.2.66, 203.0.113.9"`
	c := loose(t, map[string]string{"access.log": shellRequests(throughCDN), "auth.log": accepted})
	result := analyze(t, c).Result
	require.Equal(t, []string{"Commands were sent to the page /media/k.php"}, titles(result, finding.Medium), "a header does not implicate the login")
	assert.Contains(t, result.Findings[0].Description, "claims that the client was 203.0.113.9. The address that really connected was 198.51.100.1")
	assert.Contains(t, indicatorOf(result, "203.0.113.9").Intel.Detail, "claimed by a forwarding header")
	assert.NotContains(t, indicatorOf(result, "198.51.100.1").Intel.Detail, "header")
	assert.Nil(t, indicatorOf(result, "192.0.2.66"))
	bundle, err := os.ReadFile(filepath.Join(c.Workspace, "stix.json"))
	require.NoError(t, err)
	assert.Equal(t, 1, strings.Count(string(bundle), finding.ClaimedByHeader))
}

func TestUnreadLinesOfAListAreInTheReport(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": accepted})
	list := filepath.Join(t.TempDir(), "bad.txt")
	require.NoError(t, os.WriteFile(list, []byte("203.000.113.001-203.000.113.020\n203.0.113\n"), 0o600))
	c.Intel.Lists = []string{list}
	analysis := analyze(t, c)
	assert.Equal(t, "malicious", indicatorOf(analysis.Result, "203.0.113.9").Intel.Verdict)
	require.Len(t, analysis.Warnings, 1)
	assert.Contains(t, analysis.Warnings[0], "bad.txt, line 2 ")
	assert.Contains(t, analysis.Assumptions, analysis.Warnings[0])
}
