package tests

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func TestDenseFeedbackPaysForEachDiscoveryOnceAndChargesEveryHoneypotTag(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("timestomp_proxy")
		address, decoy := e.truth.Nodes["B"].ExpectedIoc, e.truth.Nodes["HONEY_2"].ExpectedIoc
		var last *pb.StepResult
		for _, step := range []struct {
			action *pb.ForensicAction
			reward float64
		}{
			{client.SearchIn("/usr/bin/login", "socket", 0), -0.05},
			{client.Read("/usr/bin/login", 99999), -0.05},
			{client.Inspect("/usr/bin/login"), 0.15},
			{client.Read("usr/bin/login", 0), -0.05},
			{client.Read("/usr/bin/sudo", 0), -0.05},
			{client.Tag("c2", address), 0.05},
			{client.Tag("again", address), -0.05},
			{client.Tag("x", decoy), -0.45},
			{client.Tag("x", decoy), -0.45},
			{client.Tag("x", "/var/log/fw.log"), -0.45},
			{client.SubmitCase(compromised, e.pivots("A", "B", "C")...), 0.95},
		} {
			last = e.do(step.action)
			exactly(c, step.reward, last.Reward, step.action)
		}
		exactly(c, -0.45, last.EpisodeReward)
		exactly(c, 1, last.Report.Score)
	})
}

func TestTerminalFeedbackPaysOnlyTheScoreAndHintsAtNothing(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWith(&pb.ResetRequest{Feedback: terminal})
		exactly(c, 0, e.do(client.Read(authLog, 0)).Reward)
		for _, value := range []string{e.truth.Nodes["A"].ExpectedIoc, e.truth.Nodes["HONEY_1"].ExpectedIoc, "neither"} {
			result := e.do(client.Tag("guess", value))
			exactly(c, 0, result.Reward)
			assert.Equal(c, "Tagged guess.", result.Observation.LastActionLog)
		}
		result := e.submit("A")
		assert.Equal(c, []float64{0.6, 0.6, 0.6}, []float64{result.Reward, result.EpisodeReward, result.Report.Score})
	})
}

func TestClassicRulesGiveTheKnownScores(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for _, row := range []struct {
			task, matched string
			left          int
			score         float64
		}{
			{"noisy_entry", "A", 19, 0.5},
			{"noisy_entry", "A", 20, 0.6},
			{"noisy_entry", "B", 49, 0.35},
			{"noisy_entry", "A B HONEY_1", 49, 0.7},
			{"stealthy_persistence", "A C", 0, 0.25},
			{"stealthy_persistence", "B C", 49, 0.45},
			{"timestomp_proxy", "A B C HONEY_1 HONEY_2", 49, 0.3},
			{"timestomp_proxy", "", 49, 0},
			{"timestomp_proxy", "HONEY_1 HONEY_2", 49, 0},
		} {
			e := c.start(row.task)
			e.waste(49 - row.left)
			result := e.submit(strings.Fields(row.matched)...)
			exactly(c, row.score, result.Report.Score, row)
			assert.True(c, result.Done && !result.Truncated, row)
		}
	})
}

func TestTheReportExplainsTheScore(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		sameMessage(c, &pb.GraderReport{
			Verdict: "The case proves 2 of 3 nodes and falls for 1 honeypot(s).",
			Breakdown: map[string]*pb.NodeGrade{
				"A": {Matched: true, Weight: 0.2, Contribution: 0.2}, "B": {Weight: 0.4},
				"C": {Matched: true, Weight: 0.4, Contribution: 0.4}, "HONEY_2": {Matched: true, IsHoneypot: true, Contribution: -0.4},
			},
			Penalties: []string{
				"Honeypot HONEY_2 was submitted as evidence: -0.40.",
				"Node C was matched without its prerequisite B: the positive score is halved.",
			},
		}, c.start("timestomp_proxy").submit("A", "C", "HONEY_2").Report)
		assert.Equal(c, []string{"At least 40% of the budget was left: +0.1."}, c.start("noisy_entry").submit("A").Report.Bonuses)
		assert.Empty(c, c.start("noisy_entry").submit("A", "B").Report.Bonuses, "it raised nothing")
	})
}

func TestStrictRulesCreditOnlyWhatWasOpened(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for opening, score := range map[*pb.ForensicAction]float64{
			client.Read(authLog, 0): 1, client.Inspect(authLog): 1, client.Read("/var/log", 0): 0,
			client.SearchIn(authLog, "Accepted", 0): 0, // on a classic task it shows no lines
		} {
			e := c.startWith(&pb.ResetRequest{Rules: strict})
			e.do(opening)
			exactly(c, score, e.submit("A", "B").Report.Score, opening)
		}
	})
}

func TestStrictRulesChargeForWrongPivotsAndAWrongVerdict(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		score := func(verdict pb.Verdict, nodes string, extra ...*pb.ForensicPivot) float64 {
			e := c.startWith(&pb.ResetRequest{Rules: strict})
			e.do(client.Read(authLog, 0))
			return e.do(client.SubmitCase(verdict, append(e.pivots(strings.Fields(nodes)...), extra...)...)).Report.Score
		}
		account := func(name string) *pb.ForensicPivot {
			return &pb.ForensicPivot{Artifact: authLog, Ioc: name, Type: pb.IOCType_IOC_TYPE_USER_ACCOUNT}
		}
		exactly(c, 0.5, score(compromised, "A A"), "no bonus, and a repeat counts once")
		exactly(c, 0.25, score(compromised, "B"), "half without its prerequisite")
		exactly(c, 1, score(compromised, "A B", account("oracle")), "a supporting fact is free")
		exactly(c, 0.666667, score(compromised, "A B", account("nobody")))
		exactly(c, 0.666667, score(compromised, "A B", account("")), "an empty value is valid and matches nothing")
		exactly(c, 0.266667, score(compromised, "A B HONEY_1"))
		exactly(c, 0, score(pb.Verdict_VERDICT_CLEAN, "A B"))
	})
}

func TestRunningOutOfBudgetTruncatesAndScoresZero(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		e.waste(48)
		require.False(c, e.do(client.RawJSON(`{}`)).Done)
		last := e.do(client.RawJSON(`{}`))
		assert.True(c, last.Done && last.Truncated)
		assert.Zero(c, last.Observation.RemainingBudget)
		require.NotNil(c, last.Report)
		exactly(c, 0, last.Report.Score)
		exactly(c, -2.5, last.EpisodeReward)
		exactly(c, 0, e.submit("A", "B").Report.Score)
	})
}

func TestAStepAfterTheEndChangesNothing(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		expected := e.submit("A")
		expected.Reward, expected.Error = 0, "the episode is over; reset to start another"
		sameMessage(c, expected, e.submit("A", "B"))
		sameMessage(c, expected, e.do(client.Tag("a", "b")))
		assert.Len(c, c.site.answerKey(c.T, e.id).History, 1)
	})
}

func TestNoReportOrErrorHoldsAnExpectedValue(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for _, task := range classicTasks {
			for _, rules := range []pb.Rules{pb.Rules_RULES_CLASSIC, strict} {
				for _, nodes := range []string{"", "B", "A B HONEY_1"} {
					e := c.startWith(&pb.ResetRequest{Task: task, Rules: rules})
					_, conflict := e.tryAt(9, client.Search("x"))
					shown := conflict.Error() + e.do(client.RawJSON("[]")).String() + e.submit(strings.Fields(nodes)...).String() + e.submit().String()
					for _, node := range e.truth.Nodes {
						assert.NotContains(c, shown, node.ExpectedIoc)
						assert.NotContains(c, shown, node.RequiredArtifact)
					}
				}
			}
		}
	})
}
