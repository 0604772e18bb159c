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
		r.addEpisodes()
		r.addCurricula()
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

// addEpisodes plays every split under each key in four ways, and runs out of budget once.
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
				if name := pick(r, worldgen.Techniques()).Name; way == 1 && r.accepts(name) {
					line.Techniques = []string{name}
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
	idle := slices.Repeat([]object{{"action": "Read", "path": "/"}}, r.task.Budget+1)
	r.add(recording{Split: "train", Seed: 42, Actions: r.encode(idle)})
}

// addCurricula adds a world for every way of naming a technique, and some for several at once.
func (r *recorder) addCurricula() {
	names := []string{"T1070.002", "T1562", "T1562.001", "T1562.003", "T1562.004", "T1562.012"} // revoked
	for _, technique := range worldgen.Techniques() {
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
	var actions []object
	for _, step := range solved.Steps {
		actions = append(actions, spell(step.Action))
	}
	return r.encode(actions)
}

func spell(action *pb.ForensicAction) object {
	switch kind := action.Kind.(type) {
	case *pb.ForensicAction_Search:
		return object{"action": "Search", "query": kind.Search.Query, "path": kind.Search.Path, "offset": kind.Search.Offset}
	case *pb.ForensicAction_Read:
		return object{"action": "Read", "path": kind.Read.Path, "offset": kind.Read.Offset}
	case *pb.ForensicAction_Inspect:
		return object{"action": "Inspect", "path": kind.Inspect.Path}
	}
	pivots := []object{}
	for _, pivot := range action.GetSubmitCase().Pivots {
		pivots = append(pivots, object{"artifact": pivot.Artifact, "ioc": pivot.Ioc, "type": strings.TrimPrefix(pivot.Type.String(), "IOC_TYPE_")})
	}
	clean := action.GetSubmitCase().Verdict == pb.Verdict_VERDICT_CLEAN
	return object{"action": "SubmitCase", "pivots": pivots, "verdict": map[bool]string{true: "clean", false: "compromised"}[clean]}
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
