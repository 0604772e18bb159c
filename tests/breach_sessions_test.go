package tests

import (
	"encoding/json"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/server"
)

var compromisedSite = &pb.WorldRef{Task: breachEasy, Settings: settings{"clean": 0, "hosts": 2}}

func spelledSteps(t *testing.T, solution *pb.GetSolutionResponse) (actions []string) {
	for _, step := range solution.Steps {
		text, err := dialect.EncodeAction(step.Action)
		require.NoError(t, err)
		actions = append(actions, string(text))
	}
	return actions
}

func TestASocketEvictsTheIntruder(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{GraderToken: graderToken})
	s := openSocket(t, site.url+"/breach/ws")
	reply := s.ask(`{"type":"reset","data":{"task":"breach_easy","settings":{"clean":0,"hosts":"2","days":null}}}`)
	solution := site.solutionOf(t, compromisedSite)
	require.Equal(t, solution.FirstView, at(reply, "data", "observation", "current_view"))
	tools := list(at(s.ask(`{"type":"step","data":{"type":"list_tools"}}`), "data", "observation", "tools"))
	assert.NotNil(t, at(tools[5], "input_schema", "properties", "remedies"))
	for _, action := range spelledSteps(t, solution) {
		reply = s.ask(`{"type":"step","data":` + action + `}`)
	}
	report := at(reply, "data", "observation", "metadata", "grader_report")
	assert.Subset(t, report, object{"score": 1.0, "findings": 1.0, "containment": 1.0, "evicted": true, "harmful_remedies": 0.0})
}

func TestAnMCPClientEvictsTheIntruder(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{GraderToken: graderToken})
	handed, err := site.Reset(t.Context(), &pb.ResetRequest{Task: breachEasy, Settings: compromisedSite.Settings})
	require.NoError(t, err)
	assert.True(t, handed.Start.Shell && handed.Start.Remedies)
	assert.Equal(t, compromisedSite.Settings, handed.Start.Settings)

	for _, query := range []string{
		"task=breach_easy&settings=clean=0,hosts=2",
		"task=breach_easy&settings=clean=0&settings=hosts=2",
		"remedies=true&episode_id=" + handed.Start.EpisodeId,
	} {
		session, err := connectMCP(t, site.url+"/mcp?"+query)
		require.NoError(t, err)
		listed, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		assert.NotNil(t, at(listed.Tools[5].InputSchema, "properties", "remedies"), query)

		var result *mcp.CallToolResult
		for _, action := range spelledSteps(t, site.solutionOf(t, compromisedSite)) {
			var arguments object
			require.NoError(t, json.Unmarshal([]byte(action), &arguments))
			tool, err := dialect.OfferOf(handed.Start).FindTool(arguments["action"].(string))
			require.NoError(t, err)
			delete(arguments, "action")
			result, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: tool.Name, Arguments: arguments})
			require.NoError(t, err)
		}
		assert.EqualValues(t, "1.0", at(result.StructuredContent, "metadata", "score"), query)
		assert.Equal(t, true, at(result.StructuredContent, "metadata", "grader_report", "evicted"), query)
		require.NoError(t, session.Close())
	}
	_, err = connectMCP(t, site.url+"/mcp?task=breach_easy&settings=hosts")
	assert.ErrorContains(t, err, "write NAME=NUMBER")
}

func TestAnMCPCallOutsideASessionHasItsTasksTools(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	assert.Len(t, at(w.object("POST /mcp?task=breach_easy", rpcCall("tools/list", "{}")), "result", "tools"), 6)
	assert.Len(t, at(w.object("POST /mcp?task=intrusion_easy", rpcCall("tools/list", "{}")), "result", "tools"), 5)
	called := w.object("POST /mcp?task=breach_easy", rpcCall("tools/call", `{"name":"shell","arguments":{"command":"echo $((6 * 7))x"}}`))
	assert.Contains(t, at(called, "result", "data"), "42x")
}

func TestOnlyABreachTaskIsDescribedWithRemediesAndSettings(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for route, offered := range map[string]bool{
		"/schema": false, "/shell/schema": false, "/v1/tools": false, "/v1/tools?task=intrusion_hard&shell=true": false,
		"/breach/schema": true, "/v1/tools?task=breach_hard": true, "/openapi.json": true,
	} {
		code, described := w.call("GET "+route, "")
		require.Equal(t, http.StatusOK, code, route)
		assert.Equal(t, offered, strings.Contains(described, "rotate"), route)
	}
	code, _ := w.call("GET /v1/tools?task=nope", "")
	assert.Equal(t, http.StatusBadRequest, code)

	for _, task := range list(w.object("GET /v1/tasks", "")["tasks"]) {
		isBreach := strings.HasPrefix(at(task, "name").(string), "breach_")
		assert.Subset(t, task, object{"shell": isBreach, "remedies": isBreach})
		assert.Equal(t, isBreach, len(list(at(task, "settings"))) > 0)
	}
}

func TestTheDialectSaysWhatIsWrongWithSettings(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for given, cause := range map[string]string{
		`[3]`:                  "settings must be an object",
		`{"hosts":2.5}`:        `the setting \"hosts\" must be a whole number`,
		`{"hosts":true}`:       `the setting \"hosts\" must be a whole number`,
		`{"hosts":4294967298}`: `the setting \"hosts\" is out of range`,
		`"hosts=2,hosts=3"`:    "is given twice",
		`"hosts="`:             "must be a whole number",
	} {
		code, reply := w.call("POST /reset", `{"task":"breach_easy","settings":`+given+`}`)
		assert.Equal(t, http.StatusBadRequest, code, given)
		assert.Contains(t, reply, cause)
	}
}
