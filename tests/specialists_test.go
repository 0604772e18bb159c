package tests

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/llm"
	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/internal/triage/agents"
)

// The binary has no race detector, so this runs the specialists in the test's own process.
func TestSpecialistsAtWorkTogetherKeepEveryClaimAndOneAuditChain(t *testing.T) {
	t.Parallel()
	claims := map[string][2]string{
		"disk":    {"ExecStart", "ExecStart="},
		"log":     {"Accepted publickey for root", rootLogin},
		"network": {"port 41145", "Accepted password for deploy from 203.0.113.47 port 41145"},
	}
	// None gets its first reply until all have asked.
	var asked atomic.Int64
	allAsked := func() bool { return asked.Load() >= int64(len(claims)) }
	script := roles{}
	for name, claim := range claims {
		work := searchesAndClaims(claim[0], func(call string) []toolCall { return []toolCall{claiming("Seen by "+name, call, claim[1])} })
		script[name] = func(p prompt) says {
			asked.Add(1)
			assert.Eventually(t, allAsked, time.Minute, time.Millisecond)
			return work(p)
		}
	}
	c := startCrew(t, "api", script)
	prompts, err := agents.LoadPrompts("")
	require.NoError(t, err)
	_, url, _ := strings.Cut(c.environment[1], "=")
	worker := llm.Loop(llm.NewAnthropic(llm.Config{
		BaseURL: url, APIKey: apiKey, Model: "m", MaxTokens: 1000, Timeout: time.Minute, Warn: func(line string) { t.Log(line) },
	}))

	entries := 0 // unguarded, since Watch promises one entry at a time
	_, err = triage.Analyze(t.Context(), triage.Case{
		Evidence: []string{c.evidence}, Workspace: c.workspace, Watch: func(map[string]any) { entries++ },
		Models: &agents.Options{Auth: "api", Model: "m", AuditorModel: "m", Worker: worker, Auditor: worker, Prompts: prompts, MaxIterations: 1, MaxTurns: 5},
	})
	require.NoError(t, err)
	assert.Positive(t, entries)
	found := byModels(c.verified())
	for name := range claims {
		assert.Contains(t, found, "Seen by "+name)
	}
}
