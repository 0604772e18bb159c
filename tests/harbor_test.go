package tests

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
)

func TestHarborTasksAreTheServersWorldsAndShareOneProgram(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{WorldKey: "k", GraderToken: graderToken})
	run := postmortem(t, "export", "--harbor", t.TempDir()+"/new/", "--task", "intrusion_medium", "--seeds", "7-8", "--split", "test",
		"--world-key", "k", "--techniques", "T1053.003", "--exclude-techniques", "T1098.004")
	require.Zero(t, run.code, run.stderr)
	assert.NotContains(t, run.stderr, "public")

	tasks := strings.Fields(run.stdout)
	require.Len(t, tasks, 2)
	var programs []os.FileInfo
	for i, task := range tasks {
		world := &pb.WorldRef{Task: "intrusion_medium", Seed: new(int64(7 + i)), Split: "test", Techniques: []string{"T1053.003"}, ExcludeTechniques: []string{"T1098.004"}}
		key, err := s.Grader.GetAnswerKey(asGrader(t), &pb.GetAnswerKeyRequest{World: world})
		require.NoError(t, err)
		assert.Contains(t, readFile(t, task+"/task.toml"), key.Digest)
		program, err := os.Stat(task + "/tests/postmortem")
		require.NoError(t, err)
		programs = append(programs, program)
	}
	assert.True(t, os.SameFile(programs[0], programs[1]))
}

func TestAPackIsOneHarborTaskWhateverTheSeeds(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "export", "--harbor", t.TempDir(), "--tasks", absolute(t, firstPacks), "--task", "shop01", "--seeds", "0-9", "--verifier-image", "postmortem:1")
	require.Zero(t, run.code, run.stderr)
	task := strings.TrimSpace(run.stdout)
	assert.NotRegexp(t, `Search|Read |Inspect`, readFile(t, task+"/instruction.md"))
	assert.Contains(t, readFile(t, task+"/tests/Dockerfile"), "COPY --from=postmortem:1 /postmortem ")
	assert.NoFileExists(t, task+"/tests/postmortem")
}

func TestAHarborKeyOfEveryFormatStillGrades(t *testing.T) {
	t.Parallel()
	kept := absolute(t, "testdata/harbor/v1")
	logs := t.TempDir()
	run := postmortem(t, "harbor-verify", "--key", kept+"/key.json.gz", "--answer", kept+"/answer.json", "--logs", logs)
	require.Zero(t, run.code, run.stderr)
	assert.Equal(t, "1\n", readFile(t, logs+"/reward.txt"))
}

func TestABadHarborExportIsRefusedBeforeAnythingIsWritten(t *testing.T) {
	t.Parallel()
	folder := t.TempDir() + "/tasks"
	for cause, args := range map[string][]string{
		"strict or the balanced":    {"--rules", "classic"},
		"goes alone":                {"--out", "-"},
		"at most 10000":             {"--seeds", "0-9223372036854775807"},
		"not the name of an image":  {"--verifier-image", "a\nRUN true"},
		"not a build of postmortem": {"--verifier-binary", os.Args[0]},
		"no such file":              {"--verifier-binary", "missing"},
		"not both":                  {"--verifier-binary", "a", "--verifier-image", "b"},
		"unknown technique":         {"--exclude-techniques", "nothing"},
		"is not one":                {"--harbor", absolute(t, "harbor_test.go")},
	} {
		refused := postmortem(t, append([]string{"export", "--task", "intrusion_easy", "--harbor", folder}, args...)...)
		assert.Equal(t, 2, refused.code, cause)
		assert.Contains(t, refused.stderr, cause)
		assert.NoDirExists(t, folder)
	}
}

func TestAPlainExportWritesTheBriefAndABodyfile(t *testing.T) {
	t.Parallel()
	bodyfile := t.TempDir() + "/bodyfile"
	run := postmortem(t, "export", "--task", "timestomp_proxy", "--seed", "3", "--brief", "-", "--bodyfile", bodyfile)
	require.Zero(t, run.code, run.stderr)
	assert.Regexp(t, `^Alert: a system program may have been replaced`, run.stdout)

	if _, err := exec.LookPath("mactime"); err != nil && os.Getenv("CI") == "" {
		t.Skip("mactime is not installed")
	}
	timeline, err := exec.Command("mactime", "-b", bodyfile, "-d", "-y").Output()
	require.NoError(t, err)
	assert.Regexp(t, `2021-05-11T07:02:21Z,\d+,m.\.\.,.*"/usr/bin/login"`, string(timeline))
	assert.Regexp(t, `2025-07-02T15:57:48Z,\d+,\..c\.,.*"/usr/bin/login"`, string(timeline))
}

func TestAnExportThatFailsHalfwayReplacesNothing(t *testing.T) {
	t.Parallel()
	folder := t.TempDir()
	kept, link := folder+"/kept", folder+"/link"
	require.NoError(t, os.WriteFile(kept, []byte("mine"), 0o600))
	require.NoError(t, os.Symlink(kept, link))
	pack := []string{"export", "--tasks", absolute(t, firstPacks), "--task", "shop01", "--brief", link}

	assert.Contains(t, postmortem(t, append(pack, "--solution", folder+"/solution")...).stderr, "no worked solution")
	assert.Equal(t, "mine", readFile(t, kept))
	left, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, left, 2)

	require.Zero(t, postmortem(t, pack...).code)
	assert.Contains(t, readFile(t, kept), "Alert: ")
	info, err := os.Stat(kept)
	require.NoError(t, err)
	assert.Equal(t, os.FileMode(0o600), info.Mode())
}

// onlyTrajectory gives the text and the steps of the one file in a folder.
func onlyTrajectory(t *testing.T, folder string) (text string, steps []object) {
	files, err := filepath.Glob(folder + "/*")
	require.NoError(t, err)
	require.Len(t, files, 1)
	var trajectory struct{ Steps []object }
	text = readFile(t, files[0])
	require.NoError(t, json.Unmarshal([]byte(text), &trajectory))
	return text, trajectory.Steps
}

func TestATrajectoryPairsEachOfAModelsCallsWithWhatItWasTold(t *testing.T) {
	t.Parallel()
	replies := []says{
		{calls: []toolCall{{"read", `{"path": "/etc/passwd"}`}, {"read", `{"path": `}}},
		{text: "Let me think."},
		{calls: []toolCall{{"submit_case", `{"pivots": []}`}, {"read", `{"path": "/"}`}}},
	}
	p := startProvider(t, "openai", func(p prompt) says { return replies[p.number-1] })
	folder := t.TempDir()
	run := finish(t, command(t, p.environment, "eval", "--policy", "openai", "--task", "noisy_entry", "--atif", folder))
	require.Zero(t, run.code, run.stderr)

	text, steps := onlyTrajectory(t, folder)
	require.Len(t, steps, 5)
	results := func(step int) []any { return list(steps[step]["observation"].(object)["results"]) }
	calls := list(steps[2]["tool_calls"])
	assert.Subset(t, calls[0], object{"function_name": "read", "arguments": object{"path": "/etc/passwd"}})
	assert.Subset(t, calls[1], object{"arguments": object{}, "extra": object{"raw_arguments": `{"path": `}})
	for i, told := range []string{`(?s)root:.*49 actions left`, `(?s)malformed.*48 actions left`} {
		assert.Equal(t, calls[i].(object)["tool_call_id"], results(2)[i].(object)["source_call_id"])
		assert.Regexp(t, told, results(2)[i].(object)["content"])
	}
	assert.Contains(t, results(3)[0].(object)["content"], "you called no tool")
	assert.Len(t, results(4), 1, "the call after the submission was never played")
	assert.Contains(t, text, `"total_prompt_tokens":300`)
	assert.Contains(t, text, `"score":0`)
}

func TestATrajectoryOfAScoredRunClaimsNoReward(t *testing.T) {
	t.Parallel()
	s, folder := startSite(t, server.Config{}), t.TempDir()
	require.Zero(t, postmortem(t, "suite", "create", "s", "--server", s.GRPC, "--task", "noisy_entry", "--worlds", "1").code)
	run := postmortem(t, "eval", "--server", s.GRPC, "--suite", "s", "--atif", folder)
	require.Zero(t, run.code, run.stderr)
	text, steps := onlyTrajectory(t, folder)
	assert.Greater(t, len(steps), 2)
	assert.NotRegexp(t, `"(reward|score)":`, text)
}
