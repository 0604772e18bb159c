package triage

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// uacRun is a collection with no package lists. Each file has the mtime of a release, and was put in place at its own time.
type uacRun struct {
	files map[string]string
	body  strings.Builder
}

func (u *uacRun) list(name string, size int, changed time.Time) {
	released := installed.AddDate(-1, 0, 0).Unix()
	fmt.Fprintf(&u.body, "0|%s|1|-rw-r--r--|0|0|%d|0|%d|%d|0\n", name, size, released, changed.Unix())
}

func (u *uacRun) collect(name, text string, changed time.Time) {
	u.files["[root]"+name] = text
	u.list(name, len(text), changed)
}

func titlesWith(result *finding.Result, word string) []string {
	return slices.DeleteFunc(titles(result, finding.Info), func(title string) bool { return !strings.Contains(title, word) })
}

func TestWithoutPackageListsOnlyALoneOldFileIsBackdated(t *testing.T) {
	const unit = "[Service]\nExecStart=/usr/bin/true\n"
	updated, planted := installed.AddDate(0, 1, 0), installed.AddDate(0, 2, 0)
	u := &uacRun{files: map[string]string{}}
	u.body.WriteString("0|/usr/share|1|drwxr-xr-x|0|0|0|0|0|0|0\n")
	for i := range 12 {
		u.list(fmt.Sprintf("/usr/share/doc/%d/copyright", i), 9, installed)
	}
	u.collect("/usr/lib/systemd/user/agent.service", unit, installed)
	u.list("/usr/share/base-files/dot.profile", 4, installed)
	u.collect("/root/.profile", "# x\n", installed.Add(time.Minute))
	u.collect("/usr/lib/udev/rules.d/60-small.rules", "# x y\n", updated)
	u.list("/var/lib/dpkg/info/small.list", 9, updated.Add(3*time.Second))
	u.collect("/usr/lib/systemd/system/planted.service", unit, planted)
	u.collect("/root/.bashrc", "# edited\n", planted)
	u.files["bodyfile/bodyfile.txt"] = u.body.String()

	result := analyze(t, loose(t, u.files)).Result
	assert.ElementsMatch(t, []string{"Backdated file: /usr/lib/systemd/system/planted.service", "Backdated file: /root/.bashrc"}, titlesWith(result, "Backdated"))
	for _, row := range result.Coverage {
		assert.NotEqual(t, finding.Unreadable, row.Status, row.Path)
	}
}

func TestWhatThePackageManagerToldTheCollectorIsAFinding(t *testing.T) {
	for output, text := range map[string]string{
		"dpkg_-V.txt":   "??5?????? c /etc/sudoers\n??5??????   /usr/sbin/sshd\nmissing     /usr/bin/gone\n??5??????   /usr/share/doc/a\n",
		"rpm_-V_-a.txt": "S.5....T.  c /etc/sudoers\n.......T.    /usr/bin/touched\nS.5....T.    /usr/sbin/sshd\n",
	} {
		result := analyze(t, loose(t, map[string]string{"[root]/etc/hostname": "web1", "live_response/packages/" + output: text})).Result
		require.Equal(t, []string{"Packaged file replaced: /usr/sbin/sshd"}, titlesWith(result, "replaced"), output)
		assert.Contains(t, result.Findings[0].Citations[0].Quote, "/usr/sbin/sshd")
	}
}

func TestACollectorsOutputsAreReadByTheirContentAlone(t *testing.T) {
	const journal = "sos_commands/logs/journalctl_--no-pager_--unit_sshd.service"
	result := analyze(t, loose(t, map[string]string{
		"etc/hostname":                   "web1",
		journal:                          guessed,
		"sos_logs/sos.log":               "2024-03-10 14:00:00,001 INFO: [plugin:logs] collecting output\n",
		"sos_strings/app/srv.out.tailed": accepted,
		"sos_commands/login/lastlog":     "Username  Port  From  Latest\nroot  **Never logged in**\n",
	})).Result
	assert.Equal(t, finding.Compromised, result.Verdict)
	parsers := map[string]string{}
	for _, row := range result.Coverage {
		parsers[strings.TrimPrefix(row.Path, "evidence/")] = row.Parser
	}
	assert.Equal(t, "syslog", parsers[journal])
	assert.Equal(t, "syslog", parsers["sos_strings/app/srv.out.tailed"])
	assert.Contains(t, parsers, "sos_logs/sos.log")
	assert.Empty(t, parsers["sos_logs/sos.log"])
	assert.Empty(t, parsers["sos_commands/login/lastlog"])
}

func TestALogThatSosCutToItsTailWasNotTamperedWith(t *testing.T) {
	hourly := func(day, hours int) string {
		var log strings.Builder
		for hour := range hours {
			fmt.Fprintf(&log, "2024-03-%02dT%02d:00:00Z web1 CRON[5]: pam_unix(cron:session): session closed for user root\n", day, hour)
		}
		return log.String()
	}
	report := func(live string) Case {
		return loose(t, map[string]string{
			"sos_commands/host/hostname": "web1", "var/log/secure.1": hourly(1, 12), "var/log/cron": hourly(5, 3), live: hourly(9, 12),
		})
	}
	require.NotEmpty(t, titlesWith(analyze(t, report("var/log/secure")).Result, "lacks its first"))

	const tail = "sos_strings/logs/var.log.secure.tailed"
	c := report(tail)
	require.NoError(t, os.Symlink("../../"+tail, filepath.Join(c.Evidence[0], "var/log/secure")))
	result := analyze(t, c).Result
	assert.Empty(t, titlesWith(result, "lacks its first"))
	assert.Contains(t, strings.Join(result.Assumptions, " "), "only the tail of /var/log/secure")
}

func TestTheCollectionsOfTheCorpus(t *testing.T) {
	samples := os.Getenv("POSTMORTEM_SAMPLES")
	if samples == "" {
		t.Skip("POSTMORTEM_SAMPLES is not set")
	}
	result := func(name string) *finding.Result {
		return analyze(t, Case{Evidence: []string{filepath.Join(samples, "../corpus", name)}, Workspace: filepath.Join(t.TempDir(), "out")}).Result
	}
	uac := result("uac")
	assert.Empty(t, titlesWith(uac, "Backdated"))
	assert.Contains(t, titles(uac, finding.High), "Packaged file replaced: /usr/sbin/sshd")

	var names []string
	for _, host := range result("evidenceforge/site.tar.xz").Hosts {
		names = append(names, host.Name)
	}
	assert.Equal(t, strings.Fields("APP-INT-01 DB-PROD-01 MAIL-CLIN-01 MAIL-EDGE-01 PROXY-01 WEB-EXT-01 WS-LNGUYEN-01 WS-OHADDAD-01 zeek-core zeek-dmz"), names)
}

func TestAJournalPrintedSeveralTimesIsCountedOnce(t *testing.T) {
	files := map[string]string{"var/log/secure": guessed}
	alone := titlesWith(analyze(t, loose(t, files)).Result, "failed")
	require.NotEmpty(t, alone)
	for _, flags := range []string{"", "_--boot", "_--unit_sshd"} {
		files["sos_commands/logs/journalctl_--no-pager"+flags] = strings.ReplaceAll(guessed, ":00 h", ":01 h")
	}
	assert.Equal(t, alone, titlesWith(analyze(t, loose(t, files)).Result, "failed"))
}
