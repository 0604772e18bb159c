package tests

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/server"
)

func startWeb(t *testing.T, config server.Config) web { return newWeb(t, startSite(t, config).url) }

// at walks into decoded JSON.
func at(value any, path ...string) any {
	for _, key := range path {
		value = value.(map[string]any)[key]
	}
	return value
}

func keys(object any) []string { return slices.Sorted(maps.Keys(object.(map[string]any))) }

func TestAProgramThatKnowsNoEpisodeIDPlaysToTheEnd(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	assert.Equal(t, map[string]any{"status": "ok"}, w.object("GET /ping", ""))

	started := w.object("POST /reset", "")
	assert.Equal(t, map[string]any{}, started["info"])
	assert.Subset(t, started["observation"], map[string]any{
		"artifact_metadata": nil, "tagged_evidence": map[string]any{}, "remaining_budget": 50.0, "working_directory": "/",
	})

	read := w.object("POST /step", `{"action":{"action":"Read","path":"/var/log/auth.log","offset":0,"query":null,"pivots":null}}`)
	assert.Subset(t, read, map[string]any{"reward": 0.15, "done": false, "info": map[string]any{"episode_reward_so_far": 0.15, "step_count": 1.0}})
	assert.Equal(t, []string{"atime", "ctime", "gid", "mtime", "permissions", "size", "uid"}, keys(at(read, "observation", "artifact_metadata")))
	assert.IsType(t, 0.0, at(read, "observation", "artifact_metadata", "size"))
	assert.Contains(t, at(w.object("POST /step", `{}`), "info", "error"), "malformed action")

	state := w.object("GET /state", "", "X-Grader-Token", graderToken)
	assert.Subset(t, state["truth_dag"], map[string]any{"scenario_name": "noisy_entry", "seed": 42.0, "edges": []any{[]any{"A", "B"}}})
	assert.Equal(t, map[string]any{"action": "Read", "path": authLog}, state["history"].([]any)[0])
	assert.Equal(t, []string{"content", "metadata", "path"}, keys(at(state, "filesystem", authLog)))
	assert.NotContains(t, state["filesystem"], "/var/log")
	address := at(state, "truth_dag", "nodes", "A", "expected_ioc")
	assert.Equal(t, map[string]any{
		"node_id": "A", "required_artifact": authLog, "expected_ioc": address, "type": "NETWORK_IP", "is_honeypot": false, "weight": 0.5,
	}, at(state, "truth_dag", "nodes", "A"))

	_, graded := w.call("POST /step", fmt.Sprintf(`{"action":{"action":"SubmitCase","pivots":[
		{"artifact":%q,"ioc":%q,"type":"NETWORK_IP","reason":"r"},{"artifact":%[1]q,"ioc":%[3]q,"type":"EVENT_TIMESTAMP","reason":"r"}]}}`,
		authLog, address, at(state, "truth_dag", "nodes", "B", "expected_ioc")))
	assert.Contains(t, graded, `"score":1.0,`, "Python must read a float")
	assert.Contains(t, graded, `"penalties":[],"bonuses":[]`)
	assert.Contains(t, graded, `"A":{"matched":true,"is_honeypot":false,"weight":0.5,"contribution":0.5}`)
}

func TestAnActionWithoutItsEnvelopeIsPlayed(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	w.object("POST /reset", "")
	assert.Contains(t, at(w.object("POST /step", `{"action":"Read","path":"/etc/passwd"}`), "observation", "current_view"), "root:x:0:0")
}

func TestResetTakesEverySpellingOfTaskAndSeed(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	for body, expected := range map[string]string{
		`{}`: `"noisy_entry","seed":42,`, `null`: `"noisy_entry","seed":42,`,
		`{"task":null,"seed":null,"extra":[1]}`:    `"noisy_entry","seed":42,`,
		`{"task":"timestomp_proxy","seed":"7"}`:    `"timestomp_proxy","seed":7,`,
		`{"task_id":"timestomp_proxy","seed":0}`:   `"timestomp_proxy","seed":0,`,
		`{"id":"stealthy_persistence","seed":7.0}`: `"stealthy_persistence","seed":7,`,
		`{"seed":9223372036854775807}`:             `"noisy_entry","seed":9223372036854775807,`,
	} {
		w.object("POST /reset", body, "Content-Type", "application/x-www-form-urlencoded")
		_, state := w.call("GET /state", "", "X-Grader-Token", graderToken)
		assert.Contains(t, state, `"scenario_name":`+expected, body)
	}
}

func TestTheDialectsErrorsAreDetails(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	for _, row := range []struct {
		route, body string
		code        int
		detail      string
	}{
		{"POST /step", `{"action":{"action":"Search","query":"x"}}`, 400, "call POST /reset first"},
		{"POST /step", `{"action":{"action":`, 400, "not valid JSON: it ends too early"},
		{"POST /step", `{"action":{}} trailing`, 400, "not valid JSON at byte 14"},
		{"POST /step", ``, 400, "not valid JSON"},
		{"POST /step", `{"action":` + strings.Repeat("[", 100_000), 400, "not valid JSON"},
		{"POST /step", `{"step_index":"first"}`, 400, "step_index must be a whole number"},
		{"POST /step", `{"step_index":4294967296}`, 400, "step_index is out of range"},
		{"POST /reset", `{"seed":"seven"}`, 400, "seed must be a whole number"},
		{"POST /reset", `{"seed":1.5}`, 400, "seed must be a whole number"},
		{"POST /reset", `{"seed":true}`, 400, "seed must be a whole number"},
		{"POST /reset", `{"seed":9223372036854775808}`, 400, "below 2^63"},
		{"POST /reset", `{"task":"\ud800"}`, 400, "lone surrogate"},
		{"POST /reset", `{"task":"timestomp_proxy","split":"noisy_entry/test"}`, 400, "names one task"},
		{"POST /reset", `[]`, 400, "must be an object"},
		{"GET /state", ``, 403, "X-Grader-Token"},
		{"GET /nope", ``, 404, "Not Found"},
		{"GET /step", ``, 405, "Method Not Allowed"},
	} {
		code, reply := w.call(row.route, row.body)
		var fields map[string]string
		require.NoError(t, json.Unmarshal([]byte(reply), &fields), reply)
		assert.Equal(t, row.code, code, reply)
		assert.Contains(t, fields["detail"], row.detail)
	}
}

func TestBytesThatAreNotUTF8AreAChargedActionAndSpoilNoLaterReply(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	w.object("POST /reset", "")
	assert.Contains(t, at(w.object("POST /step", "{\"action\":{\"action\":\"Tag\",\"label\":\"a\",\"value\":\"\xff\"}}"), "info", "error"), "not UTF-8")
	assert.Len(t, w.object("GET /state", "", "X-Grader-Token", graderToken)["history"], 1)
}

func TestABodyOfUnknownLengthMeetsTheSameLimit(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for padding, expected := range map[int]int{10: http.StatusOK, 3 << 20: http.StatusRequestEntityTooLarge} {
		code, _, err := w.send("POST /reset", io.MultiReader(strings.NewReader(strings.Repeat(" ", padding)+"{}")))
		require.NoError(t, err)
		assert.Equal(t, expected, code)
	}
}

func TestTheDefaultEpisodeIsTheLatestResetOfTheDialect(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	older := w.object("POST /reset", `{"seed":1}`)["episode_id"]
	w.object("POST /reset", `{"seed":2}`)
	w.object("POST /v1/reset", `{"seed":3}`)
	seedOf := func(query string) any {
		return at(w.object("GET /state"+query, "", "X-Grader-Token", graderToken), "truth_dag", "seed")
	}
	assert.EqualValues(t, 2, seedOf(""))
	assert.EqualValues(t, 1, seedOf(fmt.Sprint("?episode_id=", older)))
}

func TestAProgramThatAbandonsItsEpisodesNeverFillsTheServer(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{MaxEpisodes: 2})
	for range 10 {
		w.object("POST /reset", "")
		w.object("POST /step", `{"action":{"action":"Search","query":"x"}}`)
	}
}

func TestTypedJSONRefusesNamesThatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for _, body := range []string{`{"tsak":"timestomp_proxy"}`, `{"rules":"strict"}`} {
		code, reply := w.call("POST /v1/reset", body)
		assert.Equal(t, http.StatusBadRequest, code, reply)
	}
}

func TestEveryRouteInTheOpenAPIDocumentIsServed(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	paths := w.object("GET /v1/openapi.json", "")["paths"].(map[string]any)
	assert.NotEmpty(t, paths)
	for path, methods := range paths {
		code, reply := w.call(strings.ToUpper(keys(methods)[0])+" "+path, "{}")
		assert.True(t, code == 200 || code == 400 || code == 403 || strings.Contains(reply, "no such") || strings.Contains(reply, "cases are off"), reply)
	}
}
