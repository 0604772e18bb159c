package triage

import (
	"crypto/sha256"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/tools/txtar"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// findingTitled returns the first finding whose title starts with some text.
func findingTitled(t *testing.T, result *finding.Result, start string) finding.Finding {
	t.Helper()
	i := slices.IndexFunc(result.Findings, func(f finding.Finding) bool { return strings.HasPrefix(f.Title, start) })
	require.NotEqual(t, -1, i, "no %q in %q", start, titles(result, finding.Info))
	return result.Findings[i]
}

// intrudedWith is resultWith for the host on which bo's password is guessed.
func intrudedWith(t *testing.T, files string) *finding.Result {
	t.Helper()
	result := analyze(t, writeCase(t, readHost(t, txtar.Parse([]byte(files)), "intruder"))).Result
	checkShape(t, result)
	return result
}

// The cases are the cells of the table in docs/rules.md.
func TestASudoRuleIsRatedByWhoWroteIt(t *testing.T) {
	const used = "-- both /var/log/auth.log at=22:00 --\n{t} h sudo: www-data : PWD=/ ; USER=root ; COMMAND=/usr/bin/uptime\n"
	for _, c := range []struct {
		name, written string
		unused, used  finding.Severity
	}{
		{"before the logs", "", finding.Low, finding.Medium},
		{"in a usual login", "at=09:10", finding.Low, finding.Low},
		{"by nobody known", "at=20:00", finding.Medium, finding.Medium},
		{"by an intruder", "at=14:10", finding.High, finding.High},
	} {
		t.Run(c.name, func(t *testing.T) {
			rule := "-- both /etc/sudoers.d/web " + c.written + " --\nwww-data ALL=(ALL) NOPASSWD: ALL\n"
			for files, want := range map[string]finding.Severity{rule: c.unused, rule + used: c.used} {
				result := intrudedWith(t, files)
				found := findingTitled(t, result, "Sudo rule")
				assert.Equal(t, want, found.Severity)
				assert.Contains(t, found.Description, "Narrow or remove the rule")
				isAdvised := func(r finding.Recommendation) bool { return r.Target == "/etc/sudoers.d/web" }
				assert.True(t, slices.ContainsFunc(result.Recommendations, isAdvised), stepsOf(result))
			}
		})
	}
	found := findingTitled(t, intrudedWith(t, "-- both /etc/sudoers.d/web at=09:10 --\nwww-data ALL=(ALL) NOPASSWD: ALL\n"+used), "Sudo rule")
	assert.Contains(t, found.Description, "“/usr/bin/uptime”. The rule was written during the login of ana")
	assert.Contains(t, found.SeverityReason, "This rates who made the change, and not how dangerous the weakness is.")
}

func TestASigmaMatchGivesItsRulesLevelAsGrounds(t *testing.T) {
	const onSudo = "logsource: {product: linux, category: process_creation}\ndetection: {s: {Image|endswith: /who}, condition: s}\n"
	const byIntruder = "-- both /var/log/auth.log at=14:05 --\n{t} h sudo: bo : TTY=pts/1 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/who\n"
	const byNobody = "-- both /var/log/auth.log at=20:00 --\n{t} h sudo: cy : TTY=pts/1 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/who\n"
	for _, c := range []struct{ rule, files, want string }{
		{"level: high\n", byIntruder, "Rated medium because the Sigma rule's own level is high, and a match of any level from low to high is medium when it is tied to an intruder: it was part of the login of bo"},
		{"level: critical\nfalsepositives: [Backups]\n", byIntruder, "level is critical (treated as high, since the rule lists false positives), and a match"},
		{"level: critical\n", byIntruder, "Rated critical because the Sigma rule's own level is critical and it lists no false positives"},
		{"level: informational\n", byIntruder, "Rated info because the Sigma rule's own level is informational"},
		{"level: medium\n", byNobody, "level is medium, and the match could not be tied to a login or a process."},
	} {
		result := intrudedWith(t, "-- both sigma.yml --\ntitle: Mine\ntags: [attack.t1033]\n"+c.rule+onSudo+c.files)
		assert.Contains(t, findingTitled(t, result, "Sigma: Mine").SeverityReason, c.want)
	}
}

func TestAnAnswerRestsOnASigmaRulesTagsOnlyIfNothingElseAnswers(t *testing.T) {
	tagged := func(tactic string) *finding.Result {
		return intrudedWith(t, "-- both sigma.yml --\ntitle: Mine\ntags: [attack.t1033, attack."+tactic+"]\n"+
			"logsource: {product: linux, category: process_creation}\ndetection: {s: {Image|endswith: /who}, condition: s}\n"+
			"-- both /var/log/auth.log at=14:05 --\n{t} h sudo: bo : TTY=pts/1 ; PWD=/ ; USER=root ; COMMAND=/usr/bin/who\n")
	}
	for tactic, question := range map[string]string{"initial-access": "how_compromised", "privilege-escalation": "privilege_escalation"} {
		result := tagged(tactic)
		match := findingTitled(t, result, "Sigma: Mine")
		assert.Contains(t, match.Description, "The stage shown comes from the rule's own ATT&CK tags.")
		assert.Equal(t, finding.Yes, result.Answers[question].Answer)
		assert.NotContains(t, result.Answers[question].Findings, match.ID)
	}
	result := tagged("impact")
	assert.Contains(t, result.Answers["significant_behaviors"].Detail, "Sigma: Mine. This rests only on Sigma matches")
	assert.NotContains(t, result.Summary, "impact")
}

func TestAUsualLoginSaysWhichTestItsSourcePassed(t *testing.T) {
	const job = "-- /etc/cron.d/report at=09:10 --\n0 1 * * * root /usr/bin/uptime\n"
	found := findingTitled(t, resultWith(t, job), "Cron job")
	assert.Contains(t, found.SeverityReason, "trusted because that source logged in on 10 different days.")
	assert.Contains(t, found.Description, "/etc/cron.d/report was last changed during the login of ana")

	s := site{}
	s.login("web", -10*time.Hour, "bo", office, time.Minute)
	s.login("web", 0, "bo", office, time.Hour)
	s.typed("web", "bo", time.Minute, "crontab -e")
	analysis, _ := s.examine(t)
	assert.Contains(t, findingTitled(t, analysis.Result, "A command of bo").SeverityReason,
		"trusted because that source logged in 2 times over 10 hours, and the logs hold too little from before then to show that it was new.")
}

func TestAListOfCommandsHasOneAccountAndIsDatedIfItsCommandsAre(t *testing.T) {
	const files = `-- both /var/log/auth.log at=14:02 --
{t} h sudo: bo : TTY=pts/1 ; PWD=/ ; USER=cy ; COMMAND=/usr/bin/uptime
-- both /var/log/auth.log at=14:10 --
{t} h sshd[60]: Accepted password for cy from 203.0.113.9 port 2 ssh2
-- both /var/log/auth.log at=14:20 --
{t} h sshd[60]: pam_unix(sshd:session): session closed for user cy
-- both /home/cy/.bash_history at=14:20 --
exit
-- both /root/.bash_history at=14:25 --
ls /srv
-- both /home/bo/.bash_history at=14:05 --
#{unix}
hostname
`
	result := intrudedWith(t, files)
	ofBo := findingTitled(t, result, "Commands run as bo")
	require.NotNil(t, ofBo.Time)
	assert.Equal(t, "14:05", ofBo.Time.Format("15:04"))
	assert.NotContains(t, findingTitled(t, result, "Commands run as root").Description, "hostname")
	assert.Contains(t, findingTitled(t, result, "Commands run as cy").Description, "during the login of cy")
}

func TestACompromisedHostsReportSaysWhatCouldNotBeChecked(t *testing.T) {
	partial := intrudedWith(t, "")
	assert.Contains(t, strings.Join(partial.Assumptions, "\n"), "The evidence lacks the system's programs (/usr/bin, /usr/sbin, /bin and /sbin), so a replaced program")
	assert.Subset(t, stepsOf(partial), []string{"collect the system's programs and the package database", "collect network records"})
	assert.Contains(t, partial.Answers["pivot_needed"].Detail, "an intruder was on the host, and could have acted without leaving a record")

	whole := intrudedWith(t, "-- both /usr/bin/ls package mode=755 --\n\\x7fELF\n")
	assert.NotContains(t, strings.Join(whole.Assumptions, "\n"), "replaced program")
	assert.NotContains(t, stepsOf(whole), "collect the system's programs and the package database")
}

func TestTheReportHasTheHashOfWhatWasHandedIn(t *testing.T) {
	c := writeCase(t, readHost(t, &txtar.Archive{}))
	archive, err := os.ReadFile(c.Evidence[0])
	require.NoError(t, err)
	assert.Contains(t, string(analyze(t, c).files["report.html"]), fmt.Sprintf("%x", sha256.Sum256(archive)))
}

func TestTheLabsFindingsCiteAndNameWhatTheyClaim(t *testing.T) {
	result := rightResult{verdict: finding.Compromised}.check(t, Case{Evidence: []string{besideSamples(t, "corpus/lab/compromised.tar.xz")}})
	job := findingTitled(t, result, "Cron job: /etc/cron.d/cache-sync")
	assert.Contains(t, job.Description, "Process records show")
	assert.True(t, slices.ContainsFunc(job.Citations, func(c finding.Citation) bool { return strings.Contains(c.Quote, "type=SYSCALL") }))
	assert.Contains(t, titles(result, finding.Medium), "Commands run as www-data (part 2)")
	for _, f := range result.Findings {
		if f.Title == "Commands run as svcbackup" {
			assert.Contains(t, f.Description, "the login of svcbackup")
		}
	}
}
