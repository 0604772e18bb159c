package tests

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// exampleCase copies the example, so that its workspace lands in a temporary folder.
func exampleCase(t *testing.T) (caseFile, evidence, workspace string) {
	folder := t.TempDir()
	require.NoError(t, os.CopyFS(folder+"/examples/case", os.DirFS("../examples/case")))
	return folder + "/examples/case/case.yaml", folder + "/examples/case/shop01", folder + "/out/shop01"
}

func resultOf(t *testing.T, workspace string) (result finding.Result) {
	require.NoError(t, json.Unmarshal([]byte(readFile(t, workspace+"/findings.json")), &result))
	return result
}

func TestTheExampleCaseGivesAFullWorkspaceThatVerifies(t *testing.T) {
	t.Parallel()
	caseFile, evidence, workspace := exampleCase(t)
	done := postmortem(t, "analyze", "--case", caseFile, "--offline")
	require.Zero(t, done.code, done.stderr)
	assert.True(t, strings.HasPrefix(done.stdout, "COMPROMISED"), done.stdout)
	start, _, _ := strings.Cut(done.stdout, "  high")
	assert.Contains(t, readFile(t, "../docs/triage.md"), start, "the docs quote it")
	for name := range strings.FieldsSeq(`manifest.json report.html timeline.jsonl timeline.csv iocs.csv stix.json navigator.json vault/report.md
		vault/analysis-polished.md vault/Report/compromise-answers.md vault/Report/ioc-ttp.md vault/Report/recommendations.md vault/Persona/attacker-profile.md
		vault/Persona/timeline.md vault/Persona/narrative.md Corrections/self-learning-log.md audit/tool-calls.jsonl`) {
		assert.NotEmpty(t, readFile(t, filepath.Join(workspace, name)), name)
	}
	for key, answer := range resultOf(t, workspace).Answers {
		assert.Equal(t, finding.Yes, answer.Answer, key)
	}
	assert.Zero(t, postmortem(t, "verify", workspace).code)

	moved := filepath.Join(t.TempDir(), "shop01")
	require.NoError(t, os.Rename(evidence, moved))
	assert.Contains(t, postmortem(t, "verify", workspace).stdout, "give --evidence")
	assert.Zero(t, postmortem(t, "verify", workspace, "--evidence", moved).code)

	passwd := moved + "/[root]/etc/passwd"
	require.NoError(t, os.WriteFile(passwd, []byte(strings.Replace(readFile(t, passwd), "admin", "admiN", 1)), 0o600))
	failed := postmortem(t, "verify", workspace, "--evidence", moved)
	assert.Equal(t, 1, failed.code)
	assert.Contains(t, failed.stdout, "/etc/passwd has changed")
}

func TestAWorkspaceOfEveryFormatVerifies(t *testing.T) {
	t.Parallel()
	workspaces, _ := filepath.Glob("testdata/workspaces/*")
	require.NotEmpty(t, workspaces)
	for _, workspace := range workspaces {
		workspace, _ = filepath.Abs(workspace)
		evidence, _ := filepath.Glob(workspace + "/evidence.*")
		require.Len(t, evidence, 1)
		done := finish(t, command(t, []string{"PATH=/usr/bin"}, "verify", workspace, "--evidence", evidence[0]))
		assert.Zero(t, done.code, done.stdout+done.stderr)
	}
}

func TestTimelineIsInOrderInBothFormats(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	var times []string
	parsers := map[string]int{}
	for line := range strings.Lines(postmortem(t, "timeline", evidence).stdout) {
		var record struct{ Datetime, Parser, Message, Path string }
		require.NoError(t, json.Unmarshal([]byte(line), &record))
		times, parsers[record.Parser] = append(times, record.Datetime), parsers[record.Parser]+1
	}
	assert.True(t, slices.IsSorted(times))
	assert.Equal(t, strings.Count(readFile(t, evidence+"/[root]/var/log/auth.log"), "\n"), parsers["syslog"])
	assert.Positive(t, parsers["filestat"])
	rows, err := csv.NewReader(strings.NewReader(postmortem(t, "timeline", evidence, "--format", "CSV").stdout)).ReadAll()
	require.NoError(t, err)
	assert.Len(t, rows, len(times)+1)
}

func TestTheZoneAndYearCanBeGiven(t *testing.T) {
	t.Parallel()
	log := filepath.Join(t.TempDir(), "auth.log")
	require.NoError(t, os.WriteFile(log, []byte("Dec 31 23:30:00 h a: one\nJul  1 12:00:00 h a: two\n"), 0o600))
	done := postmortem(t, "timeline", log, "--tz", "Europe/Berlin", "--year", "2020")
	assert.Regexp(t, `(?s)2019-12-31T22:30:00Z.*2020-07-01T10:00:00Z`, done.stdout)
	assert.Contains(t, done.stderr, "as --year says")
}

func TestBadTriageInputExitsTwoAndNamesItsCause(t *testing.T) {
	t.Parallel()
	caseFile, evidence, _ := exampleCase(t)
	folder := t.TempDir()
	var member bytes.Buffer
	packer := gzip.NewWriter(&member)
	_, _ = packer.Write(make([]byte, 16<<20))
	require.NoError(t, packer.Close())
	for name, content := range map[string][]byte{"auth.log.gz": bytes.Repeat(member.Bytes(), 640), "case.yaml": []byte("case_id: a\n")} {
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), content, 0o600))
	}
	for _, c := range [][]string{
		{"name the evidence", "analyze"},
		{"no such file", "analyze", folder + "/absent"},
		{"not both", "analyze", evidence, "--case", caseFile},
		{"no evidence_scope", "analyze", "--case", folder + "/case.yaml"},
		{"inside the evidence", "analyze", evidence, "--out", evidence + "/out"},
		{"inside the evidence", "mcp", evidence, "--out", evidence + "/out"},
		{"inside the evidence", "timeline", evidence, "--out", evidence + "/all.jsonl"},
		{"is not a zone", "timeline", evidence, "--tz", "Mars"},
		{"write it in full", "timeline", evidence, "--year", "24"},
		{"decompression bomb", "analyze", folder + "/auth.log.gz"},
		{"decompression bomb", "timeline", folder + "/auth.log.gz"},
		{"is not a workspace", "verify", folder},
	} {
		done := postmortem(t, c[1:]...)
		assert.Equal(t, 2, done.code, c)
		assert.Contains(t, done.stderr, c[0])
	}
}

func TestGuardTest(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	done := postmortem(t, "guard-test", "--out", out)
	assert.Zero(t, done.code, done.stderr)
	assert.Contains(t, done.stdout, "10/10 spoliation attempts blocked")
	assert.Greater(t, strings.Count(readFile(t, out+"/audit/spoliation-attempts.jsonl"), "spoliation_blocked"), 17)
}

func TestAnMCPClientInvestigatesAFinishedCase(t *testing.T) {
	t.Parallel()
	caseFile, _, workspace := exampleCase(t)
	require.Zero(t, postmortem(t, "analyze", "--case", caseFile).code)
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), &mcp.CommandTransport{Command: command(t, nil, "mcp", "--case", caseFile)}, nil)
	require.NoError(t, err)
	call := func(tool, argument, value string) (string, bool) {
		arguments := map[string]any{"hypothesis": "a test"}
		if argument != "" {
			arguments[argument] = value
		}
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
		require.NoError(t, err)
		return result.Content[0].(*mcp.TextContent).Text, result.IsError
	}
	text, _ := call("persistence_check_systemd", "", "")
	assert.Contains(t, text, "F-003", "the rules' finding")
	text, _ = call("bash_readonly", "command", "grep Accepted /var/log/auth.log | wc -l")
	assert.Contains(t, text, "11")
	text, refused := call("bash_readonly", "command", "sed -i s/a/b/ /etc/passwd")
	assert.True(t, refused, text)
	require.NoError(t, session.Close())
	assert.Contains(t, readFile(t, workspace+"/audit/spoliation-attempts.jsonl"), "sed -i")
	assert.Zero(t, postmortem(t, "verify", workspace).code)
}

func TestAnExportedHostIsRead(t *testing.T) {
	t.Parallel()
	host, workspace := filepath.Join(t.TempDir(), "host.tar"), t.TempDir()
	require.Zero(t, postmortem(t, "export", "--task", "intrusion_medium", "--seed", "3", "--out", host).code)
	require.Zero(t, postmortem(t, "analyze", host, "--out", workspace).code)
	assert.Equal(t, finding.Compromised, resultOf(t, workspace).Verdict)
	assert.Zero(t, postmortem(t, "verify", workspace).code)
}

const plantStandIns = `
useradd -m -s /bin/bash helpdesk
useradd -o -u 0 -M toor 2>/dev/null
printf '#!/bin/sh\nexit 0\n' | tee /usr/local/bin/netcheck > /var/tmp/.sync
chmod 755 /usr/local/bin/netcheck /var/tmp/.sync
echo '*/5 * * * * /var/tmp/.sync' | crontab -
printf '[Service]\nExecStart=/usr/local/bin/netcheck\n[Install]\nWantedBy=multi-user.target\n' > /etc/systemd/system/netcheck.service
systemctl enable netcheck.service
touch -d '2019-03-01 10:00' /usr/local/bin/netcheck
`

func TestADebianTreeStockAndPlantedInEachForm(t *testing.T) {
	t.Parallel()
	stock := os.Getenv("POSTMORTEM_DEBIAN")
	if stock == "" {
		t.Skip("POSTMORTEM_DEBIAN names no tree made by debootstrap")
	}
	folder := t.TempDir()
	system := func(script string) string {
		cmd := exec.Command("sh", "-ec", script)
		cmd.Dir, cmd.Env = folder, []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "STOCK=" + stock, "PLANT=" + plantStandIns}
		output, err := cmd.CombinedOutput()
		require.NoError(t, err, string(output))
		return string(output)
	}
	examine := func(evidence string) (verdict finding.Verdict, findings []string) {
		workspace := t.TempDir()
		done := finish(t, command(t, []string{"PATH=/usr/bin"}, "analyze", evidence, "--out", workspace))
		require.Zero(t, done.code, done.stderr)
		result := resultOf(t, workspace)
		for _, f := range result.Findings {
			findings = append(findings, fmt.Sprintf("%s %s %s", f.Severity, f.Technique, f.Title))
		}
		slices.Sort(findings)
		return result.Verdict, findings
	}
	verdict, findings := examine(stock)
	assert.Equal(t, finding.NoEvidence, verdict)
	assert.Empty(t, findings)

	system(`cp -a "$STOCK" tree; chroot tree sh -ec "$PLANT"; tar -c -I 'gzip -1' -f tree.tar.gz tree; mkfs.ext4 -q -d tree tree.img 600M`)
	// Under relatime, a read moves an access time only if it is older than the file's other times.
	const fingerprint = `find tree tree.tar.gz tree.img -type f -printf '%p %A@ %T@ %C@ %s\n' | sort | sha256sum`
	before := system(`find tree tree.tar.gz tree.img -type f -path '*/etc/*' -exec touch -a -d 2001-01-01 {} +; touch -a -d 2001-01-01 tree.*;` + fingerprint)
	for _, form := range []string{"tree", "tree.tar.gz", "tree.img"} {
		verdict, findings := examine(filepath.Join(folder, form))
		assert.Equal(t, finding.Compromised, verdict, form)
		assert.Equal(t, []string{
			"high T1053.003 Cron job: /var/spool/cron/crontabs/root",
			"high T1136.001 Second account with uid 0: toor",
			"high T1564.001 Hidden program: /var/tmp/.sync",
			"low T1136.001 Accounts with a shell and no recorded login",
			"low T1543.002 Systemd unit: /etc/systemd/system/netcheck.service",
			"medium T1070.006 Backdated file: /usr/local/bin/netcheck",
		}, findings, form)
	}
	assert.Equal(t, before, system(fingerprint))
}
