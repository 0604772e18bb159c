package report

import (
	"crypto/sha256"
	"encoding/base64"
	"html"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func TestEveryResultRendersWholeAndAlike(t *testing.T) {
	for name, build := range map[string]func() *finding.Result{
		"rich": richResult, "clean": cleanResult, "large": largeResult, "empty": func() *finding.Result { return &finding.Result{} },
	} {
		t.Run(name, func(t *testing.T) {
			result := build()
			files := rendered(t, result)
			assert.Equal(t, build(), result, "the result must not change")
			assert.True(t, maps.Equal(files, rendered(t, result)))
			checkPage(t, files["report.html"])
			checkVault(t, files)
			checkTable(t, files["iocs.csv"], len(result.Indicators))
			checkBundle(t, files["stix.json"])
			assert.Equal(t, len(result.Findings), strings.Count(files["report.html"], "<article"))
		})
	}
}

func TestFileNames(t *testing.T) {
	assert.Equal(t, strings.Fields(`iocs.csv navigator.json report.html stix.json
		vault/Persona/attacker-profile.md vault/Persona/narrative.md vault/Persona/timeline.md
		vault/Report/compromise-answers.md vault/Report/ioc-ttp.md vault/Report/recommendations.md
		vault/analysis-disk.md vault/analysis-log.md vault/analysis-polished.md vault/report.md`), slices.Sorted(maps.Keys(rendered(t, richResult()))))
}

func TestPage(t *testing.T) {
	page := rendered(t, richResult())["report.html"]
	sum := sha256.Sum256([]byte(regexp.MustCompile(`(?s)<style>(.*)</style>`).FindStringSubmatch(page)[1]))
	assert.Contains(t, html.UnescapeString(page), "default-src 'none'; style-src 'sha256-"+base64.StdEncoding.EncodeToString(sum[:])+"';")
	assert.Contains(t, page, "for user root</span><mark>cat /etc/shadow</mark><span>Mar 18 13:17:01")
	assert.Contains(t, page, `class="group medium" open>`)
	assert.Contains(t, page, `class="group low">`)
	assert.Equal(t, 1, strings.Count(page, "during the login of deploy"), "nine steps share that tie")
	assert.Less(t, strings.Index(page, `id="recommendations"`), strings.Index(page, `id="chain"`))
	assert.Regexp(t, `(?s)>unreadable</td>.*>partial</td>.*>parsed</td>`, page)
}

func TestLongQuotationsAreFolded(t *testing.T) {
	result := richResult()
	result.Findings[1].Citations[0].Quote = strings.Repeat("type=SYSCALL ", 200)
	page := rendered(t, result)["report.html"]
	checkPage(t, page)
	assert.Equal(t, 1, strings.Count(page, `<details class="quotes"><summary>Evidence: 1 citation</summary>`))
}

func TestChartsKeepAClusterLegible(t *testing.T) {
	charts := newView(richResult()).Charts()
	require.Len(t, charts, 3)
	assert.Equal(t, "×7", charts[0].Marks[0].Label)
	assert.Equal(t, "F-002", charts[0].Marks[0].Worst.ID)
	require.Len(t, charts[2].Marks, 7)
	assert.Greater(t, charts[2].Marks[6].X-charts[2].Marks[0].X, percent(90))

	large := newView(largeResult())
	charts = large.Charts()
	for i, want := range []int{len(large.Dated()), len(inTimeOrder(large.Steps))} {
		drawn := 0
		for j, m := range charts[i].Marks {
			drawn += 1 + m.Others
			assert.False(t, slices.ContainsFunc(charts[i].Marks[:j], func(other *mark) bool {
				return other.Y == m.Y && max(m.X-other.X, other.X-m.X) < markGap
			}))
		}
		assert.Equal(t, want, drawn)
	}
}

func TestProfileComesFromTheChain(t *testing.T) {
	profile := rendered(t, richResult())["vault/Persona/attacker-profile.md"]
	for _, want := range []string{"`203.0.113.50`", "`deploy`", "UTC: 12, 14"} {
		assert.Contains(t, profile, want)
	}
	assert.NotRegexp(t, "(?i)skill|objective", profile)
	assert.NotContains(t, profile, "198.51.100.9", "it only failed to log in")
	clean := rendered(t, cleanResult())
	assert.Contains(t, clean["vault/Persona/attacker-profile.md"], "No attacker was identified")
	assert.Contains(t, clean["vault/Persona/narrative.md"], "No attacker was identified")
}

func TestEveryRenderingShowsTheRecommendations(t *testing.T) {
	files := rendered(t, richResult())
	assert.Regexp(t, "(?s)## Contain\n\n1. \\*\\*Block\\*\\* `203.0.113.50`.*## Close each way back in\n\n"+
		"2. \\*\\*Remove the key\\*\\* `SHA256:abc` from `/root/.ssh/authorized_keys`[^\n]*F-005.*3. \\*\\*Collect\\*\\* login records", files["vault/Report/recommendations.md"])
	assert.Contains(t, files["report.html"], "<b>Remove the key</b> <code>SHA256:abc</code> from <code>/root/.ssh/authorized_keys</code>")
	var screen strings.Builder
	require.NoError(t, Summary(&screen, richResult(), false))
	assert.Contains(t, screen.String(), "3 recommendations: block 1, remove 1, collect 1.")
	assert.Contains(t, rendered(t, cleanResult())["report.html"], "The findings call for no action.")
}

func TestPatterns(t *testing.T) {
	for _, c := range []struct {
		kind        finding.IOCType
		value, want string
	}{
		{finding.Address, "::ffff:192.0.2.1", `[ipv4-addr:value = '192.0.2.1']`},
		{finding.Address, "2001:DB8::1", `[ipv6-addr:value = '2001:db8::1']`},
		{finding.Address, "gateway", ""},
		{finding.Hash, strings.Repeat("AB", 20), `[file:hashes.'SHA-1' = '` + strings.Repeat("ab", 20) + `']`},
		{finding.Hash, "abcd", ""},
		{finding.Path, "/tmp/it's", `[file:name = 'it\'s' AND file:parent_directory_ref.path = '/tmp']`},
		{finding.Command, `a\' OR 'b`, `[process:command_line = 'a\\\' OR \'b']`},
		{finding.Command, "mysql -p" + finding.Masked, ""},
		{finding.Timestamp, "2025-03-01T00:00:00Z", ""},
	} {
		assert.Equal(t, c.want, stixPattern(c.kind, c.value))
	}
}

func TestExports(t *testing.T) {
	files := rendered(t, richResult())
	kinds := map[string]int{}
	for _, o := range checkBundle(t, files["stix.json"]) {
		kinds[o.Type]++
		assert.Equal(t, "2025-03-30T18:00:00.000Z", o.Created)
	}
	assert.Equal(t, map[string]int{"identity": 1, "attack-pattern": 9, "indicator": 9, "relationship": 10, "report": 1}, kinds)
	assert.Contains(t, files["iocs.csv"], "\nNETWORK_IP,203.0.113.50,2025-03-18T12:10:00Z,F-002,malicious,blocklist.txt,Listed for SSH attacks.\n")

	var layer struct {
		Techniques []object `json:"techniques"`
	}
	require.NoError(t, json.Unmarshal([]byte(files["navigator.json"]), &layer))
	assert.Contains(t, layer.Techniques, object{"techniqueID": "T1110", "enabled": true, "showSubtechniques": true})
	assert.Contains(t, layer.Techniques, object{
		"techniqueID": "T1110.001", "enabled": true, "score": 5.0, "comment": "Login as deploy after 214 failures from 203.0.113.50 (F-002 F-001)",
	})
}

func TestSummaryFitsAScreen(t *testing.T) {
	result := largeResult()
	result.Summary, result.Partial = strings.Repeat("many words ", 500), strings.Repeat("stopped ", 500)
	var plain, painted strings.Builder
	require.NoError(t, Summary(&plain, result, false))
	require.NoError(t, Summary(&painted, result, true))
	assert.Regexp(t, "^COMPROMISED", plain.String())
	assert.LessOrEqual(t, strings.Count(plain.String(), "\n"), 25)
	assert.Contains(t, plain.String(), "1 unreadable, 1 read in part")
	assert.NotEqual(t, plain.String(), painted.String())
	assert.Equal(t, plain.String(), regexp.MustCompile("\x1b.*?m").ReplaceAllString(painted.String(), ""))
}

func TestSummarySaysWhatItLeavesOut(t *testing.T) {
	unknown := finding.Coverage{Path: "/var/log/" + strings.Repeat("a", 200), Status: finding.Unsupported}
	result := &finding.Result{Summary: strings.Repeat("many words ", 500), Coverage: []finding.Coverage{unknown, unknown}}
	var text strings.Builder
	require.NoError(t, Summary(&text, result, false))
	assert.Contains(t, text.String(), "… [the report has the rest]\n")
	assert.Contains(t, text.String(), "…, and 1 more\n  None is a gap")

	result.Coverage[1].Gaps = []string{"logins"}
	require.NoError(t, Summary(&text, result, false))
	assert.Contains(t, text.String(), "1 is a gap")
}

func BenchmarkRender(b *testing.B) {
	result := largeResult()
	for b.Loop() {
		rendered(b, result)
	}
}
