package tests

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

// cluster is the real binary with --auth, and the store that its tokens are in.
type cluster struct {
	tb    testing.TB
	store string
	process
}

func startCluster(tb testing.TB, store string, flags ...string) *cluster {
	if store == "" {
		store = "sqlite:" + filepath.Join(tb.TempDir(), "store.db")
	}
	return &cluster{tb, store, startReplica(tb, store, append(flags, "--auth")...)}
}

func startReplica(tb testing.TB, store string, flags ...string) process {
	return listening(tb, command(tb, nil, append([]string{"serve", "--grpc=127.0.0.1:0", "--http=127.0.0.1:0", "--store", store}, flags...)...))
}

func (c *cluster) admin(args ...string) string {
	c.tb.Helper()
	run := postmortem(c.tb, append(args, "--store", c.store)...)
	require.Zero(c.tb, run.code, run.stderr)
	return strings.TrimSpace(run.stdout)
}

func (c *cluster) token(tenant, role string) string {
	return c.admin("token", "create", "--tenant", tenant, "--role", role)
}

func (c *cluster) as(token string) *client.Client { return dial(c.tb, c.grpc, client.WithToken(token)) }

func (c *cluster) request(token, route, body string) (*http.Response, string) {
	method, path, _ := strings.Cut(route, " ")
	request, err := http.NewRequestWithContext(c.tb.Context(), method, "http://"+c.http[0]+path, strings.NewReader(body))
	require.NoError(c.tb, err)
	if request.Close = true; token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply, err := http.DefaultClient.Do(request)
	require.NoError(c.tb, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	require.NoError(c.tb, err)
	return reply, string(text)
}

func (c *cluster) status(token, route, body string) int {
	reply, _ := c.request(token, route, body) //nolint:bodyclose // request closes it
	return reply.StatusCode
}

func (c *cluster) finishedCase(token string) (id string) {
	_, created := c.request(token, "POST /case/new", anIntake) //nolint:bodyclose // request closes it
	id = regexp.MustCompile(`a-[0-9a-f]{6}`).FindString(created)
	require.Eventually(c.tb, func() bool {
		_, status := c.request(token, "GET /case/"+id+"/status", "") //nolint:bodyclose // as above
		return strings.Contains(status, `"done"`)
	}, time.Minute, 5*time.Millisecond, created)
	return id
}

// access is a row of the table: a call, the weakest role that may make it ("" for anyone), and
// whether it names something of one tenant's. EPISODE, UNSCORED, RUN, ENDED, SUITE and CASE stand for such things.
type access struct {
	method, request string
	route, body     string
	role            string
	owned           bool
}

const (
	aStep      = `{"episode_id":"EPISODE","action":{"raw_json":"{}"}}`
	itsWorld   = `{"world":{"episode_id":"EPISODE"}}`
	aCase      = `{"truth_dag":{"nodes":{"A":{"required_artifact":"/a","expected_ioc":"b","type":"IOC_TYPE_USER_ACCOUNT"}}}}`
	itsRun     = `{"run_id":"RUN"}`
	itsCase    = `{"case_id":"CASE"}`
	aDismissal = `{"case_id":"CASE","fingerprint":"FINGERPRINT","reason":"ours"}`
	anIntake   = `{"client_name":"a","evidence_paths":["."]}`
	// asRequest means that the route's body is the request.
	asRequest = "="
)

var accessTable = []access{
	{"AccessService.GetCaller", "{}", "GET /v1/caller", "", "agent", false},
	{"DialectService.Ping", "{}", "GET /ping", "", "", false},
	{"DialectService.Reset", "{}", "POST /reset", "", "runner", false},
	{"DialectService.Step", `{"request":` + aStep + `}`, "POST /step", `{"episode_id":"EPISODE","action":{}}`, "agent", true},
	{"DialectService.State", `{"episode_id":"EPISODE"}`, "GET /state?episode_id=EPISODE", "", "grader", true},
	{"EnvironmentService.ListTasks", "{}", "GET /v1/tasks", "", "runner", false},
	{"EnvironmentService.ListTools", "{}", "GET /v1/tools", "", "runner", false},
	{"EnvironmentService.Reset", "{}", "POST /v1/reset", asRequest, "runner", false},
	{"EnvironmentService.Step", aStep, "POST /v1/step", asRequest, "agent", true},
	// Closing what is not there succeeds. TestAForeignCloseAndAnAgentsOperations shows that it does nothing.
	{"EnvironmentService.Close", `{"episode_id":"EPISODE"}`, "POST /v1/close", asRequest, "runner", false},
	{"EnvironmentService.Batch", "{}", "POST /v1/batch", asRequest, "agent", false},
	{"EnvironmentService.Play", "{}", "", "", "agent", false},
	{"GraderService.GetAnswerKey", itsWorld, "POST /v1/answer-key", asRequest, "grader", true},
	{"GraderService.ListFiles", itsWorld, "POST /v1/files", asRequest, "grader", true},
	{"GraderService.GetArchive", itsWorld, "POST /v1/archive", asRequest, "grader", true},
	{"GraderService.GetSolution", itsWorld, "POST /v1/solution", asRequest, "grader", true},
	{"GraderService.Grade", aCase, "POST /v1/grade", asRequest, "runner", false},
	{"ReplayService.ListSteps", `{"episode_id":"UNSCORED"}`, "POST /v1/steps", asRequest, "runner", true},
	{"ReplayService.MarkCase", itsWorld, "POST /v1/marks", asRequest, "grader", true},
	{"RunService.CreateSuite", `{"suite":{"name":"new"}}`, "POST /v1/suites", `{"name":"new"}`, "runner", false},
	{"RunService.GetSuite", `{"name":"SUITE"}`, "GET /v1/suites/SUITE", "", "runner", true},
	{"RunService.ListSuites", "{}", "GET /v1/suites", "", "runner", false},
	{"RunService.CloseSuite", `{"name":"SUITE"}`, "POST /v1/suites/SUITE/close", "", "grader", true},
	{"RunService.CreateRun", `{"suite":"SUITE"}`, "POST /v1/runs", asRequest, "runner", true},
	{"RunService.TakeEpisode", itsRun, "POST /v1/runs/RUN/take", "{}", "runner", true},
	{"RunService.EndRun", itsRun, "POST /v1/runs/RUN/end", "", "runner", true},
	{"RunService.GetRun", itsRun, "GET /v1/runs/RUN", "", "runner", true},
	{"RunService.ListRuns", "{}", "GET /v1/runs", "", "runner", false},
	{"RunService.ListRunEpisodes", itsRun, "GET /v1/runs/RUN/episodes", "", "grader, while open", true},
	{"RunService.GetRunEpisode", itsRun, "GET /v1/runs/RUN/episodes/0", "", "grader, while open", true},
	{"RunService.RegradeRun", itsRun, "POST /v1/runs/RUN/regrade", "{}", "runner", true},
	{"RunService.TallyRun", itsRun, "GET /v1/runs/RUN/tally", "", "grader, while open", true},
	{"RunService.CompareRuns", `{"run_id":"ENDED","other_run_id":"ENDED"}`, "GET /v1/runs/ENDED/compare/ENDED", "", "grader, while open", true},
	{"CaseService.GetHealth", "{}", "GET /healthz", "", "", false},
	{"CaseService.ListEvidence", "{}", "GET /cases/evidence", "", "runner", false},
	{"CaseService.ListCases", "{}", "GET /cases", "", "runner", false},
	{"CaseService.CreateCase", anIntake, "POST /case/new", asRequest, "runner", false},
	{"CaseService.GetCase", itsCase, "GET /case/CASE/status", "", "runner", true},
	{"CaseService.CancelCase", itsCase, "POST /case/CASE/cancel", "", "runner", true},
	{"CaseService.RerunCase", itsCase, "POST /case/CASE/rerun", "", "runner", true},
	{"CaseReviewService.StopCase", itsCase, "POST /case/CASE/stop", "", "runner", true},
	{"CaseReviewService.ReanalyzeCase", itsCase, "POST /case/CASE/reanalyze", "", "runner", true},
	{"CaseReviewService.DeleteCase", itsCase, "POST /case/CASE/delete", "", "runner", true},
	{"CaseReviewService.DismissFinding", aDismissal, "POST /case/CASE/dismiss", asRequest, "runner", true},
	{"CaseReviewService.RestoreFinding", itsCase, "POST /case/CASE/restore", "", "runner", true},
	{"CaseService.ListCaseEvents", itsCase, "GET /case/CASE/events", "", "runner", true},
	{"CaseService.ListCaseTimeline", itsCase, "GET /case/CASE/timeline", "", "runner", true},
	{"CaseService.GetCaseFile", `{"case_id":"CASE","name":"iocs.csv"}`, "GET /case/CASE/files/iocs.csv", "", "runner", true},

	{route: "GET /"},
	{route: "GET /static/app.js"},
	{route: "GET /health"},
	{route: "GET /ready"},
	{route: "GET /metadata"},
	{route: "GET /schema"},
	{route: "GET /openapi.json"},
	{route: "GET /v1/openapi.json"},
	{route: "GET /list_environments"},
	{route: "GET /postmortem/splits", role: "runner"},
	{route: "POST /postmortem/num_tasks", body: `{"split":"test"}`, role: "runner"},
	{route: "POST /postmortem/tasks", body: `{"split":"test"}`, role: "runner"},
	{route: "POST /postmortem/task", body: `{"split":"test","index":0}`, role: "runner"},
	{route: "POST /postmortem/task_range", body: `{"split":"test","start":0,"stop":1}`, role: "runner"},
	{route: "POST /mcp", body: `{"jsonrpc":"2.0","id":1,"method":"ping"}`, role: "agent"},
	{route: "GET /ws", role: "agent"},
}

func (a access) expect(role string, foreign bool) codes.Code {
	rank := func(role string) int { return strings.Index(" agent runner grader", role) }
	needs, _, whileOpen := strings.Cut(a.role, ",")
	switch {
	case a.role == "":
		return codes.OK
	case rank(role) < 1:
		return codes.Unauthenticated
	case foreign && a.owned && (rank(role) >= rank(needs) || whileOpen && role == "runner"):
		return codes.NotFound
	case rank(role) < rank(needs):
		return codes.PermissionDenied
	}
	return codes.OK
}

func allMethods() map[string]protoreflect.MethodDescriptor {
	methods := map[string]protoreflect.MethodDescriptor{}
	protoregistry.GlobalFiles.RangeFilesByPackage("postmortem.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			for service, j := file.Services().Get(i), 0; j < service.Methods().Len(); j++ {
				methods[string(service.Name()+"."+service.Methods().Get(j).Name())] = service.Methods().Get(j)
			}
		}
		return true
	})
	return methods
}

func invoke(t *testing.T, conn *grpc.ClientConn, token string, method protoreflect.MethodDescriptor, text string) error {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if token != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+token)
	}
	request := dynamicpb.NewMessage(method.Input())
	require.NoError(t, protojson.Unmarshal([]byte(text), request))
	stream, err := conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()))
	require.NoError(t, err)
	_ = stream.SendMsg(request) // receiving gives the cause
	return stream.RecvMsg(dynamicpb.NewMessage(method.Output()))
}

func TestEveryCallAndRouteByRoleAndTenant(t *testing.T) {
	t.Parallel()
	root := t.TempDir()
	for _, tenant := range []string{"own", "other"} {
		require.NoError(t, os.Mkdir(filepath.Join(root, tenant), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(root, tenant, "auth.log"), []byte(guessedLogin), 0o600))
	}
	c := startCluster(t, "", "--tenant-rate", "1000000", "--evidence-root", root, "--data-dir", t.TempDir())
	conn, err := grpc.NewClient(c.grpc, grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(t, err)
	defer conn.Close()
	type who struct {
		role    string
		foreign bool
	}
	tokens := map[who]string{{"none", false}: "", {"forged", false}: "pm_aaaaaaaaaa_AAAA", {"revoked", false}: c.token("own", "grader")}
	c.admin("token", "revoke", tokens[who{"revoked", false}])
	for _, role := range []string{"agent", "runner", "grader"} {
		tokens[who{role, false}], tokens[who{role, true}] = c.token("own", role), c.token("other", role)
	}

	owner, made := c.as(tokens[who{"runner", false}]), 0
	freshNames := func(row access) *strings.Replacer {
		if strings.Contains(row.request, "CASE") {
			id := c.finishedCase(tokens[who{"runner", false}])
			_, result := c.request(tokens[who{"runner", false}], "GET /case/"+id+"/files/findings.json", "") //nolint:bodyclose // request closes it
			return strings.NewReplacer("CASE", id, "FINGERPRINT", regexp.MustCompile(`"fingerprint": "(\w+)"`).FindStringSubmatch(result)[1])
		}
		if strings.Contains(row.request, "UNSCORED") {
			started, err := owner.Environment.Reset(t.Context(), &pb.ResetRequest{})
			require.NoError(t, err)
			return strings.NewReplacer("UNSCORED", started.EpisodeId)
		}
		if !strings.ContainsAny(row.request, "ERS") {
			return strings.NewReplacer()
		}
		made++
		suite := fmt.Sprint("suite", made)
		_, err := owner.Runs.CreateSuite(t.Context(), &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: suite, Tasks: classicTasks}})
		require.NoError(t, err)
		run, err := owner.StartRun(t.Context(), suite, "", "")
		require.NoError(t, err)
		episode, _, err := owner.Take(t.Context(), run.Id)
		require.NoError(t, err)
		if strings.Contains(row.request, "ENDED") {
			_, err = owner.Runs.EndRun(t.Context(), &pb.EndRunRequest{RunId: run.Id})
			require.NoError(t, err)
		}
		return strings.NewReplacer("SUITE", suite, "RUN", run.Id, "ENDED", run.Id, "EPISODE", episode.Start.EpisodeId)
	}
	httpCodes := map[codes.Code]int{codes.OK: 200, codes.Unauthenticated: 401, codes.PermissionDenied: 403, codes.NotFound: 404}

	unlisted, routes := allMethods(), ""
	for _, row := range accessTable {
		method := unlisted[row.method]
		delete(unlisted, row.method)
		routes += row.route + "\n"
		for caller, token := range tokens {
			want, name := row.expect(caller.role, caller.foreign), fmt.Sprint(row.method, " ", row.route, " as ", caller)
			if row.method != "" {
				assert.Equal(t, want, status.Code(invoke(t, conn, token, method, freshNames(row).Replace(row.request))), name)
			}
			if row.route != "" {
				names, wantHTTP := freshNames(row), httpCodes[want]
				if row.route == "GET /ws" && want == codes.OK {
					wantHTTP = http.StatusUpgradeRequired
				}
				body := row.body
				if body == asRequest {
					body = row.request
				}
				assert.Equal(t, wantHTTP, c.status(token, names.Replace(row.route), names.Replace(body)), name)
			}
		}
	}
	assert.Empty(t, unlisted, "a new RPC needs a row")
	for _, document := range []string{"/openapi.json", "/v1/openapi.json"} {
		for path := range newWeb(t, "http://"+c.http[0]).object("GET "+document, "")["paths"].(map[string]any) {
			path = strings.NewReplacer("{run_id}/compare/{other_run_id}", "ENDED/compare/ENDED", "{case_id}", "CASE", "{name}", "SUITE", "{run_id}", "RUN", "{position}", "0", "{env_name}", "postmortem").Replace(path)
			assert.Regexp(t, " "+path+`[?\n]`, routes, "a new route needs a row")
		}
	}
	assert.Equal(t, http.StatusNotFound, c.status(tokens[who{"grader", false}], "GET /metrics", ""))
}

func TestAForeignCloseAndAnAgentsOperations(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "")
	runner, agent, stranger := c.as(c.token("own", "runner")), c.as(c.token("own", "agent")), c.as(c.token("other", "grader"))
	episode, err := runner.Reset(t.Context(), &pb.ResetRequest{RequestId: "same"})
	require.NoError(t, err)
	theirs, err := stranger.Reset(t.Context(), &pb.ResetRequest{RequestId: "same"})
	require.NoError(t, err)
	id := episode.Start.EpisodeId
	require.NoError(t, stranger.Attach(id, 0).Close(t.Context()))

	operations := []*pb.Operation{
		{Kind: &pb.Operation_ResetEpisode{}},
		{Kind: &pb.Operation_Close{Close: &pb.CloseRequest{EpisodeId: id}}},
		{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: theirs.Start.EpisodeId}}},
		{Kind: &pb.Operation_Step{Step: &pb.StepRequest{EpisodeId: id}}},
	}
	batch, err := agent.Environment.Batch(t.Context(), &pb.BatchRequest{Operations: operations})
	require.NoError(t, err)
	play, err := agent.Environment.Play(t.Context())
	require.NoError(t, err)
	for i, want := range []codes.Code{codes.PermissionDenied, codes.PermissionDenied, codes.NotFound, codes.OK} {
		require.NoError(t, play.Send(&pb.PlayRequest{Operation: operations[i]}))
		streamed, err := play.Recv()
		require.NoError(t, err)
		assert.Equal(t, []int32{int32(want), int32(want)}, []int32{batch.Outcomes[i].GetError().GetCode(), streamed.Outcome.GetError().GetCode()})
	}

	mine, err := agent.Attach(id, 2).Step(t.Context(), client.Read("/var/log/dpkg.log", 0))
	require.NoError(t, err)
	other, err := theirs.Step(t.Context(), client.Read("/var/log/dpkg.log", 0))
	require.NoError(t, err)
	assert.NotEqual(t, mine.Observation.CurrentView, other.Observation.CurrentView, "each tenant has its own worlds")
}

func TestSessionsBelongToTheirTokenAndEndWithIt(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "")
	runner, agent := c.token("own", "runner"), c.token("own", "agent")
	episode, err := c.as(runner).Reset(t.Context(), &pb.ResetRequest{})
	require.NoError(t, err)

	// No header is sent: the token is in the base URL.
	socket, _, err := websocket.Dial(t.Context(), "ws://"+c.http[0]+"/t/"+agent+"/ws?episode_id="+episode.Start.EpisodeId, nil) //nolint:bodyclose // Dial does
	require.NoError(t, err)
	defer socket.CloseNow() //nolint:errcheck // the server may have closed it
	say := func(message string) string {
		require.NoError(t, socket.Write(t.Context(), websocket.MessageText, []byte(message)))
		_, reply, err := socket.Read(t.Context())
		require.NoError(t, err)
		return string(reply)
	}
	const step = `{"type":"step","data":{"action":"Read","path":"/etc"}}`
	assert.Contains(t, say(`{"type":"reset","data":{}}`), "needs the role runner")
	assert.Contains(t, say(step), "READ /etc")
	_, called := c.request(agent, "POST /mcp?episode_id="+episode.Start.EpisodeId, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"read","arguments":{"path":"/tmp"}}}`) //nolint:bodyclose // request does
	assert.Contains(t, called, "48 actions left")

	opened, _ := c.request(runner, "POST /mcp", `{"jsonrpc":"2.0","id":1,"method":"initialize"}`) //nolint:bodyclose // as above
	ping := `{"jsonrpc":"2.0","id":1,"method":"ping","params":{"session_id":"` + opened.Header.Get("Mcp-Session-Id") + `"}}`
	for token, want := range map[string]string{runner: `"result"`, c.token("other", "grader"): "unknown session_id"} {
		_, reply := c.request(token, "POST /mcp", ping) //nolint:bodyclose // as above
		assert.Contains(t, reply, want)
	}

	require.Equal(t, http.StatusOK, c.status(runner, "POST /reset", ""))
	assert.Equal(t, http.StatusBadRequest, c.status(agent, "POST /step", `{"action":{}}`), "the default episode is the token's own")

	c.admin("token", "revoke", agent)
	require.Eventually(t, func() bool { return strings.Contains(say(step), "unknown or revoked") }, 20*time.Second, 250*time.Millisecond)
}

func TestATenantsLimitsAreItsOwn(t *testing.T) {
	t.Parallel()
	c := startCluster(t, "")
	limited, free := c.token("limited", "runner"), c.token("free", "runner")
	c.admin("tenant", "set", "limited", "--rate", "1", "--max-episodes", "1")
	require.Equal(t, http.StatusOK, c.status(limited, "POST /reset", ""))
	refused, cause := c.request(limited, "POST /step", `{"action":{}}`) //nolint:bodyclose // request does
	assert.Equal(t, http.StatusTooManyRequests, refused.StatusCode)
	assert.Contains(t, cause, "over its rate of 1 steps a second")
	assert.Regexp(t, `^\d+$`, refused.Header.Get("Retry-After"))
	assert.Equal(t, http.StatusOK, c.status(free, "POST /reset", ""))

	capped := c.token("capped", "runner")
	c.admin("tenant", "set", "capped", "--rate", "100", "--max-episodes", "7")
	// The first call runs up a debt, which the client sits out for the second.
	patient := c.as(capped)
	_, err := patient.ResetMany(t.Context(), make([]*pb.ResetRequest, 7))
	require.NoError(t, err)
	_, err = patient.Reset(t.Context(), nil)
	assert.ErrorContains(t, err, "its limit of 7 live episodes")
}
