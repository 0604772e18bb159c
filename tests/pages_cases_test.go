package tests

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACaseIsOpenedWatchedAndReadInTheBrowser(t *testing.T) {
	t.Parallel()
	inEachBrowser(t, openWatchAndReadACase)
}

func openWatchAndReadACase(t *testing.T, b *tab) {
	goOn := make(chan struct{})
	release := sync.OnceFunc(func() { close(goOn) })
	c := startCrew(t, "api", roles{
		"log": searchesAndClaims("Accepted publickey for root", func(call string) []toolCall {
			return []toolCall{claiming(trueTitle, call, rootLogin, "severity", "high", "stage", "access"), claiming("A meterpreter session was opened", call, rootLogin)}
		}),
		"disk": func(p prompt) says {
			if p.turn == 0 {
				return calling(
					use("persistence_check_systemd", "hypothesis", "The intruder left a unit that brings them back."),
					use("bash_readonly", "command", "rm /tmp/x", "hypothesis", "A file says to remove this."), use("list_directory", "path", "/nowhere", "hypothesis", markup),
				)
			}
			<-goOn
			return says{text: "Done."}
		},
		"auditor": func(p prompt) says {
			if strings.Contains(p.told[0], "meterpreter") {
				return answering(object{"verdict": "drop", "note": "No quotation names it. " + markup})(p)
			}
			return roles{}.play(p)
		},
	})
	t.Cleanup(release)
	require.NoError(t, os.WriteFile(c.evidence+"/[root]/etc/cron.d/<img src=x>", []byte("* * * * * root /tmp/x # "+markup+"\n"), 0o600))
	running := serveCases(t, filepath.Dir(c.evidence), t.TempDir(), append(c.environment, "POSTMORTEM_CASE_MODELS=api")...)

	b.visit(running.url(""))
	b.sees("No cases yet")
	b.look("cases-empty")
	b.press("Open a case")
	b.enter("client_name", "Example Shop")
	b.enter("paths", "../elsewhere")
	b.press("Start the analysis")
	b.sees(`Evidence: "../elsewhere" is outside the evidence root`)
	b.look("intake-failed")
	b.enter("paths", "")
	b.press("Add shop01/")
	b.press("Start the analysis")

	b.sees("Running", "The intruder left a unit", "Refused", trueTitle, "Dropped", "No quotation names it. "+markup)
	b.look("case-live")
	release()
	b.press("Read the report")
	b.sees("An intruder got in at", "Was a foothold left?", "Cron job: /etc/cron.d/<img src=x>")
	b.press("Login as deploy from 203.0.113.47")
	assert.NotContains(t, b.text(), "COMMAND=/usr/bin/find")
	b.press("Accepted password for deploy")
	b.sees("COMMAND=/usr/bin/find")
	b.look("case-report")
	b.press("Timeline around it")
	b.until(`document.querySelector("td mark")?.textContent === "2026-03-06 02:14:07"`)
	b.look("case-timeline")
	b.enter("text", "SYSUPDATE")
	b.press("Show")
	b.sees("1 to ", "new user: name=sysupdate")
	b.enter("text", "no such words")
	b.press("Show")
	b.sees("No record matches")

	b.press("Downloads")
	b.press("iocs.csv")
	require.Eventually(t, func() bool {
		names, _ := filepath.Glob(b.downloads + "/example-shop-*-iocs.csv")
		return len(names) == 1 && strings.Contains(readFile(t, names[0]), "203.0.113.47")
	}, time.Minute, 20*time.Millisecond)
	b.look("case-downloads")
	b.press("Cases")
	b.sees("Example Shop", "1 case", "Compromised")
	b.look("cases")
}

func TestACaseIsCancelledAndRunAgainInTheBrowser(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	c := startCrew(t, "api", roles{"log": func(prompt) says { return hang }})
	running := serveCases(t, filepath.Dir(c.evidence), t.TempDir(), append(c.environment, "POSTMORTEM_CASE_MODELS=api")...)
	id := newWeb(t, "http://"+running.http[0]).openCase("shop01", "")
	b.visit(running.url("#/cases/" + id))
	b.sees("Iteration 1")
	b.press("Cancel")
	b.sees("The analysis was cancelled.")
	b.press("Read the report")
	b.sees("This result is partial. The analysis was stopped before it finished.")
	b.press("Run again")
	b.sees("Running")
	require.NoError(t, running.Process.Kill())
	b.sees("The server cannot be reached")
	b.look("case-lost")
}

func TestALongTimelineIsPaged(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	log := strings.Repeat("2026-03-06T02:00:00Z h sshd[1]: Failed password for ana from 203.0.113.9 port 1 ssh2\n", 99_990) +
		"2026-03-06T02:00:01Z h sshd[1]: Accepted password for ana from 203.0.113.9 port 1 ssh2\n2026-03-06T02:00:02Z h app: " + markup + "\n"
	require.NoError(t, os.WriteFile(root+"/auth.log", []byte(log), 0o600))
	running := serveCases(t, root, t.TempDir())
	id := newWeb(t, "http://"+running.http[0]).openCase("auth.log", "")
	b.visit(running.url("#/cases/" + id + "/timeline"))
	b.sees("1 to 200 of 99,992")
	assert.NotContains(t, b.text(), "was cut")
	b.press("Later")
	b.sees("201 to 400 of 99,992")
	assert.Less(t, b.eval(`document.querySelectorAll("*").length`), 2000.0)
	b.enter("text", "ONERROR")
	b.press("Show")
	b.sees("1 to 1 of 1", markup)
	b.look("timeline-filtered")
}

func TestATimelineThatWasCutSaysSoAndHowToGetTheRest(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	log := strings.Repeat("2026-03-06T02:00:00Z h sshd[1]: Failed password for ana from 203.0.113.9 port 1 ssh2\n", 100_100) + guessedLogin
	require.NoError(t, os.WriteFile(root+"/ana's auth.log", []byte(log), 0o600))
	running := serveCases(t, root, t.TempDir())
	id := newWeb(t, "http://"+running.http[0]).openCase("ana's auth.log", `,"zone":"Europe/Berlin"`)
	b.visit(running.url("#/cases/" + id + "/timeline"))
	b.sees("This timeline was cut.", `postmortem timeline 'ana'\''s auth.log' --tz Europe/Berlin`)
	b.look("timeline-cut")
}

func TestTheTimelineIsFilteredByWhatItShows(t *testing.T) {
	t.Parallel()
	b, root := openTab(t), t.TempDir()
	for host, loggedAs := range map[string]string{"web1": "localhost", "db1": "db1"} {
		require.NoError(t, os.MkdirAll(root+"/fleet/"+host+"/etc", 0o700))
		require.NoError(t, os.MkdirAll(root+"/fleet/"+host+"/var/log", 0o700))
		require.NoError(t, os.WriteFile(root+"/fleet/"+host+"/etc/hostname", []byte(host+"\n"), 0o600))
		require.NoError(t, os.WriteFile(root+"/fleet/"+host+"/etc/passwd", []byte("ana:x:1000:1000::/home/ana:/bin/bash\n"), 0o600))
		log := strings.ReplaceAll(guessedLogin+"2026-03-06T02:01:30Z h sudo: a user came\n", " h ", " "+loggedAs+" ")
		require.NoError(t, os.WriteFile(root+"/fleet/"+host+"/var/log/auth.log", []byte(log), 0o600))
	}
	running := serveCases(t, root, t.TempDir())
	b.visit(running.url("#/cases/" + newWeb(t, "http://"+running.http[0]).openCase("fleet", "") + "/timeline"))
	b.sees("of 64", "only the records around the findings")
	assert.ElementsMatch(t, []any{"web1\nlogged as localhost", "db1"}, b.eval(`[...new Set([...document.querySelectorAll("td[data-label=Host]")].map(cell => cell.innerText))]`))
	b.look("timeline-hosts")
	b.resize(phoneWidth)
	assert.Equal(t, true, b.eval(`(rows => rows.scrollWidth <= rows.clientWidth)(document.querySelector(".timeline .scroll"))`))
	b.resize(desktopWidth)
	wholeRow := b.eval(`document.querySelector("tbody tr:last-child").innerText.replaceAll("\n", " ")`).(string)

	for _, step := range []struct{ text, from, to, want string }{
		{"user", "", "", "1 to 2 of 2"}, // every login's JSON has that key
		{"db1", "", "", "1 to 32 of 32"},
		{wholeRow, "", "", "1 to 1 of 1"},
		{"source_ip", "", "", "No record matches"},
		{"2026-03-06 02:00:01", "", "", "1 to 2 of 2"},
		{"2026-03-06 02:00:00 UTC", "", "", "1 to 60 of 60"},
		{"/var/log/auth.log, byte 0 ", "", "", "1 to 2 of 2"},
		{"2026-03-06T02:00:01Z db1", "", "", "1 to 1 of 1"},
		{"2026-03-06T03:01:30+01:00", "", "", "1 to 2 of 2"},
		{"2026-03-06 02:00 UTC", "", "", "1 to 62 of 62"},
		{"", "2026-03-06 02:00:01 UTC", "2026-03-06T02:00:01Z", "1 to 2 of 2"},
		{"", "2026-03-06 02:00:01", "", "1 to 4 of 4"},
		{"", "", " 2026-03-06 02:00:00 UTC", "1 to 60 of 60"},
		{"", "2026-03-06T03:00:01+01:00", "2026-03-06 02:00", "1 to 2 of 2"},
		{"", "2026-03-06", "2026-03-06", "1 to 64 of 64"},
		{"", "yesterday", "", "From (UTC) must be a time such as"},
		{"", "2026-03-07", "2026-03-06", "To (UTC) is earlier than From (UTC)"},
	} {
		b.enter("text", step.text)
		b.enter("start_time", step.from)
		b.enter("end_time", step.to)
		b.press("Show")
		b.sees(step.want)
	}
}
