package tests

import (
	"fmt"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func firstTask(t *testing.T, run finished) any { return list(run.object(t)["tasks"])[0] }

func TestAModelPlaysByToolCallsAndSeesItsWholeConversationButNoHint(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		assert.Equal(t, 5, p.tools)
		assert.Len(t, p.told, p.turn+1)
		assert.Contains(t, p.told[0], "unusual SSH activity")
		assert.Contains(t, p.told[p.turn], fmt.Sprintf("(%d actions left)", 50-p.turn))
		assert.NotContains(t, fmt.Sprint(p.body), "MILESTONE")
		limit := "max_tokens"
		if p.isResponses() {
			limit = "max_output_tokens"
		}
		assert.Subset(t, p.body, object{"model": "a model", "temperature": 0.0, limit: 99.0})
		return investigator(p)
	}, func(p provider) {
		run := p.eval("--seeds", "0-3", "--repeats", "2", "--rules", "strict", "--temperature", "0", "--max-tokens", "99", "--min-score", "1", "--json")
		require.Zero(p, run.code, run.stderr)
		assert.Subset(p, firstTask(p.T, run), object{
			"episodes": 8.0, "mean": 1.0, "pass_at_k": 1.0, "pass_hat_k": 1.0, "mean_steps": 3.0, "tokens": object{"input": 2400.0, "output": 240.0},
		})
	})
}

func TestASmallModelPlaysInPlainJSONAmongProse(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		assert.Zero(t, p.tools)
		call := investigator(p).calls[0]
		name := map[string]string{"search": "Search", "read": "Read", "submit_case": "SubmitCase"}[call.name]
		return says{text: `<think>{"action":"SubmitCase"} is too early</think>Here {it} is:` + "\n```json\n" + `{"action":"` + name + `",` + call.arguments[1:] + "\n```"}
	}, func(p provider) {
		assert.Subset(p, firstTask(p.T, p.eval("--mode", "json", "--json")), object{"mean": 1.0, "mean_steps": 3.0})
	})
}

func TestTheStepLogHasOneWholeBlockPerEpisode(t *testing.T) {
	t.Parallel()
	run := startProvider(t, "openai", investigator).eval("--seeds", "0-15", "--log", "steps")
	assert.Regexp(t, `^(\[START\] task=noisy_entry env=shadow_register model=a_model
\[STEP\] step=1 action=Search reward=-0\.05 done=false error=null
\[DEBUG\] \{"action":"Search","query":"Accepted password","path":"/var/log/auth\.log"\}
\[STEP\] step=2 action=Read reward=0\.15 done=false error=null
\[DEBUG\] \{"action":"Read",.*\}
\[STEP\] step=3 action=SubmitCase reward=0\.95 done=true error=null
\[DEBUG\] \{"action":"SubmitCase",.*\}
\[END\] success=true steps=3 score=1\.00 rewards=-0\.05,0\.15,0\.95
){16}$`, run.stdout)
	assert.Contains(t, run.stderr, "tokens in")
}

func TestUnusableOutputIsAChargedStepAndSeveralCallsAreSeveralSteps(t *testing.T) {
	t.Parallel()
	replies := []says{
		{text: "I would rather\nnot."},
		{text: `<think>perhaps {"action":"SubmitCase","pivots":[]}, or`, cutOff: true},
		{},
		{text: strings.Repeat("{", 2<<20)},
		{calls: []toolCall{{"read", `{"path":"/etc"},"action":"SubmitCase","pivots":[]`}}},
		{calls: []toolCall{{"dance", `{}`}}},
		{calls: []toolCall{{"submit_case", `{"pivots":[]}`}}, cutOff: true},
		{calls: []toolCall{{"read", `{"path":"/etc/passwd"}`}, {"inspect", `{"path":7}`}, {"tag", `{"label":"a","value":"b"}`}}},
	}
	onEveryProvider(t, func(p prompt) says {
		// The Responses API takes no reasoning back from a reply that held nothing else.
		if !p.isResponses() {
			assert.Equal(t, p.turn, p.reasoningSentBack())
		}
		if p.turn < len(replies) {
			return replies[p.turn]
		}
		assert.Regexp(t, `(?s)^READ /etc/passwd.*\|ERROR.*path must be a string.*\|TAG recorded`, strings.Join(p.told[8:11], "|"))
		assert.Contains(t, p.told[1], "you called no tool")
		assert.Contains(t, p.told[2], "cut off at the token limit")
		assert.Contains(t, p.told[7], "cut off at the token limit")
		reply := investigator(p)
		if reply.calls[0].name == "submit_case" {
			reply.calls = append(reply.calls, toolCall{"search", `{"query":"after the end"}`})
		}
		return reply
	}, func(p provider) {
		file := filepath.Join(p.TempDir(), "run.jsonl")
		run := p.eval("--log", "steps", "--out", file)
		assert.Contains(p, run.stdout, "[END] success=true steps=13 score=1.00 rewards="+strings.Repeat("-0.05,", 11)+"0.15,0.95\n", run.stderr)
		assert.Equal(p, 5, strings.Count(run.stdout, "error=null"))
		for line := range strings.Lines(run.stdout) {
			assert.Regexp(p, `^(\[DEBUG\] \{.*\}|\[[A-Z]+\]( [a-z]+=\S+)+)\n$`, line)
		}
		assert.Zero(p, postmortem(p.T, "replay", file).code)
	})
}

func TestMaxStepsEndsAnEpisodeWithAScoreOfZero(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(p prompt) says {
		assert.Contains(t, p.told[0], "(2 actions left)")
		return investigator(p)
	})
	run := p.eval("--max-steps", "2", "--min-score", "0.5", "--json")
	assert.Subset(t, firstTask(t, run), object{"mean": 0.0, "mean_steps": 2.0, "errors": 0.0})
	assert.Equal(t, 1, run.code)
	assert.EqualValues(t, 2, p.requests.Load())
}

func TestAPassingFaultIsRetriedAndCostsNoStep(t *testing.T) {
	t.Parallel()
	for name, row := range map[string]struct {
		fault says
		noted string
	}{
		"429":          {failWith(429, "Retry-After", "2"), "answered 429: .*trying again in 2s"},
		"429 by date":  {failWith(429, "Retry-After", "Mon, 02 Jan 2006 15:04:05 GMT"), "trying again in 0s"},
		"500":          {failWith(500), "answered 500"},
		"529":          {failWith(529, "Retry-After-Ms", "100"), "trying again in 100ms"},
		"hang":         {hang, "did not answer within 3s"},
		"cut-off body": {breakOff, "unexpected EOF"},
		"garbage":      {answerWith("<html>Bad gateway</html>"), "trying again"},
		"no message":   {answerWith(`{"error":{"message":"out of\u001b\u0000 credit"}}`), "holds no message: out of credit;"},
		"null":         {answerWith(`null`), "holds no message"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			onEveryProvider(t, func(p prompt) says {
				if p.number == 2 {
					return row.fault
				}
				return investigator(p)
			}, func(p provider) {
				run := p.eval("--request-timeout", "3s", "--json")
				assert.Subset(p, firstTask(p.T, run), object{"mean": 1.0, "mean_steps": 3.0, "errors": 0.0})
				assert.Regexp(p, row.noted, run.stderr)
				assert.NotContains(p, run.stderr, apiKey)
			})
		})
	}
}

func TestAnOutageIsAnErrorAndNeitherAZeroNorAPassAndShowsNoKey(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		switch {
		case p.number <= 3:
			reply := investigator(p)
			reply.text = "My key is " + apiKey
			return reply
		case p.number <= 6:
			return failWith(503, "Retry-After", "0")
		}
		return failWith(401)
	}, func(p provider) {
		file, junit := filepath.Join(p.TempDir(), "run.jsonl"), filepath.Join(p.TempDir(), "junit.xml")
		run := p.eval("--seeds", "0-2", "--parallel", "1", "--retries", "2", "--min-score", "0.5", "--out", file, "--junit", junit, "--log", "steps")
		assert.Equal(p, 3, run.code)
		assert.EqualValues(p, 7, p.requests.Load(), "three attempts at the 503, and one at the 401")
		assert.Regexp(p, `noisy_entry +│ +1 │ +2 │ 1\.000`, run.stderr)
		assert.Contains(p, run.stderr, "add --resume")
		assert.Contains(p, run.stdout, "[END] success=false steps=0 score=null rewards= error=the_provider_answered_401")
		assert.Contains(p, readFile(p.T, junit), `<error message="2 of 3 episodes of noisy_entry have no score">`)
		assert.NotContains(p, run.stdout+run.stderr+readFile(p.T, file)+readFile(p.T, file+".partial")+readFile(p.T, junit), apiKey)
	})
}

func TestAModelThatFillsItsContextScoresZeroAndTheRunGoesOn(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		if p.turn == 0 {
			return investigator(p)
		}
		return errorWith(http.StatusBadRequest, `{"error":{"message":"This model's maximum context length is 2048 tokens."}}`)
	}, func(p provider) {
		file := filepath.Join(p.TempDir(), "run.jsonl")
		assert.Subset(p, firstTask(p.T, p.eval("--seeds", "1-30", "--out", file, "--json")), object{"mean": 0.0, "errors": 0.0, "context_full": 30.0})
		assert.Zero(p, postmortem(p.T, "replay", file).code)
	})
}

func TestARunStopsWhenEveryEpisodeFails(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(prompt) says { return failWith(429, "Retry-After", "86400") })
	run := p.eval("--seeds", "0-999", "--parallel", "1", "--json")
	assert.Equal(t, 3, run.code)
	assert.EqualValues(t, 20, p.requests.Load())
	assert.Subset(t, firstTask(t, run), object{"mean": nil, "episodes": 0.0, "errors": 20.0})
}

func TestAModelPolicyWithoutItsSettingsExitsTwo(t *testing.T) {
	t.Parallel()
	for _, row := range []struct{ environment, args, cause string }{
		{"", "--policy openai", "OPENAI_API_KEY or HF_TOKEN"},
		{"HF_TOKEN=k", "--policy anthropic --model m", "set ANTHROPIC_API_KEY"},
		{"ANTHROPIC_API_KEY=k", "--policy anthropic", "--model"},
		{"HF_TOKEN=k", "--policy openai --base-url localhost:8000", "http://"},
		{"HF_TOKEN=hf_abc", "--policy openai", "set OPENAI_API_KEY ("},
		{"", "--model m", "add --policy"},
		{"", "--effort low", "add --policy"},
		{"HF_TOKEN=k", "--policy openai --effort huge", "use none, minimal, low"},
		{"ANTHROPIC_API_KEY=k", "--policy anthropic --model m --effort minimal", "use none, low"},
		{"ANTHROPIC_API_KEY=k", "--policy anthropic --model m --openai-api chat", "only to the provider openai"},
		{"HF_TOKEN=k", "--policy openai --openai-api completions", "use responses or chat"},
		{"HF_TOKEN=k", "--policy openai --tool-choice required --mode json", "needs --mode tools"},
		{"HF_TOKEN=k", "--policy openai --header Name=value", `"Name: value"`},
		{"HF_TOKEN=k", "--policy openai --header host:other", "Host cannot be set"},
	} {
		// If a check were missing, the request would go to this closed port and to no provider.
		environment := strings.Fields(row.environment + " HTTPS_PROXY=http://127.0.0.1:1")
		run := finish(t, command(t, environment, strings.Fields("eval "+row.args)...))
		assert.Equal(t, 2, run.code)
		assert.Contains(t, run.stderr, row.cause)
	}
}
