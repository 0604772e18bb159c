package tests

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

var (
	filtered     = errorWith(http.StatusBadRequest, `{"error":{"code":"content_filter","message":"The prompt was not allowed."}}`)
	unparsedCall = errorWith(http.StatusInternalServerError, `{"error":"error parsing tool call: raw='{\"query\":', err=unexpected end of JSON input"}`)
)

// onSecondTurn investigates, but for one reply.
func onSecondTurn(reply says) func(prompt) says {
	return func(p prompt) says {
		if p.turn == 1 {
			return reply
		}
		return investigator(p)
	}
}

func TestARefusalEndsTheEpisodeWithZeroAndIsCounted(t *testing.T) {
	t.Parallel()
	withACall := says{refuses: true, calls: []toolCall{{"read", `{"path":"/etc"}`}}}
	for name, refusal := range map[string]says{"stop reason": {refuses: true}, "beside a call": withACall, "error": filtered} {
		t.Run(name, func(t *testing.T) {
			onEveryProvider(t, onSecondTurn(refusal), func(p provider) {
				file := filepath.Join(p.TempDir(), "run.jsonl")
				run := p.eval("--seeds", "1-25", "--out", file, "--json")
				assert.Zero(p, run.code)
				assert.Subset(p, firstTask(p.T, run), object{"mean": 0.0, "mean_steps": 1.0, "errors": 0.0, "refusals": 25.0, "context_full": 0.0})
				assert.EqualValues(p, 50, p.requests.Load())
				assert.Contains(p, run.stderr, "scores 0 after 1 steps: the model or its provider refused")

				replayed := postmortem(p.T, "replay", file)
				assert.Zero(p, replayed.code)
				assert.Regexp(p, `(?s)refusals │\n.* 25 │\n`, replayed.stdout)
			})
		})
	}
}

func TestAFullContextIsKnownByItsStopReason(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, onSecondTurn(says{outOfContext: true, text: "Next I"}), func(p provider) {
		assert.Subset(p, firstTask(p.T, p.eval("--json")), object{"mean": 0.0, "errors": 0.0, "refusals": 0.0, "context_full": 1.0})
		assert.EqualValues(p, 2, p.requests.Load())
	})
}

func TestAContextTooSmallForTheBriefIsAnErrorAndNotAScore(t *testing.T) {
	t.Parallel()
	onEveryProvider(t, func(prompt) says { return contextFull }, func(p provider) {
		run := p.eval("--json")
		assert.Subset(p, firstTask(p.T, run), object{"mean": nil, "errors": 1.0})
		assert.Contains(p, run.stderr, "even the first request does not fit")
	})
}

func TestACallThatTheProviderCouldNotParseIsAChargedStep(t *testing.T) {
	t.Parallel()
	// What it wrote is a whole action, which must not be played.
	submission := `{\"action\":\"SubmitCase\",\"pivots\":[]}`
	quoting := errorWith(http.StatusBadRequest, `{"error":{"code":"tool_use_failed","message":"No.","failed_generation":"`+submission+`"}}`)
	for name, fault := range map[string]says{"400": quoting, "500": unparsedCall} {
		t.Run(name, func(t *testing.T) {
			onEveryProvider(t, func(p prompt) says {
				if p.turn == 0 {
					return fault
				}
				assert.Regexp(t, `could not be parsed.*\n\(49 actions left\)`, p.told[1])
				return investigator(p)
			}, func(p provider) {
				file := filepath.Join(p.TempDir(), "run.jsonl")
				assert.Subset(p, firstTask(p.T, p.eval("--out", file, "--json")), object{"mean": 1.0, "mean_steps": 4.0, "errors": 0.0})
				assert.EqualValues(p, 4, p.requests.Load())
				assert.Zero(p, postmortem(p.T, "replay", file).code)
			})
		})
	}
}

func TestARefusalMakesTheReportPartialAndSaysWhy(t *testing.T) {
	t.Parallel()
	refuses := func(prompt) says { return says{refuses: true, text: "{}"} }
	for role, sentence := range map[string]string{
		"disk":     "The disk specialist did not finish",
		"auditor":  "The auditor did not judge every claim",
		"expert":   "The expert did not review the findings",
		"reporter": "The reporter did not finish",
	} {
		t.Run(role, func(t *testing.T) {
			onEveryAuth(t, func(t *testing.T, auth string) {
				result := startCrew(t, auth, roles{role: refuses, "log": findsTheRootLogin}).analyze(3)
				assert.Regexp(t, "^"+sentence+`: the model or its provider refused \(.*(hacking|content_filter)`, result.Partial)
				assert.Equal(t, finding.Compromised, result.Verdict)
			})
		})
	}
}

func TestAnAuditorThatRefusesSomeClaimsIsStillAskedAboutTheRest(t *testing.T) {
	t.Parallel()
	c := startCrew(t, "api", roles{
		"log": searchesAndClaims("Accepted publickey for root", func(call string) (claims []toolCall) {
			for _, title := range []string{"Refused A", "Refused B", "Refused C", "Refused D", trueTitle} {
				claims = append(claims, claiming(title, call, rootLogin))
			}
			return claims
		}),
		"auditor": func(p prompt) says {
			if strings.Contains(p.told[0], "Refused") {
				return says{refuses: true}
			}
			return roles{}.play(p)
		},
	})
	found := byModels(c.analyze(3))
	assert.Equal(t, finding.Unverified, found["Refused D"].Confidence)
	assert.Equal(t, finding.Shown, found[trueTitle].Confidence)
}

func TestAskSaysHowATurnFailed(t *testing.T) {
	t.Parallel()
	onEveryAuth(t, func(t *testing.T, auth string) {
		endings := map[string]says{"refused": {refuses: true}, "context": {outOfContext: true}, "cut off": {cutOff: true}}
		c := startCrew(t, auth, roles{"ask": func(p prompt) says { return endings[p.opening()["question"].(string)] }})
		c.analyze(0, "--offline")
		for cause := range endings {
			done := finish(t, command(t, c.environment, append([]string{"ask", c.workspace, cause}, c.flags...)...))
			assert.Equal(t, 3, done.code)
			assert.Regexp(t, "no answer: .*"+cause, done.stderr)
		}
	})
}

func TestASpecialistRecoversFromAnUnparsedCallAndIsNotHeldToACutOffOne(t *testing.T) {
	t.Parallel()
	for _, auth := range []string{"api", "openai", "responses"} {
		c := startCrew(t, auth, roles{"log": func(p prompt) says {
			switch p.turn {
			case 0:
				return unparsedCall
			case 1:
				return says{cutOff: true, calls: []toolCall{use("search_evidence", "pattern", "half a patt")}}
			}
			assert.Contains(t, p.told[1], "could not be parsed")
			assert.Contains(t, p.told[2], "was not run")
			p.turn -= 2
			return findsTheRootLogin(p)
		}})
		assert.Contains(t, byModels(c.analyze(0)), trueTitle)
		assert.NotContains(t, fmt.Sprint(c.logged("tool-calls", "tool_call")), "half a patt")
	}
}

func TestAFailedClaudeRunIsReportedInItsOwnWords(t *testing.T) {
	t.Parallel()
	for result, want := range map[string]string{
		`"subtype":"error_during_execution","errors":["No disk space","Gave up"]`:          "claude failed: No disk space; Gave up",
		`"subtype":"error_max_turns","errors":"Too many turns","result":null`:              "claude failed: Too many turns",
		`"subtype":"success","is_error":true,"result":"Not logged in · Please run /login"`: "bare mode",
	} {
		script := writeFile(t, "#!/bin/sh\necho '{\"type\":\"result\","+result+"}'")
		require.NoError(t, os.Chmod(script, 0o700))
		assert.Contains(t, startCrew(t, "subscription", nil).analyze(3, "--claude-bin", script).Partial, want)
	}
}
