package tests

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEffortAndToolChoiceReachEachProviderInItsOwnWords(t *testing.T) {
	t.Parallel()
	for _, row := range []struct {
		format, flags string
		want          object
	}{
		{"openai", "--effort none --tool-choice required", object{"reasoning_effort": "none", "tool_choice": "required"}},
		{"openai", "--tool-choice auto", object{"reasoning_effort": nil, "tool_choice": nil}},
		{"responses", "--effort none", object{"reasoning": object{"effort": "none"}}},
		{"responses", "--effort xhigh --tool-choice required", object{"reasoning": object{"effort": "xhigh", "summary": "auto"}, "tool_choice": "required"}},
		{"anthropic", "--effort none --tool-choice required", object{"thinking": object{"type": "disabled"}, "output_config": nil, "tool_choice": object{"type": "any"}}},
		{"anthropic", "--effort low", object{"thinking": object{"type": "adaptive", "display": "summarized"}, "output_config": object{"effort": "low"}}},
		{"anthropic", "--model claude-opus-5-6", object{"thinking": object{"type": "adaptive", "display": "summarized"}, "output_config": nil}},
		{"anthropic", "--model claude-haiku-4-5", object{"thinking": nil}},
	} {
		run := startProvider(t, row.format, func(p prompt) says {
			for name, want := range row.want {
				assert.Equal(t, want, p.body[name], "%s %s: %s", row.format, row.flags, name)
			}
			return investigator(p)
		}).eval(append(strings.Fields(row.flags), "--min-score", "1")...)
		assert.Zero(t, run.code, run.stderr)
	}
}

func TestReasoningIsCarriedFromTurnToTurn(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		assert.Equal(t, p.turn, p.reasoningSentBack())
		return investigator(p)
	}, func(p provider) {
		assert.Zero(p, p.eval("--min-score", "1").code)
	})
}

func TestAModelThatDoesNotReasonPlaysOnResponses(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "responses", func(p prompt) says {
		switch {
		case p.body["include"] != nil:
			return errorWith(400, `{"error":{"message":"Encrypted content is not supported with this model.","param":"include"}}`)
		case p.body["reasoning"] != nil:
			return errorWith(400, `{"error":{"message":"Unsupported parameter: 'reasoning.summary' is not supported with this model."}}`)
		}
		return investigator(p)
	})
	run := p.eval("--min-score", "1")
	assert.Zero(t, run.code, run.stderr)
	assert.EqualValues(t, 5, p.requests.Load(), "each option is refused once")
	assert.Equal(t, 1, strings.Count(run.stderr, "no summaries"))
}

func TestExtraHeadersAreSentAndTheirSecretsAreNotShown(t *testing.T) {
	t.Parallel()
	const secret = "gateway-secret-0123456789"
	onEveryProvider(t, func(p prompt) says {
		assert.Equal(t, []string{"wrk_1"}, p.header.Values("Anthropic-Workspace-Id"), "the flag replaces the environment")
		assert.Equal(t, "a, b: c", p.header.Get("X-Tags"))
		assert.Equal(t, "blue", p.header.Get("X-Team"))
		isOpenAI := p.header.Get("Anthropic-Version") == ""
		assert.Equal(t, isOpenAI, p.header.Get("Openai-Organization")+p.header.Get("Openai-Project") == "org-1proj-1")
		return errorWith(401, "bad token "+secret)
	}, func(p provider) {
		lines := "X-Team: blue\r\nanthropic-workspace-id: other\n\n"
		p.environment = append(p.environment, "OPENAI_CUSTOM_HEADERS="+lines, "ANTHROPIC_CUSTOM_HEADERS="+lines, "OPENAI_ORG_ID=org-1", "OPENAI_PROJECT_ID=proj-1")
		file := filepath.Join(p.TempDir(), "run.jsonl")
		run := p.eval("--header", "anthropic-workspace-id:wrk_1", "--header", "X-Tags: a, b: c", "--header", "X-Gateway-Auth: Bearer "+secret, "--out", file)
		assert.Contains(p, run.stderr, "bad token [hidden]")
		assert.NotContains(p, run.stdout+run.stderr+readFile(p.T, file), secret)
	})
}

func TestCallsWithOneIDAndBrokenNamesGoBackInAFormThatIsAccepted(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		reply := investigator(p)
		reply.repeatsIDs = true
		if p.turn == 0 {
			reply.calls = slices.Insert(reply.calls, 0, toolCall{"search<|channel|>commentary", `["x"]`}, toolCall{"", ""})
		}
		return reply
	}, func(p provider) {
		assert.Subset(p, firstTask(p.T, p.eval("--json")), object{"mean": 1.0, "mean_steps": 5.0})
	})
}

func TestAListSentAsAStringIsDecoded(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(p prompt) says {
		reply := investigator(p)
		if call := &reply.calls[0]; call.name == "submit_case" {
			var arguments map[string]json.RawMessage
			_ = json.Unmarshal([]byte(call.arguments), &arguments) // the investigator wrote them
			call.arguments = fmt.Sprintf(`{"pivots":%q}`, arguments["pivots"])
		}
		return reply
	}, func(p provider) {
		assert.Subset(p, firstTask(p.T, p.eval("--json")), object{"mean": 1.0, "mean_steps": 3.0})
	})
}

func TestAServerThatCutsTheConversationDrawsOneWarning(t *testing.T) {
	t.Parallel()
	for limit, cutEpisodes := range map[int]int{2000: 2, 1_000_000: 0} {
		onEveryProvider(t, func(p prompt) says {
			reply := calling(toolCall{"read", fmt.Sprintf(`{"path":%q,"offset":%d}`, authLog, 100*p.turn)})
			reply.inputTokens = min(limit, len(p.system+strings.Join(p.told, ""))/4)
			return reply
		}, func(p provider) {
			run := p.eval("--seeds", "1-2", "--max-steps", "20", "--json")
			counted, _ := at(firstTask(p.T, run), "input_truncated").(float64)
			assert.Equal(p, cutEpisodes, int(counted))
			assert.Equal(p, min(cutEpisodes, 1), strings.Count(run.stderr, "warning: the server counted only 2000 input tokens"))
		})
	}
}

func TestAReportSaysThatTheServerCutTheConversation(t *testing.T) {
	t.Parallel()
	c := startCrew(t, "openai", roles{"log": func(p prompt) says {
		reply := says{text: "Nothing.", inputTokens: 4096}
		if p.turn == 0 {
			reply.calls = []toolCall{use("read_evidence_file", "path", "/var/log/auth.log")}
		}
		return reply
	}})
	assert.Contains(t, fmt.Sprint(c.analyze(0).Assumptions), "server cut their conversations")
	assert.Contains(t, readFile(t, c.workspace+"/report.html"), "server cut their conversations")
}

func TestARunFileKeepsTheReasoningAndNotItsSignedForm(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, investigator, func(p provider) {
		file := filepath.Join(p.TempDir(), "run.jsonl")
		require.Zero(p, p.eval("--out", file, "--effort", "low").code)
		kept := readFile(p.T, file)
		assert.Contains(p, kept, `"effort":"low"`)
		assert.Equal(p, 3, strings.Count(kept, `"reasoning":"`+thought+`"`))
		assert.NotRegexp(p, "encrypted|signature", kept)
		assert.Contains(p, p.eval("--out", file, "--resume", "--effort", "high").stderr, "another effort")
	})
}
