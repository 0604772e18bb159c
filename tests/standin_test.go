package tests

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Under this name the test binary speaks the claude program's stream protocol, and asks a script in
// the test what to say.
const standInName = "stand-in"

type standInView struct {
	System          string
	Told, Args, Env []string
	Turn, Tools     int
	Around          int
}

type standInMove struct {
	Text, Failure string
	// Result has fields that replace those of the last line.
	Result object
	Calls  [][2]string
}

func startStandIn(t *testing.T, init object, script func(prompt) says) (p provider, program string) {
	requests := new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var view standInView
		if json.NewDecoder(r.Body).Decode(&view) != nil {
			return
		}
		assert.Zero(t, view.Around, "it runs in an empty folder")
		assert.NotContains(t, strings.Join(view.Env, " "), "ANTHROPIC")
		assert.Contains(t, strings.Join(view.Args, "|"), "|--tools||--strict-mcp-config|--permission-mode|dontAsk|--setting-sources=|")
		assert.NotRegexp(t, `\W@`, view.Told[0], "the program would paste that file in")
		said := script(prompt{number: int(requests.Add(1)), turn: view.Turn, told: view.Told, system: view.System, tools: view.Tools, body: object{"args": view.Args}})
		move := standInMove{Text: said.text}
		for _, call := range said.calls {
			move.Calls = append(move.Calls, [2]string{call.name, call.arguments})
		}
		switch {
		case said.refuses:
			move.Result = object{"stop_reason": "refusal", "is_error": true, "result": refusalWords}
		case said.outOfContext:
			move.Result = object{"terminal_reason": "prompt_too_long", "is_error": true}
		case said.cutOff:
			move.Result = object{"stop_reason": "max_tokens"}
		case said.fault != nil:
			recorded := httptest.NewRecorder()
			said.fault(recorded, r)
			move.Failure = fmt.Sprint("API Error: ", recorded.Code, " ", strings.ReplaceAll(recorded.Body.String(), apiKey, ""))
		}
		_ = json.NewEncoder(w).Encode(move)
	}))
	t.Cleanup(server.Close)
	self, err := os.Executable()
	require.NoError(t, err)
	program = filepath.Join(t.TempDir(), standInName)
	settings, _ := json.Marshal(object{"url": server.URL, "init": init})
	require.NoError(t, os.Symlink(self, program))
	require.NoError(t, os.WriteFile(program+".json", settings, 0o600))
	return provider{t, nil, requests, []string{"ANTHROPIC_API_KEY=" + apiKey}}, program
}

func playStandIn() {
	var settings struct {
		URL  string
		Init object
	}
	text, _ := os.ReadFile(os.Args[0] + ".json")
	_ = json.Unmarshal(text, &settings)
	in, out := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	hear := func() (line object) {
		if in.Decode(&line) != nil {
			exitAtOnce(0)
		}
		return line
	}
	mcp := func(message object) any {
		_ = out.Encode(object{"type": "control_request", "request_id": "r", "request": object{"subtype": "mcp_message", "server_name": "ir", "message": message}})
		return at(hear(), "response", "response", "mcp_response", "result")
	}
	start, tools := hear(), []string{}
	if slices.Contains(os.Args, "--mcp-config") {
		mcp(object{"id": 0, "method": "initialize"})
		mcp(object{"method": "notifications/initialized"})
		for _, tool := range list(at(mcp(object{"id": 1, "method": "tools/list"}), "tools")) {
			tools = append(tools, "mcp__ir__"+at(tool, "name").(string))
		}
	}
	_ = out.Encode(object{"type": "control_response", "response": object{"subtype": "success", "request_id": start["request_id"]}})
	system, _ := os.ReadFile(os.Args[slices.Index(os.Args, "--system-prompt-file")+1])
	around, _ := os.ReadDir(".")
	view := standInView{System: string(system), Told: []string{at(hear(), "message", "content").(string)}, Args: os.Args, Env: os.Environ(), Tools: len(tools), Around: len(around)}
	init := object{"type": "system", "subtype": "init", "tools": tools, "apiKeySource": "none"}
	maps.Copy(init, settings.Init)
	_ = out.Encode(init)
	_ = out.Encode(object{"type": "rate_limit_event", "message": "of a kind that is skipped"})

	for ; ; view.Turn++ {
		var move standInMove
		body, _ := json.Marshal(view)
		response, err := http.Post(settings.URL, "application/json", bytes.NewReader(body))
		if err != nil {
			exitAtOnce(1)
		}
		_ = json.NewDecoder(response.Body).Decode(&move)
		_ = response.Body.Close()
		say := func(block object) {
			usage := object{"input_tokens": 40, "cache_read_input_tokens": 60, "output_tokens": 1}
			_ = out.Encode(object{"type": "assistant", "message": object{"id": fmt.Sprint("msg_", view.Turn), "usage": usage, "content": []any{block}}})
		}
		if say(object{"type": "text", "text": move.Text}); len(move.Calls) == 0 {
			usage := object{"input_tokens": 100 * (view.Turn + 1), "output_tokens": 10 * (view.Turn + 1)}
			result := object{"type": "result", "subtype": "success", "is_error": move.Failure != "", "result": move.Text + move.Failure, "usage": usage}
			maps.Copy(result, move.Result)
			_ = out.Encode(result)
			hear()
		}
		for _, call := range move.Calls {
			name, answer := "mcp__ir__"+call[0], "No such tool available"
			if say(object{"type": "tool_use", "name": name, "input": json.RawMessage(call[1])}); slices.Contains(tools, name) {
				result := mcp(object{"id": 2, "method": "tools/call", "params": object{"name": call[0], "arguments": json.RawMessage(call[1])}})
				answer = at(list(at(result, "content"))[0], "text").(string)
			}
			view.Told = append(view.Told, answer)
		}
	}
}

// exitAtOnce skips the second that the race detector would wait in os.Exit.
func exitAtOnce(code int) { syscall.Exit(code) }
