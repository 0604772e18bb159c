package triage

import (
	"archive/tar"
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

func authLines(options, line string) string {
	return "-- /var/log/auth.log " + options + " --\n{t} h " + line + "\n"
}

func failuresAs(user string, count int) string {
	return authLines(fmt.Sprintf("at=13:00 repeat=%d", count), "sshd[50]: Failed password for "+user+" from 203.0.113.9 port 1 ssh2")
}

func TestAGuesserWhoGetsInByAnotherAccount(t *testing.T) {
	byKey := authLines("at=14:00", "sshd[51]: Accepted publickey for cy from 203.0.113.9 port 1 ssh2: ED25519 SHA256:cy")
	byPassword := authLines("at=14:00", "sshd[51]: Accepted password for cy from 203.0.113.9 port 1 ssh2")
	prepared := authLines("at=13:30", "usermod[9]: add 'cy' to group 'wheel'")
	assert.Equal(t, finding.Compromised, resultWith(t, failuresAs("root", 40)+byPassword).Verdict)
	assert.Equal(t, finding.Compromised, resultWith(t, failuresAs("root", 25)+prepared+byKey).Verdict)
	assert.Equal(t, finding.Suspicious, resultWith(t, failuresAs("root", 40)+byKey).Verdict)
	assert.Empty(t, severityOf(resultWith(t, failuresAs("root", 3)+byPassword), "password_spray", ""))
}

func TestLaterVisitsNeverLowerAGuessedLogin(t *testing.T) {
	const accepted = "sshd[6{n}]: Accepted password for bo from 203.0.113.9 port 1 ssh2"
	for _, c := range []struct {
		rule, failures string
		want           finding.Severity
	}{
		{"password_guessing", failuresAs("bo", 12), finding.Critical},
		{"password_guessing", failuresAs("bo", 7), finding.Medium},
		{"password_spray", failuresAs("root", 1) + failuresAs("pi", 1) + failuresAs("git", 1), finding.Critical},
		{"password_guessing", authLines("at=13:00 repeat=25", "sshd[50]: Failed password for bo from 203.0.113.10 port 1 ssh2"), finding.Medium},
	} {
		for _, visits := range []int{1, 4, 9} {
			result := resultWith(t, c.failures+authLines(fmt.Sprintf("at=14:00 repeat=%d every=24h", visits), accepted))
			assert.Equal(t, c.want, severityOf(result, c.rule, "203.0.113.9"), "%d visits after %s", visits, c.failures)
		}
	}
}

func TestASudoRuleForADaemonIsAWeaknessUntilItIsUsed(t *testing.T) {
	const old = "-- /etc/sudoers.d/web --\nwww-data ALL=(ALL) NOPASSWD: ALL\n"
	used := authLines("at=20:00", "sudo: www-data : PWD=/ ; USER=root ; COMMAND=/usr/bin/ls")
	assert.Equal(t, finding.Low, severityOf(resultWith(t, old), "sudoers_entry", "www-data"))
	assert.True(t, severityOf(resultWith(t, old+used), "sudoers_entry", "www-data").AtLeast(finding.Medium))
}

func TestARestartOfAuditdIsNoStop(t *testing.T) {
	const log = "-- /var/log/audit/audit.log at=20:00 --\ntype=DAEMON_END msg=audit({unix}.100:9): op=terminate auid=0 pid=1 res=success\n" +
		"-- /var/log/audit/audit.log at=%s --\ntype=DAEMON_START msg=audit({unix}.900:1): op=start ver=3.0 auid=0 pid=2 res=success\n"
	assert.Empty(t, severityOf(resultWith(t, fmt.Sprintf(log, "20:00")), "audit_stopped", ""))
	assert.Equal(t, finding.Medium, severityOf(resultWith(t, fmt.Sprintf(log, "20:05")), "audit_stopped", ""))
}

func TestASecondTerminalIsNoMissingLogin(t *testing.T) {
	const login = "type=USER_LOGIN msg=audit({unix}.000:{n}): pid=7 uid=0 auid=1000 ses=1 msg='op=login id=1000 exe=\"/usr/sbin/sshd\" addr=198.51.100.1 terminal=/dev/pts/0 res=success'\n"
	const log = "-- /var/log/audit/audit.log at=09:00 day=1 repeat=5 every=24h --\n" + login + "-- /var/log/audit/audit.log at=%s day=5 --\n" + login
	assert.Empty(t, severityOf(resultWith(t, fmt.Sprintf(log, "09:20")), "log_editing", ""))
	assert.NotEmpty(t, severityOf(resultWith(t, fmt.Sprintf(log, "11:00")), "log_editing", ""))
}

func TestPermitInAServiceThatLogsNobodyIn(t *testing.T) {
	assert.Equal(t, finding.Low, severityOf(resultWith(t, "-- /etc/pam.d/greeter at=20:00 --\nauth sufficient pam_permit.so\n"), "pam_backdoor", ""))
}

func TestAModeHasNoTimeWithoutACtime(t *testing.T) {
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for i, name := range []string{"etc/passwd", "usr/bin/env", "var/tmp/bash"} {
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Mode: []int64{0o644, 0o4755, 0o4755}[i], ModTime: installed.AddDate(0, i, 0)}))
	}
	require.NoError(t, archive.Close())
	host := filepath.Join(t.TempDir(), "host.tar")
	require.NoError(t, os.WriteFile(host, packed.Bytes(), 0o600))
	dated := map[string]bool{}
	for _, f := range analyze(t, Case{Evidence: []string{host}, Workspace: filepath.Join(t.TempDir(), "out")}).Findings {
		if f.Rule == "setuid_program" {
			dated[f.Title] = f.Time != nil
		}
	}
	assert.Equal(t, map[string]bool{"Setuid program: /usr/bin/env": false, "Setuid program: /var/tmp/bash": true}, dated)
}
