package harbor_test

import (
	"archive/tar"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/harbor"
	"github.com/postmortem/postmortem/worldgen"
)

var fromImage = harbor.Program{Image: "postmortem"}

func idOf(t *testing.T, name string, seed int64) worldgen.ID {
	task, err := worldgen.FindTask(name)
	require.NoError(t, err)
	return worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed}
}

func generate(t *testing.T, id worldgen.ID) *worldgen.World {
	world, err := worldgen.Generate(id)
	require.NoError(t, err)
	return world
}

// export gives the task's folder.
func export(t *testing.T, id worldgen.ID, rules harbor.Rules) string {
	folder := t.TempDir()
	names, err := harbor.Export{Folder: folder, Worlds: []worldgen.ID{id}, Rules: rules, Program: fromImage}.Write(t.Context())
	require.NoError(t, err)
	return filepath.Join(folder, names[0])
}

func verify(t require.TestingT, task, answer string) harbor.Result {
	file := filepath.Join(task, "answer.json")
	require.NoError(t, os.WriteFile(file, []byte(answer), 0o600))
	result, err := harbor.Verify(task+"/tests/key.json.gz", file, task+"/logs")
	require.NoError(t, err)
	return result
}

func answerOf(verdict worldgen.Verdict, pivots ...grader.Pivot) string {
	list := []map[string]any{}
	for _, p := range pivots {
		list = append(list, map[string]any{"artifact": p.Artifact, "ioc": p.IOC, "type": p.Type})
	}
	text, _ := json.Marshal(map[string]any{"verdict": verdict.String(), "pivots": list})
	return string(text)
}

// contents maps the path of each file below a folder to its text.
func contents(t *testing.T, folder string) map[string]string {
	found := map[string]string{}
	require.NoError(t, fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			found[name] = ""
			return err
		}
		text, err := os.ReadFile(filepath.Join(folder, name))
		found[name] = string(text)
		return err
	}))
	return found
}

// agentSide gives all that an agent can see, with the evidence under the host's own paths.
func agentSide(t *testing.T, task string) map[string]string {
	files := contents(t, task)
	seen := map[string]string{"name": filepath.Base(task), "instruction": files["instruction.md"]}
	unpackedAt := map[string]string{"environment/host.tar.gz": "/", "environment/case.tar.gz": "/.case/"}
	for name, text := range files {
		if root, isArchive := unpackedAt[name]; isArchive {
			unpack(t, text, root, seen)
		} else if strings.HasPrefix(name, "environment/") {
			seen[name] = text
		}
	}
	return seen
}

func gunzip(t *testing.T, packed string) string {
	plain, err := gzip.NewReader(strings.NewReader(packed))
	require.NoError(t, err)
	text, err := io.ReadAll(plain)
	require.NoError(t, err)
	return string(text)
}

func gzipped(t *testing.T, text string) string {
	var packed strings.Builder
	packer := gzip.NewWriter(&packed)
	_, err := io.WriteString(packer, text)
	require.NoError(t, errors.Join(err, packer.Close()))
	return packed.String()
}

func unpack(t *testing.T, packed, root string, into map[string]string) {
	for archive := tar.NewReader(strings.NewReader(gunzip(t, packed))); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return
		}
		require.NoError(t, err)
		text, err := io.ReadAll(archive)
		require.NoError(t, err)
		into[filepath.Clean(root+header.Name)] = string(text)
	}
}

// smallHost is real evidence whose key names one address.
func smallHost(t *testing.T, address string, verdict worldgen.Verdict) worldgen.ID {
	const second = 1e9
	host, err := worldgen.NewHost([]worldgen.File{
		{Path: "/bin", Mode: worldgen.Symlink | 0o777, LinkTarget: "usr/bin"},
		{Path: "/usr/bin/a|b\nc", Mode: worldgen.Regular | 0o4755, UID: 7, GID: 8, ATime: 1 * second, MTime: 2 * second, CTime: 3 * second, BirthTime: 4 * second},
		{Path: "/usr/bin/tool", Mode: worldgen.Regular | 0o755, Text: "192.0.2.1 192.0.2.2", Binary: "\x00\x01", Capabilities: "cap_setuid=ep"},
		{Path: "/.case/timeline.txt", Mode: worldgen.Regular | 0o444, Text: "/usr/bin/tool"},
	})
	require.NoError(t, err)
	truth := worldgen.Truth{Verdict: verdict, Facts: []worldgen.Fact{
		{ID: "A", Weight: 0.5, Type: worldgen.NetworkIP, Values: []string{address}, Artifacts: []string{"/usr/bin/tool"}},
		{ID: "B", Weight: 0.5, Type: worldgen.PathToFile, Values: []string{"/usr/bin/tool"}, Artifacts: []string{"/usr/bin/tool", "/.case/timeline.txt"}},
	}}
	task, err := worldgen.Fixed(worldgen.Task{Name: "small", Version: 1, Budget: 50}, "Alert: look.", host, truth)
	require.NoError(t, err)
	return worldgen.ID{Task: task, Split: worldgen.Train}
}

func TestTheAgentsSideDoesNotDependOnTheTruth(t *testing.T) {
	one := export(t, smallHost(t, "192.0.2.1", worldgen.Compromised), "strict")
	other := export(t, smallHost(t, "192.0.2.2", worldgen.Clean), "strict")
	assert.Equal(t, agentSide(t, one), agentSide(t, other))
	assert.NotEqual(t, contents(t, one)["tests/key.json.gz"], contents(t, other)["tests/key.json.gz"])
}

func TestTheAgentsSideHasTheFilesToCiteAndNoSeedKeyOrActions(t *testing.T) {
	for _, task := range worldgen.Tasks() {
		id := worldgen.ID{Task: task, Split: worldgen.Train, Seed: 918273645546372819, Key: "the-world-key"}
		rules := harbor.Rules("strict")
		if task.Behaviour().AsksRemedies {
			rules = "balanced"
		}
		world, folder := generate(t, id), export(t, id, rules)
		seen := agentSide(t, folder)
		for _, secret := range []string{fmt.Sprint(id.Seed), id.Key, world.Digest()[:12]} {
			for name, text := range seen {
				assert.NotContains(t, name+text, secret, "%s of %s", name, task)
			}
		}
		files := contents(t, folder)
		assert.NotContains(t, files["task.toml"]+gunzip(t, files["tests/key.json.gz"]), id.Key)
		alert, _, _ := strings.Cut(world.Brief, "\n")
		assert.Contains(t, seen["instruction"], alert)
		assert.NotRegexp(t, `Search|Read |Inspect|SubmitCase`, seen["instruction"]+seen["/.case/brief.txt"])
		for _, fact := range world.Truth.Facts {
			for _, artifact := range fact.Artifacts {
				_, present := seen[artifact]
				assert.True(t, present, "%s of %s", artifact, task)
			}
		}
	}
}

func TestWhatUnpackingLosesIsKeptAsText(t *testing.T) {
	seen := agentSide(t, export(t, smallHost(t, "192.0.2.1", worldgen.Compromised), "strict"))
	assert.Contains(t, seen["/.case/bodyfile"], `0|/usr/bin/a\|b\nc|0|r/rrwsr-xr-x|7|8|0|1|2|3|4`+"\n")
	assert.Contains(t, seen["/.case/bodyfile"], "0|/bin -> usr/bin|0|l/lrwxrwxrwx|")
	assert.NotContains(t, seen["/.case/bodyfile"], ".case")
	assert.Equal(t, "/usr/bin/tool cap_setuid=ep\n", seen["/.case/capabilities.txt"])
	assert.Equal(t, "\x00\x01", seen["/usr/bin/tool"])
	assert.Equal(t, "192.0.2.1 192.0.2.2", seen["/.case/text/usr/bin/tool"])
}

func TestAFileMayBeCitedByAnyNameThatTheAgentKnowsItBy(t *testing.T) {
	task := export(t, smallHost(t, "192.0.2.1", worldgen.Compromised), "strict")
	for _, names := range [][3]string{
		{"/bin/tool", "/bin/tool", "/bin/tool"},
		{"/evidence/usr/bin/tool", "/evidence/.case/timeline.txt", "/evidence/bin/tool"},
		{"/evidence/.case/text/usr/bin/tool", "/.case/bodyfile", "/usr/bin/tool"},
		{"usr/bin/tool", "/.case/capabilities.txt", "/usr/bin/tool"},
	} {
		answer := answerOf(worldgen.Compromised,
			grader.Pivot{Artifact: names[0], IOC: "192.0.2.1", Type: worldgen.NetworkIP},
			grader.Pivot{Artifact: names[1], IOC: names[2], Type: worldgen.PathToFile})
		assert.InDelta(t, 1, verify(t, task, answer).Reward, 0, names)
	}
}

func TestTheRewardIsTheScoreOfAnEpisodeThatOpenedTheSameFiles(t *testing.T) {
	for name, rules := range map[harbor.Rules]grader.Rules{"strict": grader.Strict, "balanced": grader.Balanced} {
		for _, id := range []worldgen.ID{idOf(t, "stealthy_persistence", 1), idOf(t, "intrusion_easy", 1), idOf(t, "intrusion_easy", 5), smallHost(t, "192.0.2.1", worldgen.Clean)} {
			world, task := generate(t, id), export(t, id, name)
			scores := map[float64]bool{}
			rapid.Check(t, func(t *rapid.T) {
				submit := drawCase(t, &world.Truth)
				var actions []env.Action
				for _, pivot := range submit.Pivots {
					actions = append(actions, env.Action{Kind: env.Inspect, Path: pivot.Artifact})
				}
				played := env.Resume(world, env.Options{Rules: rules, Feedback: env.Terminal}, append(actions, submit)).Grade()
				result := verify(t, task, answerOf(submit.Verdict, submit.Pivots...))
				assert.InDelta(t, played.Score, result.Reward, 0)
				assert.Equal(t, played.Penalties, result.Penalties)
				scores[played.Score] = true
			})
			assert.Greater(t, len(scores), 2, "the cases must earn different scores")
		}
	}
}

// drawCase gives some nodes, a few facts of any role, and perhaps a pivot that cites the wrong file.
func drawCase(t *rapid.T, truth *worldgen.Truth) env.Action {
	nodes := slices.DeleteFunc(slices.Clone(truth.Facts), func(f worldgen.Fact) bool { return f.Role != worldgen.Node })
	facts := append(rapid.SliceOfN(rapid.SampledFrom(nodes), 0, 12).Draw(t, "nodes"), rapid.SliceOfN(rapid.SampledFrom(truth.Facts), 0, 3).Draw(t, "others")...)
	verdicts := []worldgen.Verdict{truth.Verdict, worldgen.Compromised, worldgen.Clean}
	submit := env.Action{Kind: env.SubmitCase, Verdict: rapid.SampledFrom(verdicts).Draw(t, "verdict")}
	for _, fact := range facts {
		artifact := rapid.SampledFrom(append(slices.Clone(fact.Artifacts), "/etc/passwd")).Draw(t, "artifact")
		if rapid.Bool().Draw(t, "through a link") {
			artifact = strings.Replace(artifact, "/usr/bin/", "/bin/", 1)
		}
		submit.Pivots = append(submit.Pivots, grader.Pivot{Artifact: artifact, IOC: rapid.SampledFrom(fact.Values).Draw(t, "value"), Type: fact.Type})
	}
	return submit
}

func TestABadAnswerEarnsNothingAndIsToldWhy(t *testing.T) {
	task := export(t, smallHost(t, "192.0.2.1", worldgen.Compromised), "strict")
	right := grader.Pivot{Artifact: "/usr/bin/tool", IOC: "192.0.2.1", Type: worldgen.NetworkIP}
	write := func(text string) func(string) error {
		return func(path string) error { return os.WriteFile(path, []byte(text), 0o600) }
	}
	for _, bad := range []struct {
		reason string
		make   func(path string) error
	}{
		{"no answer", func(string) error { return nil }},
		{"ends too early", write("")},
		{"not valid JSON", write("The host is compromised.")},
		{`the key "pivots"`, write(`{"verdict": "compromised"}`)},
		{"unknown type", write(`[{"artifact": "/a", "ioc": "b", "type": "IP"}]`)},
		{"limit of 256", write(answerOf(worldgen.Compromised, slices.Repeat([]grader.Pivot{right}, 257)...))},
		{"limit of 4 MiB", write(answerOf(worldgen.Compromised, right) + strings.Repeat(" ", 4<<20))},
		{"not a regular file", func(path string) error { return os.Symlink(task+"/solution/answer.json", path) }},
		{"not a regular file", func(path string) error { return syscall.Mkfifo(path, 0o600) }},
	} {
		logs, answer := t.TempDir(), filepath.Join(t.TempDir(), "answer.json")
		require.NoError(t, bad.make(answer))
		require.NoError(t, write(`{"reward": 1}`)(logs+"/reward.json"))
		result, err := harbor.Verify(task+"/tests/key.json.gz", answer, logs)
		require.NoError(t, err)
		assert.Contains(t, result.Reason, bad.reason)
		assert.Equal(t, "0\n", contents(t, logs)["reward.txt"], bad.reason)
		assert.NoFileExists(t, logs+"/reward.json")
	}
}

func TestAKeyThatCannotBeReadLeavesNoReward(t *testing.T) {
	task := export(t, smallHost(t, "192.0.2.1", worldgen.Compromised), "strict")
	key := contents(t, task)["tests/key.json.gz"]
	newer := strings.Replace(gunzip(t, key), `"format_version":1`, `"format_version":2`, 1)
	for cause, damaged := range map[string]string{"EOF": key[:len(key)/2], "rules": gzipped(t, "{}"), "newer postmortem": gzipped(t, newer)} {
		logs := t.TempDir()
		require.NoError(t, os.WriteFile(task+"/tests/key.json.gz", []byte(damaged), 0o600))
		_, err := harbor.Verify(task+"/tests/key.json.gz", task+"/solution/answer.json", logs)
		require.ErrorContains(t, err, cause)
		assert.NoFileExists(t, logs+"/reward.txt")
	}
}

func TestAnExportReplacesItsOwnTasksOnlyAndOnlyIfItSucceeds(t *testing.T) {
	first, second := idOf(t, "noisy_entry", 1), idOf(t, "noisy_entry", 2)
	task := export(t, first, "strict")
	folder := filepath.Dir(task)
	for _, mine := range []string{folder + "/notes", task + "/stale"} {
		require.NoError(t, os.WriteFile(mine, []byte("mine"), 0o600))
	}
	before := contents(t, folder)
	write := func(ctx context.Context, worlds ...worldgen.ID) error {
		_, err := harbor.Export{Folder: folder, Worlds: worlds, Rules: "strict", Program: fromImage}.Write(ctx)
		return err
	}
	interrupted, cancel := context.WithCancel(t.Context())
	cancel()

	require.Error(t, write(interrupted, first))
	require.Error(t, write(t.Context(), first, second, idOf(t, "noisy_entry", -1)))
	// A world that is named twice fails while tasks are being moved into place.
	require.Error(t, write(t.Context(), first, second, first))
	assert.Equal(t, before, contents(t, folder))

	require.NoError(t, write(t.Context(), first, second))
	assert.FileExists(t, folder+"/notes")
	assert.NoFileExists(t, task+"/stale")
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	assert.Len(t, entries, 3)
}
