package tests

import (
	"encoding/json"
	"fmt"
	"net/http"
	"testing"

	"github.com/coder/websocket"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/gateway"
	"github.com/postmortem/postmortem/server"
)

func connectMCP(t *testing.T, url string) (*mcp.ClientSession, error) {
	transport := &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: newWeb(t, url).client}
	return mcp.NewClient(&mcp.Implementation{Name: "test"}, nil).Connect(t.Context(), transport, nil)
}

func TestTheOfficialMCPClientPlaysToFullMarksAndFreesItsSlot(t *testing.T) {
	t.Parallel()
	url := startSiteWith(t, server.Config{MaxEpisodes: 1}, gateway.Config{MaxSessions: 1}).url
	_, err := connectMCP(t, url+"/mcp?task=nope")
	require.ErrorContains(t, err, "valid tasks")
	_, err = connectMCP(t, url+"/mcp?rule=strict")
	require.ErrorContains(t, err, `unknown "rule" in the URL`)

	for seed := range 2 {
		session, err := connectMCP(t, fmt.Sprintf("%s/mcp?task=noisy_entry&seed=%d&rules=strict", url, seed))
		require.NoError(t, err)
		_, err = connectMCP(t, url+"/mcp")
		require.ErrorContains(t, err, "--max-sessions")
		require.NoError(t, session.Ping(t.Context(), nil))
		listed, err := session.ListTools(t.Context(), nil)
		require.NoError(t, err)
		require.Len(t, listed.Tools, 5)
		assert.Contains(t, listed.Tools[4].Description, "unusual SSH activity")

		bad, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "read"})
		require.NoError(t, err)
		assert.True(t, bad.IsError)

		told, result := []string{session.InitializeResult().Instructions}, bad
		for range 3 {
			call := investigator(prompt{told: told}).calls[0]
			result, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: call.name, Arguments: json.RawMessage(call.arguments)})
			require.NoError(t, err)
			told = append(told, result.Content[0].(*mcp.TextContent).Text)
		}
		assert.Contains(t, told[0], "unusual SSH activity")
		assert.Contains(t, told[2], "(47 actions left)")
		assert.EqualValues(t, "1.0", at(result.StructuredContent, "metadata", "score"))
		require.NoError(t, session.Close())
	}
}

func rpcCall(method, params string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":"x","method":%q,"params":%s}`, method, params)
}

func TestJSONRPCErrorsHaveTheirCodes(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	for body, code := range map[string]int{
		`{`: -32700, `[]`: -32700, `{}`: -32600,
		rpcCall("dance", `{}`):                                          -32601,
		rpcCall("tools/call", `{}`):                                     -32602,
		rpcCall("tools/call", `{"name":7}`):                             -32602,
		rpcCall("tools/call", `{"name":"read","session_id":"made-up"}`): -32602,
		rpcCall("openenv/session/close", `{}`):                          -32602,
		rpcCall("tools/call", `{"name":"dance"}`):                       -32603,
	} {
		reply := w.object("POST /mcp", body)
		assert.Equal(t, []string{"error", "id", "jsonrpc"}, keys(reply))
		assert.EqualValues(t, code, at(reply, "error", "code"), body)
	}
	code, _ := w.call("POST /mcp", rpcCall("ping", `{}`), "Mcp-Session-Id", "expired")
	assert.Equal(t, http.StatusNotFound, code, "which tells a client to start again")
}

func TestAnUnsupportedProtocolVersionIsRefusedWith400(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{})
	call := rpcCall("tools/call", `{"name":"search","arguments":{"query":"ssh"}}`)
	withMeta := rpcCall("tools/call", `{"name":"search","arguments":{"query":"ssh"},"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28"}}`)
	for _, row := range []struct {
		body, header string
		status       int
	}{
		{call, "2026-07-28", http.StatusBadRequest},
		{call, "latest", http.StatusBadRequest},
		{withMeta, "", http.StatusBadRequest},
		{withMeta, "2025-11-25", http.StatusBadRequest},
		{rpcCall("server/discover", `{}`), "2026-07-28", http.StatusBadRequest},
		{`{"jsonrpc":"2.0","method":"notifications/initialized"}`, "2026-07-28", http.StatusBadRequest},
		{call, "2025-03-26", http.StatusOK},
		{rpcCall("ping", `{"_meta":7}`), "", http.StatusOK},
		{rpcCall("initialize", `{"protocolVersion":"2026-07-28"}`), "2026-07-28", http.StatusOK},
	} {
		status, reply := w.call("POST /mcp", row.body, "MCP-Protocol-Version", row.header)
		assert.Equal(t, row.status, status, row)
		if row.status == http.StatusOK {
			assert.Contains(t, reply, `"result"`)
		} else {
			assert.Regexp(t, `"code":-32600,.*"supported":\["2025-11-25"`, reply)
		}
	}
}

func TestACallOutsideASessionGetsAnEpisodeThatLastsForThatCall(t *testing.T) {
	t.Parallel()
	w := newWeb(t, startSiteWith(t, server.Config{MaxEpisodes: 1}, gateway.Config{MaxSessions: 1}).url)
	for range 3 {
		reply := w.object("POST /mcp", rpcCall("tools/call", `{"name":"search","arguments":{"query":"ssh"}}`))
		assert.Equal(t, []string{"id", "jsonrpc", "result"}, keys(reply))
		assert.Contains(t, at(reply, "result", "data"), "(49 actions left)")
	}
}

func TestASocketAndHTTPShareTheSessionThatTheyName(t *testing.T) {
	t.Parallel()
	url := startSite(t, server.Config{}).url
	w := newWeb(t, url)
	id := at(w.object("POST /mcp", rpcCall("openenv/session/create", `{}`)), "result", "session_id")
	search := rpcCall("tools/call", fmt.Sprintf(`{"name":"search","arguments":{"query":"ssh"},"session_id":%q}`, id))
	assert.Contains(t, at(w.object("POST /mcp", search), "error", "message"), "reset first")

	first := openSocket(t, fmt.Sprint(url, "/ws?session_id=", id))
	first.ask(resetFrame)
	first.ask(stepFrame)
	for _, other := range []any{id, "made-up"} {
		assert.Equal(t, "SESSION_ERROR", at(openSocket(t, fmt.Sprint(url, "/ws?session_id=", other)).ask(resetFrame), "data", "code"))
	}
	require.NoError(t, first.Close(websocket.StatusNormalClosure, ""))
	assert.Contains(t, at(w.object("POST /mcp", search), "result", "data"), "(48 actions left)", "closing the socket only detaches it")

	closed := w.object("POST /mcp", rpcCall("openenv/session/close", fmt.Sprintf(`{"session_id":%q}`, id)))
	assert.Equal(t, object{"session_id": id, "closed": true}, closed["result"])
	assert.Contains(t, w.object("POST /mcp", search), "error")
}

func TestASocketOnMCPKeepsOneEpisode(t *testing.T) {
	t.Parallel()
	s := openSocket(t, startSite(t, server.Config{}).url+"/mcp?task=timestomp_proxy")
	for _, left := range []string{"49", "48"} {
		assert.Contains(t, at(s.ask(rpcCall("tools/call", `{"name":"inspect","arguments":{"path":"/var/log/fw.log"}}`)), "result", "data"), "("+left+" actions")
	}
	id := at(s.ask(rpcCall("openenv/session/create", `{}`)), "result", "session_id")
	assert.EqualValues(t, -32600, at(s.ask(rpcCall("openenv/session/close", fmt.Sprintf(`{"session_id":%q}`, id))), "error", "code"))
}
