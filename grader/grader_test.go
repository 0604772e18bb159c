package grader_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/grader"
	w "github.com/postmortem/postmortem/worldgen"
)

func fact(id string, role w.Role, weight float64, kind w.IOCType, values ...string) w.Fact {
	return w.Fact{ID: id, Role: role, Weight: weight, Type: kind, Values: values, Artifacts: []string{"/log", "/other"}}
}

func pivotOn(f w.Fact) grader.Pivot {
	return grader.Pivot{Artifact: f.Artifacts[0], IOC: f.Values[0], Type: f.Type}
}

func score(truth *w.Truth, rules grader.Rules, pivots ...grader.Pivot) float64 {
	return grader.Grade(truth, grader.Case{Pivots: pivots}, rules).Score
}

const (
	instant = "2025-11-14T03:22:17Z"
	proof   = "mtime=2020-01-02T03:04:05Z vs ctime=" + instant
	encoded = "Y3VybCAtcyBodHRwOi8vMTkyLjAuMi43L3YxL2E="
)

func TestValuesCompareAsEachRuleSetSays(t *testing.T) {
	for _, row := range []struct {
		kind                               w.IOCType
		expected                           string
		both, classicOnly, strict, neither []string
	}{
		{
			w.NetworkIP, "192.0.2.7",
			[]string{"192.0.2.7", " '192.0.2.7'\n", "`192.0.2.7`"},
			nil,
			[]string{"192.0.2.7:443", "192[.]0[.]2[.]7", "::ffff:192.0.2.7"},
			[]string{"192.0.2.70", "192.0.2", "from 192.0.2.7", "192.0.2.7, 192.0.2.8", "192.0.2.0/24"},
		},
		{w.NetworkIP, "2001:db8::1", []string{"2001:DB8::1"}, nil, []string{"2001:db8:0:0:0:0:0:1", "[2001:db8::1]:22"}, []string{"2001:db8::2"}},
		{
			w.EventTimestamp, instant,
			[]string{instant, "2025-11-14t03:22:17z"},
			nil,
			[]string{
				"2025-11-14T03:22:19Z", "2025-11-14T03:22:15Z", "2025-11-14 03:22:17", "2025-11-14T03:22:17,5", "20251114T032217Z",
				"2025-11-14T08:52:17+05:30", "2025-11-13T22:22:17-0500", "2025-11-14T04:22:17+01", "2025-318T03:22:17Z",
				"2025-W46-5T03:22:17Z", "2025-11-14 03:22:17 UTC",
			},
			[]string{"2025-11-14T03:22:19.001Z", "2025-11-14T03:22:14Z", "2025-11-14T03:22", "2025-11-14", "2025-10-45T03:22:17Z", "\x00instant"},
		},
		{
			w.EventTimestamp, proof,
			[]string{proof, instant, "ctime=" + instant},
			[]string{"2020-01-02T03:04:05Z", "mtime=2020-01-"},
			[]string{"mtime=2020-01-02 03:04:05 vs ctime=2025-11-14 03:22:18", "mtime: 2020-01-02, ctime: " + instant, "ctime=" + instant + " vs mtime=2020-01-02T03:04:05Z"},
			[]string{"mtime=2020-01", "ctime=2020-01-02T03:04:05Z"},
		},
		{w.PathToFile, "/var/www/.Job", []string{"/var/www/.Job", "var/www/.Job"}, []string{"/var/www/.job"}, []string{"/var//tmp/../www/.Job"}, []string{".Job", "/var/www"}},
		{w.CommandString, encoded, []string{encoded}, []string{encoded[:10], "echo " + encoded + " | sh"}, nil, []string{encoded[:9], "Y"}},
		{w.CommandString, `sh -c "id -u"`, []string{`sh -c "id -u"`}, nil, []string{"sh  -c\t\"id -u\""}, []string{"sh -c"}},
		{w.UserAccount, "deploy", []string{"deploy"}, []string{"Deploy"}, nil, []string{"deployer"}},
		{w.FileHash, "abcdef01", []string{"ABCDEF01"}, nil, nil, []string{"abcdef0"}},
		{w.DomainName, "a.example.net", []string{"A.Example.NET"}, nil, []string{"a[.]example[.]net", "a.example.net.", "a.example.net:8443"}, []string{"example.net", "a.example.net:b.example.net"}},
	} {
		truth := &w.Truth{Facts: []w.Fact{fact("A", w.Node, 1, row.kind, row.expected)}}
		check := func(values []string, classic, strict float64) {
			for _, value := range values {
				pivot := grader.Pivot{Artifact: "/log", IOC: value, Type: row.kind}
				assert.Equal(t, [2]float64{classic, strict}, [2]float64{score(truth, grader.Classic, pivot), score(truth, grader.Strict, pivot)}, "%q for %s", value, row.expected)
			}
		}
		check(row.both, 1, 1)
		check(row.classicOnly, 1, 0)
		check(row.strict, 0, 1)
		check(append(row.neither, "", " ", `""`), 0, 0)
	}
}

func TestOnlyStrictRulesGradeTheTypeAndAcceptAlternatives(t *testing.T) {
	truth := &w.Truth{Facts: []w.Fact{fact("A", w.Node, 1, w.CommandString, encoded, "curl -s x")}}
	for pivot, expected := range map[grader.Pivot][2]float64{
		{Artifact: "log", IOC: encoded, Type: w.CommandString}:        {1, 1},
		{Artifact: "/LOG", IOC: encoded, Type: w.CommandString}:       {1, 0},
		{Artifact: "/log", IOC: encoded, Type: w.FileHash}:            {1, 0},
		{Artifact: "/other", IOC: encoded, Type: w.CommandString}:     {0, 1},
		{Artifact: "/log", IOC: "curl -s x", Type: w.CommandString}:   {0, 1},
		{Artifact: "/elsewhere", IOC: encoded, Type: w.CommandString}: {0, 0},
	} {
		assert.Equal(t, expected, [2]float64{score(truth, grader.Classic, pivot), score(truth, grader.Strict, pivot)}, pivot)
	}
}

// accounts makes a truth whose facts are the accounts "n0", "n1", ..., "h0", ... and "s0", ...
func accounts(nodes, honeypots, supporting int) *w.Truth {
	truth := new(w.Truth)
	add := func(prefix string, count int, role w.Role, weight float64) {
		for i := range count {
			name := fmt.Sprint(prefix, i)
			truth.Facts = append(truth.Facts, fact(name, role, weight, w.UserAccount, name))
		}
	}
	add("n", nodes, w.Node, 1/float64(nodes))
	add("h", honeypots, w.Honeypot, 0)
	add("s", supporting, w.Supporting, 0)
	return truth
}

func pivotsOn(facts []w.Fact) (pivots []grader.Pivot) {
	for _, f := range facts {
		pivots = append(pivots, pivotOn(f))
	}
	return pivots
}

func TestTwelveSupportingFactsAreFree(t *testing.T) {
	truth := accounts(3, 0, 14)
	for count, expected := range map[int]float64{12: 1, 13: 0.75, 14: 0.6} {
		assert.InDelta(t, expected, score(truth, grader.Strict, pivotsOn(truth.Facts[:3+count])...), 0)
	}
	assert.Zero(t, score(truth, grader.Strict, pivotsOn(truth.Facts[3:])...))
}

func TestANodeCitedFromAnOpenedAndAnUnopenedFileCountsOnce(t *testing.T) {
	truth := accounts(2, 0, 0)
	unopened := func(name string) grader.Pivot {
		return grader.Pivot{Artifact: "/other", IOC: name, Type: w.UserAccount}
	}
	report := grader.Grade(truth, grader.Case{
		Pivots: []grader.Pivot{unopened("n0"), pivotOn(truth.Facts[0]), unopened("n1")},
		Opened: func(path string) bool { return path == "/log" },
	}, grader.Strict)
	assert.InDelta(t, 0.25, report.Score, 0, "half the recall, and one of two pivots wrong")
}

func TestTheClassicChainMultiplierStopsAtAQuarter(t *testing.T) {
	truth := accounts(4, 0, 0)
	truth.Edges = []w.Edge{{Cause: "n0", Effect: "n3"}, {Cause: "n1", Effect: "n3"}, {Cause: "n2", Effect: "n3"}}
	assert.InDelta(t, 0.0625, score(truth, grader.Classic, pivotOn(truth.Facts[3])), 0)
	assert.InDelta(t, 0.125, score(truth, grader.Strict, pivotOn(truth.Facts[3])), 0, "strict halves a node once")
}

func TestTheClassicBonusIsListedOnlyAsFarAsItRaisedTheScore(t *testing.T) {
	truth := accounts(20, 0, 0)
	report := grader.Grade(truth, grader.Case{Pivots: pivotsOn(truth.Facts[1:]), Budget: 50, Remaining: 20}, grader.Classic)
	assert.InDelta(t, 1, report.Score, 0)
	assert.Equal(t, []string{"At least 40% of the budget was left: +0.05."}, report.Bonuses)
}

func drawCase(t *rapid.T) (*w.Truth, int, []grader.Pivot) {
	nodes := rapid.IntRange(1, 9).Draw(t, "nodes")
	truth := accounts(nodes, rapid.IntRange(0, 2).Draw(t, "honeypots"), rapid.IntRange(0, 16).Draw(t, "supporting"))
	for effect := 1; effect < nodes; effect++ {
		for _, cause := range rapid.SliceOfNDistinct(rapid.IntRange(0, effect-1), 0, 2, rapid.ID).Draw(t, "causes") {
			truth.Edges = append(truth.Edges, w.Edge{Cause: truth.Facts[cause].ID, Effect: truth.Facts[effect].ID})
		}
	}
	require.NoError(t, grader.Validate(truth, grader.Strict))
	var pivots []grader.Pivot
	for _, candidate := range pivotsOn(append(slices.Clone(truth.Facts), accounts(12, 0, 0).Facts[9:]...)) {
		if rapid.Bool().Draw(t, "submitted") {
			pivots = append(pivots, candidate)
		}
	}
	return truth, nodes, pivots
}

func TestUnderStrictRulesRightPivotsNeverHurtAndWrongOnesNeverHelp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth, nodes, pivots := drawCase(t)
		before := score(truth, grader.Strict, pivots...)
		with := func(extra grader.Pivot) float64 {
			return score(truth, grader.Strict, append(slices.Clone(pivots), extra)...)
		}
		for _, node := range truth.Facts[:nodes] {
			require.GreaterOrEqual(t, with(pivotOn(node)), before)
		}
		for _, other := range append(pivotsOn(truth.Facts[nodes:]), grader.Pivot{Artifact: "/log", IOC: rapid.String().Draw(t, "value"), Type: w.FileHash}) {
			require.LessOrEqual(t, with(other), before)
		}
		require.InDelta(t, 1, score(truth, grader.Strict, pivotsOn(truth.Facts[:nodes])...), 0)
	})
}

func TestOrderAndDuplicatesChangeNothingAndScoresAreRoundedAndInRange(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		truth, _, pivots := drawCase(t)
		shuffled := rapid.Permutation(slices.Concat(pivots, pivots[:len(pivots)/2])).Draw(t, "order")
		for _, rules := range []grader.Rules{grader.Classic, grader.Strict} {
			report := grader.Grade(truth, grader.Case{Pivots: pivots, Budget: 50, Remaining: 30}, rules)
			require.Equal(t, report, grader.Grade(truth, grader.Case{Pivots: shuffled, Budget: 50, Remaining: 30}, rules))
			require.InDelta(t, min(max(math.Round(report.Score*1e6)/1e6, 0), 1), report.Score, 0)
		}
	})
}

func TestValidateNamesWhatIsWrongWithATruth(t *testing.T) {
	for cause, spoil := range map[string]func(*w.Truth){
		"no node":               func(truth *w.Truth) { truth.Facts = nil },
		"no valid type":         func(truth *w.Truth) { truth.Facts[0].Type = "IP" },
		"empty expected_ioc":    func(truth *w.Truth) { truth.Facts[0].Values = []string{" "} },
		"weight outside":        func(truth *w.Truth) { truth.Facts[0].Weight = math.NaN() },
		"weights sum to 1.5":    func(truth *w.Truth) { truth.Facts[0].Weight = 1 },
		"weights sum to 0.6":    func(truth *w.Truth) { truth.Facts[0].Weight = 0.1 },
		"has no weight":         func(truth *w.Truth) { truth.Facts[0].Weight, truth.Facts[1].Weight = 0, 1 },
		"not a NETWORK_IP":      func(truth *w.Truth) { truth.Facts[0].Type = w.NetworkIP },
		"limit of 4 KiB":        func(truth *w.Truth) { truth.Facts[0].Artifacts = []string{strings.Repeat("x", 4097)} },
		"two weighted nodes":    func(truth *w.Truth) { truth.Edges = []w.Edge{{Cause: "n0", Effect: "x"}} },
		"cycle":                 func(truth *w.Truth) { truth.Edges = []w.Edge{{Cause: "n0", Effect: "n1"}, {Cause: "n1", Effect: "n0"}} },
		"over the limit":        func(truth *w.Truth) { truth.Facts = accounts(8193, 0, 0).Facts },
		`both node "n0" and no`: func(truth *w.Truth) { truth.Facts[1].Values = []string{"n1", "n0"} },
		`both node "A" and the`: func(truth *w.Truth) {
			truth.Facts = []w.Fact{fact("A", w.Node, 1, w.EventTimestamp, instant), fact("", w.Supporting, 0, w.EventTimestamp, "2025-11-14T03:22:21Z")}
		},
	} {
		truth := accounts(2, 0, 0)
		spoil(truth)
		assert.ErrorContains(t, grader.Validate(truth, grader.Strict), cause)
	}
}
