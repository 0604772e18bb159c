package tests

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func TestOnlyTheBalancedRulesReportRecallPrecisionAndTheVerdict(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		solved := func(rules pb.Rules) (report *pb.GraderReport) {
			e := c.startWith(&pb.ResetRequest{Task: "intrusion_easy", Rules: rules})
			solution, err := c.site.Grader.GetSolution(asGrader(c.T), &pb.GetSolutionRequest{World: &pb.WorldRef{EpisodeId: e.id}})
			require.NoError(c, err)
			for _, step := range solution.Steps {
				report = e.do(step.Action).Report
			}
			return report
		}
		measured := func(r *pb.GraderReport) *pb.GraderReport {
			return &pb.GraderReport{Score: r.Score, Recall: r.Recall, Precision: r.Precision, RightVerdict: r.RightVerdict}
		}
		sameMessage(c, &pb.GraderReport{Score: 1, Recall: new(1.0), Precision: new(1.0), RightVerdict: new(true)}, measured(solved(balanced)))
		sameMessage(c, &pb.GraderReport{Score: 1}, measured(solved(strict)))
	})
}

func TestAResetExcludesTechniques(t *testing.T) {
	t.Parallel()
	const cron = "T1053.003"
	onEveryTransport(t, func(c *caller) {
		worldsWithCron := func(excluded ...string) (count int) {
			for seed := range int64(12) {
				e := c.startWith(&pb.ResetRequest{Task: "intrusion_medium", Seed: &seed, ExcludeTechniques: excluded})
				for _, node := range e.truth.Nodes {
					if node.Technique == cron {
						count++
						break
					}
				}
			}
			return count
		}
		assert.Positive(c, worldsWithCron())
		assert.Zero(c, worldsWithCron(cron))

		e := c.startWith(&pb.ResetRequest{Task: "intrusion_easy", ExcludeTechniques: []string{cron}, RequestId: "once"})
		named, err := c.site.Grader.GetAnswerKey(asGrader(c.T), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: "intrusion_easy", ExcludeTechniques: []string{cron}}})
		require.NoError(c, err)
		assert.Equal(c, c.site.answerKey(c.T, e.id).Digest, named.Digest)

		_, err = c.reset(&pb.ResetRequest{Task: "intrusion_easy", RequestId: "once"})
		c.refuses(err, codes.Aborted, "a different reset")
		_, err = c.reset(&pb.ResetRequest{Task: "intrusion_easy", ExcludeTechniques: []string{"juggling"}})
		c.refuses(err, codes.InvalidArgument, "juggling")
	})
}
