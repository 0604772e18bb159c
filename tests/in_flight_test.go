package tests

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/serving/retryinfo"
	"github.com/postmortem/postmortem/server"
)

var plainText = grpc.WithTransportCredentials(insecure.NewCredentials())

// largeRetry fills an episode with 80 KB of Tags, and gives a retry of its last step.
func largeRetry(t *testing.T, c *client.Client) *pb.Operation {
	episode, err := c.Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)
	var tag *pb.ForensicAction
	for i := range 20 {
		tag = client.Tag(fmt.Sprint(i), strings.Repeat("x", 4000))
		_, err = episode.Step(t.Context(), tag)
		require.NoError(t, err)
	}
	return &pb.Operation{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: episode.Start.EpisodeId, Action: tag, StepIndex: new(int32(19))}}}
}

func (s *site) awaitNothingInFlight(t *testing.T, meanwhile func()) {
	t.Helper()
	require.Eventually(t, func() bool {
		meanwhile()
		page := httptest.NewRecorder()
		s.services.Metrics().ServeHTTP(page, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/metrics", nil))
		return strings.Contains(page.Body.String(), "postmortem_in_flight_bytes 0\n")
	}, 30*time.Second, 20*time.Millisecond)
}

func TestUnreadRepliesHoldTheirRoomUntilReadCancelledOrCutOff(t *testing.T) {
	t.Parallel()
	for _, ending := range []string{"read", "cancelled", "cut off"} {
		t.Run(ending, func(t *testing.T) {
			s := startSite(t, server.Config{InFlightBytes: 16 << 20})
			batch := &pb.BatchRequest{Operations: slices.Repeat([]*pb.Operation{largeRetry(t, s.Client)}, 40)}
			conn, err := grpc.NewClient(s.GRPC, plainText, grpc.WithStaticStreamWindowSize(64<<10))
			require.NoError(t, err)
			defer conn.Close()
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			unread, err := conn.NewStream(ctx, &grpc.StreamDesc{}, pb.EnvironmentService_Batch_FullMethodName)
			require.NoError(t, err)
			require.NoError(t, unread.SendMsg(batch))
			_, err = unread.Header()
			require.NoError(t, err)

			_, err = s.Environment.Batch(t.Context(), batch)
			require.ErrorContains(t, err, "too many bytes of requests and replies are in flight")
			_, saysWhen := retryinfo.Delay(err)
			assert.True(t, saysWhen)
			_, err = s.Reset(t.Context(), &pb.ResetRequest{})
			require.NoError(t, err, "small calls go on")

			switch ending {
			case "read":
				require.NoError(t, unread.RecvMsg(new(pb.BatchResponse)))
			case "cancelled":
				cancel()
			default:
				require.NoError(t, conn.Close())
			}
			s.awaitNothingInFlight(t, func() { _, _ = s.Environment.Batch(t.Context(), batch) })
			_, err = s.Environment.Batch(t.Context(), batch)
			assert.NoError(t, err)
		})
	}
}

func TestAStepThatFindsNoRoomIsNotTaken(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{InFlightBytes: 4 << 20})
	var batch pb.BatchRequest
	for range 14 {
		step := largeRetry(t, s.Client).GetStep()
		batch.Operations = append(batch.Operations, &pb.Operation{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: step.EpisodeId, Action: client.Search("x")}}})
	}
	_, err := s.Environment.Batch(t.Context(), &batch)
	require.ErrorContains(t, err, "send less at once")
	for _, operation := range batch.Operations {
		reply, err := s.Environment.Step(t.Context(), operation.GetStep())
		require.NoError(t, err)
		assert.EqualValues(t, 21, reply.Result.StepCount)
	}
}

func TestARequestOfCountlessEmptyItemsIsRefusedBeforeItIsDecoded(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	const items = 300_000
	submit := &pb.SubmitCaseAction{Pivots: slices.Repeat([]*pb.ForensicPivot{{}}, items)}
	_, err := s.Grader.Grade(t.Context(), &pb.GradeRequest{Submission: submit})
	assert.Equal(t, codes.ResourceExhausted, status.Code(err))
	require.ErrorContains(t, err, "over the limit of 250000")

	body := `{"submission":{"pivots":[` + strings.Repeat("{},", items) + `{}]}}`
	// The second has no Content-Length.
	for _, sent := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.url+"/v1/grade", sent)
		require.NoError(t, err)
		request.Close = true
		reply, err := http.DefaultClient.Do(request)
		require.NoError(t, err)
		text, err := io.ReadAll(reply.Body)
		require.NoError(t, err)
		require.NoError(t, reply.Body.Close())
		assert.Contains(t, string(text), "over the limit of 250000")
	}
	s.awaitNothingInFlight(t, func() {})
}

func TestACallWithoutATokenIsRefusedBeforeItsRequestIsSent(t *testing.T) {
	t.Parallel()
	conn, err := grpc.NewClient(startCluster(t, "").grpc, plainText)
	require.NoError(t, err)
	defer conn.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	silent, err := conn.NewStream(ctx, &grpc.StreamDesc{ClientStreams: true}, pb.EnvironmentService_Batch_FullMethodName)
	require.NoError(t, err)
	assert.Equal(t, codes.Unauthenticated, status.Code(silent.RecvMsg(new(pb.BatchResponse))))
}

func TestALargeSocketMessageThatFindsNoRoomIsRefusedAndTheSocketGoesOn(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{InFlightBytes: 4 << 20})
	conn, _, err := websocket.Dial(t.Context(), s.url+"/ws", nil) //nolint:bodyclose // the library does
	require.NoError(t, err)
	defer conn.CloseNow() //nolint:errcheck // it is closed either way
	ask := func(message string) string {
		require.NoError(t, conn.Write(t.Context(), websocket.MessageText, []byte(message)))
		_, reply, err := conn.Read(t.Context())
		require.NoError(t, err)
		return string(reply)
	}
	assert.Contains(t, ask(`{"type":"state"`+strings.Repeat(" ", 100_000)+`}`), "--in-flight-mib")
	assert.Contains(t, ask(`{"type":"reset"}`), "CASE noisy_entry")
	s.awaitNothingInFlight(t, func() {})
}

func TestSmallUnreadRepliesOnStreamsCount(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{InFlightBytes: 1 << 20})
	conn, err := grpc.NewClient(s.GRPC, plainText, grpc.WithStaticStreamWindowSize(64<<10))
	require.NoError(t, err)
	defer conn.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	play, err := pb.NewEnvironmentServiceClient(conn).Play(ctx)
	require.NoError(t, err)
	for range 3000 { // each is answered with an error of some 60 bytes
		if play.Send(&pb.PlayRequest{}) != nil {
			break
		}
	}
	require.Eventually(t, func() bool {
		_, err := s.Environment.ListTasks(t.Context(), &pb.ListTasksRequest{})
		return status.Code(err) == codes.ResourceExhausted
	}, 30*time.Second, 20*time.Millisecond)
	cancel()
	s.awaitNothingInFlight(t, func() { _, _ = s.Environment.ListTasks(t.Context(), &pb.ListTasksRequest{}) })
}

func TestOnlySoManyCallsWithoutATokenStayOpenAndProbesOverHTTPGoOn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "")
	conn, err := grpc.NewClient(c.grpc, plainText)
	require.NoError(t, err)
	defer conn.Close()
	callInSilence := func() {
		_, err := conn.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, grpc_health_v1.Health_Check_FullMethodName)
		assert.NoError(t, err)
	}
	for range 1024 {
		callInSilence()
	}
	require.Eventually(t, func() bool {
		callInSilence() // in case the check below had the last place for a moment
		_, err := grpc_health_v1.NewHealthClient(conn).Check(t.Context(), &grpc_health_v1.HealthCheckRequest{})
		return status.Code(err) == codes.ResourceExhausted
	}, 30*time.Second, 20*time.Millisecond)
	assert.Equal(t, http.StatusOK, c.status("", "GET /ready", ""))
	_, err = c.as(c.token("team", "runner")).Reset(t.Context(), &pb.ResetRequest{})
	assert.NoError(t, err)
}

func TestAnyReplyThatIsTooLargeForOneCallIsRefused(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{InFlightBytes: 4 << 20, GraderToken: graderToken})
	world := &pb.WorldRef{Task: "intrusion_hard"}
	_, err := s.Grader.GetArchive(asGrader(t), &pb.GetArchiveRequest{World: world})
	require.ErrorContains(t, err, "over the limit of 1 MiB (a quarter of --in-flight-mib)")
	_, err = s.Grader.ListFiles(asGrader(t), &pb.ListFilesRequest{World: world})
	assert.ErrorContains(t, err, "over the limit of 1 MiB (a quarter of --in-flight-mib)")
}

func TestTheItemsOfAnActionInTheDialectCountToo(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "", "--in-flight-mib", "32")
	token := c.token("team", "runner")
	require.Equal(t, http.StatusOK, c.status(token, "POST /reset", ""))
	submit := func(pivots string) int {
		return c.status(token, "POST /step", `{"action":{"action":"SubmitCase","pivots":[`+pivots+`{}]}}`)
	}
	assert.Equal(t, http.StatusTooManyRequests, submit(strings.Repeat("{},", 100_000)))
	assert.Equal(t, http.StatusOK, submit(strings.Repeat("   ", 100_000)))
}
