package tests

import (
	"bufio"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

// command runs the binary in an empty folder, with nothing in its environment but what is given.
func command(t testing.TB, environment []string, args ...string) *exec.Cmd {
	cmd := exec.Command(binary(t), args...)
	cmd.Dir, cmd.Env = t.TempDir(), append([]string{}, environment...)
	return cmd
}

type finished struct {
	code           int
	stdout, stderr string
}

func finish(t testing.TB, cmd *exec.Cmd) finished {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	require.NoError(t, cmd.Start())
	_ = cmd.Wait() // the exit code says the same
	return finished{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func postmortem(t testing.TB, args ...string) finished {
	t.Helper()
	return finish(t, command(t, nil, args...))
}

func (f finished) object(t *testing.T) (fields map[string]any) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(f.stdout), &fields), f.stderr)
	return fields
}

type process struct {
	*exec.Cmd
	grpc string
	http []string
}

func listening(t testing.TB, cmd *exec.Cmd) process {
	t.Helper()
	if cmd.Stderr == nil {
		cmd.Stderr = os.Stderr
	}
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	addresses := regexp.MustCompile(`^listening grpc=(\S+) http=(\S+)\n$`).FindStringSubmatch(line)
	require.NotNil(t, addresses, line)
	return process{cmd, addresses[1], strings.Split(addresses[2], ",")}
}

func serve(t *testing.T, environment ...string) process {
	t.Helper()
	return listening(t, command(t, append([]string{"POSTMORTEM_HTTP=127.0.0.1:0"}, environment...), "serve", "--grpc", "127.0.0.1:0"))
}

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

func TestEvalWithNoFlagsPrintsAScoreTable(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "eval")
	require.Zero(t, run.code, run.stderr)
	for _, task := range classicTasks {
		assert.Regexp(t, task+` +│ +1 │ +0 │ 1\.000 `, run.stdout)
	}
}

// CI gates rely on a bare eval. These are the scores of the release that first had these tasks.
func TestABareEvalKeepsItsSixTasksItsSeedAndItsScores(t *testing.T) {
	t.Parallel()
	printed := postmortem(t, "eval", "--json").object(t)
	assert.Subset(t, printed["settings"], object{
		"policy": "baseline", "first_seed": 42.0, "last_seed": 42.0, "split": "train", "repeats": 1.0,
		"tasks": []any{"noisy_entry@1", "stealthy_persistence@1", "timestomp_proxy@1", "intrusion_easy@1", "intrusion_medium@1", "intrusion_hard@1"},
	})
	var means []any
	for _, task := range list(printed["tasks"]) {
		means = append(means, at(task, "mean"))
	}
	assert.Equal(t, []any{1.0, 1.0, 1.0, 0.0, 0.311111, 0.941176}, means)
}

func TestBaselineScoresFullMarksOnAThousandSeedsUnderBothRules(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{"classic", "strict"} {
		run := postmortem(t, "eval", "--task", strings.Join(classicTasks, ","), "--seeds", "0-999", "--rules", rules, "--min-score", "1", "--json")
		require.Zero(t, run.code, run.stderr)
		tasks := run.object(t)["tasks"].([]any)
		require.Len(t, tasks, 3)
		for i, task := range tasks {
			assert.Subset(t, task, map[string]any{"task": classicTasks[i], "episodes": 1000.0, "errors": 0.0, "mean": 1.0, "ci95": []any{0.996318, 1.0}})
		}
	}
}

func TestEvalPlaysOnARunningServerWhoseWorldsItCannotKnow(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_WORLD_KEY=secret")
	run := postmortem(t, "eval", "--server", running.grpc, "--task", "noisy_entry@1", "--seeds", "5-9", "--split", "test", "--json")
	assert.Subset(t, run.object(t)["tasks"].([]any)[0], map[string]any{"episodes": 5.0, "mean": 1.0})
}

func TestTasksListsVersionBudgetRulesAndSplits(t *testing.T) {
	t.Parallel()
	assert.Subset(t, postmortem(t, "tasks", "--json").object(t)["tasks"].([]any)[0], map[string]any{
		"name": "noisy_entry", "version": 1.0, "budget": 50.0, "rules": "classic", "splits": []any{"train", "validation", "test"},
	})
	assert.Contains(t, postmortem(t, "tasks").stdout, "timestomp_proxy")
}

func TestFailuresHaveTheirExitCodeAndNameTheirCause(t *testing.T) {
	t.Parallel()
	taken, closed := startSite(t, server.Config{}).GRPC, freeAddress(t)
	for _, row := range []struct {
		args  string
		code  int
		cause string
	}{
		{"dance", 2, "unknown command"},
		{"eval --nope", 2, "unknown flag"},
		{"eval --task nope", 2, "valid tasks: noisy_entry"},
		{"eval --seed -1", 2, "negative"},
		{"eval --seeds 9-1", 2, "rising range"},
		{"eval --seeds 0-9223372036854775807", 2, "over the limit"},
		{"eval --policy nope", 2, "unknown policy"},
		{"eval --split dev", 2, "valid splits"},
		{"eval --min-score 80", 2, "from 0 to 1"},
		{"eval --server http://127.0.0.1:7860", 2, "HOST:PORT"},
		{"eval --server " + closed, 3, "no gRPC server answers"},
		{"health --server " + closed, 1, "not serving"},
		{"serve --http 7860", 2, "HOST:PORT"},
		{"serve --max-episodes 0", 2, "above 0"},
		{"serve --http 127.0.0.1:0 --grpc " + taken, 3, "cannot listen on " + taken},
		{"grade --truth nope.json --pivots nope.json", 2, "nope.json"},
	} {
		run := postmortem(t, strings.Fields(row.args)...)
		assert.Equal(t, row.code, run.code, row.args)
		assert.Contains(t, run.stderr, row.cause)
		assert.Empty(t, run.stdout)
	}
}

func TestServeReadsItsEnvironment(t *testing.T) {
	t.Parallel()
	address := freeAddress(t)
	running := serve(t, "GRADER_TOKEN=from-env", "POSTMORTEM_MAX_EPISODES=1", "PORT="+address[strings.LastIndex(address, ":")+1:])
	require.Equal(t, []string{address}, running.http)
	w := newWeb(t, "http://"+address)
	w.object("POST /reset", "")
	w.object("GET /state", "", "X-Grader-Token", "from-env")
	code, _ := w.call("POST /reset", "")
	assert.Equal(t, 429, code)

	run := finish(t, command(t, []string{"POSTMORTEM_IDLE_TIMEOUT=soon"}, "serve"))
	assert.Equal(t, 2, run.code)
	assert.Contains(t, run.stderr, "POSTMORTEM_IDLE_TIMEOUT")
}

func TestSIGTERMEndsIdleStreamsAndExitsCleanly(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_SHUTDOWN_GRACE=1h")
	play, err := dial(t, running.grpc).Environment.Play(t.Context())
	require.NoError(t, err)
	require.NoError(t, play.Send(&pb.PlayRequest{}))
	_, err = play.Recv()
	require.NoError(t, err)

	watch, err := grpc_health_v1.NewHealthClient(rawConn(t, running.grpc)).Watch(t.Context(), &grpc_health_v1.HealthCheckRequest{})
	require.NoError(t, err)
	_, err = watch.Recv()
	require.NoError(t, err)

	require.NoError(t, running.Process.Signal(syscall.SIGTERM))
	_, err = play.Recv()
	assert.Equal(t, codes.Unavailable, status.Code(err))
	require.ErrorContains(t, err, "shutting down")
	assert.NoError(t, running.Wait())
}

func TestAnotherProcessMakesTheSameWorlds(t *testing.T) {
	t.Parallel()
	here, there := startSite(t, server.Config{GraderToken: graderToken}), dial(t, serve(t, "GRADER_TOKEN="+graderToken).grpc)
	for _, task := range classicTasks {
		for seed := range int64(20) {
			request := &pb.GetAnswerKeyRequest{World: &pb.WorldRef{Task: task, Seed: &seed}}
			ours, err := here.Grader.GetAnswerKey(asGrader(t), request)
			require.NoError(t, err)
			theirs, err := there.Grader.GetAnswerKey(asGrader(t), request)
			require.NoError(t, err)
			sameMessage(t, ours, theirs)
		}
	}
}

func writeFile(t *testing.T, content string) string {
	name := filepath.Join(t.TempDir(), "a file.json")
	require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	return name
}

func TestGradeReadsSavedRepliesAndFilesAsEditorsSaveThem(t *testing.T) {
	t.Parallel()
	w := startWeb(t, server.Config{GraderToken: graderToken})
	w.object("POST /reset", "")
	state := w.object("GET /state", "", "X-Grader-Token", graderToken)
	_, saved := w.call("GET /state", "", "X-Grader-Token", graderToken)
	_, typed := w.call("POST /v1/answer-key", `{"world":{"task":"noisy_entry"}}`, "X-Grader-Token", graderToken)
	bare, err := json.MarshalIndent(state["truth_dag"], "", "\t")
	require.NoError(t, err)
	list := fmt.Sprintf(`[{"artifact":%q,"ioc":%q,"type":"network_ip"}]`, authLog, at(state, "truth_dag", "nodes", "A", "expected_ioc"))
	utf16 := "\xff\xfe" + strings.Join(strings.Split(list, ""), "\x00") + "\x00"

	for _, truth := range []string{saved, typed, "\uFEFF" + strings.ReplaceAll(string(bare), "\n", "\r\n")} {
		for _, pivots := range []string{list, utf16, `{"action":"SubmitCase","pivots":` + list + `}`} {
			run := postmortem(t, "grade", "--truth", writeFile(t, truth), "--pivots", writeFile(t, pivots))
			assert.InDelta(t, 0.5, run.object(t)["score"], 0)
		}
	}
	for flags, expected := range map[string]finished{
		"--remaining-budget 20":            {0, `"score": 0.6`, ""},
		"--rules strict --verdict clean":   {0, `"score": 0.0`, ""},
		"--min-score 0.8":                  {1, `"score": 0.5`, "below --min-score"},
		"--truth " + os.DevNull:            {2, "", "ends too early"},
		"--remaining-budget 51 --budget 5": {2, "", "remaining budget"},
	} {
		run := postmortem(t, append([]string{"grade", "--truth", writeFile(t, saved), "--pivots", writeFile(t, list)}, strings.Fields(flags)...)...)
		assert.Equal(t, expected.code, run.code, flags)
		assert.Contains(t, run.stdout, expected.stdout)
		assert.Contains(t, run.stderr, expected.stderr)
	}
	for truth, cause := range map[string]string{
		`{"format_version":3,"nodes":{},"more":1}`: "needs a newer postmortem",
		`{"nodes":{"A":{},"A":{}}}`:                "nodes.A is given twice",
		`{"nodes":{"A":{"honeypot":true}}}`:        "unknown key nodes.A.honeypot",
		"{\n\"nodes\":{},\n}":                      "on line 2",
	} {
		assert.Contains(t, postmortem(t, "grade", "--truth", writeFile(t, truth), "--pivots", writeFile(t, list)).stderr, cause)
	}
}
