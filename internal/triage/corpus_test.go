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

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// besideSamples gives the path of public evidence that is kept beside the sample files.
func besideSamples(t *testing.T, name string) string {
	samples := os.Getenv("POSTMORTEM_SAMPLES")
	if samples == "" {
		t.Skip("POSTMORTEM_SAMPLES is not set")
	}
	return filepath.Join(samples, "..", name)
}

func unpacked(t *testing.T, archive string, members ...string) string {
	folder := t.TempDir()
	output, err := exec.Command("tar", append([]string{"-xf", besideSamples(t, archive), "-C", folder}, members...)...).CombinedOutput()
	require.NoError(t, err, string(output))
	return folder
}

// wanted is a finding of at least a severity, with a technique if one is given, that holds some texts.
type wanted struct {
	severity  finding.Severity
	technique string
	texts     []string
}

func atLeast(severity finding.Severity, technique string, texts ...string) wanted {
	return wanted{severity, technique, texts}
}

func (w wanted) isMetBy(f finding.Finding) bool {
	var told strings.Builder
	told.WriteString(f.Title + "\n" + f.Description)
	for _, ioc := range f.IOCs {
		told.WriteString("\n" + ioc.Value)
	}
	lacks := func(text string) bool { return !strings.Contains(told.String(), text) }
	return f.Severity.AtLeast(w.severity) && (w.technique == "" || w.technique == f.Technique) && !slices.ContainsFunc(w.texts, lacks)
}

// rightResult is what a responder would accept. An empty verdict may be any.
type rightResult struct {
	verdict    finding.Verdict
	has, lacks []wanted
	indicators []string
}

func (r rightResult) check(t *testing.T, c Case) *finding.Result {
	c.Workspace = filepath.Join(t.TempDir(), "out")
	result := analyze(t, c).Result
	checkShape(t, result)
	if r.verdict != "" {
		assert.Equal(t, r.verdict, result.Verdict, result.Summary)
	}
	for _, want := range r.has {
		assert.True(t, slices.ContainsFunc(result.Findings, want.isMetBy), "lacks %v in:\n%s", want, toldIn(result.Findings))
	}
	for _, unwanted := range r.lacks {
		assert.False(t, slices.ContainsFunc(result.Findings, unwanted.isMetBy), "has %v in:\n%s", unwanted, toldIn(result.Findings))
	}
	for _, value := range r.indicators {
		assert.True(t, slices.ContainsFunc(result.Indicators, func(i finding.Indicator) bool { return i.Value == value }), value)
	}
	return result
}

var (
	aboveLow      = []wanted{atLeast(finding.Medium, "")}
	anyFinding    = []wanted{atLeast(finding.Info, "")}
	refusedBySudo = []wanted{atLeast(finding.Info, "", "refused by sudo")}
)

func TestRecordedAttacksAreFound(t *testing.T) {
	for name, right := range map[string]rightResult{
		"cam-lds/web-exploit": {
			has:        []wanted{atLeast(finding.High, "", "b64decode")},
			lacks:      []wanted{atLeast(finding.Medium, "", "zmdc.pl")},
			indicators: []string{"192.42.1.174"},
		},
		"cam-lds/pkexec-exploit": {has: []wanted{atLeast(finding.High, "T1068")}, lacks: refusedBySudo},
		"cam-lds/pam-swap":       {has: []wanted{atLeast(finding.High, "T1556.003", "pam_unix.so")}},
		"cam-lds/shadow-read":    {verdict: finding.Suspicious, has: []wanted{atLeast(finding.Medium, "T1003.008")}},
		"cam-lds/docker-escape":  {has: []wanted{atLeast(finding.High, "", "/etc/cron.d/sysvz", "192.42.1.174")}},
		"cam-lds/backup-wipe":    {verdict: finding.Suspicious, has: []wanted{atLeast(finding.Medium, "T1490")}},
		"ait-lds/benign-ssh":     {lacks: aboveLow},
	} {
		t.Run(name, func(t *testing.T) {
			right.check(t, Case{Evidence: []string{besideSamples(t, "corpus/"+name)}})
		})
	}
}

func TestEveryStepOnARunningDebianIsInTheChain(t *testing.T) {
	steps := []string{
		"svcbackup", "authorized_keys", "/etc/cron.d/cache-sync", "cache-sync.service", "/dev/shm/.cache-sync", "rm /dev/shm/.cache-sync",
		"203.0.113.66/4444", "Login as svcbackup from 203.0.113.66",
	}
	const archive = "corpus/lab/compromised.tar.xz"
	whole := rightResult{verdict: finding.Compromised}.check(t, Case{Evidence: []string{besideSamples(t, archive)}})
	chain := chainOf(whole)
	for _, step := range append(steps, "/uploads/info.php", "/uploads/setup.php", "/uploads/link.php", "03:31:00") {
		assert.True(t, slices.ContainsFunc(chain, func(f finding.Finding) bool {
			return atLeast(finding.Medium, "", step).isMetBy(f) || f.Time != nil && strings.Contains(f.Time.String(), step)
		}), step)
	}
	assert.Contains(t, whole.Summary, "got in at 2026-12-31 03:29:27")
	assert.Contains(t, whole.Answers["how_compromised"].Detail, "/uploads/info.php")
	assert.NotContains(t, toldIn(chain), "198.51.100.20", "the administrator")

	journal := filepath.Join(unpacked(t, archive), "var/log/journal")
	alone := rightResult{verdict: finding.Compromised}.check(t, Case{Evidence: []string{journal}})
	for _, step := range steps {
		assert.True(t, slices.ContainsFunc(chainOf(alone), atLeast(finding.Medium, "", step).isMetBy), "from the journal alone: "+step)
	}
}

func TestARunningDebianWithOnlyItsAdministratorIsCleared(t *testing.T) {
	rightResult{
		verdict: finding.NoEvidence,
		has:     []wanted{atLeast(finding.Low, "T1548.003", "www-data")},
		lacks:   []wanted{atLeast(finding.Info, "T1685.006")},
	}.check(t, Case{Evidence: []string{besideSamples(t, "corpus/lab/clean.tar.xz")}})
}

func TestShapesThatOnceMisledTheRules(t *testing.T) {
	folder := filepath.Join(unpacked(t, "faults/inputs.tar.xz"), "detection")
	rights := map[string]rightResult{
		"guesser-gets-in": {verdict: finding.Compromised, has: []wanted{atLeast(finding.Low, "", "60")}},
		"upload-shell":    {has: aboveLow},
		"log4shell":       {has: []wanted{atLeast(finding.Info, "", "JNDI")}, lacks: []wanted{atLeast(finding.Info, "", "name of a scanning tool"), atLeast(finding.High, "")}},
		"ffuf":            {has: anyFinding, lacks: []wanted{atLeast(finding.Low, "")}},
		"php-shells":      {has: []wanted{atLeast(finding.High, "", "a.php"), atLeast(finding.High, "", "b.php"), atLeast(finding.High, "", "c.jsp")}},
		"pwnkit":          {has: []wanted{atLeast(finding.High, "T1068")}, lacks: refusedBySudo},
		"audited-backdoors": {has: []wanted{
			atLeast(finding.Medium, "T1574.006"), atLeast(finding.Medium, "T1556.003"), atLeast(finding.Medium, "", "/tmp/p", "temporary folder"),
		}},
		"sudoers-alias":  {has: []wanted{atLeast(finding.Low, "T1548.003", "www-data")}},
		"intel":          {},
		"setuid-date":    {},
		"arch-pam":       {lacks: aboveLow},
		"second-tab":     {lacks: []wanted{atLeast(finding.Info, "T1685.006"), atLeast(finding.Low, "")}},
		"auditd-restart": {lacks: anyFinding},
	}
	shapes, err := os.ReadDir(folder)
	require.NoError(t, err)
	require.Len(t, rights, len(shapes))
	for name, right := range rights {
		t.Run(name, func(t *testing.T) {
			shape := filepath.Join(folder, name)
			c := Case{Evidence: []string{shape}}
			switch name {
			case "intel":
				c.Evidence, c.Intel.Lists = []string{shape + "/ev"}, []string{shape + "/iocs.txt"}
				list, err := os.ReadFile(c.Intel.Lists[0])
				require.NoError(t, err)
				values := strings.Fields(strings.ReplaceAll(string(list), "[.]", "."))
				require.Len(t, values, 5)
				for _, value := range values {
					right.has = append(right.has, atLeast(finding.Low, "", value, "iocs.txt"))
				}
			case "setuid-date":
				c.Evidence = []string{shape + "/host.tar"}
			}
			result := right.check(t, c)
			if name == "setuid-date" {
				setuid := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return f.Rule == "setuid_program" })
				require.NotEqual(t, -1, setuid)
				assert.Nil(t, result.Findings[setuid].Time)
			}
		})
	}
}
