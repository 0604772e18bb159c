package tests

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const policyThatCheats = "keywords"

func TestACaseIsOpenedWatchedAndReadInTheBrowser(t *testing.T) {
	t.Parallel()
	b, goOn := openTab(t), make(chan struct{})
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
	b.sees("is outside the evidence root")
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
	b.enter("query", "SYSUPDATE")
	b.press("Show")
	b.sees("1 to ", "new user: name=sysupdate")
	b.enter("query", "no such words")
	b.press("Show")
	b.sees("No record holds that text")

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
	b.sees("The analysis was cancelled.", "Read the report")
	b.press("Run again")
	b.sees("Running")
	require.NoError(t, running.Process.Kill())
	b.sees("The server cannot be reached")
	b.look("case-lost")
}

func TestAnAnswerThatBreaksOffIsShownAsALostServer(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	target, err := url.Parse(serve(t).url(""))
	require.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/status") {
			breakOff.fault(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(front.Close)
	b.visit(front.URL + "/#/cases/any")
	b.sees("The server cannot be reached")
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
	b.press("Later")
	b.sees("201 to 400 of 99,992")
	assert.Less(t, b.eval(`document.querySelectorAll("*").length`), 2000.0)
	b.enter("query", "ONERROR")
	b.press("Show")
	b.sees("1 to 1 of 1", markup)
	b.look("timeline-filtered")
}

func TestAPersonPlaysAnEpisodeInTheBrowser(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "GRADER_TOKEN="+graderToken)
	var solution []object
	require.NoError(t, json.Unmarshal([]byte(postmortem(t, "export", "--task", "intrusion_easy", "--seed", "4", "--solution", "-").stdout), &solution))
	b.visit(running.url("#/cases"))
	b.sees("Cases are off", "--evidence-root")
	b.look("cases-off")
	b.press("Play")
	b.enter("seed", "4")
	b.look("play-start")
	b.press("Start")
	b.sees("CASE intrusion_easy", "actions left")
	steps := func(n int) { b.until(`document.querySelectorAll(".log figure").length === %s`, 1+n) }
	for i, action := range solution[:len(solution)-1] {
		b.enter("verb", strings.ToLower(action["action"].(string)))
		b.eval(`document.querySelectorAll(".actions input").forEach(field => field.value = "")`)
		for name, value := range action {
			if name != "action" {
				b.enter(name, fmt.Sprint(value))
			}
		}
		b.do(chromedp.KeyEvent("\r"))
		steps(i + 1)
	}
	b.press("More")
	steps(len(solution))
	picked := b.eval(`(value => (value.click(), value.textContent))([...document.querySelectorAll(".value")].findLast(e => e.textContent[0] === "/"))`)
	assert.Equal(t, []any{picked, "IOC_TYPE_PATH_TO_FILE"}, b.eval(`["ioc", "type"].map(name => document.querySelector("[name=" + name + "]").value)`))
	submitted := solution[len(solution)-1]
	for _, pivot := range list(submitted["pivots"]) {
		b.enter("ioc", at(pivot, "ioc").(string))
		b.enter("artifact", at(pivot, "artifact").(string))
		b.enter("type", "IOC_TYPE_"+at(pivot, "type").(string))
		b.enter("reason", markup)
		b.press("Add pivot")
	}
	b.visit(running.url("#/play"))
	steps(len(solution))
	b.look("play")
	b.enter("verdict", "VERDICT_"+strings.ToUpper(submitted["verdict"].(string)))
	b.press("Submit the case")
	b.sees("Score 1.000", "shown only to a grader", markup)
	assert.NotContains(t, b.text(), "The answer key")

	b.visit(running.url("#token=" + graderToken))
	b.sees("The answer key", "Hit")
	b.look("play-graded")
}

func TestRunsAreRankedComparedAndSteppedThroughInTheBrowser(t *testing.T) {
	t.Parallel()
	b, c := openTab(t), startCluster(t, "", "--tenant-rate", "1000000")
	runner, grader := c.token("team", "runner"), c.token("team", "grader")
	b.visit(c.url("#/runs"))
	b.sees("A token is needed")
	b.look("token")
	b.enter("token", runner)
	b.press("Use this token")
	b.sees("No scored runs yet")
	b.look("runs-empty")
	for _, args := range []string{"suite create weekly --task intrusion_easy,intrusion_medium --worlds 12", "eval --suite weekly", "eval --suite weekly --policy " + policyThatCheats} {
		done := postmortem(t, append(strings.Fields(args), "--server", c.grpc, "--token", runner)...)
		require.Zero(t, done.code, done.stderr)
	}
	_, err := c.as(runner).StartRun(t.Context(), "weekly", markup, "")
	require.NoError(t, err)

	b.visit(c.url("#/runs"))
	b.sees("weekly", markup, "0 of 24")
	assert.Regexp(t, `(?s)1\s+baseline.*\d\.\d+ to \d\.\d+.*2\s+`+policyThatCheats, b.text())
	b.look("runs")
	b.press("baseline")
	b.sees("The episodes are sealed")
	b.press("Give a grader's token")
	b.enter("token", grader)
	b.press("Use this token")
	b.sees("What it misses")
	b.press("Runs")
	b.press("Compare")
	b.sees("B better", "Persistence", "Where they differ most", "world ")
	b.look("compare")
	b.press("baseline")
	b.sees("What it misses", "A longer bar is worse")
	b.look("run")
	b.sees("intrusion_medium@1, world")
	episodes := list(b.eval(`[...document.querySelectorAll("a")].filter(a => a.textContent.includes("intrusion_medium@1, world")).map(a => a.href)`))
	b.press("intrusion_medium@1, world")
	// A suite's worlds are random, and the worst may have lost its points to honeypots alone.
	for _, next := range episodes[1:] {
		b.sees("Node by node")
		if strings.Contains(b.text(), "Missed") {
			break
		}
		b.visit(next.(string))
	}
	b.sees("CASE intrusion_medium", "The answer key", "Missed")
	b.press("Brief")
	b.do(chromedp.KeyEvent(kb.End))
	b.sees("SUBMIT: Case filed")
	b.look("trajectory")

	// A closed suite's episodes are open to a runner. Its answer keys are not.
	require.Zero(t, postmortem(t, "suite", "close", "weekly", "--server", c.grpc, "--token", grader).code)
	b.eval(`(sessionStorage.token = %s, dispatchEvent(new Event("hashchange")))`, runner)
	b.sees("shown only to a grader")
	assert.NotContains(t, b.text(), "The answer key")
}

func TestAPersonUsesTheShellInTheBrowser(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/play"))
	b.enter("tools", "shell")
	b.press("Start")
	b.sees("CASE intrusion_easy")
	b.enter("command", "echo '<b>' $((6 * 7))x")
	b.press("Go")
	b.sees("<b> 42x")
	b.look("play-shell")
}

// startView gives the address that postmortem view prints.
func startView(t *testing.T, args ...string) string {
	cmd := command(t, nil, append([]string{"view"}, args...)...)
	stdout, _ := cmd.StdoutPipe()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	address, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	return strings.TrimSpace(address)
}

func TestViewShowsARunsShellExclusionsAndMeasures(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(startView(t, absolute(t, "testdata/runs/v2/whole.jsonl")))
	b.sees("without t1053.003, balanced rules", "with the shell")
	b.press("a model (")
	b.sees("Right verdicts")
	b.look("view-balanced")
	b.press("seed 42")
	b.sees("cd /etc && head -2 passwd", "Recall 0.000, precision ", "The answer key")
}

func TestViewOpensRunFilesInTheBrowser(t *testing.T) {
	t.Parallel()
	b, folder := openTab(t), t.TempDir()
	for _, policy := range []string{"baseline", policyThatCheats} {
		done := postmortem(t, "eval", "--task", "intrusion_easy", "--seeds", "5-9", "--policy", policy, "--world-key", "k", "--out", filepath.Join(folder, policy+".jsonl"))
		require.Zero(t, done.code, done.stderr)
	}
	address := startView(t, folder+"/baseline.jsonl", filepath.Join(folder, policyThatCheats+".jsonl"), "--world-key", "k")
	bare, _, _ := strings.Cut(address, "#")
	b.visit(bare + "#/runs/file-1/0")
	b.sees("CASE intrusion_easy", "shown only to a grader")

	b.visit(address)
	b.sees("seeds 5–9", "baseline (baseline.jsonl)")
	assert.NotContains(t, b.text(), "Play")
	b.press("Compare")
	b.sees("Access", "seed 5")
	b.press("baseline (")
	b.press("seed 7")
	b.sees("The answer key", "Score ")
	b.press("Next")
	b.until(`/^(READ|SEARCH)/.test(document.querySelector(".view pre").textContent)`)
	b.look("view")
}

func TestThePagesBehindAProxyAndFromAnotherSite(t *testing.T) {
	t.Parallel()
	b, running := openTab(t), serve(t, "POSTMORTEM_ALLOWED_HOST=public.example", "POSTMORTEM_STORE=memory")
	target, _ := url.Parse(running.url(""))
	slow := make(chan struct{})
	proxy := httptest.NewServer(http.StripPrefix("/under", &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.SetURL(target); r.In.URL.Path == "/v1/tasks" {
				<-slow
			} else if r.In.Header.Get("Origin") != "" {
				r.Out.Header.Set("Origin", "https://public.example")
			}
		},
		Transport: &http.Transport{DisableKeepAlives: true},
	}))
	defer proxy.Close()
	b.visit(proxy.URL + "/under/")
	b.until(`document.querySelector(".loading") !== null`)
	b.look("loading")
	close(slow)
	b.press("Start")
	b.sees("CASE intrusion_easy")
	b.visit(proxy.URL + "/under/#/runs/none")
	b.sees("could not be loaded", "such run")
	b.look("failed")

	b.visit(strings.Replace(running.url(""), "127.0.0.1", "rebound.test", 1))
	b.sees("--allowed-host")
	assert.Equal(t, "refused", b.eval(`new Promise(end => Object.assign(new WebSocket(%s), {onopen: () => end("open"), onerror: () => end("refused")}))`, "ws://"+running.http[0]+"/ws"))
}
