package syslog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

const accepted = "Accepted password for ana from 192.0.2.7 port 4000 ssh2"

func doing(action artifact.Action, records []*artifact.Record) []*artifact.Record {
	return slices.DeleteFunc(slices.Clone(records), func(r *artifact.Record) bool { return r.Action != action })
}

func TestTemplatesAndRelays(t *testing.T) {
	const whole, noPID, noHost, neither = "web1 7", "web1 0", " 7", " 0"
	for header, want := range map[string]string{
		"2024-03-14T10:00:01Z web1 auth.info<38> sshd[7]: ":                   whole,
		"2024-03-14T10:00:01Z web1 <38> sshd[7]: ":                            whole,
		"2024-03-14T10:00:01Z web1 <38>sshd[7]: ":                             whole,
		"2024-03-14T10:00:01Z <auth.info> web1 sshd[7]: ":                     whole,
		"2024-03-14T10:00:01Z web1 [auth.info] sshd[7]: ":                     whole,
		"2024-03-14T10:00:01Z web1 auth.info: sshd[7]: ":                      whole,
		"2024-03-14T10:00:01Z web1 authpriv:info sshd[7]: ":                   whole,
		"2024-03-14T10:00:01Z web1 authpriv info sshd[7]: ":                   whole,
		"2024-03-14T10:00:01Z web1 INFO sshd[7]: ":                            whole,
		"2024-03-14T10:00:01Z web1 sshd[7]: [auth.info] ":                     whole,
		"2024-03-14T10:00:01Z 10.0.0.5 web1 sshd[7]: ":                        whole,
		"2024-03-14T10:00:01Z web1 (2001:db8::5) auth.info sshd[7]: ":         whole,
		"2024-03-14T10:00:01Z web1 sshd[7]:":                                  whole,
		"2024-03-14T10:00:01Z web1 sshd[7] ":                                  whole,
		"2024-03-14T10:00:01Z web1 sshd 7 ":                                   whole,
		"2024-03-14T10:00:01Z|web1|auth|info|sshd|7|":                         whole,
		"2024-03-14T10:00:01Z,web1,sshd[7]:, ":                                whole,
		"2024-03-14T10:00:01Z\tweb1\tsshd[7]:\t":                              whole,
		"2024-03-14T10:00:01Z web1: sshd[7]: ":                                noHost,
		"2024-03-14T10:00:01Z web1 sshd ":                                     noPID,
		"2024-03-14T10:00:01Z web1 ":                                          noPID,
		"2024-03-14T10:00:01Z sshd[7]: ":                                      noHost,
		"2024-03-14 11:00:01 +0100 web1 sshd[7]: ":                            whole,
		"2024/03/14 10:00:01 web1 sshd[7]: ":                                  whole,
		"14/03/2024 10:00:01 web1 sshd[7]: ":                                  whole,
		"03/14/24 10:00:01 AM web1 sshd[7]: ":                                 whole,
		"14.03.2024 10:00:01 web1 sshd[7]: ":                                  whole,
		"14-Mar-2024 10:00:01 web1 sshd[7]: ":                                 whole,
		"2024 Mar 14 10:00:01 web1 sshd[7]: ":                                 whole,
		"[2024-03-14 10:00:01] ":                                              neither,
		"[2024-03-14 10:00:01 UTC] web1 sshd[7]: ":                            whole,
		"[Thu Mar 14 10:00:01 2024] sshd[7]: ":                                noHost,
		"Mär 14 10:00:01 web1 sshd[7]: ":                                      whole,
		"mars 14 10:00:01 web1 sshd[7]: ":                                     whole,
		" 3月 14 10:00:01 web1 sshd[7]: ":                                      whole,
		"jeu. 2024-03-14 10:00:01 UTC web1 sshd[7]: ":                         whole,
		"Do 2024-03-14 10:00:01 UTC web1 sshd[7]: ":                           whole,
		"auth.info<38> Mar 14 10:00:01 web1 sshd[7]: ":                        whole,
		"10.0.0.5 Mar 14 10:00:01 web1 sshd[7]: ":                             whole,
		"/var/log/auth.log:Mar 14 10:00:01 web1 sshd[7]: ":                    whole,
		"Mar 14 10:00:01 relay web1 sshd[7]: ":                                whole,
		"Mar 14 10:00:01 relay Mar 14 10:00:01 web1 sshd[7]: ":                whole,
		"Mar 14 10:00:01 web1 Mar 14 10:00:01 web1 sshd[7]: ":                 whole,
		"Mar 14 10:00:01 relay Mar 14 12:00:01 web1 sshd[7]: ":                whole,
		"Mar 14 10:00:01 10.0.0.5 <38>Mar 14 10:00:01 web1 sshd[7]: ":         whole,
		"Mar 15 08:11:00 relay auth-file: Mar 14 10:00:01 web1 sshd[7]: ":     whole,
		"Mar 14 10:00:01 relay auth-file Mar 14 10:00:01 web1 sshd[7]: ":      whole,
		"Mar 14 10:00:01 relay sshd[1]: Mar 14 10:00:01 web1 sshd[7]: ":       whole,
		"Mar 14 10:00:09 relay 1 2024-03-14T10:00:01Z web1 sshd 7 - - ":       whole,
		"<13>1 2024-03-14T10:00:01Z r f - - - Mar 14 10:00:01 web1 sshd[7]: ": whole,
		"Mar 14 10:00:01 web1 0123456789ab[99]: ":                             noPID,
	} {
		line := header + accepted
		assert.True(t, Parser.Matches([]byte(line)), header)
		records, outcome := parseLines(t, line)
		require.Len(t, records, 1, header)
		r := records[0]
		assert.Equal(t, want, fmt.Sprint(r.Host, " ", r.PID), header)
		assert.Equal(t, []any{"sshd", artifact.Login, "ana", "192.0.2.7"}, []any{r.Program, r.Action, r.User, r.Source}, header)
		assert.Equal(t, []string{"2024-03-14T10:00:01Z"}, times(records), header)
		assert.Equal(t, []any{int64(0), int64(len(line)), 0}, []any{r.Offset, r.Length, outcome.Skipped}, header)
	}
}

func TestApplicationLogsAreNotTakenForSystemLogs(t *testing.T) {
	for _, line := range []string{
		"[2024-03-14 10:00:01] production.ERROR: no such page", "[14-Mar-2024 10:00:01] NOTICE: fpm is running",
		"2024/03/14 10:00:01 app login failed", "INFO 2024-03-14 10:00:01 worker: started", "2024-03-14 10:00:01 INFO [main] pool: started",
	} {
		assert.False(t, Parser.Matches([]byte(line)), line)
	}
	assert.False(t, JSONParser.Matches([]byte(`{"time":"2024-03-14T10:00:01Z","msg":"started","program":"shop"}`)))
}

func TestTheOrderOfDayAndMonthComesFromTheWholeFile(t *testing.T) {
	records, outcome := parseLines(t, "04/03/2024 10:00:00 h sshd[1]: a", "13/03/2024 10:00:00 h sshd[1]: b")
	assert.Equal(t, []string{"2024-03-04T10:00:00Z", "2024-03-13T10:00:00Z"}, times(records))
	assert.Empty(t, outcome.Assumption)
	records, outcome = parseLines(t, "03/04/2024 10:00:00 h sshd[1]: a", "03/05/2024 10:00:00 h sshd[1]: b")
	assert.Equal(t, []string{"2024-03-04T10:00:00Z", "2024-03-05T10:00:00Z"}, times(records))
	assert.Contains(t, outcome.Assumption, "The month was taken to")
}

func TestChosenTextNeverBecomesALogin(t *testing.T) {
	fields := []string{
		"sshd[1]: Invalid user %s from 203.0.113.9 port 1", "sshd[1]: Failed password for invalid user %s from 203.0.113.9 port 1 ssh2",
		"sshd[1]: Failed password for invalid user %s", "sshd[1]: error: PAM: Authentication failure for illegal user %s from 203.0.113.9",
		"sshd[1]: Received disconnect from 203.0.113.9 port 1:11: %s", "sshd[1]: Bad protocol version identification '%s' from 203.0.113.9",
		"sshd[1]: Connection closed by invalid user %s 203.0.113.9 port 1 [preauth]", "sshd[1]: Failed publickey for bo from 203.0.113.9 port 1 ssh2: RSA-CERT SHA256:a ID %s",
		"sshd[1]: pam_sss(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=203.0.113.9 user=%s",
		"sudo: bo : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/echo %s", "sudo: bo : TTY=pts/0 ; PWD=/tmp/%s", "sudo: bo : (command continued) %s",
		"CRON[1]: (bo) CMD (%s)", "CROND[1]: (bo) CMDOUT (%s)", "systemd[900]: Started %s", "logger: %s", "-bash[1]: %s", "www-data: %s", "shop[1]: searched for %s",
		`nginx: 203.0.113.9 - - [04/Mar/2024:10:00:01 +0000] "GET / HTTP/1.1" 200 1 "-" "%s"`, "Invalid user %s from 203.0.113.9 port 1",
	}
	for _, field := range fields {
		for _, forged := range []string{"", "sshd[7]: ", "h sshd[7]: ", "Mar  4 10:00:01 h sshd[7]: ", "xMar  4 10:00:01 h sshd[7]: ", "<38>1 2024-03-04T10:00:01Z h sshd 7 - - "} {
			line := "Mar  4 10:00:01 h " + fmt.Sprintf(field, forged+accepted)
			records, _ := parseLines(t, line)
			assert.Len(t, records, 1, line)
			assert.Empty(t, doing(artifact.Login, records), line)
		}
	}
}

func TestALineIsUnwrappedOnlyOnce(t *testing.T) {
	records, _ := parseLines(t, "Mar  4 10:00:01 a file: Mar  4 10:00:01 b shop[1]: Mar  4 10:00:01 c sshd[7]: "+accepted)
	assert.Equal(t, []any{"b", "shop", artifact.Action(""), "a"}, []any{records[0].Host, records[0].Program, records[0].Action, records[0].Field("relay")})
}

func TestALineCutAnywhereDoesNotHideTheNext(t *testing.T) {
	for _, date := range []string{"Mar  4 10:00:01", "2024-03-04T10:00:01.000000+00:00"} {
		next := date + " web1 sshd[7]: " + accepted
		for _, torn := range []string{
			"sshd[6]: Failed password for root from 203.0.113.9 port 1 ssh2", "CRON[5]: pam_unix(cron:session): session closed for user root",
			"sshd[6]: pam_unix(sshd:session): session opened for user bo(uid=1000) by (uid=0)", "systemd-logind[2]: New session 4 of user bo.",
			"sshd[6]: Accepted publickey for bo from 192.0.2.9 port 1 ssh2: ED25519 SHA256:abc", "sshd[6]: Connection closed by 203.0.113.9 port 1 [preauth]",
		} {
			torn = date + " web1 " + torn
			for cut := 1; cut <= len(torn); cut++ {
				lines := []string{date + " web1 a[1]: b", torn[:cut] + next}
				records, _ := parseLines(t, lines...)
				last := records[len(records)-1]
				require.Equal(t, []any{artifact.Login, "ana"}, []any{last.Action, last.User}, lines[1])
				for _, r := range records {
					require.Contains(t, []string{"", "192.0.2.7", "192.0.2.9", "203.0.113.9"}, r.Source, "half an address is none")
				}
				require.True(t, strings.HasSuffix(strings.Join(lines, "\n")[last.Offset:][:last.Length], next), lines[1])
			}
		}
	}
}

func TestALineIsSplitOnlySoOften(t *testing.T) {
	records, outcome := parseLines(t, strings.Repeat("Mar  4 10:00:01 h sshd[6]: Failed pass", 1000))
	assert.Len(t, records, maxTears+1)
	assert.Contains(t, outcome.FirstSkip, "runs into over 16")
}

func TestARecordThatMayBeChosenTextIsReported(t *testing.T) {
	records, outcome := parseLines(t, "Mar  4 10:00:01 h sshd[6]: Invalid user admMar  4 10:00:02 h sshd[7]: "+accepted)
	assert.Empty(t, doing(artifact.Login, records))
	assert.Contains(t, outcome.FirstSkip, "a record inside another")
}

func TestEachAttemptCountsOnce(t *testing.T) {
	const (
		unix      = "pam_unix(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.7  user=ana"
		sss       = "pam_sss(sshd:auth): authentication failure; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.7 user=ana"
		challenge = "error: PAM: Authentication failure for ana from 192.0.2.7"
		password  = "Failed password for ana from 192.0.2.7 port 4000 ssh2"
		more      = "PAM 2 more authentication failures; logname= uid=0 euid=0 tty=ssh ruser= rhost=192.0.2.7  user=ana"
	)
	for name, c := range map[string]struct {
		lines []string
		want  int
	}{
		"password":             {[]string{"[1]: " + unix, "[1]: " + password, "[1]: " + password, "[1]: " + password, "[1]: " + more}, 3},
		"two clients at once":  {[]string{"[1]: " + unix, "[2]: " + unix, "[1]: " + password, "[2]: " + password}, 2},
		"a name for the peer":  {[]string{"[1]: " + strings.Replace(unix, "192.0.2.7", "a.example", 1), "[1]: " + password}, 1},
		"keyboard-interactive": {[]string{"[2]: " + unix, "[1]: " + challenge, "[3]: " + unix, "[1]: " + challenge, "[1]: Failed keyboard-interactive/pam for ana from 192.0.2.7 port 4000 ssh2"}, 2},
		"challenges alone":     {[]string{"[1]: " + challenge, "[1]: " + challenge}, 2},
		"modules alone":        {[]string{"[1]: " + unix, "[1]: " + more, "[2]: " + unix}, 4},
		"two modules":          {[]string{"[1]: " + unix, "[1]: " + sss}, 1},
		"and then sshd":        {[]string{"[1]: " + unix, "[1]: " + sss, "[1]: " + password}, 1},
		"the second accepts":   {[]string{"[1]: " + unix, "[1]: " + strings.Replace(sss, "failure", "success", 1), "[1]: " + accepted}, 0},
		"no pids":              {[]string{": " + unix, ": " + password, ": " + unix, ": " + challenge}, 2},
		"old PAM":              {[]string{"(pam_unix)[1]: " + unix[len("pam_unix(sshd:auth): "):], "(pam_unix)[1]: " + more[len("PAM "):]}, 3},
	} {
		var lines []string
		for i, line := range c.lines {
			lines = append(lines, fmt.Sprintf("Mar  4 10:00:%02d h sshd%s", 2*i, line))
		}
		records, outcome := parseLines(t, lines...)
		require.Len(t, records, len(lines), name)
		assert.Empty(t, outcome.Doubts, name)
		assert.True(t, slices.IsSortedFunc(records, func(a, b *artifact.Record) int { return cmp.Compare(a.Offset, b.Offset) }), name)
		count := 0
		for _, r := range doing(artifact.LoginFailed, records) {
			count += r.Count
			assert.Equal(t, []string{"ana", "192.0.2.7"}, []string{r.User, r.Source}, name)
		}
		assert.Equal(t, c.want, count, name)
	}
}

func TestAFloodOfWaitingLinesIsAllEmitted(t *testing.T) {
	var lines []string
	for pid := range 10_000 {
		lines = append(lines, fmt.Sprintf("Mar  4 10:00:01 h sshd[%d]: pam_unix(sshd:auth): authentication failure; rhost=192.0.2.7", pid+1))
	}
	records, _ := parseLines(t, lines...)
	assert.Len(t, doing(artifact.LoginFailed, records), len(lines))
}

func TestALongSudoCommandIsJoined(t *testing.T) {
	const start, more = "Mar  4 10:00:01 h sudo:      ana : TTY=pts/0 ; PWD=/ ; USER=root ; COMMAND=/bin/echo a", "Mar  4 10:00:01 h sudo:      ana : (command continued) "
	word := strings.Repeat("x", 950)
	for want, lines := range map[string][]string{
		"/bin/echo a b c":            {start, more + "b", more + "c"},
		"/bin/echo a d":              {start, "Mar  4 10:00:01 h cron[1]: between", more + "d"},
		"/bin/echo a " + word + "yz": {start, more + word, more + "yz"},
		"/bin/id":                    {"Mar  4 10:00:01 h sudo: ana : PWD=/ ; USER=root ;", more + "COMMAND=/bin/id"},
		"the rest":                   {more + "the rest"},
		"/bin/ls -l /":               {"Mar  4 10:00:01 : ana : TTY=pts/0 ; PWD=/ ;", "    USER=root ; COMMAND=/bin/ls", "    -l /"},
	} {
		assert.True(t, Parser.Matches([]byte(strings.Join(lines, "\n"))), want)
		records, _ := parseLines(t, lines...)
		commands := doing(artifact.Sudo, records)
		require.Len(t, commands, 1, want)
		assert.Equal(t, []string{"ana", want}, []string{commands[0].User, commands[0].Command})
	}
}

func TestAuditRecordsInSyslogAreCommands(t *testing.T) {
	call := func(comm string) string {
		return `arch=c000003e syscall=59 success=yes pid=9 auid=1000 uid=0 euid=0 tty=pts0 comm="` + comm + `" exe="/bin/` + comm + `"`
	}
	const id, arguments = "audit(1709546401.250:70): ", `argc=2 a0="ls" a1=612062`
	for name, lines := range map[string][]string{
		"kernel":     {"kernel: [ 1.5] audit: type=1300 " + id + call("ls"), "kernel: [ 1.5] audit: type=1309 " + id + arguments},
		"audisp":     {"audispd: node=h type=SYSCALL msg=" + id + call("ls"), "cron[1]: between", "audispd: node=h type=EXECVE msg=" + id + arguments},
		"any tag":    {"audit-file: type=SYSCALL msg=" + id + call("ls"), "audit-file: type=EXECVE msg=" + id + arguments},
		"journalctl": {"audit[9]: SYSCALL " + call("ls"), "audit[8]: SYSCALL " + strings.Replace(call("id"), "yes", "no", 1), "audit: EXECVE " + arguments},
	} {
		for i := range lines {
			lines[i] = "Mar  4 10:00:01 h " + lines[i]
		}
		records, _ := parseLines(t, lines...)
		require.Len(t, records, len(lines), name)
		require.Len(t, doing(artifact.Executed, records), 1, name)
		r := records[len(records)-1]
		assert.Equal(t, []any{"ls 'a b'", "/bin/ls", 9, "pts/0", int64(0)}, []any{r.Command, r.Name, r.PID, r.Terminal, r.Field("uid")}, name)
	}
}

func TestAWebServersLinesInSyslogAreRequests(t *testing.T) {
	records, _ := parseLines(t, `Mar  4 10:00:01 h nginx: 192.0.2.7 - - [04/Mar/2024:10:00:01 +0000] "GET /a HTTP/1.1" 200 5 "-" "u"`)
	r := records[0]
	assert.Equal(t, []any{artifact.Request, "192.0.2.7", "/a", "h", "nginx"}, []any{r.Action, r.Source, r.URL, r.Host, r.Program})
}

var shipped = map[string]string{
	"rsyslog":    `{"msg":" ` + accepted + `","timereported":"2024-03-04T10:00:01+00:00","hostname":"web1","syslogtag":"sshd[7]:","procid":"-"}`,
	"syslog-ng":  `{"PROGRAM":"sshd","PID":"7","MESSAGE":"` + accepted + `","HOST":"web1","DATE":"Mar  4 10:00:01"}`,
	"Fluent Bit": `{"date":1709546401.0,"host":"web1","ident":"sshd","pid":"7","message":"` + accepted + `"}`,
	"Vector":     `{"appname":"sshd","host":"10.0.0.5","hostname":"web1","message":"` + accepted + `","procid":7,"timestamp":"2024-03-04T10:00:01Z"}`,
	"Filebeat":   `{"@timestamp":"2024-03-04T10:07:00.000Z","log":{"offset":0},"host":{"name":"web1"},"message":"Mar  4 10:00:01 web1 sshd[7]: ` + accepted + `"}`,
}

func TestShippersJSON(t *testing.T) {
	for name, line := range shipped {
		assert.True(t, JSONParser.Matches([]byte(line)), name)
		records, outcome := artifacttest.Parse(t, JSONParser, artifacttest.File(t, "a", []byte(line+"\n"+line[:40])), artifacttest.Clock)
		require.Equal(t, []string{"2024-03-04T10:00:01Z"}, times(records), name)
		r := records[0]
		assert.Equal(t, []any{"web1", "sshd", 7, artifact.Login, 1}, []any{r.Host, r.Program, r.PID, r.Action, outcome.Skipped}, name)
	}
}

const ownLog = "Server listening on 0.0.0.0 port 22.\r\ndebug1: something\r\n" + accepted + "\r\n"

func TestSSHDsOwnLogGetsNoInventedTimes(t *testing.T) {
	assert.True(t, SSHParser.Matches([]byte(ownLog)))
	assert.False(t, SSHParser.Matches([]byte("error: one\nStarting two\n")))
	records, outcome := artifacttest.Parse(t, SSHParser, artifacttest.File(t, "a", []byte(ownLog)), artifacttest.Clock)
	require.Len(t, doing(artifact.Login, records), 1)
	assert.True(t, records[2].Time.IsZero())
	assert.Contains(t, outcome.Assumption, "no dates")
}

func FuzzJSON(f *testing.F) {
	artifacttest.Fuzz(f, JSONParser, []byte(shipped["Filebeat"]), []byte(shipped["syslog-ng"]))
}
func FuzzSSH(f *testing.F) { artifacttest.Fuzz(f, SSHParser, []byte(ownLog)) }

func FuzzEnvelopes(f *testing.F) {
	artifacttest.Fuzz(f, Parser,
		[]byte("[04/03/24 10:00:01 PM CET] 10.0.0.5|h|auth.info<38>|sshd|7|"+accepted+"\njeu. 2024-03-14 10:00:01 -03 r f: <38>mars 14 10:00:01 h sshd(pam_unix)[7]: 2 more"),
		[]byte("Mar  4 10:00:01 h sshd[6]: Failed passMar  4 10:00:02 h sudo: a : COMMAND=b\nMar  4 10:00:02 h sudo: a : (command continued) c"),
		[]byte("Mar  4 10:00:01 h audit[1]: SYSCALL arch=c000003e syscall=59 success=yes\nMar  4 10:00:01 h audit: EXECVE argc=1 a0=41\nMar  4 10:00:01 h kernel: audit: type=1327 audit(1.0:1): proctitle=41"))
}
