package tests

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
)

const apiKey = "sk-test-0123456789abcdef"

// prompt is a request, reduced to what the wire formats share.
type prompt struct {
	// number counts the requests to this provider from 1, and turn the replies in this conversation from 0.
	number, turn int
	// told holds the user messages and tool results in order.
	told   []string
	system string
	tools  int
	body   map[string]any
	header http.Header
}

func (p prompt) isResponses() bool { return p.body["input"] != nil }

var reasoningField = regexp.MustCompile(`"reasoning_content":"` + thought + `"|"(encrypted_content|signature)":`)

// reasoningSentBack counts the earlier replies whose reasoning is in the request.
func (p prompt) reasoningSentBack() int {
	sent, _ := json.Marshal(p.body)
	return len(reasoningField.FindAll(sent, -1))
}

type toolCall struct{ name, arguments string }

// says is a scripted reply, or a fault in its place.
type says struct {
	text   string
	calls  []toolCall
	cutOff bool
	// refuses and outOfContext end the reply with the provider's own stop reason or code.
	refuses, outOfContext bool
	// repeatsIDs gives every call the same id.
	repeatsIDs bool
	// inputTokens is 100 if it is not given.
	inputTokens int
	fault       http.HandlerFunc
}

type object = map[string]any

func list(value any) []any {
	items, _ := value.([]any)
	return items
}

// provider is a loopback server that speaks one wire format.
type provider struct {
	*testing.T
	// flags choose this provider in eval.
	flags       []string
	requests    *atomic.Int64
	environment []string
}

func startProvider(t *testing.T, name string, script func(prompt) says) provider {
	format, requests := wireFormats[name], new(atomic.Int64)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // a test has killed the caller
		}
		p := prompt{number: int(requests.Add(1)), header: r.Header}
		assert.Equal(t, format.path, r.URL.Path)
		assert.Contains(t, r.Header.Get("Authorization"), apiKey)
		assert.NoError(t, json.Unmarshal(body, &p.body))
		assert.NotContains(t, p.body, "stream")
		p.tools = len(list(p.body["tools"]))
		format.read(t, &p)

		w.Header().Set("Content-Type", "application/json")
		if reply := script(p); reply.fault != nil {
			reply.fault(w, r)
		} else {
			reply.inputTokens = cmp.Or(reply.inputTokens, 100)
			_ = json.NewEncoder(w).Encode(format.write(reply, p))
		}
	}))
	t.Cleanup(server.Close)
	return provider{t, format.flags, requests, []string{format.keyVariable + "=" + apiKey, format.urlVariable + "=" + server.URL + "/v1", "MODEL_NAME=a model"}}
}

func onEveryProvider(t *testing.T, script func(prompt) says, check func(provider)) {
	for name := range wireFormats {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(startProvider(t, name, script))
		})
	}
}

func (p provider) eval(args ...string) finished {
	p.Helper()
	return finish(p.T, command(p.T, p.environment, p.evalArgs(args...)...))
}

func (p provider) evalArgs(args ...string) []string {
	return slices.Concat([]string{"eval", "--task", "noisy_entry"}, p.flags, args)
}

var (
	listedOffset = regexp.MustCompile(`(?m)^  offset=(\d+)`)
	login        = regexp.MustCompile(`(\S+) .*Accepted password for \S+ from (\S+)`)
)

// investigator solves noisy_entry in three calls, from what it was last told.
func investigator(p prompt) says {
	last := p.told[len(p.told)-1]
	if found := login.FindStringSubmatch(last); found != nil {
		return says{calls: []toolCall{{"submit_case", fmt.Sprintf(`{"pivots":[{"artifact":%q,"ioc":%q,"type":"NETWORK_IP"},
			{"artifact":%[1]q,"ioc":%[3]q,"type":"EVENT_TIMESTAMP"}]}`, authLog, found[2], found[1])}}}
	}
	if found := listedOffset.FindStringSubmatch(last); found != nil {
		return says{calls: []toolCall{{"read", fmt.Sprintf(`{"path":%q,"offset":%s}`, authLog, found[1])}}}
	}
	return says{text: "Let me look.", calls: []toolCall{{"search", fmt.Sprintf(`{"query":"Accepted password","path":%q}`, authLog)}}}
}

// failWith answers with an error that quotes the key, as real providers' errors can.
func failWith(code int, headers ...string) says {
	return says{fault: func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(code)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"api_error","message":"trouble with the key %s"}}`, apiKey)
	}}
}

func errorWith(status int, body string) says {
	return says{fault: func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}}
}

func answerWith(body string) says { return errorWith(http.StatusOK, body) }

var (
	hang     = says{fault: func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}
	breakOff = says{fault: func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Length", "1000")
		fmt.Fprint(w, `{"id":"1","choi`)
	}}
)
