package tests

import (
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func TestAnMCPClientGetsTheShellByItsURL(t *testing.T) {
	t.Parallel()
	site := startSite(t, server.Config{})
	handed, err := site.Reset(t.Context(), &pb.ResetRequest{Shell: true})
	require.NoError(t, err)
	call := &mcp.CallToolParams{Name: "shell", Arguments: object{"command": "echo $((6 * 7))x"}}
	for query, offered := range map[string]bool{
		"shell=true": true, "shell=1&episode_id=" + handed.Start.EpisodeId: true, "shell=false": false, "": false,
	} {
		session, err := connectMCP(t, site.url+"/mcp?"+query)
		require.NoError(t, err)
		listed, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		result, err := session.CallTool(t.Context(), call)
		if offered {
			require.NoError(t, err, query)
			assert.Contains(t, result.Content[0].(*mcp.TextContent).Text, "42x")
			assert.Equal(t, "shell", listed.Tools[4].Name)
		} else {
			require.ErrorContains(t, err, `unknown tool "shell"`)
			assert.Len(t, listed.Tools, 5)
		}
		require.NoError(t, session.Close())
	}
	_, err = connectMCP(t, site.url+"/mcp?shell=please")
	assert.ErrorContains(t, err, "shell must be true or false")
}

func TestASocketsToolsFollowItsLatestReset(t *testing.T) {
	t.Parallel()
	const (
		listTools = `{"type":"step","data":{"type":"list_tools"}}`
		callShell = `{"type":"step","data":{"type":"call_tool","tool_name":"shell","arguments":{"command":"echo $((6 * 7))x"}}}`
	)
	s := openSocket(t, startSite(t, server.Config{}).url+"/ws")
	s.ask(`{"type":"reset","data":{"shell":true}}`)
	assert.Len(t, at(s.ask(listTools), "data", "observation", "tools"), 6)
	called := at(s.ask(callShell), "data", "observation")
	assert.Nil(t, at(called, "error"))
	assert.Contains(t, at(called, "result", "data"), "42x")
	stepped := s.ask(`{"type":"step","data":{"action":"Shell","command":"echo $((6 * 7))x"}}`)
	assert.Contains(t, at(stepped, "data", "observation", "current_view"), "42x")

	s.ask(resetFrame)
	assert.Len(t, at(s.ask(listTools), "data", "observation", "tools"), 5)
	assert.Equal(t, "tool_not_found", at(s.ask(callShell), "data", "observation", "error", "error_type"))
}

func TestSchemasAndToolListsHaveTheShellOnlyWhenAsked(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	actions := func(route string) any { return at(w.object(route, ""), "action", "properties", "action", "enum") }
	assert.NotContains(t, actions("GET /schema"), "Shell")
	assert.Contains(t, actions("GET /shell/schema"), "Shell")
	assert.Len(t, w.object("GET /v1/tools", "")["tools"], 5)
	assert.Len(t, w.object("GET /v1/tools?shell=true", "")["tools"], 6)
	assert.Equal(t, "observation", openSocket(t, w.url+"/shell/ws").ask(resetFrame)["type"])
}
