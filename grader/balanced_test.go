package grader_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/grader"
	w "github.com/postmortem/postmortem/worldgen"
)

var seeds = flag.Int64("seeds", 100, "worlds per task for the weak learner")

// staged has three nodes of access, one of persistence, and the honeypots of two acts. It is the example in docs/tasks.md.
func staged() *w.Truth {
	truth := accounts(4, 3, 20)
	for i, stage := range []string{"access", "access", "access", "persistence"} {
		truth.Facts[i].Stage = stage
	}
	truth.Facts[4].Act, truth.Facts[5].Act = "a", "a"
	truth.Edges = []w.Edge{{Cause: "n0", Effect: "n1"}, {Cause: "n0", Effect: "n2"}, {Cause: "n1", Effect: "n3"}}
	return truth
}

func naming(names ...string) (pivots []grader.Pivot) {
	for _, name := range names {
		pivots = append(pivots, grader.Pivot{Artifact: "/log", IOC: name, Type: w.UserAccount})
	}
	return pivots
}

func TestTheBalancedScoreOfTheDocumentedExample(t *testing.T) {
	c := grader.Case{Pivots: naming("n0", "n1", "n3", "h0", "h1", "nobody")}
	report := grader.Grade(staged(), c, grader.Balanced)
	assert.Equal(t, &grader.Measures{Recall: 0.833333, Precision: 0.428571, RightVerdict: true}, report.Measures)
	assert.InDelta(t, 0.633803, report.Score, 0)
	assert.Equal(t, 2, report.Wrong)
	assert.Equal(t, grader.NodeGrade{ID: "n3", Matched: true, Weight: 0.5, Contribution: 0.5, Stage: "persistence"}, report.Breakdown[3])

	strict := grader.Grade(staged(), c, grader.Strict)
	assert.Zero(t, strict.Score)
	assert.Nil(t, strict.Measures)

	c.Verdict = w.Clean
	report = grader.Grade(staged(), c, grader.Balanced)
	assert.InDelta(t, 0.158451, report.Score, 0)
	assert.False(t, report.Measures.RightVerdict)
}

func TestABalancedReportSaysWhenATimeCannotBeRead(t *testing.T) {
	penalties := func(at string) string {
		pivots := []grader.Pivot{{Artifact: "/log", IOC: at, Type: w.EventTimestamp}}
		return fmt.Sprint(grader.Grade(staged(), grader.Case{Pivots: pivots}, grader.Balanced).Penalties)
	}
	assert.Contains(t, penalties("last night"), "year and zone")
	assert.NotContains(t, penalties("2024-03-01T10:00:00Z"), "year and zone")
}

func TestALookAlikeCostsMoreThanAMissButOncePerAct(t *testing.T) {
	with := func(names ...string) float64 {
		return score(staged(), grader.Balanced, naming(append(names, "n0", "n1", "n3")...)...)
	}
	assert.Less(t, with("h0"), with("nobody"))
	assert.Less(t, with("h0", "n2"), with(), "than a node left out, too")
	assert.InDelta(t, with("h0"), with("h0", "h1"), 0)
	assert.Less(t, with("h0", "h2"), with("h0"))

	released := staged()
	released.Facts[4].Act, released.Facts[5].Act = "", ""
	assert.InDelta(t, with("h0", "h2"), score(released, grader.Balanced, naming("n0", "n1", "n3", "h0", "h1")...), 0, "with no acts, each is its own")
}

func TestAVerdictOrSupportingFactsAloneEarnNothing(t *testing.T) {
	for _, pivots := range [][]grader.Pivot{nil, naming("s0", "s1")} {
		report := grader.Grade(staged(), grader.Case{Pivots: pivots}, grader.Balanced)
		assert.Zero(t, report.Score)
		assert.Equal(t, &grader.Measures{RightVerdict: true}, report.Measures)
	}
}

// drawBalancedCase gives a truth with stages, acts and uneven weights, and a case in which only /log was opened.
func drawBalancedCase(t *rapid.T) (*w.Truth, grader.Case) {
	truth, nodes, pivots := drawCase(t)
	parts, total := rapid.SliceOfN(rapid.IntRange(1, 50), nodes, nodes).Draw(t, "weights"), 0
	for _, part := range parts {
		total += part
	}
	for i := range truth.Facts {
		truth.Facts[i].Stage = rapid.SampledFrom([]string{"", "access", "impact"}).Draw(t, "stage")
		truth.Facts[i].Act = rapid.SampledFrom([]string{"", "a"}).Draw(t, "act")
		if i < nodes {
			truth.Facts[i].Weight = float64(parts[i]) / float64(total)
		}
	}
	require.NoError(t, grader.Validate(truth, grader.Balanced))
	verdict := rapid.SampledFrom([]w.Verdict{w.Compromised, w.Clean}).Draw(t, "verdict")
	return truth, grader.Case{Pivots: pivots, Verdict: verdict, Opened: func(path string) bool { return path != "/other" }}
}

func gradeWith(truth *w.Truth, c grader.Case, more ...grader.Pivot) grader.Report {
	c.Pivots = slices.Concat(c.Pivots, more)
	return grader.Grade(truth, c, grader.Balanced)
}

func citing(file string, pivot grader.Pivot) grader.Pivot {
	pivot.Artifact = file
	return pivot
}

func TestUnderBalancedRulesRightPivotsNeverHurtAndWrongOnesNeverHelp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth, c := drawBalancedCase(t)
		before := gradeWith(truth, c).Score
		for _, fact := range truth.Facts {
			pivot := pivotOn(fact)
			switch after := gradeWith(truth, c, pivot).Score; {
			case slices.Contains(c.Pivots, pivot), fact.Role == w.Supporting:
				require.InDelta(t, before, after, 0)
			case fact.Role == w.Node:
				require.Greater(t, after, before)
			default:
				require.LessOrEqual(t, after, before)
			}
			mistyped := grader.Pivot{Artifact: "/log", IOC: pivot.IOC, Type: w.FileHash}
			for _, wrong := range []grader.Pivot{citing("/other", pivot), citing("/elsewhere", pivot), mistyped} {
				after := gradeWith(truth, c, wrong).Score
				require.True(t, after < before || after == 0, "%v: %v, then %v", wrong, before, after)
			}
		}
	})
}

func TestABalancedScoreIsZeroOnlyWithNoNodeAndOneOnlyWithAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth, c := drawBalancedCase(t)
		report := gradeWith(truth, c)
		require.Equal(t, report.Measures.Recall > 0, report.Score > 0)
		require.Equal(t, *report.Measures == grader.Measures{Recall: 1, Precision: 1, RightVerdict: true}, report.Score == 1)

		c.Pivots = rapid.Permutation(slices.Concat(c.Pivots, c.Pivots)).Draw(t, "order")
		require.Equal(t, report, gradeWith(truth, c))

		allTrue := slices.DeleteFunc(slices.Clone(truth.Facts), func(f w.Fact) bool { return f.Role == w.Honeypot })
		require.InDelta(t, 1, score(truth, grader.Balanced, pivotsOn(allTrue)...), 0)
	})
}

func TestABalancedReportSaysNothingOfAGuessFromAnUnopenedFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth, c := drawBalancedCase(t)
		if rapid.Bool().Draw(t, "every file shows every value") {
			c.Shows = func(string, *w.Fact, string) bool { return true }
		}
		miss := gradeWith(truth, c, citing("/other", naming("nobody")[0]))
		for _, fact := range truth.Facts {
			require.Equal(t, miss, gradeWith(truth, c, citing("/other", pivotOn(fact))))
		}
	})
}

// isFlat plays eight rollouts of a learner that names each node and each look-alike with a chance
// of 30%, and says under which of the strict and the balanced rules they all score the same.
func isFlat(truth *w.Truth, dice *rand.Rand) (flat [2]bool) {
	var scores [2][]float64
	for range 8 {
		c := grader.Case{Verdict: truth.Verdict}
		for _, fact := range truth.Facts {
			if fact.Role != w.Supporting && dice.IntN(10) < 3 {
				c.Pivots = append(c.Pivots, pivotOn(fact))
			}
		}
		for i, rules := range []grader.Rules{grader.Strict, grader.Balanced} {
			scores[i] = append(scores[i], grader.Grade(truth, c, rules).Score)
		}
	}
	return [2]bool{len(slices.Compact(scores[0])) == 1, len(slices.Compact(scores[1])) == 1}
}

func TestAWeakLearnersRolloutsSeldomAllScoreTheSame(t *testing.T) {
	for _, task := range w.Tasks() {
		if task.Behaviour().AsksRemedies {
			continue // this learner draws from one host's facts, and compares with rules that a site lacks
		}
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			var strict, balanced, compromised, strictOnCompromised int64
			dice := rand.New(rand.NewPCG(1, 2))
			for seed := range *seeds {
				world, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: seed})
				require.NoError(t, err)
				flat := isFlat(&world.Truth, dice)
				strict += count(flat[0])
				balanced += count(flat[1])
				compromised += count(world.Truth.Verdict == w.Compromised)
				strictOnCompromised += count(flat[0] && world.Truth.Verdict == w.Compromised)
			}
			t.Logf("flat groups: balanced %s, strict %s (%s on compromised hosts)",
				percent(balanced, *seeds), percent(strict, *seeds), percent(strictOnCompromised, compromised))
			assert.LessOrEqual(t, 20*balanced, *seeds)
			if task.Name == "intrusion_hard" {
				assert.Greater(t, 2*strict, *seeds, "the learner must be one that the strict rules fail")
			}
		})
	}
}

func count(holds bool) int64 {
	if holds {
		return 1
	}
	return 0
}

func percent(part, whole int64) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(whole))
}
