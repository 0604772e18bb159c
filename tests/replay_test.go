package tests

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

// playThrough takes each action, given in the dialect's JSON, in a new episode.
func playThrough(t *testing.T, c *client.Client, reset *pb.ResetRequest, actions ...string) (id string, results []*pb.StepResult) {
	started, err := c.Environment.Reset(t.Context(), reset)
	require.NoError(t, err)
	for _, text := range actions {
		action := &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: text}}
		reply, err := c.Environment.Step(t.Context(), &pb.StepRequest{EpisodeId: started.EpisodeId, Action: action})
		require.NoError(t, err)
		results = append(results, reply.Result)
	}
	return started.EpisodeId, results
}

func TestListedStepsAreThoseThatWereAnswered(t *testing.T) {
	t.Parallel()
	for _, kept := range []string{"memory", "sqlite:" + t.TempDir() + "/store.db"} {
		c := dial(t, serve(t, "POSTMORTEM_STORE="+kept).grpc)
		id, results := playThrough(t, c, &pb.ResetRequest{Shell: true},
			`{"action":"Shell","command":"cd /var/log"}`, `{"action":"Tag","label":"a","value":"b"}`, `nonsense`,
			`{"action":"Shell","command":"head auth.log"}`, `{"action":"SubmitCase","pivots":[]}`)
		for first := range len(results) + 1 {
			listed, err := c.Replay.ListSteps(t.Context(), &pb.ListStepsRequest{EpisodeId: id, StepIndex: int32(first)})
			require.NoError(t, err)
			assert.EqualValues(t, len(results), listed.StepCount)
			require.Len(t, listed.Steps, len(results)-first)
			for i, step := range listed.Steps {
				assert.True(t, proto.Equal(results[first+i], step.Result), "%s: step %d from %d", kept, first+i, first)
			}
		}
		for _, first := range []int32{-1, 6} {
			_, err := c.Replay.ListSteps(t.Context(), &pb.ListStepsRequest{EpisodeId: id, StepIndex: first})
			assert.Equal(t, codes.InvalidArgument, status.Code(err))
		}
	}
}

func TestLargeStepsAreListedInPages(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	var tags []string
	for i := range 40 {
		tags = append(tags, fmt.Sprintf(`{"action":"Tag","label":"%d","value":"%s"}`, i, strings.Repeat("x", 4000)))
	}
	id, _ := playThrough(t, s.Client, &pb.ResetRequest{}, tags...)
	page, err := s.Replay.ListSteps(t.Context(), &pb.ListStepsRequest{EpisodeId: id})
	require.NoError(t, err)
	require.Less(t, len(page.Steps), len(tags))
	rest, err := s.Replay.ListSteps(t.Context(), &pb.ListStepsRequest{EpisodeId: id, StepIndex: int32(len(page.Steps))})
	require.NoError(t, err)
	assert.Len(t, rest.Steps, len(tags)-len(page.Steps))
}

func TestAScoredEpisodesStepsAreNotListed(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	_, err := s.Runs.CreateSuite(t.Context(), &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "sealed", Tasks: classicTasks}})
	require.NoError(t, err)
	run, err := s.StartRun(t.Context(), "sealed", "", "")
	require.NoError(t, err)
	episode, _, err := s.Take(t.Context(), run.Id)
	require.NoError(t, err)
	_, err = s.Replay.ListSteps(t.Context(), &pb.ListStepsRequest{EpisodeId: episode.Start.EpisodeId})
	assert.Equal(t, codes.PermissionDenied, status.Code(err))
}

func TestACaseIsMarkedByWhatItsEpisodeOpened(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{GraderToken: graderToken})
	world := &pb.WorldRef{Task: "noisy_entry"}
	key, err := s.Grader.GetAnswerKey(asGrader(t), &pb.GetAnswerKeyRequest{World: world})
	require.NoError(t, err)
	read := `{"action":"Read","path":"/var/log/auth.log"}`
	submit := fmt.Sprintf(`{"action":"SubmitCase","pivots":[{"artifact":"/var/log/auth.log","ioc":%q,"type":"NETWORK_IP"}]}`, key.TruthDag.Nodes["A"].ExpectedIoc)
	for want, actions := range map[pb.PivotOutcome][]string{
		pb.PivotOutcome_PIVOT_OUTCOME_HIT:           {read, submit},
		pb.PivotOutcome_PIVOT_OUTCOME_UNOPENED_FILE: {submit},
	} {
		id, _ := playThrough(t, s.Client, &pb.ResetRequest{Rules: pb.Rules_RULES_STRICT}, actions...)
		stored, given := &pb.MarkCaseRequest{World: &pb.WorldRef{EpisodeId: id}}, &pb.MarkCaseRequest{World: world, Rules: pb.Rules_RULES_STRICT}
		for _, text := range actions {
			given.Actions = append(given.Actions, &pb.ForensicAction{Kind: &pb.ForensicAction_RawJson{RawJson: text}})
		}
		for _, request := range []*pb.MarkCaseRequest{stored, given} {
			reply, err := s.Replay.MarkCase(asGrader(t), request)
			require.NoError(t, err)
			assert.True(t, proto.Equal(&pb.CaseMarks{Pivots: []*pb.PivotMark{{Outcome: want, NodeId: "A"}}}, reply.Marks), reply.String())
			_, err = s.Replay.MarkCase(t.Context(), request)
			assert.Equal(t, codes.PermissionDenied, status.Code(err))
		}
	}
	live, _ := playThrough(t, s.Client, &pb.ResetRequest{}, read)
	reply, err := s.Replay.MarkCase(asGrader(t), &pb.MarkCaseRequest{World: &pb.WorldRef{EpisodeId: live}})
	require.NoError(t, err)
	assert.Nil(t, reply.Marks)
}
