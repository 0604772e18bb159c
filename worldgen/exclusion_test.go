package worldgen_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/solution"
	"github.com/postmortem/postmortem/worldgen"
)

// namesOf lists the techniques of some stages.
func namesOf(stages ...string) (names []string) {
	for _, technique := range worldgen.Techniques() {
		if slices.Contains(stages, technique.Stage) {
			names = append(names, technique.Name)
		}
	}
	return names
}

func allBut(kept ...string) (names []string) {
	for _, technique := range worldgen.Techniques() {
		if !slices.Contains(kept, technique.Name) {
			names = append(names, technique.Name)
		}
	}
	return names
}

// idExcluding gives the error that a reset would.
func idExcluding(taskName string, split worldgen.Split, wanted, excluded []string) (id worldgen.ID, err error) {
	id.Split = split
	if id.Task, err = worldgen.FindTask(taskName); err != nil {
		return id, err
	}
	if id.Curriculum, err = worldgen.NewCurriculumExcluding(wanted, excluded); err != nil {
		return id, err
	}
	return id, id.Validate()
}

// drawExclusions takes out anything from a few techniques to nearly all, by name or by id.
func drawExclusions(t *rapid.T) (excluded []string) {
	tenths := rapid.SampledFrom([]int{1, 3, 5, 7, 8}).Draw(t, "tenths")
	share := rapid.SampledFrom([]int{5, 0, 9, 2, 7, 4, 1, 8, 3, 6})
	for _, technique := range worldgen.Techniques() {
		if share.Draw(t, technique.Name) >= tenths {
			continue
		}
		id := technique.Variations[0].ID
		parent, _, _ := strings.Cut(id, ".")
		excluded = append(excluded, rapid.SampledFrom([]string{technique.Name, id, parent}).Draw(t, "as"))
	}
	return excluded
}

// idsLeft gives the ATT&CK ids of the variations that are not excluded.
func idsLeft(excluded []string) (ids []string) {
	for _, technique := range worldgen.Techniques() {
		for _, v := range technique.Variations {
			parent, _, _ := strings.Cut(v.ID, ".")
			if !slices.Contains(excluded, technique.Name) && !slices.Contains(excluded, v.ID) && !slices.Contains(excluded, parent) {
				ids = append(ids, v.ID)
			}
		}
	}
	return ids
}

func TestAcceptedExclusionsGiveWholeWorldsWithoutThoseTechniques(t *testing.T) {
	t.Parallel()
	fewestStages := map[string]int{"intrusion_easy": 2, "intrusion_medium": 4, "intrusion_hard": 6}
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		task := rapid.SampledFrom(intrusionTasks).Draw(t, "task")
		split := rapid.SampledFrom([]worldgen.Split{worldgen.Train, worldgen.Test}).Draw(t, "split")
		wanted := rapid.SliceOfN(rapid.SampledFrom(allBut()), 0, 1).Draw(t, "wanted")
		excluded := drawExclusions(t)
		id, err := idExcluding(task, split, wanted, excluded)
		if err != nil {
			require.Regexp(t, "exclu", err.Error())
			return
		}
		accepted++
		left := idsLeft(excluded)
		for _, id.Seed = range rapid.SliceOfN(rapid.Int64Min(0), 3, 3).Draw(t, "seeds") {
			world, err := worldgen.Generate(id)
			require.NoError(t, err)
			require.NoError(t, grader.Validate(&world.Truth, grader.Strict))
			_, err = solution.Solve(world)
			require.NoError(t, err)
			// Look-alikes and a clean host's work carry their technique too.
			for _, fact := range world.Truth.Facts {
				if fact.Technique != "" {
					require.Contains(t, left, fact.Technique)
				}
			}
			if names, stages := chainOf(world); world.Truth.Verdict == worldgen.Compromised {
				require.Subset(t, allBut(excluded...), names)
				require.Subset(t, names, wanted)
				require.GreaterOrEqual(t, len(stages), fewestStages[task])
			}
		}
	})
	assert.Greater(t, accepted, 20)
}

func TestImpossibleExclusionsAreRefusedBeforeAnyWorldIsMade(t *testing.T) {
	for _, c := range []struct {
		task             string
		wanted, excluded []string
		message          string
	}{
		{"intrusion_easy", nil, []string{"T9999"}, `unknown technique "T9999"`},
		{"intrusion_easy", []string{"-cron_job"}, nil, `unknown technique "-cron_job"`},
		{"intrusion_easy", nil, slices.Repeat([]string{"cron_job"}, 257), "over the limit of 256"},
		{"noisy_entry", nil, []string{"cron_job"}, "on the intrusion tasks only"},
		{"intrusion_easy", []string{"cron_job", "beacon"}, []string{"T1053"}, "cron_job is both asked for and excluded"},
		{"intrusion_easy", nil, namesOf("access"), "every way in is excluded"},
		{"intrusion_hard", nil, namesOf("control", "lateral", "impact", "credentials"), "at least 6 stages, and the exclusions leave techniques for 5"},
		{"intrusion_hard", nil, namesOf("evasion"), "always destroy or falsify evidence"},
		// The one way in needs a CI runner, and the page a web server.
		{"intrusion_easy", nil, allBut("poisoned_dependency", "web_shell"), "never fit together"},
		{"intrusion_easy", []string{"defacement"}, allBut("poisoned_dependency", "defacement", "beacon"), "never fit together"},
	} {
		_, err := idExcluding(c.task, worldgen.Train, c.wanted, c.excluded)
		assert.ErrorContains(t, err, c.message)
	}
}

func TestAnyOneTechniqueOrLaterStageCanBeHeldOut(t *testing.T) {
	lists := [][]string{namesOf("persistence"), namesOf("escalation"), namesOf("control", "lateral", "impact")}
	for _, name := range allBut() {
		lists = append(lists, []string{name})
	}
	for _, task := range intrusionTasks {
		for _, excluded := range lists {
			_, err := idExcluding(task, worldgen.Train, nil, excluded)
			assert.NoError(t, err, excluded)
		}
	}
}

func TestExclusionsAreASetInAnySpelling(t *testing.T) {
	made := func(wanted []string, excluded ...string) worldgen.Curriculum {
		curriculum, err := worldgen.NewCurriculumExcluding(wanted, excluded)
		require.NoError(t, err)
		return curriculum
	}
	assert.Equal(t, made(nil, "cron_job", "T1685.006"), made(nil, " t1070.002", "CRON_JOB", "cron_job"))
	assert.Equal(t, curriculumOf(t, "beacon"), made([]string{"beacon"}))
	assert.Empty(t, made(nil))
	// Stores keep this text, and it seeds the world.
	assert.EqualValues(t, "T1548 beacon -T1053 -sudoers_entry", made([]string{"beacon", "t1548"}, "sudoers_entry", "T1053"))
}
