package release

import (
	"bytes"
	"encoding/json"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/internal/proving/dialect"
	"github.com/postmortem/postmortem/worldgen"
)

var record = flag.Bool("record", false, "record the task versions that have no file yet")

type object = map[string]any

// TestRecord never replaces a file, so a change to a released task cannot be recorded away.
func TestRecord(t *testing.T) {
	if !*record {
		t.Skip("give -record")
	}
	tasks, servers := startServers(t)
	for _, task := range tasks {
		if _, err := os.Stat(fileOf(task)); err == nil {
			continue
		}
		r := &recorder{t: t, task: task, servers: servers, dice: rand.New(rand.NewPCG(1, 1))}
		if task.Behaviour().AsksRemedies {
			r.addSiteEpisodes()
			r.addMistakes()
			r.addSiteVariants()
		} else {
			r.addEpisodes()
			r.addMistakes()
			r.addCurricula()
		}
		require.NoError(t, os.WriteFile(fileOf(task), r.lines.Bytes(), 0o644))
	}
}

type recorder struct {
	t       *testing.T
	task    *worldgen.Task
	servers map[string]*client.Client
	dice    *rand.Rand
	lines   bytes.Buffer
}

func pick[T any](r *recorder, choices []T) T { return choices[r.dice.IntN(len(choices))] }

func (r *recorder) accepts(techniques ...string) bool {
	curriculum, err := worldgen.NewCurriculum(techniques)
	return err == nil && worldgen.ID{Task: r.task, Split: worldgen.Train, Curriculum: curriculum}.Validate() == nil
}

// addEpisodes plays every split under each key in four ways.
func (r *recorder) addEpisodes() {
	for _, split := range r.task.Splits() {
		for _, key := range worldKeys {
			for way, line := range []recording{
				{},
				{Feedback: pb.Feedback_FEEDBACK_DENSE},
				{Feedback: pb.Feedback_FEEDBACK_TERMINAL},
				{Rules: pb.Rules_RULES_STRICT},
			} {
				line.Split, line.Key, line.Seed = string(split), key, r.dice.Int64N(math.MaxInt64)
				if techniques := r.task.Techniques(); way == 1 && len(techniques) > 0 {
					line.Techniques = []string{pick(r, techniques).Name}
				}
				world := line.generate(r.t, r.task)
				if way == 0 && r.task.Generated() {
					line.Actions = r.solution(&line)
				} else {
					line.Actions = r.encode(append(r.probes(world), r.flawedCase(world)...))
				}
				r.add(line)
			}
		}
	}
}

// addMistakes adds an episode that makes every mistake, and runs out of budget.
func (r *recorder) addMistakes() {
	idle := slices.Repeat([]object{{"action": "Read", "path": "/"}}, r.task.Budget+1-len(mistakes))
	r.add(recording{Split: "train", Seed: 42, Actions: r.encode(slices.Concat(mistakes, idle))})
}

// addCurricula adds a world for every way of naming a technique, and some for several at once.
func (r *recorder) addCurricula() {
	names := []string{"T1070.002", "T1562", "T1562.001", "T1562.003", "T1562.004", "T1562.012"} // revoked
	for _, technique := range r.task.Techniques() {
		names = append(names, technique.Name)
		for _, variation := range technique.Variations {
			parent, _, _ := strings.Cut(variation.ID, ".")
			names = append(names, variation.ID, parent)
		}
	}
	slices.Sort(names)
	names = slices.DeleteFunc(slices.Compact(names), func(name string) bool { return !r.accepts(name) })
	for i, name := range names {
		line := recording{Split: string(pick(r, r.task.Splits())), Key: pick(r, worldKeys), Seed: int64(i), Techniques: []string{name}}
		r.add(line)
		if i%8 == 0 {
			line.Techniques = []string{strings.ToUpper(name), pick(r, names), pick(r, names)}
			r.add(line)
		}
	}
}

func (r *recorder) add(line recording) {
	line.World = line.generate(r.t, r.task).Digest()
	for _, result := range line.play(r.t, r.servers[line.Key], r.task) {
		line.Results = append(line.Results, digestOf(result))
		line.Score = result.GetReport().GetScore()
	}
	encoder := json.NewEncoder(&r.lines)
	encoder.SetEscapeHTML(false)
	require.NoError(r.t, encoder.Encode(line))
}

func (r *recorder) encode(actions []object) (encoded []json.RawMessage) {
	for _, action := range actions {
		text, err := json.Marshal(action)
		require.NoError(r.t, err)
		encoded = append(encoded, text)
	}
	return encoded
}

func (r *recorder) solution(line *recording) []json.RawMessage {
	world := &pb.WorldRef{Task: r.task.String(), Split: line.Split, Seed: &line.Seed}
	solved, err := r.servers[line.Key].Grader.GetSolution(client.WithGraderToken(r.t.Context(), graderToken), &pb.GetSolutionRequest{World: world})
	require.NoError(r.t, err)
	var actions []json.RawMessage
	for _, step := range solved.Steps {
		text, err := dialect.EncodeAction(step.Action)
		require.NoError(r.t, err)
		actions = append(actions, json.RawMessage(text))
	}
	return actions
}

// mistakes are what models get wrong. Each is a charged step, whose view is as much a part of the task as any other.
var mistakes = []object{
	{"action": "Dance"},
	{"action": "Shell", "command": "ls"},
	{"query": "no action"},
	{"action": 7},
	{"action": "Read"},
	{"action": "Read", "path": 7},
	{"action": "Read", "path": "/etc/passwd", "offset": "far"},
	{"action": "Search", "query": strings.Repeat("x", 4097)},
	{"action": "SubmitCase", "pivot": []object{}},
	{"action": "SubmitCase", "pivots": []object{{"artifact": "/a", "ioc": "b", "type": "COLOUR"}}},
	{"action": "SubmitCase", "pivots": []object{}, "verdict": "perhaps"},
	{"tool_name": "shell", "arguments": object{"command": "ls"}},
	{"tool_name": "read", "arguments": object{"path": "/etc/passwd"}},
	{"tool_name": "read", "arguments": "{not JSON"},
}

// probes reach what a solution does not: every kind of file, later pages, tags and mistakes.
func (r *recorder) probes(world *worldgen.World) []object {
	fact := pick(r, world.Truth.Facts)
	actions := []object{
		{"action": "Search", "query": pick(r, []string{" root ", "e", "SSH", "no such text"}), "offset": r.dice.IntN(3)},
		{"action": "Search", "query": pick(r, []string{" ", "1", "a"}), "path": fact.Artifacts[0], "offset": r.dice.IntN(3)},
		{"action": "Inspect", "path": fact.Artifacts[0]},
		{"action": "Tag", "label": "a", "value": fact.Values[0]},
		{"action": "Tag", "label": pick(r, []string{"a", "b"}), "value": pick(r, world.Truth.Facts).Values[0]},
		pick(r, []object{
			{"action": "Read", "path": "/no/such/" + strings.Repeat("é", 100)},
			{"action": "Read", "path": " etc/passwd ", "offset": 1 << 30},
			{"action": "Search", "query": "root", "offset": 1 << 20},
			{"action": "Tag", "label": "no value"},
		}),
	}
	for _, isKind := range []func(worldgen.File) bool{
		func(worldgen.File) bool { return true },
		func(f worldgen.File) bool { return f.Mode.Kind() == worldgen.Folder },
		func(f worldgen.File) bool { return f.LinkTarget != "" || f.Capabilities != "" },
		func(f worldgen.File) bool { return f.Gzip || f.Binary != "" },
	} {
		files := slices.DeleteFunc(slices.Clone(world.Host.Files()), func(f worldgen.File) bool { return !isKind(f) })
		if len(files) > 0 {
			file := pick(r, files)
			actions = append(actions, object{"action": "Inspect", "path": file.Path})
			actions = append(actions, object{"action": "Read", "path": file.Path, "offset": r.dice.IntN(len(file.Text) + 1)})
		}
	}
	return actions
}

// flawedCase names most nodes, some of the other facts and a wrong address. It opens most of what it cites.
func (r *recorder) flawedCase(world *worldgen.World) (actions []object) {
	pivots := []object{{"artifact": "/etc/passwd", "ioc": "192.0.2.1", "type": "NETWORK_IP"}}
	opened := map[string]bool{}
	for _, fact := range world.Truth.Facts {
		chance := map[worldgen.Role]int{worldgen.Node: 85, worldgen.Supporting: 5, worldgen.Honeypot: 5}[fact.Role]
		if r.dice.IntN(100) >= chance {
			continue
		}
		path := fact.Artifacts[0]
		pivots = append(pivots, object{"artifact": path, "ioc": pick(r, fact.Values), "type": fact.Type})
		if !opened[path] && r.dice.IntN(10) > 0 {
			opened[path] = true
			actions = append(actions, object{"action": "Inspect", "path": path})
		}
	}
	return append(actions, object{"action": "SubmitCase", "pivots": pivots, "verdict": world.Truth.Verdict.String()})
}
