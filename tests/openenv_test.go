package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/gateway"
	"github.com/postmortem/postmortem/internal/eval"
	"github.com/postmortem/postmortem/internal/eval/policy"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/server"
)

type socket struct {
	*testing.T
	*websocket.Conn
}

func openSocket(t *testing.T, url string) socket {
	t.Helper()
	conn, _, err := websocket.Dial(t.Context(), url, nil) //nolint:bodyclose // the connection owns it
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.CloseNow() })
	return socket{t, conn}
}

func (s socket) ask(message string) (reply object) {
	s.Helper()
	require.NoError(s, s.Write(s.Context(), websocket.MessageText, []byte(message)))
	return s.hear()
}

func (s socket) hear() (reply object) {
	s.Helper()
	_, text, err := s.Read(s.Context())
	require.NoError(s, err)
	require.NoError(s, json.Unmarshal(text, &reply))
	return reply
}

func (s socket) closedWith(code websocket.StatusCode) {
	s.Helper()
	_, _, err := s.Read(s.Context())
	assert.Equal(s, code, websocket.CloseStatus(err), err)
}

const (
	resetFrame = `{"type":"reset"}`
	stepFrame  = `{"type":"step","data":{"action":"Search","query":"ssh","path":null,"metadata":{}}}`
)

func TestASocketGivesWhatTheDialectGivesPlusMetadata(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{})
	s, w := openSocket(t, site.url+"/ws"), newWeb(t, site.url)
	for _, task := range classicTasks {
		arguments := fmt.Sprintf(`{"task":%q,"seed":7,"rules":"strict","episode_id":"mine"}`, task)
		same := func(overHTTP, frame object) object {
			assert.Equal(t, "observation", frame["type"])
			for _, key := range []string{"reward", "done", "info"} {
				assert.Equal(t, overHTTP[key], at(frame, "data", key))
			}
			assert.Subset(t, at(frame, "data", "observation"), overHTTP["observation"])
			assert.Equal(t, at(frame, "data", "metadata"), at(frame, "data", "observation", "metadata"))
			assert.NotContains(t, frame["data"], "episode_id", "nothing random")
			return at(frame, "data", "observation", "metadata").(object)
		}
		step := func(action string) object {
			return same(w.object("POST /step", `{"action":`+action+`}`), s.ask(`{"type":"step","data":`+action+`}`))
		}
		assert.Empty(t, same(w.object("POST /reset", arguments), s.ask(`{"type":"reset","data":`+arguments+`}`)))
		assert.Contains(t, step(`{"action":"Search","query":"\ud800"}`)["error"], "lone surrogate")
		assert.Contains(t, step(`{"type":"read_tool"}`)["error"], "malformed")

		played := eval.Play(t.Context(), site.Client, new(eval.Settings), eval.Job{Task: task, Seed: 7}, policy.Baseline)
		var last object
		for _, move := range played.Steps {
			action, err := dialect.EncodeAction(move.Action)
			require.NoError(t, err)
			last = step(string(action))
		}
		assert.Subset(t, last, object{"score": 1.0, "truncated": false})
		assert.Equal(t, object{"type": "state", "data": object{"episode_id": "mine", "step_count": float64(len(played.Steps) + 2)}}, s.ask(`{"type":"state"}`))
	}
}

func TestABadMessageGetsItsCodeAndLeavesTheSocketAndItsEpisodeAsTheyWere(t *testing.T) {
	t.Parallel()
	s := openSocket(t, startSite(t, server.Config{}).url+"/ws")
	assert.Equal(t, object{"episode_id": nil, "step_count": 0.0}, s.ask(`{"type":"state"}`)["data"])
	assert.Subset(t, s.ask(stepFrame)["data"], object{"code": "EXECUTION_ERROR", "message": "no episode is active; reset first"})
	s.ask(resetFrame)
	for message, expected := range map[string]string{
		`{"type":`:                               "INVALID_JSON",
		`{}`:                                     "UNKNOWN_TYPE",
		`{"type":1e999}`:                         "UNKNOWN_TYPE",
		`{"type":"step"}`:                        "VALIDATION_ERROR",
		`{"type":"step","data":"Search"}`:        "VALIDATION_ERROR",
		`{"type":"state","more":1}`:              "VALIDATION_ERROR",
		stepFrame + strings.Repeat(" ", 5<<20):   "VALIDATION_ERROR.*1 MiB",
		`{"type":"reset","data":{"task":"no"}}`:  "EXECUTION_ERROR.*valid tasks",
		`{"type":"reset","data":{"seed":"one"}}`: "EXECUTION_ERROR.*seed must be",
	} {
		reply := s.ask(message)
		assert.Equal(t, "error", reply["type"])
		assert.Regexp(t, expected, fmt.Sprint(at(reply, "data", "code"), at(reply, "data", "message")))
	}
	assert.EqualValues(t, 49, at(s.ask(stepFrame), "data", "observation", "remaining_budget"))
}

func TestASocketEndsNormallyOnCloseOrOnWhatIsNoMessage(t *testing.T) {
	t.Parallel()
	url := startSite(t, server.Config{}).url + "/ws"
	for message, kind := range map[string]websocket.MessageType{`{"type":"close"}`: websocket.MessageText, `[]`: websocket.MessageText, `{}`: websocket.MessageBinary} {
		s := openSocket(t, url)
		require.NoError(t, s.Write(t.Context(), kind, []byte(message)))
		if len(message) == 2 {
			assert.Equal(t, "SESSION_ERROR", at(s.hear(), "data", "code"))
		}
		s.closedWith(websocket.StatusNormalClosure)
	}
}

func TestAFullServerSaysSoAndADroppedSocketFreesItsSlotAndItsEpisode(t *testing.T) {
	t.Parallel()
	url := startSiteWith(t, server.Config{MaxEpisodes: 1}, gateway.Config{MaxSessions: 1}).url + "/ws"
	holder := openSocket(t, url)
	for range 3 {
		assert.Equal(t, "observation", holder.ask(resetFrame)["type"], "its own episode makes room")
	}
	refused := openSocket(t, url)
	assert.Subset(t, refused.ask(resetFrame)["data"], object{"code": "CAPACITY_REACHED", "active_sessions": 1.0, "max_sessions": 1.0})
	refused.closedWith(websocket.StatusNormalClosure)

	require.NoError(t, holder.CloseNow())
	for attempts := 0; ; attempts++ {
		next := openSocket(t, url)
		if next.ask(resetFrame)["type"] == "observation" {
			break
		}
		require.Less(t, attempts, 1000)
		next.closedWith(websocket.StatusNormalClosure)
	}
}

func TestAnIdleSocketIsToldWhyItIsClosed(t *testing.T) {
	t.Parallel()
	s := openSocket(t, startSiteWith(t, server.Config{}, gateway.Config{IdleTimeout: 20 * time.Millisecond}).url+"/ws")
	_, _, err := s.Read(t.Context())
	assert.ErrorContains(t, err, "idle for too long")
}

func TestShutdownClosesSocketsEvenIfTheyDoNotAnswer(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{})
	s := openSocket(t, site.url+"/ws")
	s.ask(resetFrame)
	site.Stop(200 * time.Millisecond)
	s.closedWith(websocket.StatusGoingAway)
}

func TestToolsAreAlsoStepsAndCarryTheReward(t *testing.T) {
	t.Parallel()
	s := openSocket(t, startSite(t, server.Config{}).url+"/ws")
	tools := list(at(s.ask(`{"type":"step","data":{"type":"list_tools"}}`), "data", "observation", "tools"))
	require.Len(t, tools, 5)
	assert.Equal(t, []string{"description", "input_schema", "name"}, keys(tools[0]))

	s.ask(resetFrame)
	called := s.ask(`{"type":"step","data":{"type":"call_tool","tool_name":"read","arguments":{"path":"/var/log/auth.log"}}}`)["data"]
	assert.Subset(t, called, object{"reward": 0.15, "done": false})
	assert.Subset(t, at(called, "observation"), object{"tool_name": "read", "error": nil})
	assert.Contains(t, at(called, "observation", "result", "data"), "READ /var/log/auth.log")
	unknown := s.ask(`{"type":"step","data":{"type":"call_tool","tool_name":"dance"}}`)
	assert.Equal(t, "tool_not_found", at(unknown, "data", "observation", "error", "error_type"))
	s.ask(`{"type":"mcp","data":{"jsonrpc":"2.0","id":1,"method":"initialize"}}`) // which must not start another episode
	wrapped := s.ask(`{"type":"mcp","data":{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"search","arguments":{"query":"x"}}}}`)
	assert.Contains(t, at(wrapped, "data", "result", "data"), "(47 actions left)")
}

func TestTheTaskAPIListsResetArguments(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	_, environments := w.call("GET /list_environments", "")
	assert.JSONEq(t, `["postmortem"]`, environments)
	_, splits := w.call("GET /PostMortem/splits", "")
	assert.Contains(t, splits, `{"name":"train","type":"train"}`)
	assert.Contains(t, splits, `{"name":"timestomp_proxy/test","type":"test"}`)
	assert.Equal(t, object{"num_tasks": 1000.0}, w.object("POST /postmortem/num_tasks", `{"split":"test"}`))
	assert.Len(t, w.object("POST /postmortem/tasks", `{"split":"train"}`)["tasks"], 100)
	assert.Len(t, w.object("POST /postmortem/task_range", `{"split":"test","start":-5,"stop":9999}`)["tasks"], 5)

	digest := func(arguments string) any {
		w.object("POST /reset", arguments)
		return w.object("GET /state", "", "X-Grader-Token", graderToken)["digest"]
	}
	expected := digest(`{"task":"timestomp_proxy","split":"test","seed":5}`)
	for _, split := range []string{"test", "timestomp_proxy/test"} {
		query := fmt.Sprintf(`{"split":%q,"index":5,"seed":1}`, split)
		_, listed := w.call("POST /postmortem/task", query)
		assert.JSONEq(t, `{"task":{"task":"timestomp_proxy","split":"test","index":5}}`, listed)
		assert.Equal(t, expected, digest(query), "the index wins over the seed")
	}
	for route, code := range map[string]int{"POST /other/task": 404, "POST /postmortem/task": 400} {
		got, _ := w.call(route, `{"split":"test","index":1000}`)
		assert.Equal(t, code, got)
	}
}

func TestEveryDescribedRouteIsServed(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for path, methods := range w.object("GET /openapi.json", "")["paths"].(object) {
		code, reply := w.call(strings.ToUpper(keys(methods)[0])+" "+path, "{}")
		assert.Contains(t, []int{200, 400, 403}, code, path, reply)
	}
}

func TestAPageOnAnotherSiteIsRefused(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{})
	code, _ := newWeb(t, site.url).call("POST /mcp", "{}", "Origin", "https://example.com")
	assert.Equal(t, http.StatusForbidden, code)
	_, reply, err := websocket.Dial(t.Context(), site.url+"/ws", &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {"https://example.com"}}}) //nolint:bodyclose // Dial has closed it
	require.Error(t, err)
	assert.Equal(t, http.StatusForbidden, reply.StatusCode)
	http.DefaultClient.CloseIdleConnections()
}
