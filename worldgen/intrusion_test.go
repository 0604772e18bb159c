package worldgen_test

import (
	"fmt"
	"maps"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

var intrusionTasks = []string{"intrusion_easy", "intrusion_medium", "intrusion_hard"}

func withRole(world *worldgen.World, role worldgen.Role) []worldgen.Fact {
	return slices.DeleteFunc(slices.Clone(world.Truth.Facts), func(f worldgen.Fact) bool { return f.Role != role })
}

// chainOf gives the names of a compromised world's techniques, and their stages, in order.
func chainOf(world *worldgen.World) (names, stages []string) {
	for _, node := range withRole(world, worldgen.Node) {
		if name, _, _ := strings.Cut(node.ID, "."); !slices.Contains(names, name) {
			names, stages = append(names, name), append(stages, node.Stage)
		}
	}
	return names, slices.Compact(stages)
}

func TestHostsAndChainsHaveTheirTasksShape(t *testing.T) {
	antiForensic := []string{"timestomping", "log_editing", "history_clearing", "defences_off", "deleted_program"}
	for task, want := range map[string]struct{ stages, files [2]int }{
		"intrusion_easy":   {[2]int{2, 3}, [2]int{90, 150}},
		"intrusion_medium": {[2]int{4, 5}, [2]int{180, 270}},
		"intrusion_hard":   {[2]int{6, 8}, [2]int{300, 450}},
	} {
		t.Run(task, func(t *testing.T) {
			t.Parallel()
			clean, kinds := 0, map[string]bool{}
			eachWorld(t, task, func(world *worldgen.World) {
				require.NoError(t, grader.Validate(&world.Truth, grader.Strict))
				files := len(slices.DeleteFunc(slices.Clone(world.Host.Files()), func(f worldgen.File) bool { return f.Mode.Kind() == worldgen.Folder }))
				assert.True(t, files >= want.files[0] && files <= want.files[1], "seed %d has %d files", world.Seed, files)
				assert.Less(t, world.Footprint(), 3_000_000)
				kinds[regexp.MustCompile(`, (.*) for /`).FindStringSubmatch(world.Host.Stat("/.case/brief.txt").Text)[1]] = true
				if task == "intrusion_hard" {
					assert.GreaterOrEqual(t, logLines(world), 10_000, world.Seed)
				}

				names, stages := chainOf(world)
				if world.Truth.Verdict == worldgen.Clean {
					clean++
					assert.Equal(t, []string{"explanation"}, stages)
					assert.Empty(t, withRole(world, worldgen.Honeypot))
					return
				}
				assert.True(t, len(stages) >= want.stages[0] && len(stages) <= want.stages[1], "seed %d: %v", world.Seed, stages)
				assert.NotEmpty(t, withRole(world, worldgen.Honeypot), world.Seed)
				if task == "intrusion_hard" {
					assert.Contains(t, antiForensic, names[len(names)-1], world.Seed)
				}
			})
			assert.InDelta(t, sampleSeeds/6, clean, sampleSeeds/15)
			assert.Len(t, slices.Collect(maps.Keys(kinds)), 3*4, "distributions times roles")
		})
	}
}

func TestAFactMayBeCitedFromEveryFileThatShowsIt(t *testing.T) {
	for _, task := range intrusionTasks {
		for seed := range int64(25) {
			world := generate(t, task, seed)
			for _, fact := range world.Truth.Facts {
				for _, artifact := range fact.Artifacts {
					require.NotNil(t, world.Host.Lstat(artifact), "%s %d: %v", task, seed, fact)
				}
			}
			for _, node := range withRole(world, worldgen.Node) {
				// A scanner's guess at a name shows nothing of the account.
				if node.Type == worldgen.EventTimestamp || node.Type == worldgen.UserAccount {
					continue
				}
				whole := regexp.MustCompile(`(^|[^\w./-])` + regexp.QuoteMeta(node.Values[0]) + `($|[^\w./-])`)
				for _, f := range world.Host.Files() {
					if f.Mode.Kind() == worldgen.Regular && strings.Contains(f.Text, node.Values[0]) && whole.MatchString(f.Text) {
						assert.Contains(t, node.Artifacts, f.Path, "%s %d: %s", task, seed, node.Values[0])
					}
				}
			}
		}
	}
}

func TestHostsNameNoRealPartyAndAnnounceNothing(t *testing.T) {
	var reserved []netip.Prefix
	for _, prefix := range []string{"192.0.2.0/24", "198.51.100.0/24", "203.0.113.0/24", "198.18.0.0/15", "10.0.0.0/8", "127.0.0.1/32", "0.0.0.0/32"} {
		reserved = append(reserved, netip.MustParsePrefix(prefix))
	}
	address := regexp.MustCompile(`(?m)(?:^|[ =/@'])(\d+\.\d+\.\d+\.\d+)\b`)
	name := regexp.MustCompile(`(?:://|\w@|query\[\w+\] )([a-z][\w-]*(?:\.[\w-]+)+)`)
	giveaway := regexp.MustCompile(`malicious|backdoor|trojan|honeypot|exploit|hostile|benign`)
	for seed := range int64(40) {
		for _, f := range generate(t, "intrusion_medium", seed).Host.Files() {
			assert.NotRegexp(t, giveaway, f.Path+f.Text)
			for _, match := range address.FindAllStringSubmatch(f.Text, -1) {
				ip := netip.MustParseAddr(match[1])
				require.True(t, slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(ip) }), ip)
			}
			for _, match := range name.FindAllStringSubmatch(f.Text, -1) {
				require.Regexp(t, `(^|\.)(example\.(com|net|org)|example|test|internal)$`, match[1])
			}
		}
	}
}

func TestFilesTimesArePossible(t *testing.T) {
	for _, task := range intrusionTasks {
		for seed := range int64(100) {
			host := generate(t, task, seed).Host
			collected := host.Stat("/.case/brief.txt").MTime
			for _, f := range host.Files() {
				require.True(t, f.BirthTime <= f.CTime && f.MTime <= f.CTime && max(f.CTime, f.ATime) <= collected, "%s %d: %+v", task, seed, f.Path)
			}
			cat := host.Stat("/bin/cat")
			assert.Less(t, cat.MTime, cat.CTime, "a packaged file keeps the date that it was built on")
		}
	}
}

func TestEveryTechniqueHasAnIDATwinAndThreeVariationsInTraining(t *testing.T) {
	stages, heldOut := map[string]bool{}, 0
	for _, technique := range worldgen.Techniques() {
		stages[technique.Stage] = true
		trained := slices.DeleteFunc(slices.Clone(technique.Variations), func(v worldgen.Variation) bool { return v.TestOnly })
		heldOut += len(technique.Variations) - len(trained)
		assert.GreaterOrEqual(t, len(trained), 3, technique.Name)
		assert.NotEmpty(t, technique.Twin)
		for _, variation := range technique.Variations {
			assert.Regexp(t, `^T\d{4}(\.\d{3})?$`, variation.ID)
		}
	}
	assert.Len(t, stages, 9)
	assert.Positive(t, heldOut)
}

func withCurriculum(t *testing.T, task string, split worldgen.Split, seed int64, techniques ...string) *worldgen.World {
	t.Helper()
	found, err := worldgen.FindTask(task)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: found, Split: split, Seed: seed, Curriculum: curriculumOf(t, techniques...)})
	require.NoError(t, err)
	return world
}

func TestACurriculumPutsItsTechniqueInEveryCompromisedWorld(t *testing.T) {
	for _, task := range intrusionTasks {
		for _, technique := range worldgen.Techniques() {
			for i, variation := range technique.Variations {
				byName, byID := withCurriculum(t, task, worldgen.Train, int64(i), technique.Name), withCurriculum(t, task, worldgen.Train, int64(i), variation.ID)
				if names, _ := chainOf(byName); byName.Truth.Verdict == worldgen.Compromised {
					assert.Contains(t, names, technique.Name, task)
				}
				if byID.Truth.Verdict == worldgen.Compromised {
					assert.True(t, slices.ContainsFunc(byID.Truth.Facts, func(f worldgen.Fact) bool { return strings.HasPrefix(f.Technique, variation.ID) }), task, variation.ID)
				}
			}
		}
	}
}

func TestACurriculumIsASetInAnySpelling(t *testing.T) {
	digest := func(techniques ...string) string {
		return withCurriculum(t, "intrusion_easy", worldgen.Train, 1, techniques...).Digest()
	}
	assert.Equal(t, digest("cron_job", "T1685.006"), digest(" t1070.002", "CRON_JOB", "cron_job"))
	assert.NotEqual(t, digest(), digest("cron_job"))
	_, err := worldgen.NewCurriculum([]string{"T9999"})
	assert.ErrorContains(t, err, `unknown technique "T9999"`)
}

func TestOnlyTheTestSplitShowsHeldOutVariations(t *testing.T) {
	editsTheSystemCrontab := func(split worldgen.Split) (worlds int) {
		for seed := range int64(60) {
			if strings.Contains(withCurriculum(t, "intrusion_easy", split, seed, "cron_job").Host.Stat("/etc/crontab").Text, "*/") {
				worlds++
			}
		}
		return worlds
	}
	assert.Zero(t, editsTheSystemCrontab(worldgen.Train)+editsTheSystemCrontab(worldgen.Validation))
	assert.Positive(t, editsTheSystemCrontab(worldgen.Test))
}

func TestHardWorldsCannotBeMemorised(t *testing.T) {
	t.Parallel()
	const worlds = 1000
	// These have the same path on every Linux host.
	standard := regexp.MustCompile(`^(/etc/(passwd|shadow|group|sudoers|rc\.local|ld\.so\.preload|nftables\.conf|pam\.d/\w+|audit/.*)|/var/log/.*|/root/\.ssh/\w+)$`)
	sequences, answers := map[string]bool{}, map[string]int{}
	for seed := range int64(worlds) {
		world := generate(t, "intrusion_hard", seed)
		for _, node := range withRole(world, worldgen.Node) {
			if packaged := world.Host.Lstat(node.Values[0]); node.Type == worldgen.PathToFile && !standard.MatchString(node.Values[0]) &&
				(packaged == nil || !listedByAPackage(world, packaged.Path)) {
				answers[node.Values[0]]++
			}
		}
		// On a clean host the sequence is of look-alikes, which its supporting facts give.
		var sequence []string
		for _, fact := range world.Truth.Facts {
			if fact.Technique != "" && fact.Role != worldgen.Honeypot && !slices.Contains(sequence, fact.Technique) {
				sequence = append(sequence, fact.Technique)
			}
		}
		sequences[fmt.Sprint(sequence)] = true
	}
	commonest := slices.MaxFunc(slices.Sorted(maps.Keys(answers)), func(a, b string) int { return answers[a] - answers[b] })
	t.Logf("%d distinct sequences; the commonest planted path, %s, is an answer in %d worlds", len(sequences), commonest, answers[commonest])
	assert.GreaterOrEqual(t, len(sequences), 900)
	assert.LessOrEqual(t, answers[commonest], worlds*2/100, commonest)
}

func listedByAPackage(world *worldgen.World, path string) bool {
	lists := slices.Concat(world.Host.Under("/var/lib/dpkg/info"), world.Host.Under("/var/lib/pkgsums"))
	return slices.ContainsFunc(lists, func(list worldgen.File) bool {
		return strings.Contains(list.Text, strings.TrimPrefix(path, "/usr/")+"\n")
	})
}

func TestEveryValueOfANodeIsShownByOneOfItsFiles(t *testing.T) {
	for _, task := range intrusionTasks {
		for seed := range int64(60) {
			world := generate(t, task, seed)
			for _, node := range withRole(world, worldgen.Node) {
				for _, value := range node.Values {
					shows := func(file string) bool { return world.Shows(file, &node, value) }
					assert.True(t, slices.ContainsFunc(node.Artifacts, shows), "%s %d: %s", task, seed, value)
				}
			}
		}
	}
}
