package tests

import (
	"archive/zip"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func serveCases(t *testing.T, root, data string, environment ...string) process {
	return serve(t, append(environment, "POSTMORTEM_EVIDENCE_ROOT="+root, "POSTMORTEM_DATA_DIR="+data)...)
}

func (w web) openCase(path, more string) string {
	return w.object("POST /case/new", fmt.Sprintf(`{"client_name":"A","evidence_paths":[%q]%s}`, path, more))["case_id"].(string)
}

func (w web) caseIn(id string, phase string) (status object) {
	w.t.Helper()
	for deadline := time.Now().Add(time.Minute); status["phase"] != phase; time.Sleep(10 * time.Millisecond) {
		status = w.object("GET /case/"+id+"/status", "")
		require.True(w.t, time.Now().Before(deadline), status)
	}
	return status
}

func TestTheCaseRoutesAreTheOriginalsAndStartTheAnalysis(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	w := newWeb(t, "http://"+serveCases(t, filepath.Dir(evidence), t.TempDir()).http[0])
	assert.Subset(t, w.object("GET /healthz", ""), object{"ok": true, "obsidian_configured": false, "obsidian_reachable": false})
	elsewhere := filepath.Join(t.TempDir(), "chosen")
	created := w.object("POST /case/new", fmt.Sprintf(`{"client_name":"Acmé & Co","industry":"retail","suspected_breach_date":"March","context":"Orders [[leaked]].\n<%% x %%>","evidence_paths":[%q],"workspace":%q}`, evidence, elsewhere))
	id := created["case_id"].(string)
	assert.Regexp(t, `^acm-co-[0-9a-f]{6}$`, id)
	assert.Equal(t, []any{object{"path": evidence, "type": "log_directory", "exists": true}}, created["sources"])
	assert.Equal(t, "local", at(created, "note", "transport"))
	assert.Contains(t, readFile(t, at(created, "note", "path").(string)), "```text\nOrders [[leaked]].\n<\\x25 x")

	status := w.caseIn(id, "done")
	assert.Subset(t, keys(status), strings.Fields(`case_id client_name industry suspected_breach_date context sources workspace phase iteration max_iterations
		findings_count high_confidence_count obsidian_transport note_path created_at updated_at`))
	workspace := status["workspace"].(string)
	assert.Subset(t, status, object{"verdict": "compromised", "findings_count": float64(len(resultOf(t, workspace).Findings))})
	assert.NoDirExists(t, elsewhere)
	assert.Zero(t, postmortem(t, "verify", workspace).code)
	assert.Equal(t, []any{id}, w.object("GET /cases", "")["cases"])
	for _, name := range list(status["files"]) {
		_, content := w.call(fmt.Sprintf("GET /case/%s/files/%s", id, name), "")
		assert.Equal(t, readFile(t, filepath.Join(workspace, name.(string))), content)
	}
	vault, err := zip.OpenReader(workspace + "/vault.zip")
	require.NoError(t, err)
	defer vault.Close()
	_, err = vault.Open("Evidence/case-state.md")
	require.NoError(t, err)
	for _, route := range []string{"/case/none/status", "/case/..%2Fopen%2F" + id + "/status", "/case/" + id + "/files/case.json", "/case/" + id + "/files/..%2F..%2F..%2Fstore.db"} {
		code, _ := w.call("GET "+route, "")
		assert.Equal(t, http.StatusNotFound, code, route)
	}
}

func TestCasesReachOnlyBelowTheEvidenceRoot(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	root, secret := folder+"/evidence", folder+"/evidence-other/auth.log"
	for _, name := range []string{root + "/own/auth.log", root + "/other/auth.log", secret} {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte("2026-03-06T02:00:01Z h sshd[1]: Accepted password for ana from 203.0.113.9 port 1 ssh2\n"), 0o600))
	}
	require.NoError(t, os.Symlink(filepath.Dir(secret), root+"/own/out"))
	require.NoError(t, os.Symlink("../other", root+"/own/beside"))
	c := startCluster(t, "", "--evidence-root", root, "--data-dir", t.TempDir())
	own := c.token("own", "runner")
	for path, want := range map[string]string{
		"auth.log": "200", root + "/own/auth.log": "200", "a/../auth.log": "200", "nope": "422 .*does not exist", strings.Repeat("x/", 20_000): "422 .*over 1024 bytes", " ": "422 .*at least one path", "auth.log\x00": "422 .*cannot be reached",
		secret: "403 .*outside", "../other/auth.log": "403 .*outside", root + "/other": "403 .*outside", root: "403 .*outside", "../nope": "403 .*outside",
		"out/auth.log": "403 .*a link", "out/nope": "403 .*a link", "beside/auth.log": "403 .*a link",
	} {
		reply, body := c.request(own, "POST /case/new", `{"client_name":"A","evidence_paths":["`+strings.ReplaceAll(path, "\x00", `\u0000`)+`"]}`) //nolint:bodyclose // request does
		assert.Regexp(t, "^"+want, fmt.Sprint(reply.StatusCode, " ", body), path)
	}
	assert.Equal(t, http.StatusForbidden, c.status(own, "GET /cases/evidence?path=out", ""))
	require.NoError(t, os.Symlink("own", root+"/linked"))
	assert.Equal(t, http.StatusBadRequest, c.status(c.token("linked", "runner"), "GET /cases/evidence", ""))
	assert.Equal(t, http.StatusUnprocessableEntity, c.status(own, "POST /case/new", `{"evidence_paths":["auth.log"]}`))
	_, listed := c.request(c.token("other", "grader"), "GET /cases", "") //nolint:bodyclose // as above
	assert.JSONEq(t, `{"cases":[],"details":[]}`, listed)

	code, body := newWeb(t, "http://"+serve(t).http[0]).call("POST /case/new", `{"client_name":"A","evidence_paths":["/etc"]}`)
	assert.Equal(t, http.StatusNotFound, code)
	assert.Contains(t, body, "--evidence-root")
	for flags, cause := range map[string]string{
		"--data-dir " + root + "/data": "overlaps", "--data-dir " + folder + "/data --store sqlite:" + root + "/s.db": "overlaps", "--case-models subscription": "one person's own use",
	} {
		refused := postmortem(t, append([]string{"serve", "--evidence-root", root}, strings.Fields(flags)...)...)
		assert.Equal(t, 2, refused.code)
		assert.Contains(t, refused.stderr, cause)
	}
}

func TestACaseThatIsCutOffSaysSoAndRunsAgain(t *testing.T) {
	t.Parallel()
	for _, signal := range []syscall.Signal{syscall.SIGKILL, syscall.SIGTERM} {
		c, data := startCrew(t, "api", roles{"log": func(prompt) says { return hang }}), t.TempDir()
		first := serveCases(t, filepath.Dir(c.evidence), data, append(c.environment, "POSTMORTEM_CASE_MODELS=api")...)
		w := newWeb(t, "http://"+first.http[0])
		finished := w.openCase("shop01", `,"rules_only":true`)
		before := w.caseIn(finished, "done")
		cut := w.openCase("shop01", "")
		w.caseIn(cut, "running")
		w.caseIn(w.openCase("shop01", ""), "running")
		waiting := w.openCase("shop01", "")
		assert.Equal(t, "cancelled", w.object("POST /case/"+waiting+"/cancel", "")["phase"])
		code, _ := w.call("POST /case/"+cut+"/rerun", "")
		assert.Equal(t, http.StatusBadRequest, code)
		require.NoError(t, first.Process.Signal(signal))
		_ = first.Wait()

		w = newWeb(t, "http://"+serveCases(t, filepath.Dir(c.evidence), data).http[0])
		assert.Equal(t, before, w.caseIn(finished, "done"))
		assert.Contains(t, w.caseIn(cut, "interrupted")["problem"], "The server stopped")
		w.object("POST /case/"+cut+"/rerun", "")
		assert.Subset(t, w.caseIn(cut, "done"), object{"verdict": "compromised", "attempts": 2.0, "problem": ""})
	}
}

func TestCasesOfEveryFormatOpen(t *testing.T) {
	t.Parallel()
	folders, _ := filepath.Glob("testdata/cases/*")
	require.NotEmpty(t, folders)
	for _, folder := range folders {
		data := t.TempDir()
		require.NoError(t, os.CopyFS(data+"/cases/open/kept", os.DirFS(folder)))
		w := newWeb(t, "http://"+serveCases(t, t.TempDir(), data).http[0])
		assert.Subset(t, w.object("GET /case/kept/status", ""), object{"client_name": "Example Shop", "phase": "done", "verdict": "compromised"})
		assert.NotEmpty(t, w.object("GET /case/kept/events", "")["events"])
	}
}

func TestOtherSitesCannotUseABrowserToReachTheServer(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_ALLOWED_HOST=Public.example,*.pods.example")
	const socket = "Connection: Upgrade|Upgrade: websocket|Sec-WebSocket-Version: 13|Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==|"
	for request, want := range map[string]int{
		"GET /|": 200, "GET /|Host: localhost:1": 200, "GET /healthz|Host: [::1]:1": 200, "GET /|Host: public.example:443": 200, "GET /|Host: a.pods.example": 200,
		"GET /|Host: evil.example": 403, "GET /healthz|Host: 127.0.0.1.evil.example": 403, "POST /reset|Host: evil.example|Origin: http://evil.example": 403, "GET /|Host: evilpods.example": 403,
		"POST /reset|Origin: http://" + running.http[0]: 200, "POST /reset|Origin: https://public.example": 200, "POST /reset|Host: public.example|Origin: https://public.example": 200,
		"POST /reset|Origin: https://evil.example": 403, "POST /reset|Origin: null": 403, "POST /reset|Origin: https://public.example:9999": 403, "POST /reset|Origin: http://127.0.0.1:1": 403, "POST /reset|Origin: https://b.pods.example": 403,
		"GET /cases|Origin: https://evil.example": 403, "GET /v1/tasks|Sec-Fetch-Site: cross-site": 403, "POST /reset|Sec-Fetch-Site: same-site": 403,
		"GET /|Sec-Fetch-Site: cross-site|Sec-Fetch-Mode: navigate": 200, "GET /v1/tasks|Sec-Fetch-Site: cross-site|Sec-Fetch-Mode: navigate": 403,
		"GET /ws|" + socket + "Origin: https://evil.example": 403, "GET /mcp|" + socket + "Origin: https://evil.example": 403, "GET /ws|" + socket + "Origin: https://public.example": 101,
	} {
		lines := strings.Split(request, "|")
		method, path, _ := strings.Cut(lines[0], " ")
		r, err := http.NewRequestWithContext(t.Context(), method, running.url(path), nil)
		require.NoError(t, err)
		for _, line := range lines[1:] {
			if name, value, _ := strings.Cut(line, ": "); name == "Host" {
				r.Host = value
			} else if name != "" {
				r.Header.Set(name, value)
			}
		}
		reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
		require.NoError(t, err)
		if assert.Equal(t, want, reply.StatusCode, request); want == 200 && path == "/" {
			page, _ := io.ReadAll(reply.Body)
			assert.Contains(t, string(page), "<title>postmortem")
			assert.Regexp(t, "^default-src 'none'; script-src 'self';", reply.Header.Get("Content-Security-Policy"))
		}
		require.NoError(t, reply.Body.Close())
	}
}
