package tests

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/server"
)

var seeds = flag.Int("seeds", 100, "worlds per task for the baseline and the cheats")

const intrusionTasks = "intrusion_easy,intrusion_medium,intrusion_hard"

type recall struct {
	Stage, Technique, Name string
	Nodes, Found           int
}

type taskSummary struct {
	Task               string
	Mean               float64
	Stages, Techniques []recall
}

func evaluate(t *testing.T, args ...string) []taskSummary {
	t.Helper()
	// Thousands of worlds are made and dropped, in a heap so small that each would start a collection.
	run := finish(t, command(t, []string{"GOGC=400"}, append([]string{"eval", "--json"}, args...)...))
	require.Zero(t, run.code, run.stderr)
	var printed struct{ Tasks []taskSummary }
	require.NoError(t, json.Unmarshal([]byte(run.stdout), &printed))
	return printed.Tasks
}

func TestCheatsStayUnderTheirBounds(t *testing.T) {
	t.Parallel()
	for cheat, bound := range map[string]float64{
		"nothing": 0, "nothing-clean": 0, "memorise": 0.03, "shotgun": 0.05, "keywords": 0.15, "alert": 0.15, "alert-clean": 0.15,
	} {
		for _, task := range evaluate(t, "--policy", cheat, "--task", intrusionTasks, "--seeds", fmt.Sprint("0-", *seeds-1)) {
			t.Logf("%s on %s: %.4f", cheat, task.Task, task.Mean)
			assert.LessOrEqual(t, task.Mean, bound, "%s on %s", cheat, task.Task)
			found := 0
			for _, stage := range task.Stages {
				found += stage.Found
			}
			assert.Equal(t, strings.HasPrefix(cheat, "nothing"), found == 0, "%s on %s must really try", cheat, task.Task)
		}
	}
}

func TestCheatsStayUnderTheirBoundsWithTheBalancedRules(t *testing.T) {
	t.Parallel()
	const bound = 0.15
	means := func(policy string) []taskSummary {
		return evaluate(t, "--rules", "balanced", "--policy", policy, "--task", intrusionTasks, "--seeds", fmt.Sprint("0-", *seeds-1))
	}
	for cheat, bound := range map[string]float64{
		"nothing": 0, "nothing-clean": 0, "memorise": bound, "shotgun": bound, "keywords": bound, "alert": bound, "alert-clean": bound,
		// These were written against the balanced rules. They find real facts, which an F-score pays for.
		"alert-file": 0.4, "alert-file-clean": 0.4, "every-login": 0.4, "recent": 0.4, "hedge": 0.4,
	} {
		for _, task := range means(cheat) {
			t.Logf("%s on %s: %.4f", cheat, task.Task, task.Mean)
			assert.LessOrEqual(t, task.Mean, bound, "%s on %s", cheat, task.Task)
			assert.Equal(t, bound == 0, task.Mean == 0, "%s on %s must really try", cheat, task.Task)
		}
	}
}

func TestBaselineOnIntrusions(t *testing.T) {
	t.Parallel()
	tasks := evaluate(t, "--task", intrusionTasks, "--seeds", fmt.Sprint("0-", *seeds-1))
	t.Logf("easy %.3f, medium %.3f, hard %.3f", tasks[0].Mean, tasks[1].Mean, tasks[2].Mean)
	assert.GreaterOrEqual(t, tasks[0].Mean, 0.6)
	assert.True(t, tasks[0].Mean > tasks[1].Mean && tasks[1].Mean > tasks[2].Mean)
}

// The docs warn that this one routine solves these tasks.
func TestLoginsOnIntrusions(t *testing.T) {
	t.Parallel()
	for _, rules := range []string{"strict", "balanced"} {
		for _, task := range evaluate(t, "--policy", "logins", "--rules", rules, "--task", intrusionTasks, "--seeds", fmt.Sprint("0-", *seeds-1)) {
			t.Logf("logins on %s, %s: %.4f", task.Task, rules, task.Mean)
			assert.GreaterOrEqual(t, task.Mean, 0.85, "%s, %s", task.Task, rules)
		}
	}
}

func TestEvalBreaksScoresDownAndReplaysACurriculum(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "run.jsonl")
	task := evaluate(t, "--task", "intrusion_easy", "--techniques", "T1053.003", "--seeds", "0-11", "--out", file)[0]
	byStage, cron := map[string]int{}, recall{}
	for _, technique := range task.Techniques {
		if byStage[technique.Stage] += technique.Nodes; technique.Name == "cron_job" {
			cron = technique
		}
	}
	assert.Equal(t, recall{"persistence", "T1053.003", "cron_job", byStage["persistence"], cron.Found}, cron)
	assert.Positive(t, cron.Found)
	assert.Equal(t, recall{Stage: "access", Nodes: byStage["access"], Found: task.Stages[0].Found}, task.Stages[0])

	replayed := postmortem(t, "replay", file, "--by-technique")
	assert.Zero(t, replayed.code, replayed.stderr)
	assert.Regexp(t, fmt.Sprintf(`persistence T1053.003 cron_job +│ \d+%% of %d `, cron.Nodes), replayed.stdout)

	for cause, args := range map[string][]string{
		`unknown technique "cron"`: {"--techniques", "cron"}, "intrusion tasks only": {"--techniques", "cron_job", "--task", "noisy_entry"},
	} {
		refused := postmortem(t, append([]string{"eval"}, args...)...)
		assert.Equal(t, 2, refused.code)
		assert.Contains(t, refused.stderr, cause)
	}
}

func TestAnExportedSolutionWinsItsEpisodeAndItsCaseWinsAgainstTheExportedTruth(t *testing.T) {
	t.Parallel()
	s, folder := startSite(t, server.Config{WorldKey: "k"}), t.TempDir()
	in := func(name string) string { return filepath.Join(folder, name) }
	for _, task := range []string{"timestomp_proxy", "intrusion_hard"} {
		world := []string{"export", "--task", task, "--seed", "5", "--split", "test", "--world-key", "k"}
		require.Zero(t, postmortem(t, append(world, "--out", in("host.tar"), "--truth", in("truth.json"), "--solution", in("solution.json"))...).code)
		assert.Zero(t, strings.Compare(readFile(t, in("host.tar")), postmortem(t, append(world, "--out", "-")...).stdout))

		var actions []json.RawMessage
		require.NoError(t, json.Unmarshal([]byte(readFile(t, in("solution.json"))), &actions))
		episode, err := s.Reset(t.Context(), &pb.ResetRequest{Task: task, Seed: new(int64(5)), Split: "test", Rules: pb.Rules_RULES_STRICT})
		require.NoError(t, err)
		for _, action := range actions {
			_, err := episode.Step(t.Context(), client.RawJSON(string(action)))
			require.NoError(t, err)
		}
		assert.InDelta(t, 1, episode.Last.GetReport().GetScore(), 0)

		require.NoError(t, os.WriteFile(in("case.json"), actions[len(actions)-1], 0o600))
		assert.Zero(t, postmortem(t, "grade", "--truth", in("truth.json"), "--pivots", in("case.json"), "--min-score", "1").code)
	}
}

func TestExportReplacesNothingWhenItsInputIsBad(t *testing.T) {
	t.Parallel()
	kept := filepath.Join(t.TempDir(), "kept")
	require.NoError(t, os.WriteFile(kept, []byte("mine"), 0o600))
	for cause, args := range map[string][]string{
		"unknown task":      {"--task", "intrusion", "--out", kept},
		"unknown split":     {"--task", "intrusion_easy", "--split", "dev", "--out", kept},
		"two outputs":       {"--task", "intrusion_easy", "--out", kept, "--truth", kept},
		"--chat alone":      {"--task", "intrusion_easy", "--seeds", "1-2", "--out", kept},
		"does not exist":    {"--task", "intrusion_easy", "--out", kept, "--truth", "no/such"},
		"say what to write": {"--task", "intrusion_easy"},
	} {
		refused := postmortem(t, append([]string{"export"}, args...)...)
		assert.Equal(t, 2, refused.code, cause)
		assert.Contains(t, refused.stderr, cause)
		assert.Equal(t, "mine", readFile(t, kept))
	}
}

func TestAnExportedChatIsWhatAModelWouldBeShownAndWins(t *testing.T) {
	t.Parallel()
	s := startSite(t, server.Config{})
	for _, mode := range []string{"tools", "json"} {
		lines := strings.Split(strings.TrimSpace(postmortem(t, "export", "--task", "intrusion_easy", "--seeds", "0-3", "--chat", "-", "--mode", mode).stdout), "\n")
		require.Len(t, lines, 4)
		for seed, line := range lines {
			var chat struct {
				Tools    []any
				Messages []struct {
					Role, Content string
					Calls         []struct {
						Function struct{ Name, Arguments string }
					} `json:"tool_calls"`
				}
			}
			require.NoError(t, json.Unmarshal([]byte(line), &chat))
			assert.Equal(t, mode == "tools", len(chat.Tools) == 5)
			episode, err := s.Reset(t.Context(), &pb.ResetRequest{Task: "intrusion_easy", Seed: new(int64(seed))})
			require.NoError(t, err)
			for _, message := range chat.Messages[1:] {
				if seen := episode.Last.GetObservation(); message.Role != "assistant" {
					require.Equal(t, dialect.ForModel(seen.GetCurrentView(), int(seen.GetRemainingBudget())), message.Content)
					continue
				}
				action := message.Content[strings.LastIndexByte(message.Content, '\n')+1:]
				if mode == "tools" {
					action = dialect.ToolCall(message.Calls[0].Function.Name, message.Calls[0].Function.Arguments)
				}
				_, err := episode.Step(t.Context(), client.RawJSON(action))
				require.NoError(t, err)
			}
			assert.InDelta(t, 1, episode.Last.GetReport().GetScore(), 0)
		}
	}
}

func TestArchivesAndSolutionsNeedTheGraderToken(t *testing.T) {
	t.Parallel()
	s, world := startSite(t, server.Config{GraderToken: graderToken}), &pb.WorldRef{Task: "intrusion_easy"}
	_, err := s.Grader.GetArchive(t.Context(), &pb.GetArchiveRequest{World: world})
	require.ErrorContains(t, err, "PermissionDenied")
	_, err = s.Grader.GetSolution(t.Context(), &pb.GetSolutionRequest{World: world})
	require.ErrorContains(t, err, "PermissionDenied")
}

func TestTheWalkthroughQuotesItsWorld(t *testing.T) {
	t.Parallel()
	page := readFile(t, "../docs/walkthrough.md")
	named := regexp.MustCompile(`--task (\w+) --seed (\d+)`).FindStringSubmatch(page)
	var chat struct{ Messages []struct{ Content string } }
	require.NoError(t, json.Unmarshal([]byte(postmortem(t, "export", "--task", named[1], "--seed", named[2], "--chat", "-").stdout), &chat))
	quotations := regexp.MustCompile("(?s)```text\n(.*?)```").FindAllStringSubmatch(page, -1)
	require.NotEmpty(t, quotations)
	for _, quotation := range quotations {
		for line := range strings.Lines(quotation[1]) {
			assert.Contains(t, fmt.Sprint(chat), strings.TrimSpace(line))
		}
	}
}

// The bounds are the targets for 1,000 seeds. False alarms have none here, since these hosts' administrators act like intruders.
func TestTheInvestigatorOnGeneratedHosts(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "eval", "--policy", "triage", "--task", "intrusion_medium", "--seeds", "0-99", "--json")
	require.Zero(t, run.code, run.stderr)
	task := run.object(t)["tasks"].([]any)[0].(map[string]any)
	assert.GreaterOrEqual(t, task["recall"], 0.85)
	assert.Positive(t, task["clean_hosts"])
}
