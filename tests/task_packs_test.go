package tests

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/taskpack"
	"github.com/postmortem/postmortem/server"
)

const firstPacks = "testdata/tasks/v1"

func addTask(t *testing.T, folder, evidence, key string, more ...string) finished {
	t.Helper()
	keyFile := filepath.Join(t.TempDir(), "key.yaml")
	require.NoError(t, os.WriteFile(keyFile, []byte(key), 0o600))
	return postmortem(t, append([]string{"task", "add", "--tasks", folder, "--name", "mine", "--evidence", evidence, "--truth", keyFile}, more...)...)
}

func withPacks(t *testing.T, folder string) server.Config {
	tasks, err := taskpack.Load(folder)
	require.NoError(t, err)
	return server.Config{Tasks: tasks, GraderToken: graderToken}
}

func TestAPackOfEveryFormatKeepsItsWorldAndScoresOnEveryTransport(t *testing.T) {
	t.Parallel()
	configured(t, withPacks(t, firstPacks), func(c *caller) {
		e := c.start("shop01")
		assert.Equal(c, "19c51d4b4db037be6c5c2d5105e6d31bd2d7bea0dd4607d49b42d7aa305fb809", c.site.answerKey(c.T, e.id).Digest)
		assert.Contains(c, e.first.Observation.CurrentView, "46 MiB")
		assert.Contains(c, e.view(client.SearchIn("/var/log/auth.log", "Accepted password", 0)), "203.0.113.47")
		nodes := slices.DeleteFunc(slices.Sorted(maps.Keys(e.truth.Nodes)), func(id string) bool { return e.truth.Nodes[id].IsHoneypot })
		for _, pivot := range e.pivots(nodes...) {
			e.do(client.Inspect(pivot.Artifact))
		}
		exactly(c, 1, e.submit(nodes...).Report.Score)
		exactly(c, 0, c.start("shop01").submit(nodes...).Report.Score, "nothing was opened")
	})
}

func TestAPackIsOfferedOverOpenEnvsSocket(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_TASKS="+absolute(t, firstPacks))
	reply := openSocket(t, "http://"+running.http[0]+"/ws").ask(`{"type":"reset","data":{"task":"shop01"}}`)
	assert.Contains(t, at(reply, "data", "observation", "current_view"), "46 MiB")
}

func absolute(t *testing.T, name string) string {
	name, err := filepath.Abs(name)
	require.NoError(t, err)
	return name
}

func TestADraftedKeyPacksAndItsAuthorWins(t *testing.T) {
	t.Parallel()
	caseFile, evidence, _ := exampleCase(t)
	folder := t.TempDir()
	require.Zero(t, postmortem(t, "analyze", "--case", caseFile, "--draft-key", folder+"/key.yaml").code)
	added := addTask(t, folder+"/tasks", evidence, readFile(t, folder+"/key.yaml"))
	require.Equal(t, "mine@1\n", added.stdout, added.stderr)
	played := evaluate(t, "--tasks", folder+"/tasks", "--task", "mine", "--policy", "triage", "--out", folder+"/run.jsonl")
	exactly(t, 1, played[0].Mean)
	assert.Zero(t, postmortem(t, "replay", "--tasks", folder+"/tasks", folder+"/run.jsonl").code)
}

func TestAChangedKeyIsANewVersionAndTheOldOneStays(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	folder, key := t.TempDir(), readFile(t, "../examples/case/key.yaml")
	assert.Equal(t, "mine@1\n", addTask(t, folder, evidence, key).stdout)
	first := readFile(t, folder+"/mine@1.taskpack")
	assert.Equal(t, "mine@1\n", addTask(t, folder, evidence, "\uFEFF"+strings.ReplaceAll(key, "\n", "\r\n")).stdout, "saved on Windows")
	assert.Equal(t, "mine@2\n", addTask(t, folder, evidence, strings.Replace(key, "role: honeypot", "role: supporting", 1)).stdout)
	assert.Equal(t, "mine@3\n", addTask(t, folder, evidence, strings.Replace(key, "role: honeypot", "role: supporting", 1)+"\n", "--exclude", "/home").stdout)
	assert.Equal(t, first, readFile(t, folder+"/mine@1.taskpack"))
	assert.Regexp(t, `(?s)│ mine +│.*│ mine@3 +│`, postmortem(t, "eval", "--tasks", folder, "--task", "mine@1,mine", "--policy", "nothing").stdout)
	assert.Len(t, evaluate(t, "--tasks", folder, "--task", "mine@1,mine@2"), 2)
}

func TestAKeyCanMakeOneActOfSeveralLookAlikes(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	const key = `facts:
  - {type: address, value: 203.0.113.47, file: /var/log/auth.log}
  - {type: path, value: /etc/cron.d/db-backup, role: honeypot, act: ACT}
  - {type: path, value: /etc/passwd, role: honeypot, act: backup}`
	folder := t.TempDir()
	for _, act := range []string{"other", "backup"} {
		require.Zero(t, addTask(t, folder, evidence, strings.Replace(key, "ACT", act, 1)).code)
	}
	s := startSite(t, withPacks(t, folder))
	for task, precision := range map[string]float64{"mine@1": 0.142857, "mine@2": 0.25} {
		e, err := s.Reset(t.Context(), &pb.ResetRequest{Task: task, Rules: pb.Rules_RULES_BALANCED})
		require.NoError(t, err)
		pivots := []*pb.ForensicPivot{
			{Artifact: "/var/log/auth.log", Ioc: "203.0.113.47", Type: pb.IOCType_IOC_TYPE_NETWORK_IP},
			{Artifact: "/etc/cron.d/db-backup", Ioc: "/etc/cron.d/db-backup", Type: pb.IOCType_IOC_TYPE_PATH_TO_FILE},
			{Artifact: "/etc/passwd", Ioc: "/etc/passwd", Type: pb.IOCType_IOC_TYPE_PATH_TO_FILE},
		}
		for _, pivot := range pivots {
			_, err := e.Step(t.Context(), client.Inspect(pivot.Artifact))
			require.NoError(t, err)
		}
		result, err := e.Step(t.Context(), client.SubmitCase(pb.Verdict_VERDICT_COMPROMISED, pivots...))
		require.NoError(t, err)
		exactly(t, precision, result.Report.GetPrecision())
	}
}

func TestAKeyThatDisagreesWithItsEvidenceIsRefused(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	for fact, cause := range map[string]string{
		"type: address, value: 203.0.113.4, file: /var/log/auth.log":             "is not in /var/log/auth.log",
		"type: account, value: deploy, file: /var/log/secure":                    "not in the evidence",
		"type: time, value: 2026-03-06T23:59:00Z, file: /var/log/auth.log":       "is not in /var/log/auth.log",
		"type: time, value: last night, file: /var/log/auth.log":                 "is not a time",
		"type: path, value: /tmp/never":                                          "not in the evidence",
		"type: hash, value: " + strings.Repeat("a", 64) + ", file: /etc/passwd":  "is not in /etc/passwd",
		"type: colour, value: red, file: /etc/passwd":                            "use address",
		"type: path, value: /etc/passwd, after: nothing":                         "nothing",
		"type: account, value: Deploy, file: /var/log/auth.log":                  "letter case",
		"type: domain, value: 'http://drop.example/', file: /root/.bash_history": "bare address or name",
		"type: path, value: /etc/passwd, act: backup":                            "only a honeypot",
		"type: path, valeu: /etc/passwd":                                         "valeu",
	} {
		folder := t.TempDir()
		run := addTask(t, folder, evidence, fmt.Sprintf("facts:\n  - {%s}\n", fact))
		assert.Equal(t, 2, run.code, fact)
		assert.Contains(t, run.stderr, cause)
		assert.NoFileExists(t, folder+"/mine@1.taskpack")
	}
}

func TestBinaryAndCompressedLogsOfAPackReadAsText(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	require.Zero(t, postmortem(t, "export", "--task", "intrusion_hard", "--seed", "3", "--out", folder+"/host.tar").code)
	added := addTask(t, folder+"/tasks", folder+"/host.tar", "facts: [{type: path, value: /etc/passwd}]")
	require.Zero(t, added.code, added.stderr)
	s := startSite(t, withPacks(t, folder+"/tasks"))
	e, err := s.Reset(t.Context(), &pb.ResetRequest{Task: "mine"})
	require.NoError(t, err)
	view := func(action *pb.ForensicAction) string {
		result, err := e.Step(t.Context(), action)
		require.NoError(t, err)
		return result.Observation.CurrentView
	}
	assert.Regexp(t, `\d{4}-\d\d-\d\dT[\d:]+Z .*pts/\d`, view(client.Read("/var/log/wtmp", 0)))
	assert.Regexp(t, `/var/log/\S+\.gz`, view(client.SearchIn("/var/log", "session opened", 0)))
}

func TestADamagedOrMisnamedPackStopsTheServerAndIsNamed(t *testing.T) {
	t.Parallel()
	whole := readFile(t, firstPacks+"/shop01@1.taskpack")
	for name, content := range map[string]string{"shop01@1.taskpack": whole[:len(whole)/2], "other@1.taskpack": whole} {
		folder := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(folder, name), []byte(content), 0o600))
		run := postmortem(t, "tasks", "--tasks", folder)
		assert.Equal(t, 2, run.code)
		assert.Contains(t, run.stderr, name)
	}
}

func TestAKeyAsPeopleTypeItIsTheSameKey(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	folder := t.TempDir()
	for _, facts := range []string{
		`{type: address, value: 203.0.113.47, file: /var/log/auth.log}, {type: time, value: "2026-03-06T02:14:07Z", file: /var/log/auth.log}`,
		`{id: 203.0.113.47, type: Domain, value: "203.0.113[.]47", also: "", file: /var/log/auth.log}, {type: TIME, value: 2026-03-06 03:14:07 +0100, file: /var/log/auth.log}`,
	} {
		added := addTask(t, folder, evidence, "facts: ["+facts+"]")
		assert.Equal(t, "mine@1\n", added.stdout, added.stderr)
	}
}

func TestAKeyAmongTheEvidenceIsNotPacked(t *testing.T) {
	t.Parallel()
	_, evidence, _ := exampleCase(t)
	key := readFile(t, "../examples/case/key.yaml")
	require.NoError(t, os.WriteFile(evidence+"/[root]/etc/key.yaml~", []byte(key), 0o600))
	assert.Contains(t, addTask(t, t.TempDir(), evidence, key).stderr, "/etc/key.yaml~, in the evidence, is an answer key")
	assert.Zero(t, addTask(t, t.TempDir(), evidence, key, "--exclude", "/etc/key.yaml~").code)
}

func TestAPackIsNotCountedAsManyWorlds(t *testing.T) {
	t.Parallel()
	assert.Contains(t, postmortem(t, "eval", "--tasks", absolute(t, firstPacks), "--task", "shop01", "--seeds", "0-9").stderr, "single world")
	_, err := startSite(t, withPacks(t, firstPacks)).Runs.CreateSuite(asGrader(t), &pb.CreateSuiteRequest{Suite: &pb.Suite{Name: "s", Tasks: []string{"shop01"}, Worlds: 20}})
	require.ErrorContains(t, err, "single world")
}
