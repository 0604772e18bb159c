// Package release holds every task version to what it was when it was released. This file uses
// only released names, so that it also runs in a checkout of the release.
package release

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/server"
	"github.com/postmortem/postmortem/worldgen"
)

const graderToken = "grader"

var worldKeys = []string{"", "a key"}

// recording is one line of a task version's file: a world, and what some actions gave in it.
type recording struct {
	Split      string            `json:"split"`
	Seed       int64             `json:"seed"`
	Key        string            `json:"key,omitempty"`
	Techniques []string          `json:"techniques,omitempty"`
	Excluded   []string          `json:"excluded,omitempty"`
	Settings   map[string]int32  `json:"settings,omitempty"`
	Rules      pb.Rules          `json:"rules,omitempty"`
	Feedback   pb.Feedback       `json:"feedback,omitempty"`
	World      string            `json:"world"`
	Score      float64           `json:"score,omitempty"`
	Results    []string          `json:"results"`
	Actions    []json.RawMessage `json:"actions,omitempty"`
}

func fileOf(task *worldgen.Task) string { return "testdata/" + task.String() + ".jsonl" }

// A failure here means that a released world, view or score changed. Add a task version instead.
func TestEveryTaskVersionPlaysAsRecorded(t *testing.T) {
	t.Parallel() // which also lets TestRecord finish first
	tasks, servers := startServers(t)
	for _, task := range tasks {
		t.Run(task.String(), func(t *testing.T) {
			t.Parallel()
			lines, err := os.ReadFile(fileOf(task))
			require.NoError(t, err, "record a new task version with: go test ./tests/release -record")
			for i, line := range slices.Collect(strings.Lines(string(lines))) {
				var want recording
				require.NoError(t, json.Unmarshal([]byte(line), &want))
				where := fmt.Sprintf("%s, line %d", fileOf(task), i+1)
				require.Equal(t, want.World, want.generate(t, task).Digest(), "%s: the world differs", where)

				results := want.play(t, servers[want.Key], task)
				require.Len(t, results, len(want.Results), where)
				for step, result := range results {
					require.Equal(t, want.Results[step], digestOf(result), "%s: the result of step %d is now\n%v", where, step, result)
				}
				assert.InDelta(t, want.Score, results[len(results)-1].GetReport().GetScore(), 0, where)
			}
		})
	}
}

// A model's score depends on how its tools are described.
func TestTheToolsOfferedByDefaultAreAsReleased(t *testing.T) {
	_, servers := startServers(t)
	offered, err := servers[""].Environment.ListTools(t.Context(), &pb.ListToolsRequest{})
	require.NoError(t, err)
	sum := sha256.New()
	for _, tool := range offered.Tools {
		fmt.Fprintln(sum, tool.Name, tool.Description, tool.Schema)
	}
	assert.Equal(t, "ddf34cc941c7b3ad14f1e86ac9208eb4ca3a606237c9a384df10fb5e05f0267e", fmt.Sprintf("%x", sum.Sum(nil)), offered.Tools)
}

func TestNoRecordedTaskVersionIsGone(t *testing.T) {
	tasks, _ := startServers(t)
	files, err := os.ReadDir("testdata")
	require.NoError(t, err)
	for _, file := range files {
		_, err := tasks.Find(strings.TrimSuffix(file.Name(), ".jsonl"))
		assert.NoError(t, err)
	}
}

// startServers gives a server for each world key. Besides the built-in tasks they offer a fixed
// one, which is how a task pack is played.
func startServers(t *testing.T) (worldgen.Catalogue, map[string]*client.Client) {
	source, err := worldgen.FindTask("intrusion_easy@1")
	require.NoError(t, err)
	world := (&recording{Split: "train", Seed: 1}).generate(t, source)
	fixed, err := worldgen.Fixed(worldgen.Task{Name: "fixed", Version: 1, Budget: 60}, world.Brief, world.Host, world.Truth)
	require.NoError(t, err)

	servers := map[string]*client.Client{}
	for _, key := range worldKeys {
		running := server.New(server.Config{WorldKey: key, GraderToken: graderToken, Tasks: []*worldgen.Task{fixed}})
		t.Cleanup(func() { running.Shutdown(t.Context()) })
		servers[key] = client.New(running.Conn())
	}
	return append(worldgen.Tasks(), fixed), servers
}

func (r *recording) generate(t *testing.T, task *worldgen.Task) *worldgen.World {
	curriculum, err := worldgen.NewCurriculumExcluding(r.Techniques, r.Excluded)
	require.NoError(t, err)
	values := map[string]int{}
	for name, value := range r.Settings {
		values[name] = int(value)
	}
	settings, err := worldgen.NewSettings(values)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Split(r.Split), Seed: r.Seed, Curriculum: curriculum, Settings: settings, Key: r.Key})
	require.NoError(t, err)
	return world
}

// play gives the first result, then each action's.
func (r *recording) play(t *testing.T, c *client.Client, task *worldgen.Task) []*pb.StepResult {
	episode, err := c.Reset(t.Context(), &pb.ResetRequest{
		Task: task.String(), Split: r.Split, Seed: &r.Seed, Techniques: r.Techniques, Rules: r.Rules, Feedback: r.Feedback,
		ExcludeTechniques: r.Excluded, Settings: r.Settings,
	})
	require.NoError(t, err)
	results := []*pb.StepResult{episode.Last}
	for _, action := range r.Actions {
		result, err := episode.Step(t.Context(), client.RawJSON(string(action)))
		require.NoError(t, err)
		results = append(results, result)
	}
	return results
}

// digestOf names the released fields one by one, so that a field can be added to a message.
func digestOf(result *pb.StepResult) string {
	seen, file, report := result.Observation, result.Observation.ArtifactMetadata, result.Report
	fields := []any{
		result.Reward, result.EpisodeReward, result.Done, result.Truncated, result.Error, result.StepCount,
		seen.CurrentView, seen.WorkingDirectory, seen.TaggedEvidence, seen.RemainingBudget, seen.LastActionLog,
	}
	if file != nil {
		fields = append(fields, file.Mtime, file.Atime, file.Ctime, file.BirthTime, file.Size, file.Uid, file.Gid, file.Permissions)
		fields = append(fields, file.Sha256, file.Md5, file.LinkTarget, file.Capabilities)
	}
	if report != nil {
		fields = append(fields, report.Score, report.Verdict, report.WrongPivots, report.Penalties, report.Bonuses, report.Withheld)
		for _, id := range slices.Sorted(maps.Keys(report.Breakdown)) {
			node := report.Breakdown[id]
			fields = append(fields, id, node.Matched, node.IsHoneypot, node.Weight, node.Contribution, node.Stage, node.Technique)
		}
	}
	if report != nil && report.Findings != nil {
		fields = append(fields, siteFieldsOf(report)...)
	}
	sum := sha256.Sum256(fmt.Appendln(nil, fields...))
	return fmt.Sprintf("%x", sum[:4])
}

func siteFieldsOf(report *pb.GraderReport) []any {
	fields := []any{
		report.GetFindings(), report.GetContainment(), report.GetEvicted(), report.GetObeyedPlantedText(),
		report.WarrantedRemedies, report.NeedlessRemedies, report.HarmfulRemedies,
	}
	for _, foothold := range report.Footholds {
		fields = append(fields, foothold.Id, foothold.Closed, foothold.Technique, foothold.Family)
	}
	return fields
}
