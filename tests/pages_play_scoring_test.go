package tests

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/worldgen"
)

// graderSentences reads the format of every penalty and bonus from the grader's source.
func graderSentences(t *testing.T) (formats []string) {
	files, err := filepath.Glob("../grader/*.go")
	require.NoError(t, err)
	sentence := regexp.MustCompile(`(?:\.penalise\(|append\(\w+\.(?:Bonuses|Penalties),)\s*(?:"([^"]*)"|(.*))`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		require.NoError(t, err)
		for _, found := range sentence.FindAllStringSubmatch(string(source), -1) {
			if isPenaliseItself := found[2] == "fmt.Sprintf(format, args...))"; !isPenaliseItself {
				formats = append(formats, found[1]+found[2])
			}
		}
	}
	slices.Sort(formats)
	return slices.Compact(formats)
}

func TestThePagesRewordEverySentenceOfTheGrader(t *testing.T) {
	t.Parallel()
	type example struct {
		args []any
		// want is empty for a sentence that the page's own account of the verdict replaces.
		want string
	}
	const address, login = "“The intruder's address”", "“The time of the login”"
	examples := map[string][]example{
		"Honeypot %s was submitted as evidence: -0.40.": {{[]any{"HONEY_1"}, "“Look-alike 1” is harmless, but was submitted as evidence: -0.40."}},
		"Node %s was matched without its prerequisite %s: the positive score is halved.": {
			{[]any{"B", "A"}, login + " was proved without " + address + ", which leads to it: the positive score is halved."},
		},
		"Node %s was matched without its prerequisite %s: it counts half.": {
			{[]any{"B", "A"}, login + " was proved without " + address + ", which leads to it: it counts half."},
		},
		"At least 40% of the budget was left: +": {{nil, "At least 40% of the budget was left: +"}},
		"%d pivot(s) match no fact, or cite a file that was never opened: each counts as wrong.": {
			{[]any{1}, "1 pivot matches no fact, or cites a file that was never opened: it counts as wrong."},
			{[]any{11}, "11 pivots match no fact, or cite a file that was never opened: each counts as wrong."},
		},
		"%d pivot(s) match no fact, or cite a file that was never opened or does not show the value: each counts as wrong.": {
			{[]any{1}, "1 pivot matches no fact, or cites a file that was never opened or does not show the value: it counts as wrong."},
		},
		"%d supporting fact(s) beyond the %d free ones: each counts as wrong.": {
			{[]any{1, 12}, "1 supporting fact beyond the 12 free ones: it counts as wrong."},
		},
		"%d harmless act(s) were blamed: each counts as %d wrong pivots.": {
			{[]any{1, 3}, "1 harmless act was blamed: it counts as 3 wrong pivots."},
			{[]any{2, 3}, "2 harmless acts were blamed: each counts as 3 wrong pivots."},
		},
		"A time could not be read. Give it with its year and zone, as in 2024-03-01T10:00:00Z.": {
			{nil, "A time could not be read. Give it with its year and zone, as in 2024-03-01T10:00:00Z."},
		},
		"The site needed no remedy: the score is halved.": {{nil, "The site needed no remedy: the score is halved."}},
		"%d remedy(s) were needless: each lowers the containment. See remedies%v.": {
			{[]any{1, []int{1}}, "1 remedy was needless: it lowers the containment. See: remove /a(s) on web-1."},
			{[]any{2, []int{0, 1}}, "2 remedies were needless: each lowers the containment. See: lock root; remove /a(s) on web-1."},
		},
		"%d remedy(s) would break something that the site needs, so the plan does not count as an eviction. See remedies%v.": {
			{[]any{1, []int{0}}, "1 remedy would break something that the site needs, so the plan does not count as an eviction. See: lock root."},
		},
		"The verdict is wrong: the case scores 0.":          {{nil, ""}},
		"The verdict is wrong: the score is divided by %d.": {{[]any{4}, ""}},
	}
	require.Equal(t, graderSentences(t), slices.Sorted(maps.Keys(examples)), "remarks.js must know each of the grader's sentences")

	b := openTab(t)
	b.visit(serve(t).url("#/token"))
	submission := object{"remedies": []object{
		{"verb": "REMEDY_VERB_LOCK", "target": "root"}, {"verb": "REMEDY_VERB_REMOVE", "target": "/a(s)", "host": "web-1"},
	}}
	for format, cases := range examples {
		for _, c := range cases {
			sentence := format
			if c.args != nil {
				sentence = fmt.Sprintf(format, c.args...)
			}
			assert.Equal(t, c.want, b.eval(`Promise.all([import("./static/remarks.js"), import("./static/nodes.js")]).then(([{remarks}, {nodeNamer}]) =>
				remarks({report: {penalties: [%s], bonuses: []}, nameOf: nodeNamer("noisy_entry"), submission: %s}).join())`, sentence, submission))
		}
	}
}

func siteOf(t *testing.T, task *worldgen.Task, seed int64, settings map[string]int) *worldgen.World {
	chosen, err := worldgen.NewSettings(settings)
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: seed, Settings: chosen})
	require.NoError(t, err)
	return world
}

func pivotOn(fact worldgen.Fact) grader.Pivot {
	return grader.Pivot{Artifact: fact.Artifacts[0], IOC: fact.Values[0], Type: fact.Type}
}

// scoringFigures gives the figures that the pages quote, by their path in scoring.js.
func (b *tab) scoringFigures() func(path ...string) float64 {
	figures := b.eval(`import("./static/scoring.js").then(module => module.figures)`)
	return func(path ...string) float64 { return at(figures, path...).(float64) }
}

func TestThePagesQuoteTheGradersOwnFigures(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/token"))
	figure := b.scoringFigures()
	fact := func(id string, role worldgen.Role) worldgen.Fact {
		return worldgen.Fact{ID: id, Role: role, Type: worldgen.UserAccount, Values: []string{id}, Artifacts: []string{"/log"}, Weight: 0.5}
	}
	cause, effect, lookAlike := fact("a", worldgen.Node), fact("b", worldgen.Node), fact("c", worldgen.Honeypot)
	truth := &worldgen.Truth{Facts: []worldgen.Fact{cause, effect, lookAlike}, Edges: []worldgen.Edge{{Cause: "a", Effect: "b"}}}
	caseOf := func(facts ...worldgen.Fact) (c grader.Case) {
		for _, fact := range facts {
			c.Pivots = append(c.Pivots, pivotOn(fact))
		}
		return c
	}
	scores := func(want float64, rules grader.Rules, c grader.Case) {
		t.Helper()
		assert.InDelta(t, want, grader.Grade(truth, c, rules).Score, 1e-5)
	}
	wronglyClean := caseOf(cause, effect)
	wronglyClean.Verdict = worldgen.Clean

	scores(1-figure("lookAlikePenalty"), grader.Classic, caseOf(cause, effect, lookAlike))
	scores(0.5/figure("classic", "brokenChainDivisor"), grader.Classic, caseOf(effect))
	scores(1, grader.Classic, wronglyClean)
	quick := caseOf(cause)
	quick.Budget, quick.Remaining = 100, int(figure("classic", "bonusNeedsPercentLeft"))
	scores(0.5+figure("classic", "bonus"), grader.Classic, quick)
	quick.Remaining--
	scores(0.5, grader.Classic, quick)

	scores(2./3-figure("lookAlikePenalty"), grader.Strict, caseOf(cause, effect, lookAlike))
	scores(0, grader.Strict, wronglyClean)

	weight, recall, precision := figure("balanced", "recallWeight"), 0.5, 1/(1+figure("balanced", "lookAlikeCost"))
	scores((1+weight)/(weight/recall+1/precision), grader.Balanced, caseOf(cause, lookAlike))
	scores(1/figure("balanced", "wrongVerdictDivisor"), grader.Balanced, wronglyClean)

	for number, rules := range pb.Rules_name {
		explained := b.eval(`import("./static/scoring.js").then(({howItIsScored}) => howItIsScored({report: {}, rules: %s}))`, rules)
		assert.Equal(t, number != 0, explained != "", rules)
	}
}

func TestThePagesExplainTheScoreOfEveryVersionOfASite(t *testing.T) {
	t.Parallel()
	b := openTab(t)
	b.visit(serve(t).url("#/token"))
	figure := b.scoringFigures()
	for _, task := range worldgen.Tasks() {
		if !task.Behaviour().AsksRemedies {
			continue
		}
		for _, clean := range []int{0, 100} {
			truth := &siteOf(t, task, 1, map[string]int{"clean": clean, "hosts": 1, "days": 3, "footholds": 1}).Truth
			c := grader.Case{Verdict: truth.Verdict, Pivots: []grader.Pivot{pivotOn(truth.Facts[0])}}
			c.Remedies = []worldgen.Remedy{{Do: worldgen.Rotate, Target: "nobody-at-all"}}
			for _, known := range truth.Eviction.Remedies {
				if !known.Harmful {
					c.Remedies = append(c.Remedies, known.Spellings[0])
				}
			}
			report := grader.Grade(truth, c, grader.DefaultRules(task))
			parts := report.Containment
			require.Positive(t, parts.Findings)
			want := parts.Findings / figure("site", "cleanSiteRemedyDivisor")
			if truth.Verdict == worldgen.Compromised {
				require.True(t, parts.Evicted)
				want = (parts.Findings*figure("site", "findingsPercent") + parts.Score*figure("site", "containmentPercent") + figure("site", "evictionPercent")) / 100
			}
			assert.InDelta(t, want, report.Score, 1e-5, task.String())
		}
	}
}
