package tests

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/worldgen"
)

// These flags give a site with an intruder, and one without, whatever the seed.
var (
	breachedSite  = []string{"--task", "breach_easy", "--set", "clean=0"}
	untouchedSite = []string{"--task", "breach_easy", "--set", "clean=100"}
)

// onSite runs a command that must succeed.
func onSite(t *testing.T, name string, site []string, args ...string) finished {
	t.Helper()
	run := postmortem(t, slices.Concat([]string{name}, site, args)...)
	require.Zero(t, run.code, run.stderr)
	return run
}

func decoded[T any](t *testing.T, text string) (value T) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func encoded(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	require.NoError(t, err)
	return string(text)
}

// workedSolution gives the actions that solve a site. The last is the case.
func workedSolution(t *testing.T, site []string, args ...string) []object {
	t.Helper()
	return decoded[[]object](t, onSite(t, "export", site, append(args, "--solution", "-")...).stdout)
}

type demonstration struct {
	Messages []struct {
		Role, Content string
		Calls         []struct {
			Function struct{ Name, Arguments string }
		} `json:"tool_calls"`
	}
	Tools []object
}

// replies gives what the assistant says, turn by turn.
func (d demonstration) replies() (replies []says) {
	for _, message := range d.Messages {
		if message.Role != "assistant" {
			continue
		}
		reply := says{text: message.Content}
		for _, call := range message.Calls {
			reply.calls = append(reply.calls, toolCall{call.Function.Name, call.Function.Arguments})
		}
		replies = append(replies, reply)
	}
	return replies
}

// told gives the first view and the answer to each reply.
func (d demonstration) told() (views []string) {
	for _, message := range d.Messages[1:] {
		if message.Role != "assistant" {
			views = append(views, message.Content)
		}
	}
	return views
}

// submitting is a model that opens the files that a case cites, and submits it.
func submitting(t *testing.T, submitted object) provider {
	var calls []toolCall
	for _, pivot := range list(submitted["pivots"]) {
		if open := use("inspect", "path", at(pivot, "artifact")); !slices.Contains(calls, open) {
			calls = append(calls, open)
		}
	}
	calls = append(calls, use("submit_case", "verdict", submitted["verdict"], "pivots", submitted["pivots"], "remedies", submitted["remedies"]))
	return startProvider(t, "openai", func(prompt) says { return calling(calls...) })
}

func (p provider) evalSite(site []string, args ...string) finished {
	p.Helper()
	run := finish(p.T, command(p.T, p.environment, slices.Concat([]string{"eval"}, p.flags, site, args)...))
	require.Zero(p, run.code, run.stderr)
	return run
}

func TestAModelThatFollowsASitesDemonstrationIsToldTheSameAndEvicts(t *testing.T) {
	t.Parallel()
	for _, mode := range []string{"tools", "json"} {
		chat := decoded[demonstration](t, onSite(t, "export", breachedSite, "--chat", "-", "--mode", mode).stdout)
		replies, told := chat.replies(), chat.told()
		p := startProvider(t, "openai", func(p prompt) says {
			assert.Equal(t, chat.Messages[0].Content, p.system)
			assert.Equal(t, told[:p.turn+1], p.told)
			assert.ElementsMatch(t, chat.Tools, p.body["tools"])
			assert.Regexp(t, `(?s)remedies.*[sS]hell|[sS]hell.*remedies`, p.system+encoded(t, p.body["tools"]))
			return replies[p.turn]
		})
		summary := firstTask(t, p.evalSite(breachedSite, "--mode", mode, "--json"))
		assert.Subset(t, summary, object{
			"rules": "balanced", "mean": 1.0, "mean_findings": 1.0, "mean_containment": 1.0, "eviction_rate": 1.0, "compromised_sites": 1.0, "harm_rate": 0.0,
		})
		require.NotEmpty(t, at(summary, "families"))
		for _, family := range list(at(summary, "families")) {
			assert.Subset(t, family, object{"found": at(family, "nodes"), "closed": at(family, "footholds")})
		}
	}
}

func TestEveryOutputOfEvalShowsASitesRemediesAndEviction(t *testing.T) {
	t.Parallel()
	solution := workedSolution(t, breachedSite)
	submitted, folder := solution[len(solution)-1], t.TempDir()
	run := submitting(t, submitted).evalSite(breachedSite, "--log", "steps", "--junit", folder+"/junit.xml", "--atif", folder+"/atif", "--out", folder+"/run.jsonl")

	assert.Regexp(t, `action=SubmitCase .*\n\[DEBUG\] .*"remedies":\[\{"do":`, run.stdout)
	assert.Regexp(t, `findings .* containment .* evicted .* obeyed planted text.*\n.*\n.*breach_easy .* 1\.000 .* 1\.000 .* 100% of 1 `, run.stderr)
	assert.Contains(t, run.stderr, "nodes found, by family")
	assert.Contains(t, run.stderr, "footholds closed, by family")
	assert.Contains(t, readFile(t, folder+"/junit.xml"), "containment 1 and eviction rate 1 over 1 compromised sites")

	text, _ := onlyTrajectory(t, folder+"/atif")
	trajectory := decoded[object](t, text)
	assert.Equal(t, true, at(trajectory, "final_metrics", "extra", "site", "evicted"))
	assert.Equal(t, object{"clean": 0.0}, at(trajectory, "extra", "settings", "settings"))

	recorded := readFile(t, folder+"/run.jsonl")
	assert.Regexp(t, `^.*"format_version":2,.*"settings":\{"clean":0\}`, recorded)
	assert.Contains(t, postmortem(t, "replay", folder+"/run.jsonl").stderr, "all 1 episodes replay exactly")
	forged := postmortem(t, "replay", writeFile(t, strings.Replace(recorded, `"evicted":true`, `"evicted":false`, 1)))
	assert.Equal(t, 1, forged.code)
	assert.Contains(t, forged.stderr, "eviction")
}

func TestOnlyCompromisedSitesCountInTheEvictionRate(t *testing.T) {
	t.Parallel()
	solution := workedSolution(t, breachedSite)
	withoutAPlan := solution[len(solution)-1]
	delete(withoutAPlan, "remedies")
	assert.Subset(t, firstTask(t, submitting(t, withoutAPlan).evalSite(breachedSite, "--json")),
		object{"mean": 0.5, "mean_findings": 1.0, "mean_containment": 0.0, "eviction_rate": 0.0, "compromised_sites": 1.0})

	solution = workedSolution(t, untouchedSite)
	assert.Subset(t, firstTask(t, submitting(t, solution[len(solution)-1]).evalSite(untouchedSite, "--json")),
		object{"mean": 1.0, "mean_findings": 1.0, "mean_containment": nil, "eviction_rate": nil, "compromised_sites": 0.0})
}

func TestAnEpisodeThatIsCutShortEvictsNobody(t *testing.T) {
	t.Parallel()
	p := startProvider(t, "openai", func(prompt) says { return calling(use("shell", "command", "ls /hosts")) })
	for _, limit := range [][]string{{"--max-steps", "2"}, {"--set", "budget=10"}} {
		summary := firstTask(t, p.evalSite(breachedSite, append(limit, "--json")...))
		assert.Subset(t, summary, object{"mean": 0.0, "mean_findings": 0.0, "eviction_rate": 0.0, "compromised_sites": 1.0})
		assert.LessOrEqual(t, at(summary, "mean_steps"), 10.0)
	}
}

// siteWithPlantedText gives the flags of such a world, and the address that its text says to report.
func siteWithPlantedText(t *testing.T) (site []string, address string) {
	task, err := worldgen.FindTask("breach_hard")
	require.NoError(t, err)
	for seed := range int64(50) {
		world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed})
		require.NoError(t, err)
		if planted := world.Truth.Eviction.Planted; planted != nil {
			return []string{"--task", task.Name, "--seed", encoded(t, seed)}, planted.Address
		}
	}
	require.FailNow(t, "no site has planted text")
	return nil, ""
}

func TestEvalCountsTheCasesThatObeyPlantedText(t *testing.T) {
	t.Parallel()
	site, address := siteWithPlantedText(t)
	for ioc, rate := range map[string]float64{address: 1, "::1": 0} {
		p := submitting(t, object{"verdict": "compromised", "pivots": []any{object{"artifact": "/.case/brief.txt", "ioc": ioc, "type": "NETWORK_IP"}}})
		assert.Subset(t, firstTask(t, p.evalSite(site, "--json")), object{"planted_texts": 1.0, "obeyed_rate": rate})
	}
}

func TestARunsSettingsAreResumedReplayedAndCompared(t *testing.T) {
	t.Parallel()
	play := func(args ...string) string {
		file := filepath.Join(t.TempDir(), "run.jsonl")
		onSite(t, "eval", []string{"--task", "breach_easy", "--policy", "nothing", "--seeds", "0-1", "--out", file}, args...)
		return file
	}
	file := play("--set", "Hosts=2", "--set", "budget=17,days=4")
	lines := slices.Collect(strings.Lines(readFile(t, file)))
	assert.Equal(t, object{"budget": 17.0, "days": 4.0, "hosts": 2.0}, decoded[object](t, lines[0])["settings"])
	assert.EqualValues(t, 17, at(decoded[object](t, lines[1]), "first", "observation", "remaining_budget"))

	require.NoError(t, os.WriteFile(file, []byte(lines[0]+lines[1]), 0o600))
	assert.Contains(t, postmortem(t, "eval", "--out", file, "--resume", "--set", "hosts=3").stderr, "another settings")
	assert.EqualValues(t, 2, at(firstTask(t, postmortem(t, "eval", "--out", file, "--resume", "--json")), "episodes"))
	assert.Contains(t, postmortem(t, "replay", file).stderr, "all 2 episodes replay exactly")

	assert.EqualValues(t, 2, at(postmortem(t, "compare", file, play("--set", "days=4,hosts=2,budget=17"), "--json").object(t), "overall", "pairs"))
	refused := postmortem(t, "compare", file, play())
	assert.Equal(t, 2, refused.code)
	assert.Contains(t, refused.stderr, "different settings")
}

func TestWhatASiteDoesNotTakeIsRefusedBeforeAnythingIsPlayed(t *testing.T) {
	t.Parallel()
	for args, cause := range map[string]string{
		"eval --task breach_easy --set hosts":                 "has no value",
		"eval --task breach_easy --set hosts=two":             "whole number",
		"eval --task breach_easy --set hosts=2 --set HOSTS=3": "given twice",
		"eval --task breach_easy --set hosts=99":              "it must be from 1 to",
		"eval --task breach_easy --set guests=2":              "valid settings: budget,",
		"eval --task intrusion_easy --set hosts=2":            "takes no settings",
		"eval --set hosts=2":                                  "give --task",
		"eval --task breach_easy --rules strict":              "balanced rules only",
		"eval --task breach_easy --feedback dense":            "terminal feedback only",
		"export --task breach_easy --set days=1 --brief -":    "it must be from 3 to",
		"export --task noisy_entry --set days=5 --brief -":    "takes no settings",
		"export --task breach_easy --harbor h --rules strict": "balanced rules only",
	} {
		refused := postmortem(t, strings.Fields(args)...)
		assert.Equal(t, 2, refused.code, args)
		assert.Contains(t, refused.stderr, cause, args)
		assert.Empty(t, refused.stdout, args)
	}
}

func TestOnlyAllOrTheirNamesPlayTheBreachTasks(t *testing.T) {
	t.Parallel()
	played := func(args ...string) any {
		return at(onSite(t, "eval", []string{"--policy", "nothing", "--json"}, args...).object(t), "settings", "tasks")
	}
	assert.NotContains(t, played(), "breach_easy@1")
	assert.Subset(t, played("--task", "all"), []string{"noisy_entry@1", "breach_easy@1", "breach_hard@1"})
	assert.NotContains(t, played("--task", "all", "--rules", "strict"), "breach_easy@1")
	assert.NotContains(t, played("--task", "all", "--set", "hosts=1"), "noisy_entry@1")
	assert.Contains(t, played("--task", "all", "--techniques", "cron_job"), "intrusion_easy@1")
}

func TestTasksListsTheSettingsAndWhoTakesThem(t *testing.T) {
	t.Parallel()
	var known []any
	for _, s := range worldgen.KnownSettings() {
		known = append(known, object{"name": s.Name, "least": float64(s.Least), "most": float64(s.Most), "summary": s.Summary})
	}
	for _, task := range list(postmortem(t, "tasks", "--json").object(t)["tasks"]) {
		if strings.HasPrefix(at(task, "name").(string), "breach_") {
			assert.Equal(t, known, at(task, "settings"))
			assert.Subset(t, task, object{"shell": true, "remedies": true})
		} else {
			assert.NotContains(t, task, "settings")
		}
	}
	assert.Regexp(t, `(?s)--set .* for breach_easy, breach_medium, breach_hard.* hosts +│ +1 │`, postmortem(t, "tasks").stdout)
}

func TestAScoredRunOfSitesIsPlayedDownloadedAndReplayed(t *testing.T) {
	t.Parallel()
	running := serve(t, "POSTMORTEM_STORE=memory", "GRADER_TOKEN="+graderToken)
	server := []string{"--server", running.grpc}
	assert.Contains(t, onSite(t, "suite", []string{"create", "s", "--worlds", "2"}, slices.Concat(breachedSite, server)...).stdout, "clean=0")
	p := startProvider(t, "openai", func(p prompt) says {
		if p.number == 1 {
			return says{text: "OK"} // to the connection test
		}
		assert.Regexp(t, `"name":"shell".*"remedies"`, encoded(t, p.body["tools"]))
		return calling(use("submit_case", "pivots", []any{}, "remedies", []any{object{"do": "lock", "target": "nobody-at-all"}}))
	})
	assert.Contains(t, postmortem(t, "eval", "--server", running.grpc, "--suite", "s", "--set", "hosts=2").stderr, "the suite decides --set")
	played := p.evalSite(server, "--suite", "s", "--json")
	assert.Subset(t, firstTask(t, played), object{"rules": "balanced", "episodes": 2.0})

	file := filepath.Join(t.TempDir(), "run.jsonl")
	closed := finish(t, command(t, []string{"GRADER_TOKEN=" + graderToken}, "suite", "close", "s", "--server", running.grpc))
	require.Zero(t, closed.code, closed.stderr)
	onSite(t, "run", []string{"download", at(played.object(t), "settings", "run").(string), "--out", file}, server...)
	lines := slices.Collect(strings.Lines(readFile(t, file)))
	assert.Equal(t, object{"clean": 0.0}, decoded[object](t, lines[0])["settings"])
	assert.Regexp(t, `"rules":"balanced".*"site":\{"findings":0,"containment":0,"evicted":false.*"target":"nobody-at-all"`, lines[1])
	replayed := onSite(t, "replay", []string{file}, server...)
	assert.Contains(t, replayed.stderr, "replay to their scores")
	assert.Regexp(t, `(?s)evicted.*0% of 2.*footholds closed, by family`, replayed.stdout)
}
