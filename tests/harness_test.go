package tests

import (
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

const (
	authLog = "/var/log/auth.log"

	strict      = pb.Rules_RULES_STRICT
	balanced    = pb.Rules_RULES_BALANCED
	terminal    = pb.Feedback_FEEDBACK_TERMINAL
	compromised = pb.Verdict_VERDICT_COMPROMISED
)

// caller is one transport to a fresh server.
type caller struct {
	*testing.T
	transport
	site    *site
	connect func(*testing.T, *site) transport
}

// onEveryTransport states a rule once and holds each transport to it.
func onEveryTransport(t *testing.T, rule func(c *caller)) {
	t.Helper()
	configured(t, server.Config{}, rule)
}

func configured(t *testing.T, config server.Config, rule func(c *caller)) {
	t.Helper()
	config.GraderToken = graderToken
	for name, connect := range transports {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, config)
			rule(&caller{t, connect(t, s), s, connect})
		})
	}
}

// refuses checks an error's code, and that it names its cause.
func (c *caller) refuses(err error, code codes.Code, cause string) {
	c.Helper()
	require.ErrorContains(c, err, cause)
	if _, byStatusAlone := c.transport.(dialectJSON); byStatusAlone && code == codes.FailedPrecondition {
		code = codes.InvalidArgument // both are 400
	}
	assert.Equal(c, code, status.Code(err), err)
}

type episode struct {
	*caller
	id    string
	first *pb.StepResult
	truth *pb.TruthDAG
}

func (c *caller) start(task string) *episode {
	c.Helper()
	return c.startWith(&pb.ResetRequest{Task: task})
}

func (c *caller) startWith(request *pb.ResetRequest) *episode {
	c.Helper()
	started, err := c.reset(request)
	require.NoError(c, err)
	return &episode{c, started.EpisodeId, started.Result, c.site.answerKey(c.T, started.EpisodeId).TruthDag}
}

func (e *episode) try(action *pb.ForensicAction) (*pb.StepResult, error) {
	return e.step(&pb.StepRequest{EpisodeId: e.id, Action: action})
}

func (e *episode) tryAt(index int32, action *pb.ForensicAction) (*pb.StepResult, error) {
	return e.step(&pb.StepRequest{EpisodeId: e.id, Action: action, StepIndex: &index})
}

func (e *episode) do(action *pb.ForensicAction) *pb.StepResult {
	e.Helper()
	result, err := e.try(action)
	require.NoError(e, err)
	return result
}

func (e *episode) view(action *pb.ForensicAction) string {
	e.Helper()
	return e.do(action).Observation.CurrentView
}

func (e *episode) waste(steps int) {
	e.Helper()
	for range steps {
		e.do(client.Search("nothing holds this"))
	}
}

func (e *episode) pivots(nodes ...string) (pivots []*pb.ForensicPivot) {
	for _, id := range nodes {
		node := e.truth.Nodes[id]
		pivots = append(pivots, &pb.ForensicPivot{Artifact: node.RequiredArtifact, Ioc: node.ExpectedIoc, Type: node.Type, Reason: "because"})
	}
	return pivots
}

func (e *episode) submit(nodes ...string) *pb.StepResult {
	e.Helper()
	return e.do(client.SubmitCase(compromised, e.pivots(nodes...)...))
}

func (e *episode) content(path string) string {
	e.Helper()
	page, err := e.site.Grader.ListFiles(asGrader(e.T), &pb.ListFilesRequest{World: &pb.WorldRef{EpisodeId: e.id}})
	require.NoError(e, err)
	for _, file := range page.Files {
		if file.Path == path {
			return file.Content
		}
	}
	require.FailNow(e, "no such file", path)
	return ""
}

// exactly compares rewards and scores, which are rounded and so need no tolerance.
func exactly(t assert.TestingT, expected, actual float64, context ...any) {
	assert.InDelta(t, expected, actual, 0, context...)
}

func sameMessage(t assert.TestingT, expected, actual proto.Message) {
	assert.True(t, proto.Equal(expected, actual), "expected %v\nactual   %v", expected, actual)
}
