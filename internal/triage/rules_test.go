package triage

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/detect/rules"
	"github.com/postmortem/postmortem/internal/triage/detect/shell"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/rules.md")

func expectations(archive *txtar.Archive) map[string]string {
	said := map[string]string{}
	for line := range strings.Lines(string(archive.Comment)) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), ": ")
		said[key] = value
	}
	return said
}

// Each case is two hosts that differ in one thing, and their verdicts.
func TestVerdictsTurnOnWhatMatters(t *testing.T) {
	cases, _ := filepath.Glob("testdata/verdicts/*.txtar")
	require.NotEmpty(t, cases)
	for _, name := range cases {
		archive, err := txtar.ParseFile(name)
		require.NoError(t, err)
		for side, verdict := range expectations(archive) {
			t.Run(filepath.Base(name)+"/"+side, func(t *testing.T) {
				analysis := analyze(t, writeCase(t, readHost(t, archive, side)))
				checkShape(t, analysis.Result)
				assert.Equal(t, verdict, string(analysis.Verdict), analysis.Summary)
			})
		}
	}
}

// A case's comment gives, for each side, the rule's highest severity and an IOC of that finding.
func TestEachRuleFiresAndSparesItsTwin(t *testing.T) {
	for _, rule := range rules.All {
		archive, err := txtar.ParseFile("testdata/rules/" + rule.Name + ".txtar")
		require.NoError(t, err, "every rule needs a case")
		said := expectations(archive)
		severity, _, _ := strings.Cut(said["fires"], " ")
		require.Greater(t, finding.Severity(severity).Rank(), finding.Severity(said["twin"]).Rank(), rule.Name)
		for _, side := range []string{"fires", "twin"} {
			t.Run(rule.Name+"/"+side, func(t *testing.T) {
				sides := []string{side}
				if said["intruder"] == side || said["intruder"] == "both" {
					sides = append(sides, "intruder")
				}
				c := writeCase(t, readHost(t, archive, sides...))
				analysis := analyze(t, c)
				checkShape(t, analysis.Result)
				assert.NotContains(t, readAll(t, c.Workspace), "notarealhash", "a secret")
				if side == "twin" && len(sides) == 1 {
					assert.NotEqual(t, finding.Compromised, analysis.Verdict)
				}
				severity, ioc, _ := strings.Cut(said[side], " ")
				i := slices.IndexFunc(analysis.Findings, func(f finding.Finding) bool { return f.Rule == rule.Name })
				if severity == "none" {
					assert.Equal(t, -1, i, "%+v", analysis.Findings[max(i, 0):max(i+1, 0)])
					return
				}
				require.NotEqual(t, -1, i, "no finding")
				found := analysis.Findings[i]
				assert.Equal(t, severity, string(found.Severity), found.Description)
				assert.True(t, ioc == "" || slices.ContainsFunc(found.IOCs, func(have finding.IOC) bool { return have.Value == ioc }), "%v", found.IOCs)
			})
		}
	}
}

func checkShape(t *testing.T, result *finding.Result) {
	t.Helper()
	checkRecommendations(t, result)
	assert.Len(t, result.Answers, len(finding.Questions))
	for _, question := range finding.Questions {
		assert.NotEmpty(t, result.Answers[question.Key].Detail, question.Key)
	}
	assert.Equal(t, result.Verdict == finding.Compromised, result.Answers["compromised"].Answer == finding.Yes)
	assert.Equal(t, result.Verdict == finding.Compromised, len(result.Chain) > 0)
	for _, f := range result.Findings {
		assert.NotEmpty(t, f.Description, f.Title)
		assert.NotContains(t, f.Title+f.Description+f.SeverityReason, "%!")
		assert.Regexp(t, "^Rated "+string(f.Severity)+` because \w.*\S\.$`, f.SeverityReason, f.Title)
		assert.True(t, finding.Techniques[f.Technique].Name != "" || f.Severity == finding.Info, f.Technique)
	}
}

func TestDocsListEveryRuleAndBehaviour(t *testing.T) {
	const page = "../../docs/rules.md"
	var rows strings.Builder
	rows.WriteString("## The rules\n\n| Rule | ATT&CK | Looks for |\n|---|---|---|\n")
	for _, rule := range rules.All {
		fmt.Fprintf(&rows, "| `%s` | %s | %s |\n", rule.Name, rule.Technique, rule.Looks)
	}
	rows.WriteString("\n## Behaviours of commands\n\n| A command that | ATT&CK | Weight |\n|---|---|---|\n")
	for _, behaviour := range shell.Behaviours() {
		assert.NotEmpty(t, finding.Techniques[behaviour.Technique].Name, behaviour.Technique)
		fmt.Fprintf(&rows, "| %s | %s | %s |\n", behaviour.Does, behaviour.Technique, []string{"trivial", "routine", "odd", "grave"}[behaviour.Weight])
	}
	const end = "\n<!-- End of the generated tables. -->\n"
	tables := rows.String() + end
	text, err := os.ReadFile(page)
	require.NoError(t, err)
	generated := regexp.MustCompile(`(?s)## The rules\n.*` + regexp.QuoteMeta(end))
	require.Regexp(t, generated, string(text))
	want := generated.ReplaceAllLiteralString(string(text), tables)
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want), 0o600))
		return
	}
	assert.Equal(t, want, string(text), "run go test ./internal/triage -run Docs -update")
}
