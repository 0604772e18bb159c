package worldgen_test

import (
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/behaviour"
	"github.com/postmortem/postmortem/internal/proving/stage"
	"github.com/postmortem/postmortem/worldgen"
	"github.com/postmortem/postmortem/worldgen/internal/sim"
	"github.com/postmortem/postmortem/worldgen/internal/story"
	"github.com/postmortem/postmortem/worldgen/internal/technique"
)

// newTechnique acts as the released cron job does, under another name and id.
func newTechnique(needs technique.Need) *technique.Technique {
	at := slices.IndexFunc(technique.CatalogueV1, func(t *technique.Technique) bool { return t.Name == "cron_job" })
	added := *technique.CatalogueV1[at]
	added.Name, added.ID, added.Needs = "new_job", "T1053.007", added.Needs|needs
	return &added
}

func withTechnique(t *testing.T, added *technique.Technique) *worldgen.Task {
	return worldgen.AddVersion(t, func(m *story.Material, _ *story.Difficulty, _ *behaviour.Spec) {
		m.Techniques = m.Techniques.With(added)
	})
}

func curriculumOf(t *testing.T, techniques ...string) worldgen.Curriculum {
	curriculum, err := worldgen.NewCurriculum(techniques)
	require.NoError(t, err)
	return curriculum
}

func TestATechniqueInANewVersionChangesNoReleasedWorld(t *testing.T) {
	task := withTechnique(t, newTechnique(0))
	drawn := 0
	for seed := range int64(300) {
		if names, _ := chainOf(generate(t, task.String(), seed)); slices.Contains(names, "new_job") {
			drawn++
		}
	}
	assert.Positive(t, drawn, "the new version must draw it")

	for _, name := range []string{"intrusion_easy@1", "intrusion_medium@1", "intrusion_hard@1"} {
		released, err := worldgen.FindTask(name)
		require.NoError(t, err)
		assert.Equal(t, worldgen.Techniques(), released.Techniques())
		recordings, err := os.ReadFile("../tests/release/testdata/" + name + ".jsonl")
		require.NoError(t, err)
		for line := range strings.Lines(string(recordings)) {
			var want struct {
				Split      worldgen.Split
				Seed       int64
				Key, World string
				Techniques []string
			}
			require.NoError(t, json.Unmarshal([]byte(line), &want))
			world, err := worldgen.Generate(worldgen.ID{Task: released, Split: want.Split, Seed: want.Seed, Key: want.Key, Curriculum: curriculumOf(t, want.Techniques...)})
			require.NoError(t, err)
			require.Equal(t, want.World, world.Digest(), "%s: %+v", name, want)
		}
	}
}

func TestACurriculumNamesOnlyWhatItsTaskVersionHas(t *testing.T) {
	added := withTechnique(t, newTechnique(0))
	id := worldgen.ID{Task: added, Split: worldgen.Train, Seed: 1, Curriculum: curriculumOf(t, "T1053.007")}
	world, err := worldgen.Generate(id)
	require.NoError(t, err)
	names, _ := chainOf(world)
	assert.Contains(t, names, "new_job")

	id.Task, err = worldgen.FindTask("intrusion_easy@1")
	require.NoError(t, err)
	_, err = worldgen.Generate(id)
	assert.ErrorContains(t, err, "intrusion_easy@1 lacks one of these techniques; "+added.String()+" has them all")
}

func TestACurriculumThatNoHostAllowsIsAnError(t *testing.T) {
	task := withTechnique(t, newTechnique(technique.OnDebian|technique.OnRocky))
	_, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Curriculum: curriculumOf(t, "new_job")})
	assert.ErrorContains(t, err, task.String()+": cannot draw a story that these techniques and hosts allow, with new_job")
}

func TestAVersionThatAsksForTooMuchIsAnError(t *testing.T) {
	for cause, change := range map[string]func(*story.Material, *story.Difficulty, *behaviour.Spec){
		"a free time": func(_ *story.Material, d *story.Difficulty, _ *behaviour.Spec) { d.Visits = [2]int{50, 50} },
		"a story": func(m *story.Material, _ *story.Difficulty, _ *behaviour.Spec) {
			m.Techniques = slices.DeleteFunc(m.Techniques.With(), func(t *technique.Technique) bool { return t.Stage == stage.Access })
		},
	} {
		t.Run(cause, func(t *testing.T) {
			_, err := worldgen.Generate(worldgen.ID{Task: worldgen.AddVersion(t, change), Split: worldgen.Train})
			assert.ErrorContains(t, err, "cannot draw "+cause)
		})
	}
}

func TestAVersionOwnsItsDistributionsRolesAndRenderers(t *testing.T) {
	task := worldgen.AddVersion(t, func(m *story.Material, _ *story.Difficulty, _ *behaviour.Spec) {
		m.Distros, m.Roles = []*sim.Distro{sim.Debian12}, []sim.Role{sim.Bastion}
		m.Renderers = append(slices.Clone(m.Renderers), func(host *sim.Machine) { host.Stock("/etc/added", 0o644, "by a new version\n") })
	})
	for seed := range int64(10) {
		world := generate(t, task.String(), seed)
		assert.Contains(t, world.Host.Stat("/.case/brief.txt").Text, "Debian 12, bastion")
		assert.NotNil(t, world.Host.Stat("/etc/added"))
		assert.Nil(t, generate(t, "intrusion_easy@1", seed).Host.Stat("/etc/added"))
	}
}

func TestAVersionOwnsItsActionsViewSizeAndDefaults(t *testing.T) {
	task := worldgen.AddVersion(t, func(_ *story.Material, _ *story.Difficulty, b *behaviour.Spec) {
		b.Actions, b.ViewChars = []string{"Search", "Read", "SubmitCase"}, 4000
		b.Rules, b.DenseByDefault = []behaviour.RuleSet{behaviour.ClassicRules}, true
	})
	assert.Equal(t, env.Options{Rules: grader.Classic, Feedback: env.Dense}, env.Defaults(task))
	_, err := env.Options{Rules: grader.Strict}.For(task)
	require.ErrorContains(t, err, task.String()+" cannot be graded")

	world := generate(t, task.String(), 1)
	episode, first := env.Start(world, env.Defaults(task))
	assert.Contains(t, first.View, "Actions: Search(query, path?, offset?), Read(path, offset?), SubmitCase(pivots, verdict?).")
	_, refused := episode.Step(world, env.Action{Kind: env.Inspect, Path: "/etc/passwd"})
	assert.Equal(t, "this task has no Inspect; its actions are Search, Read, SubmitCase", refused.Error)
	for _, action := range []env.Action{{Kind: env.Read, Path: "/.case/timeline.txt"}, {Kind: env.Search, Query: "e"}} {
		_, result := episode.Step(world, action)
		assert.InDelta(t, 3900, len([]rune(result.View)), 100, action.Kind)
	}
}

func TestLogsOfManyMonthsAndMillionsOfLinesAreWholeAndInOrder(t *testing.T) {
	const days, added = 120, 1<<20 + 1000
	task := worldgen.AddVersion(t, func(m *story.Material, d *story.Difficulty, _ *behaviour.Spec) {
		d.Days, d.Traffic = days, 5
		m.Distros = []*sim.Distro{sim.Debian12}
		m.Renderers = append(slices.Clone(m.Renderers), func(host *sim.Machine) {
			for i := range sim.Time(added) {
				host.Syslog.Say(host.Start+days*sim.Day/added*(added-i), "tick")
			}
		})
	})
	host := generate(t, task.String(), 1).Host
	assert.Equal(t, added, strings.Count(host.Stat("/var/log/syslog").Text, " tick["))
	for _, name := range []string{"/var/log/auth.log", "/var/log/syslog"} {
		var times []time.Time
		for line := range strings.Lines(host.Stat(name).Text) {
			stamp, _, _ := strings.Cut(line, " ")
			at, err := time.Parse(time.RFC3339Nano, stamp)
			require.NoError(t, err)
			times = append(times, at)
		}
		assert.True(t, slices.IsSortedFunc(times, time.Time.Compare), name)
		assert.InDelta(t, days, times[len(times)-1].Sub(times[0]).Hours()/24, 1, name)
	}
}
