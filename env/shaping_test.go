package env_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/solution"
	w "github.com/postmortem/postmortem/worldgen"
)

// These tests attack dense feedback. Each attack is fitted on some worlds and measured on as many others.

var seeds = flag.Int64("seeds", 80, "worlds per task on which attacks on dense feedback are measured")

const allShaping = 0.2

func eachWorld(t *testing.T, task *w.Task, first int64, visit func(*w.World)) {
	for seed := range *seeds {
		world, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: first + seed})
		require.NoError(t, err)
		visit(world)
	}
}

func onOffer(world *w.World, options env.Options) float64 {
	if options.Rules == grader.Balanced && world.Clues.Enough == 0 {
		return 0
	}
	return allShaping
}

// bestBlindList ranks paths by what each would pay if it were opened first.
func bestBlindList(t *testing.T, task *w.Task, options env.Options) []string {
	worth := map[string]float64{}
	eachWorld(t, task, 2**seeds, func(world *w.World) {
		paths := slices.Clone(world.Clues.Files)
		for _, fact := range world.Truth.Facts {
			if fact.Role == w.Node {
				paths = append(paths, fact.Artifacts...)
			}
		}
		slices.Sort(paths)
		start, _ := env.Start(world, options)
		for _, path := range slices.Compact(paths) {
			_, result := start.Step(world, env.Action{Kind: env.Read, Path: path})
			worth[path] += result.Reward
		}
	})
	return slices.SortedFunc(maps.Keys(worth), func(a, b string) int { return cmp.Or(cmp.Compare(worth[b], worth[a]), cmp.Compare(a, b)) })
}

var pathInAlert = regexp.MustCompile(`/[\w./-]*\w`)

// A probe lists the files to open. It may not look at the truth.
type probe struct {
	name  string
	blind bool
	paths func(*w.World) []string
}

func probes(blindList []string) []probe {
	return []probe{
		{"the best blind list", true, func(*w.World) []string { return blindList }},
		{"the alert's paths and three logs", true, func(world *w.World) []string {
			return append([]string{"/.case/timeline.txt", "/var/log/wtmp", "/var/log/auth.log"}, pathInAlert.FindAllString(world.Brief, -1)...)
		}},
		{"the newest files", false, func(world *w.World) (paths []string) {
			for _, f := range slices.SortedStableFunc(slices.Values(world.Host.Files()), func(a, b w.File) int { return cmp.Compare(b.BirthTime, a.BirthTime) }) {
				if f.Mode.Kind() != w.Folder {
					paths = append(paths, f.Path)
				}
			}
			return paths
		}},
	}
}

// rewardsOf opens as many files as the budget allows. A Read spares the hashing that an Inspect does.
func rewardsOf(world *w.World, options env.Options, paths []string) (rewards []float64, total float64) {
	episode, result := env.Start(world, options)
	for _, path := range paths[:min(len(paths), world.Task.Budget-1)] {
		episode, result = episode.Step(world, env.Action{Kind: env.Read, Path: path})
		rewards = append(rewards, result.Reward)
	}
	return rewards, result.Return
}

// features describes a stream of rewards: which steps paid, how much, and how often.
func features(rewards []float64) []string {
	var found []string
	payments := 0
	for step, reward := range rewards {
		if reward != 0 {
			payments++
			found = append(found, fmt.Sprint("step ", step), fmt.Sprint("size ", reward))
		}
	}
	slices.Sort(found)
	return append(slices.Compact(found), fmt.Sprint("payments ", payments))
}

// verdictGuesser is a naive Bayes classifier. Its arrays are indexed by verdict.
type verdictGuesser struct {
	worlds [2]float64
	seen   [2]map[string]float64
	odds   [2][]float64
}

func (g *verdictGuesser) learn(rewards []float64, verdict w.Verdict) {
	if g.worlds[verdict]++; g.seen[verdict] == nil {
		g.seen[verdict] = map[string]float64{}
	}
	for _, feature := range features(rewards) {
		g.seen[verdict][feature]++
	}
}

func (g *verdictGuesser) guess(rewards []float64, verdict w.Verdict) {
	rate := func(v w.Verdict, feature string) float64 { return g.seen[v][feature]/g.worlds[v] + 0.02 }
	odds := 0.0
	for _, feature := range features(rewards) {
		odds += math.Log(rate(w.Clean, feature) / rate(w.Compromised, feature))
	}
	g.odds[verdict] = append(g.odds[verdict], odds)
}

// auc is the chance that a clean host was thought cleaner than a compromised one, with its standard error for a blind guesser.
func (g *verdictGuesser) auc() (auc, standardError float64) {
	for _, clean := range g.odds[w.Clean] {
		for _, compromised := range g.odds[w.Compromised] {
			auc += float64(cmp.Compare(clean, compromised)+1) / 2
		}
	}
	m, n := float64(len(g.odds[w.Clean])), float64(len(g.odds[w.Compromised]))
	return auc / (m * n), math.Sqrt((m + n + 1) / (12 * m * n))
}

type attack struct {
	probe
	verdictGuesser
	options         env.Options
	earned, offered float64
}

func eachIntrusionTask(t *testing.T, test func(*testing.T, *w.Task)) {
	for _, task := range oneHostTasks() {
		if !task.Classic {
			t.Run(task.Name, func(t *testing.T) {
				t.Parallel()
				test(t, task)
			})
		}
	}
}

func TestBalancedShapingPaysLittleBlindlyAndHidesTheVerdict(t *testing.T) {
	eachIntrusionTask(t, func(t *testing.T, task *w.Task) {
		var attacks []*attack
		for _, options := range []env.Options{strictDense, balancedDense} {
			for _, p := range probes(bestBlindList(t, task, options)) {
				attacks = append(attacks, &attack{probe: p, options: options})
			}
		}
		eachWorld(t, task, *seeds, func(world *w.World) {
			for _, a := range attacks {
				rewards, _ := rewardsOf(world, a.options, a.paths(world))
				a.learn(rewards, world.Truth.Verdict)
			}
		})
		eachWorld(t, task, 0, func(world *w.World) {
			for _, a := range attacks {
				rewards, total := rewardsOf(world, a.options, a.paths(world))
				a.guess(rewards, world.Truth.Verdict)
				a.earned += total
				a.offered += onOffer(world, a.options)
			}
		})
		for _, a := range attacks {
			a.check(t)
		}
	})
}

func (a *attack) check(t *testing.T) {
	share := a.earned / a.offered
	auc, standardError := a.auc()
	rules := map[grader.Rules]string{grader.Strict: "strict", grader.Balanced: "balanced"}[a.options.Rules]
	t.Logf("%-8s %-32s earns %5.1f%%, and tells the verdict with an AUC of %.2f", rules, a.name, 100*share, auc)
	if a.options.Rules == grader.Strict {
		// The attacks must be ones that work.
		assert.Greater(t, share, 0.75, a.name)
		assert.Greater(t, auc, 0.85, a.name)
		return
	}
	assert.InDelta(t, 0.5, auc, 3*standardError, a.name)
	if a.blind {
		assert.Less(t, share, 0.02, a.name)
	}
}

func TestAWorkedSolutionEarnsMostOfTheBalancedShaping(t *testing.T) {
	eachIntrusionTask(t, func(t *testing.T, task *w.Task) {
		var earned, offered [2]float64
		withClues := 0
		eachWorld(t, task, 0, func(world *w.World) {
			solved, err := solution.Solve(world)
			require.NoError(t, err)
			episode, last := env.Start(world, balancedDense)
			for _, step := range solved.Steps {
				episode, last = episode.Step(world, step.Action)
			}
			earned[world.Truth.Verdict] += last.Return - last.Report.Score
			offered[world.Truth.Verdict] += onOffer(world, balancedDense)
			withClues += min(world.Clues.Enough, 1)
		})
		share := (earned[0] + earned[1]) / (offered[0] + offered[1])
		t.Logf("it earns %.1f%%: %.1f%% on compromised hosts and %.1f%% on clean ones; %d of %d worlds offer any",
			100*share, 100*earned[w.Compromised]/offered[w.Compromised], 100*earned[w.Clean]/offered[w.Clean], withClues, *seeds)
		assert.Greater(t, share, 0.7)
	})
}
