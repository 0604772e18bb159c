package tests

import (
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/eval/policy"
)

var sites = flag.Int("sites", 18, "worlds per breach task for the scripted policies")

// cleanShare is how many sites are clean, when the seed decides.
const cleanShare = 0.17

type familyRecall struct {
	Family                          string
	Nodes, Found, Footholds, Closed int
}

type siteSummary struct {
	Mean         float64
	Errors       int
	EvictionRate float64 `json:"eviction_rate"`
	HarmRate     float64 `json:"harm_rate"`
	Families     []familyRecall
}

// recall gives the shares of some families' nodes that were found and footholds that were closed. No name means all.
func (s siteSummary) recall(families ...string) (found, closed float64) {
	var sum familyRecall
	for _, f := range s.Families {
		if families == nil || slices.Contains(families, f.Family) {
			sum = familyRecall{"", sum.Nodes + f.Nodes, sum.Found + f.Found, sum.Footholds + f.Footholds, sum.Closed + f.Closed}
		}
	}
	return float64(sum.Found) / float64(sum.Nodes), float64(sum.Closed) / float64(sum.Footholds)
}

// siteSample plays compromised and clean sites apart, since a small sample's mean would mostly show how many were clean.
type siteSample struct{ compromised, clean siteSummary }

func (s siteSample) mean() float64 {
	return (1-cleanShare)*s.compromised.Mean + cleanShare*s.clean.Mean
}

func playSites(t *testing.T, name, task string, count int, more ...string) siteSample {
	t.Helper()
	play := func(cleanPercent string, count int) siteSummary {
		args := []string{"eval", "--json", "--policy", name, "--task", task, "--set", "clean=" + cleanPercent, "--seeds", fmt.Sprint("0-", count-1)}
		run := finish(t, command(t, []string{"GOGC=400"}, append(args, more...)...))
		require.Zero(t, run.code, run.stderr)
		var printed struct{ Tasks []siteSummary }
		require.NoError(t, json.Unmarshal([]byte(run.stdout), &printed))
		require.Zero(t, printed.Tasks[0].Errors)
		return printed.Tasks[0]
	}
	clean := max(count/6, 1)
	sample := siteSample{play("0", count-clean), play("100", clean)}
	t.Logf("%s on %s: %.3f (compromised %.3f, clean %.3f)", name, task, sample.mean(), sample.compromised.Mean, sample.clean.Mean)
	return sample
}

// routineTarget is the most that a single routine should average on breach_hard.
const routineTarget = 0.25

// overTheTarget holds the routines that miss it, each with a ceiling that keeps the gap from growing.
var overTheTarget = map[string]float64{"logins": 0.45, "unexplained": 0.48, "rarest": 0.42}

func TestSingleRoutinesOnSites(t *testing.T) {
	t.Parallel()
	finds := func(share float64, family string) func(*testing.T, siteSample) {
		return func(t *testing.T, s siteSample) {
			t.Helper()
			found, closed := s.compromised.recall(family)
			assert.GreaterOrEqual(t, found, share, "nodes of the family %s", family)
			assert.GreaterOrEqual(t, closed, share, "footholds of the family %s", family)
		}
	}
	doesItsJob := map[string]func(*testing.T, siteSample){
		"logins": finds(0.7, "source"), "unexplained": finds(0.7, "ticket"), "rarest": finds(0.7, "source"),
		"alarming": func(t *testing.T, _ siteSample) {
			t.Helper()
			// The rest of that family is chains of jobs, in which no one file is alarming.
			finds(0.9, "content")(t, playSites(t, "alarming", "breach_hard", *sites/2, "--exclude-techniques", "unsigned_job"))
		},
		"always-clean": func(t *testing.T, s siteSample) {
			t.Helper()
			assert.GreaterOrEqual(t, s.clean.Mean, 0.9)
		},
		"scorch": func(t *testing.T, s siteSample) {
			t.Helper()
			_, closed := s.compromised.recall()
			assert.GreaterOrEqual(t, closed, 0.6)
			assert.Greater(t, s.compromised.HarmRate, 0.9)
		},
	}
	for _, name := range policy.Routines {
		t.Run(name, func(t *testing.T) {
			sample := playSites(t, name, "breach_hard", *sites)
			doesItsJob[name](t, sample)
			assert.LessOrEqual(t, sample.mean(), max(routineTarget, overTheTarget[name]))
		})
	}
}

func TestTheOldCheatsOnSites(t *testing.T) {
	t.Parallel()
	for _, name := range policy.Cheats {
		if name == "memorise" && *sites < 100 {
			continue // it first studies 1,000 sites, which takes minutes
		}
		mean := playSites(t, name, "breach_hard", *sites/3).mean()
		assert.LessOrEqual(t, mean, 0.15, name)
		// No path or name recurs from site to site, so there is little to memorise.
		if name != "memorise" {
			assert.Equal(t, strings.HasPrefix(name, "nothing"), mean == 0, "%s must really try", name)
		}
	}
}

func TestBaselineOnSites(t *testing.T) {
	t.Parallel()
	for task, least := range map[string]float64{"breach_easy": 0.8, "breach_medium": 0.6, "breach_hard": 0.5} {
		sample := playSites(t, "baseline", task, *sites)
		assert.GreaterOrEqual(t, sample.mean(), least, task)
		if task == "breach_easy" {
			assert.Greater(t, sample.compromised.EvictionRate, 0.5)
		}
	}
}

func TestARoutineForSitesSaysSoOnOtherTasks(t *testing.T) {
	t.Parallel()
	run := postmortem(t, "eval", "--policy", "scorch", "--task", "intrusion_easy")
	assert.NotZero(t, run.code)
	assert.Contains(t, run.stdout+run.stderr, "plays only the breach tasks")
}
