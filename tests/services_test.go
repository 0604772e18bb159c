package tests

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	reflection "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func rawConn(t *testing.T, address string) *grpc.ClientConn {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func TestTheAnswerKeyIsClosedWithoutTheRightToken(t *testing.T) {
	t.Parallel()
	for serverToken, attempts := range map[string][]string{"": {"", "anything"}, graderToken: {"", "wrong", graderToken + "x", graderToken[1:]}} {
		s := startSite(t, server.Config{GraderToken: serverToken})
		w := newWeb(t, s.url)
		id := w.object("POST /reset", "")["episode_id"].(string)
		world := &pb.WorldRef{EpisodeId: id}
		for _, token := range attempts {
			for _, ctx := range []context.Context{t.Context(), client.WithGraderToken(t.Context(), token)} {
				_, keyErr := s.Grader.GetAnswerKey(ctx, &pb.GetAnswerKeyRequest{World: world})
				_, filesErr := s.Grader.ListFiles(ctx, &pb.ListFilesRequest{World: &pb.WorldRef{Task: "noisy_entry"}})
				_, stateErr := pb.NewDialectServiceClient(rawConn(t, s.GRPC)).State(ctx, &pb.DialectServiceStateRequest{})
				for _, err := range []error{keyErr, filesErr, stateErr} {
					assert.Equal(t, codes.PermissionDenied, status.Code(err))
				}
			}
			for _, route := range []string{"GET /state", "GET /state?episode_id=" + id, "POST /v1/answer-key", "POST /v1/files"} {
				code, reply := w.call(route, `{"world":{"task":"noisy_entry"}}`, "X-Grader-Token", token)
				assert.Equal(t, http.StatusForbidden, code, reply)
			}
		}
	}
}

func TestAWorldKeyMakesOtherWorldsAndAlwaysTheSameOnes(t *testing.T) {
	t.Parallel()
	digest := func(key string) string {
		reply, err := startSite(t, server.Config{WorldKey: key, GraderToken: graderToken}).Grader.GetAnswerKey(
			asGrader(t), &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: "noisy_entry"}})
		require.NoError(t, err)
		return reply.Digest
	}
	keyed := digest("k")
	assert.Equal(t, keyed, digest("k"))
	assert.NotContains(t, []string{digest(""), digest("K")}, keyed)
}

func TestStatelessGradingAgreesWithAnEpisode(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{GraderToken: graderToken})
	c := &caller{T: t, transport: unary{t, s.Client}, site: s}
	for _, rules := range []pb.Rules{pb.Rules_RULES_UNSPECIFIED, strict} {
		e := c.startWith(&pb.ResetRequest{Task: "timestomp_proxy", Rules: rules})
		e.do(client.Inspect("/usr/bin/login"))
		submission := client.SubmitCase(compromised, e.pivots("B", "C")...)
		graded, err := s.Grader.Grade(t.Context(), &pb.GradeRequest{
			TruthDag: e.truth, Submission: submission.GetSubmitCase(), Rules: rules, RemainingBudget: 48,
		})
		require.NoError(t, err)
		sameMessage(t, e.do(submission).Report, graded.Report)
	}
	_, err := s.Grader.Grade(t.Context(), &pb.GradeRequest{})
	c.refuses(err, codes.InvalidArgument, "no node")
}

func TestHealthAndReflectionKnowTheServices(t *testing.T) {
	t.Parallel()
	conn := rawConn(t, startSite(t, server.Config{}).GRPC)
	for _, service := range []string{"", "postmortem.v1.EnvironmentService"} {
		reply, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{Service: service})
		require.NoError(t, err)
		assert.Equal(t, grpc_health_v1.HealthCheckResponse_SERVING, reply.Status)
	}
	mirror, err := reflection.NewServerReflectionClient(conn).ServerReflectionInfo(t.Context())
	require.NoError(t, err)
	require.NoError(t, mirror.Send(&reflection.ServerReflectionRequest{MessageRequest: &reflection.ServerReflectionRequest_ListServices{}}))
	listed, err := mirror.Recv()
	require.NoError(t, err)
	assert.Contains(t, listed.String(), "postmortem.v1.GraderService")
}

func stepOperation(e *client.Episode, action *pb.ForensicAction) *pb.Operation {
	return &pb.Operation{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: e.Start.EpisodeId, Action: action}}}
}

func TestABatchRunsInOrderWithinItsLimits(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	e, err := s.Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)
	var operations []*pb.Operation
	for i := range 4096 {
		operations = append(operations, stepOperation(e, client.Tag(fmt.Sprint(i), strings.Repeat("x", 1500))))
	}
	_, err = s.Environment.Batch(t.Context(), &pb.BatchRequest{Operations: append(operations, operations[0])})
	require.ErrorContains(t, err, "over the limit of 4096")

	reply, err := s.Environment.Batch(t.Context(), &pb.BatchRequest{Operations: operations})
	require.NoError(t, err)
	for i, outcome := range reply.Outcomes[:50] {
		assert.Len(t, outcome.GetStep().GetResult().GetObservation().GetTaggedEvidence(), i+1)
	}
	assert.Contains(t, reply.Outcomes[4095].GetError().GetMessage(), "limit of 64 MiB")
}

func TestAStreamAnswersEverythingSentBeforeItsEnd(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	for _, c := range []*client.Client{s.Client, client.New(s.services.Conn())} {
		e, err := c.Reset(t.Context(), &pb.ResetRequest{})
		require.NoError(t, err)
		play, err := c.Environment.Play(t.Context())
		require.NoError(t, err)
		go func() {
			for range 20 {
				assert.NoError(t, play.Send(&pb.PlayRequest{Operation: stepOperation(e, client.Search("x"))}))
			}
			assert.NoError(t, play.CloseSend())
		}()
		for i := range 20 {
			reply, err := play.Recv()
			require.NoError(t, err)
			assert.EqualValues(t, i+1, reply.Outcome.GetStep().GetResult().GetStepCount())
		}
		_, err = play.Recv()
		assert.ErrorIs(t, err, io.EOF)
	}
}

func TestTheGoClientSplitsLargeBatchesAndReportsEachFailure(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	requests := slices.Repeat([]*pb.ResetRequest{{}}, 4200)
	requests[4100] = &pb.ResetRequest{Task: "nope"}
	episodes, err := s.ResetMany(t.Context(), requests)
	failure, ok := errors.AsType[*client.ItemError](err)
	require.True(t, ok)
	assert.Equal(t, 4100, failure.Index)
	assert.Equal(t, codes.InvalidArgument, status.Code(failure))
	require.Nil(t, episodes[4100])

	withGap := slices.Clone(episodes)
	episodes = slices.Delete(episodes, 4100, 4101)
	moves := make([]client.Move, len(episodes))
	for i, e := range episodes {
		moves[i] = client.Move{Episode: e, Action: client.Tag(fmt.Sprint(i), strings.Repeat("x", 4000)+"\xff")}
	}
	_, err = s.StepMany(t.Context(), []client.Move{moves[0], moves[0]})
	require.ErrorContains(t, err, "move 1")
	results, err := s.StepMany(t.Context(), moves)
	require.NoError(t, err)
	for i, result := range results {
		require.Contains(t, result.Observation.TaggedEvidence, fmt.Sprint(i))
	}
	_, err = episodes[0].Step(t.Context(), client.Search("x"))
	require.NoError(t, err, "the step index carries over from the batch")
	require.NoError(t, s.CloseMany(t.Context(), withGap))
	_, err = episodes[0].Step(t.Context(), client.Search("x"))
	assert.Equal(t, codes.NotFound, status.Code(err))
}

func TestTheGoClientGoesOnAfterALostReplyOrAStrangersStep(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	lose := false
	c, err := client.Dial(s.GRPC, grpc.WithUnaryInterceptor(
		func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
			if err := invoke(ctx, method, request, reply, conn, options...); !lose {
				return err
			}
			lose = false
			return status.Error(codes.DeadlineExceeded, "the reply was lost")
		}))
	require.NoError(t, err)
	defer c.Close()
	e, err := c.Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)
	stepsAfter := func(query string) int32 {
		result, _ := e.Step(t.Context(), client.Search(query))
		return result.GetStepCount()
	}

	lose = true
	assert.Equal(t, []int32{0, 1}, []int32{stepsAfter("a"), stepsAfter("a")}, "a retry is charged once")
	lose = true
	assert.Equal(t, []int32{0, 3}, []int32{stepsAfter("b"), stepsAfter("c")}, "another action goes on")
	_, err = s.Environment.Step(t.Context(), &pb.StepRequest{EpisodeId: e.Start.EpisodeId})
	require.NoError(t, err)
	assert.Equal(t, []int32{0, 5}, []int32{stepsAfter("d"), stepsAfter("d")}, "a conflict is reported once")
}
