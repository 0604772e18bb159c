package worldgen_test

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

func siteID(t require.TestingT, name string, split worldgen.Split, seed int64, settings map[string]int) worldgen.ID {
	task, err := worldgen.FindTask(name)
	require.NoError(t, err)
	chosen, err := worldgen.NewSettings(settings)
	require.NoError(t, err)
	return worldgen.ID{Task: task, Split: split, Seed: seed, Settings: chosen}
}

func makeSite(t require.TestingT, id worldgen.ID) *worldgen.World {
	world, err := worldgen.Generate(id)
	require.NoError(t, err)
	return world
}

var compromised = map[string]int{"clean": 0}

func nodeValues(world *worldgen.World, idPart string) (values []string) {
	for _, fact := range world.Truth.Facts {
		if fact.Role == worldgen.Node && strings.Contains(fact.ID, idPart) {
			values = append(values, fact.Values[0])
		}
	}
	return values
}

func TestSitesAreAsLargeAsTheDocsSay(t *testing.T) {
	for name, want := range map[string]struct{ seeds, lines, fewestHosts, mostHosts, footholds int }{
		"breach_easy":   {40, 2_000, 1, 1, 1},
		"breach_medium": {20, 20_000, 2, 3, 4},
		"breach_hard":   {12, 100_000, 4, 6, 18},
	} {
		for seed := range int64(want.seeds) {
			world := makeSite(t, siteID(t, name, worldgen.Train, seed, compromised))
			key := world.Truth.Eviction
			assert.GreaterOrEqual(t, logLines(world), want.lines, "%s seed %d", name, seed)
			assert.True(t, want.fewestHosts <= len(key.Hosts) && len(key.Hosts) <= want.mostHosts, "%s seed %d", name, seed)
			assert.GreaterOrEqual(t, len(key.Footholds), want.footholds, "%s seed %d", name, seed)
			if len(key.Hosts) > 2 {
				assert.Less(t, len(nodeValues(world, ".host")), len(key.Hosts), "%s seed %d has no clean host", name, seed)
			}
		}
	}
}

func TestOnlyTheTestSplitShowsAFifthOfTheTechniquesTwoFamiliesAndRocky(t *testing.T) {
	t.Parallel()
	shown := func(split worldgen.Split) map[string]bool {
		seen := map[string]bool{}
		for seed := range int64(120) {
			world := makeSite(t, siteID(t, "breach_medium", split, seed, map[string]int{"clean": 0, "footholds": 14, "noise": 50}))
			for _, fact := range world.Truth.Facts {
				name, _, _ := strings.Cut(fact.ID, ".")
				seen[name], seen["family "+fact.Family] = true, seen["family "+fact.Family] || fact.Role == worldgen.Node
			}
			// A way in that leaves no fact of its own is named by the secrets that it gave away.
			for _, foothold := range world.Truth.Eviction.Footholds {
				name, _, _ := strings.Cut(foothold.ID, ".")
				seen[name] = true
			}
			seen["Rocky"] = seen["Rocky"] || strings.Contains(world.Host.Stat("/site/hosts.txt").Text, "Rocky")
		}
		return seen
	}
	train, test := shown(worldgen.Train), shown(worldgen.Test)
	techniques, heldOut := siteID(t, "breach_medium", worldgen.Train, 0, nil).Task.Techniques(), 0
	for _, technique := range techniques {
		testOnly := technique.Variations[0].TestOnly
		if testOnly {
			heldOut++
		}
		assert.True(t, test[technique.Name], technique.Name)
		assert.Equal(t, !testOnly, train[technique.Name], technique.Name)
	}
	assert.InDelta(t, len(techniques)/5, heldOut, 1)
	for family := range strings.FieldsSeq("source key lease presence ancestry drift ticket channel content rider") {
		assert.True(t, test["family "+family], family)
		assert.Equal(t, family != "lease" && family != "rider", train["family "+family], family)
	}
	assert.True(t, test["Rocky"])
	assert.False(t, train["Rocky"])
}

func drawSettings(t *rapid.T) map[string]int {
	settings := map[string]int{}
	for _, s := range worldgen.KnownSettings() {
		if rapid.Bool().Draw(t, "sets "+s.Name) {
			settings[s.Name] = rapid.SampledFrom([]int{s.Least, s.Most, (s.Least + s.Most) / 2}).Draw(t, s.Name)
		}
	}
	return settings
}

func TestAnySettingsAndAcceptedExclusionsGiveAWholeSite(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		settings := drawSettings(t)
		split := rapid.SampledFrom([]worldgen.Split{worldgen.Train, worldgen.Test}).Draw(t, "split")
		id := siteID(t, rapid.SampledFrom([]string{"breach_easy", "breach_medium", "breach_hard"}).Draw(t, "task"), split, rapid.Int64Min(0).Draw(t, "seed"), settings)
		var excluded []string
		for _, technique := range rapid.SliceOfN(rapid.SampledFrom(id.Task.Techniques()), 0, 40).Draw(t, "excluded") {
			excluded = append(excluded, technique.Name)
		}
		id.Curriculum, _ = worldgen.NewCurriculumExcluding(nil, excluded)
		if id.Validate() != nil {
			return
		}
		world := makeSite(t, id)
		require.NoError(t, grader.Validate(&world.Truth, grader.Balanced))
		for _, name := range excluded {
			assert.False(t, slices.ContainsFunc(world.Truth.Facts, func(f worldgen.Fact) bool { return strings.HasPrefix(f.ID, name+".") }), name)
		}
		if hosts, set := settings["hosts"]; set {
			assert.Len(t, world.Truth.Eviction.Hosts, hosts)
		}
		if budget, set := settings["budget"]; set {
			assert.Equal(t, budget, world.Task.Budget)
		}
		if clean, set := settings["clean"]; set && clean%100 == 0 {
			assert.Equal(t, clean == 100, world.Truth.Verdict == worldgen.Clean)
		}
	})
}

func TestBadSettingsAreRefusedWithTheirCause(t *testing.T) {
	for want, settings := range map[string]map[string]int{
		"unknown setting \"host\"; valid settings: budget, clean": {"host": 2},
		"the setting days is 2; it must be from 3 to 60":          {"days": 2},
		"the setting days is given twice":                         {"days": 5, "Days": 6},
	} {
		_, err := worldgen.NewSettings(settings)
		require.ErrorContains(t, err, want)
	}
	require.ErrorContains(t, siteID(t, "intrusion_easy", worldgen.Train, 0, compromised).Validate(), "takes no settings")
	id := siteID(t, "breach_easy", worldgen.Train, 0, nil)
	id.Settings = "days=999"
	assert.ErrorContains(t, id.Validate(), "must come from NewSettings")
}

func TestASitesRecordsAreWellFormed(t *testing.T) {
	for seed := range int64(6) {
		world := makeSite(t, siteID(t, "breach_medium", worldgen.Test, seed, nil))
		for _, f := range world.Host.Under(worldgen.HostsFolder) {
			if f.Mode.Kind() == worldgen.Symlink {
				root := strings.Join(strings.SplitN(f.Path, "/", 4)[:3], "/")
				assert.True(t, strings.HasPrefix(path.Join(path.Dir(f.Path), f.LinkTarget), root+"/"), "%s leaves its host", f.Path)
				assert.NotNil(t, world.Host.Stat(f.Path), "%s dangles", f.Path)
			}
			if path.Base(f.Path) == "journal.json" {
				for line := range strings.Lines(f.Text) {
					require.True(t, json.Valid([]byte(line)), line)
				}
			}
		}
	}
}

func TestEveryRemedyThatAFootholdNeedsIsKnownAndOneOfEachIsHarmless(t *testing.T) {
	for seed := range int64(30) {
		key := makeSite(t, siteID(t, "breach_medium", worldgen.Test, seed, map[string]int{"clean": 0, "footholds": 12})).Truth.Eviction
		harmful := map[string]bool{}
		for _, remedy := range key.Remedies {
			harmful[remedy.ID] = remedy.Harmful
		}
		for _, foothold := range key.Footholds {
			for _, need := range foothold.Needs {
				assert.Subset(t, harmful, need, foothold.ID)
				assert.False(t, harmful[need[0]], foothold.ID)
			}
		}
	}
}

func gradeRemedy(world *worldgen.World, do worldgen.Verb, target string) *grader.Containment {
	return grader.Grade(&world.Truth, grader.Case{Remedies: []worldgen.Remedy{{Do: do, Target: target}}}, grader.Balanced).Containment
}

func TestNoBlindRemedyClosesAFootholdAndNoneOfTheIntrudersFilesIsNeeded(t *testing.T) {
	isClosed := func(f grader.FootholdGrade) bool { return f.Closed }
	for seed := range int64(12) {
		world := makeSite(t, siteID(t, "breach_medium", worldgen.Test, seed, map[string]int{"clean": 0, "footholds": 14}))
		for _, host := range world.Truth.Eviction.Hosts {
			root := worldgen.HostsFolder + "/" + host
			assert.False(t, slices.ContainsFunc(gradeRemedy(world, worldgen.Restore, root+"/etc/default/site-jobs").Footholds, isClosed))
			for _, folder := range []string{"/etc/init.d", "/etc/cron.hourly", "/var/backups", "/usr/local/sbin", "/mnt/share"} {
				assert.Equal(t, 1, gradeRemedy(world, worldgen.Remove, root+folder).Harmful, folder)
			}
		}
		for _, fact := range world.Truth.Facts {
			for _, name := range fact.Values {
				isAJobsOwn := strings.Contains(name, "/cron.daily/") || strings.Contains(name, "/spool/jobs/")
				if fact.Role != worldgen.Honeypot && isAJobsOwn {
					assert.Zero(t, gradeRemedy(world, worldgen.Remove, name).Harmful, name)
				}
			}
		}
	}
}

// Lines of one instant keep the order in which they were made, which would put the intruder's last.
func TestAHostileNameIsNoLaterInTheResolversLogThanAHarmlessOne(t *testing.T) {
	var last, all int
	for seed := range int64(40) {
		world := makeSite(t, siteID(t, "breach_medium", worldgen.Test, seed, map[string]int{"clean": 0, "footholds": 14, "noise": 200}))
		lines := strings.Split(world.Host.Stat("/site/network/dns.log").Text, "\n")
		for _, name := range nodeValues(world, "_job.remote") {
			at := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, " "+name+" ") })
			sharesItsSecond := at > 0 && lines[at-1][:20] == lines[at][:20]
			if all++; sharesItsSecond {
				last++
			}
		}
	}
	require.Greater(t, all, 20)
	assert.Less(t, last, all*2/3)
}
