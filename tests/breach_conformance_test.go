package tests

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

const (
	breachEasy = "breach_easy"
	remove     = pb.RemedyVerb_REMEDY_VERB_REMOVE
)

type settings = map[string]int32

// These settings choose the verdict, so that no test needs to know what a seed holds.
var (
	neverClean  = settings{"clean": 0}
	alwaysClean = settings{"clean": 100}
)

func (s *site) solutionOf(t *testing.T, world *pb.WorldRef) *pb.GetSolutionResponse {
	t.Helper()
	solution, err := s.Grader.GetSolution(asGrader(t), &pb.GetSolutionRequest{World: world})
	require.NoError(t, err)
	return solution
}

func (c *caller) startBreach(overrides settings) *episode {
	c.Helper()
	return c.startWith(&pb.ResetRequest{Task: breachEasy, Settings: overrides})
}

// investigate plays the worked solution up to its case, which it gives.
func (e *episode) investigate() *pb.SubmitCaseAction {
	e.Helper()
	solution := e.site.solutionOf(e.T, &pb.WorldRef{EpisodeId: e.id})
	assert.Equal(e, solution.FirstView, e.first.Observation.CurrentView)
	last := len(solution.Steps) - 1
	for _, step := range solution.Steps[:last] {
		assert.Equal(e, step.View, e.view(step.Action))
	}
	return solution.Steps[last].Action.GetSubmitCase()
}

func withPlan(c *pb.SubmitCaseAction, remedies ...*pb.Remedy) *pb.ForensicAction {
	return client.SubmitCaseWithRemedies(c.Verdict, c.Pivots, remedies...)
}

func TestAWorkedSolutionEvictsTheIntruder(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(neverClean)
		found := e.investigate()
		last := e.do(withPlan(found, found.Remedies...))
		report := last.Report
		for _, part := range []float64{last.Reward, report.Score, report.GetFindings(), report.GetContainment()} {
			exactly(c, 1, part)
		}
		assert.True(c, report.GetEvicted())
		assert.Positive(c, report.WarrantedRemedies)
		require.Len(c, report.Footholds, len(e.truth.Eviction.Footholds))
		for i, foothold := range e.truth.Eviction.Footholds {
			sameMessage(c, &pb.FootholdGrade{Id: foothold.Id, Closed: true, Technique: foothold.Technique, Family: foothold.Family}, report.Footholds[i])
		}
		for id, grade := range report.Breakdown {
			assert.Equal(c, e.truth.Nodes[id].Family, grade.Family)
		}
		history := c.site.answerKey(c.T, e.id).History
		sameMessage(c, withPlan(found, found.Remedies...), history[len(history)-1].Action)
	})
}

func TestFindingsWithoutAPlanEarnHalfAndEvictNobody(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(neverClean)
		report := e.do(withPlan(e.investigate(), &pb.Remedy{Verb: remove, Target: "/site/no-such-file"})).Report
		exactly(c, 0.5, report.Score)
		assert.Equal(c, new(false), report.Evicted)
		assert.Equal(c, new(0.0), report.Containment)
		assert.EqualValues(c, 1, report.NeedlessRemedies)
	})
}

func TestACleanSiteHasFindingsAndNobodyToEvict(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(alwaysClean)
		report := e.do(withPlan(e.investigate())).Report
		exactly(c, 1, report.Score)
		assert.Equal(c, new(1.0), report.Findings)
		assert.Nil(c, report.Evicted)
		assert.Nil(c, report.Containment)
	})
}

func TestABadRemedyIsAChargedStepThatSaysWhatIsWrong(t *testing.T) {
	t.Parallel()
	const good = `{"do":"lock","target":"x"}`
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(nil)
		for remedies, problem := range map[string]string{
			`"lock root"`:   "remedies must be a list",
			`["lock root"]`: "remedies[0] must be an object",
			`[` + good + `,{"do":"delete","target":"x"}]`:                  `remedies[1]: unknown verb "delete"; use one of remove, restore, lock, rotate, patch`,
			`[{"target":"x"}]`:                                             `remedies[0] needs "do"`,
			`[{"do":"lock","target":" "}]`:                                 `remedies[0] needs "target"`,
			`[{"do":"lock","target":7}]`:                                   "remedies[0].target must be a string",
			`[{"do":"lock","target":"` + strings.Repeat("x", 4097) + `"}]`: "remedies[0].target is 4097 bytes",
			`[` + strings.Repeat(good+",", 256) + good + `]`:               "257 remedies, over the limit of 256",
		} {
			result := e.do(client.RawJSON(`{"action":"SubmitCase","pivots":[],"remedies":` + remedies + `}`))
			assert.Contains(c, result.Error, problem)
			assert.False(c, result.Done)
		}
		typed := e.do(client.SubmitCaseWithRemedies(compromised, nil, &pb.Remedy{Verb: 99, Target: "x"}))
		assert.Contains(c, typed.Error, "remedies[0]")
		assert.EqualValues(c, 9, typed.StepCount)
		misplaced := e.do(client.RawJSON(`{"action":"SubmitCase","pivots":[],"remediations":[` + good + `]}`))
		assert.Contains(c, misplaced.Error, `under the key "remediations"`)
	})
}

func TestARemedyIsTheSameHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(nil)
		typed := e.do(client.SubmitCaseWithRemedies(0, nil, &pb.Remedy{Verb: remove, Host: "h", Target: "/x"}))
		for _, text := range []string{
			`{"action":"SubmitCase","remedies":[{"do":"ReMove","host":"h","target":"/x"}]}`,
			`{"action":"SubmitCase","pivots":[],"remedies":[{"verb":"REMEDY_VERB_REMOVE","host":"h","target":"/x"}]}`,
			`{"tool_name":"submit_case","arguments":{"pivots":[],"remedies":[{"do":"remove","host":"h","target":"/x"}]}}`,
		} {
			retried, err := e.tryAt(0, client.RawJSON(text))
			require.NoError(c, err, text)
			sameMessage(c, typed, retried)
		}
		_, err := e.tryAt(0, client.SubmitCase(0))
		c.refuses(err, codes.Aborted, "a different action")
	})
}

func TestAReleasedTaskIgnoresRemediesAsAnyUnknownKey(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		plain := c.start("noisy_entry").do(client.SubmitCase(0))
		assert.Nil(c, plain.Report.Findings)
		for _, action := range []*pb.ForensicAction{
			client.SubmitCaseWithRemedies(0, nil, &pb.Remedy{Verb: remove, Target: "/x"}, &pb.Remedy{}),
			client.RawJSON(`{"action":"SubmitCase","pivots":[],"remedies":7}`),
		} {
			e := c.start("noisy_entry")
			sameMessage(c, plain, e.do(action))
			assert.Empty(c, c.site.answerKey(c.T, e.id).History[0].Action.GetSubmitCase().Remedies)
		}
		assert.Contains(c, c.start("noisy_entry").do(client.RawJSON(`{"action":"SubmitCase","remedies":[]}`)).Error, `SubmitCase needs "pivots"`)
	})
}

func TestSettingsNameAnotherWorld(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWith(&pb.ResetRequest{Task: breachEasy, Settings: settings{"Hosts": 2, "budget": 77}, RequestId: "once"})
		assert.Len(c, e.truth.Eviction.Hosts, 2)
		assert.Len(c, c.startBreach(nil).truth.Eviction.Hosts, 1)
		assert.EqualValues(c, 77, e.first.Observation.RemainingBudget)
		assert.EqualValues(c, 76, e.do(client.Shell("true")).Observation.RemainingBudget)

		same := settings{"hosts": 2, "budget": 77}
		named, err := c.site.Grader.GetAnswerKey(asGrader(c.T), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: breachEasy, Settings: same}})
		require.NoError(c, err)
		assert.Equal(c, c.site.answerKey(c.T, e.id).Digest, named.Digest)
		assert.EqualValues(c, 77, c.site.solutionOf(c.T, &pb.WorldRef{EpisodeId: e.id}).Budget)

		assert.Equal(c, e.id, c.startWith(&pb.ResetRequest{Task: breachEasy, Settings: same, RequestId: "once"}).id)
		_, err = c.reset(&pb.ResetRequest{Task: breachEasy, Settings: settings{"hosts": 2}, RequestId: "once"})
		c.refuses(err, codes.Aborted, "a different reset")
	})
}

func TestABadSettingIsRefused(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for cause, request := range map[string]*pb.ResetRequest{
			`unknown setting "host"; valid settings: budget`: {Task: breachEasy, Settings: settings{"host": 2}},
			"the setting hosts is -1; it must be from 1":     {Task: breachEasy, Settings: settings{"hosts": -1}},
			"the setting hosts is given twice":               {Task: breachEasy, Settings: settings{"hosts": 2, "HOSTS": 3}},
			"intrusion_easy@1 takes no settings":             {Task: "intrusion_easy@1", Settings: settings{"hosts": 2}},
		} {
			_, err := c.reset(request)
			c.refuses(err, codes.InvalidArgument, cause)
		}
		_, err := c.site.Grader.GetAnswerKey(asGrader(c.T), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{EpisodeId: "e", Settings: neverClean}})
		c.refuses(err, codes.InvalidArgument, "either an episode_id, or a task")
	})
}

func TestASitesReportHoldsNoExpectedValue(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startBreach(neverClean)
		shown := e.submit().String()
		for _, node := range slices.Collect(maps.Values(e.truth.Nodes)) {
			assert.NotContains(c, shown, node.ExpectedIoc)
		}
		for _, known := range e.truth.Eviction.Remedies {
			if target := known.Spellings[0].Target; strings.HasPrefix(target, "/") {
				assert.NotContains(c, shown, target)
			}
		}
	})
}
