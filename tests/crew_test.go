package tests

import (
	"encoding/json"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// roles scripts each agent. One that has no script finds nothing, or confirms everything.
type roles map[string]func(prompt) says

var roleOpenings = map[string]string{
	"disk": "You are the disk", "log": "You are the log", "memory": "You are the memory", "network": "You are the network", "auditor": "You audit one claim",
	"passages": "You audit prose", "expert": "You are the senior", "persona": "You describe", "reporter": "You finish", "ask": "You answer",
}

func (r roles) play(p prompt) says {
	var role string
	for name, opening := range roleOpenings {
		if strings.HasPrefix(p.system, opening) {
			role = name
		}
	}
	switch {
	case r[role] != nil:
		return r[role](p)
	case role == "auditor":
		return answering(object{"verdict": "confirm", "note": "It is shown.", "confidence": "HIGH", "hallucination_risk": "none"})(p)
	case role == "passages":
		var reviews []any
		for _, passage := range list(p.opening()["passages"]) {
			reviews = append(reviews, object{"number": at(passage, "number"), "supported": !strings.Contains(at(passage, "text").(string), "meterpreter")})
		}
		return answering(object{"reviews": reviews})(p)
	case p.tools > 0:
		return looksAround(p)
	}
	return says{text: "{}"}
}

func looksAround(p prompt) says {
	if p.turn == 0 {
		return calling(use("evidence_overview"))
	}
	return says{text: "Nothing."}
}

func (p prompt) opening() (message object) {
	_ = json.NewDecoder(strings.NewReader(p.told[0])).Decode(&message)
	return message
}

var callID = regexp.MustCompile(`call-\d+`)

func (p prompt) lastCall() string { return callID.FindString(p.told[len(p.told)-1]) }

func answering(answer object) func(prompt) says {
	text, _ := json.Marshal(answer)
	return func(prompt) says { return says{text: "Here it is:\n```json\n" + string(text) + "\n```"} }
}

func use(tool string, pairs ...any) toolCall {
	arguments := object{"hypothesis": "It is there."}
	for pair := range slices.Chunk(pairs, 2) {
		arguments[pair[0].(string)] = pair[1]
	}
	text, _ := json.Marshal(arguments)
	return toolCall{tool, string(text)}
}

func calling(calls ...toolCall) says { return says{calls: calls} }

func claiming(title, call, quotation string, pairs ...any) toolCall {
	return use("record_finding", append([]any{"title", title, "description", title + ".", "confidence", "HIGH", "tool_call_id", call, "source_tool_output", quotation}, pairs...)...)
}

// searchesAndClaims looks for a pattern, makes claims on the result, and ends.
func searchesAndClaims(pattern string, claims func(call string) []toolCall) func(prompt) says {
	return func(p prompt) says {
		switch p.turn {
		case 0:
			return calling(use("search_evidence", "pattern", pattern))
		case 1:
			return calling(claims(p.lastCall())...)
		}
		return says{text: "Done."}
	}
}

// crew is scripted models, reached in one way, and a copy of the example case.
type crew struct {
	provider
	flags               []string
	evidence, workspace string
}

func startCrew(t *testing.T, auth string, script roles) *crew {
	c := &crew{flags: []string{"--auth", auth}}
	_, c.evidence, c.workspace = exampleCase(t)
	switch auth {
	case "subscription":
		var program string
		c.provider, program = startStandIn(t, nil, script.play)
		c.flags = append(c.flags, "--claude-bin", program)
		return c
	case "responses":
		c.flags = []string{"--auth", "openai", "--openai-api", "responses"}
	}
	c.provider = startProvider(t, strings.Replace(auth, "api", "anthropic", 1), script.play)
	c.flags = append(c.flags, "--retries", "1")
	return c
}

func onEveryAuth(t *testing.T, test func(t *testing.T, auth string)) {
	for _, auth := range []string{"api", "openai", "responses", "subscription"} {
		t.Run(auth, func(t *testing.T) {
			t.Parallel()
			test(t, auth)
		})
	}
}

func (c *crew) command(args ...string) *exec.Cmd {
	return command(c.T, c.environment, slices.Concat([]string{"analyze", c.evidence, "--out", c.workspace}, c.flags, args)...)
}

// analyze wants an exit code, and a workspace that verifies.
func (c *crew) analyze(code int, args ...string) finding.Result {
	c.Helper()
	done := finish(c.T, c.command(args...))
	require.Equal(c.T, code, done.code, done.stderr)
	require.NotContains(c.T, done.stdout+done.stderr, apiKey)
	return c.verified()
}

func (c *crew) verified() finding.Result {
	c.Helper()
	checked := postmortem(c.T, "verify", c.workspace)
	require.Zero(c.T, checked.code, checked.stdout)
	return resultOf(c.T, c.workspace)
}

// logged returns the entries of an audit file whose kind or msg_type is one.
func (c *crew) logged(file, kind string) (entries []object) {
	for line := range strings.Lines(readFile(c.T, c.workspace+"/audit/"+file+".jsonl")) {
		var entry object
		if require.NoError(c.T, json.Unmarshal([]byte(line), &entry)); entry["kind"] == kind || entry["msg_type"] == kind {
			entries = append(entries, entry)
		}
	}
	return entries
}

func byModels(result finding.Result) map[string]finding.Finding {
	found := map[string]finding.Finding{}
	for _, f := range result.Findings {
		if f.Rule == "" {
			found[f.Title] = f
		}
	}
	return found
}
