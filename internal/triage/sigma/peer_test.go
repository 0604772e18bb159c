package sigma

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/artifact/auditd"
	"github.com/postmortem/postmortem/internal/triage/artifact/formats"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// peerText is the peer's column for keywords.
const peerText = "_text"

type peerEvent struct {
	Source string            `json:"source"`
	Fields map[string]string `json:"fields"`
	// For is the rule that a seeded event was made for.
	For string `json:"for,omitempty"`
}

type peerResult struct {
	Matches map[string][]int
	Refused map[string]string
	Seconds map[string]float64
}

func runPeer(t testing.TB, rules, events string, seeded int) (result peerResult) {
	python := "../../../.venv/pysigma/bin/python"
	if _, err := os.Stat(python); err != nil {
		require.Empty(t, os.Getenv("CI"), err)
		t.Skip("run make .venv/pysigma/ready")
	}
	command := exec.CommandContext(t.Context(), python, "-B", "testdata/peer.py", rules, events, strconv.Itoa(seeded))
	command.Stderr = os.Stderr
	out, err := command.Output()
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(out, &result))
	return result
}

func publishedRules(t testing.TB) string {
	folder := t.TempDir()
	out, err := exec.CommandContext(t.Context(), "tar", "-xf", artifacttest.Sample(t, "../corpus/sigma/rules.tar.xz"), "-C", folder).CombinedOutput()
	require.NoError(t, err, string(out))
	return folder
}

// bySource has a rule of each log source that can run, in the set's order.
func bySource(set *Set) (rules []*Rule) {
	for _, rule := range set.Rules {
		if rule.Problem == "" && !slices.ContainsFunc(rules, func(other *Rule) bool { return other.Source == rule.Source }) {
			rules = append(rules, rule)
		}
	}
	return rules
}

// readLogs shows every record of some evidence to the function that is made for its host.
func readLogs(t testing.TB, path string, forHost func() func(artifact.Topic, *artifact.Record)) {
	set, err := evidence.Open(t.Context(), path)
	require.NoError(t, err)
	defer set.Close()
	for _, host := range set.Hosts {
		see := forHost()
		for _, file := range host.Files() {
			if !file.Readable() || !formats.MayBeLog(file) {
				continue
			}
			if parser, _ := formats.Identify(file); parser != nil {
				parser.Run(t.Context(), file, artifacttest.Clock, func(r *artifact.Record) bool {
					see(parser.Topic, r)
					return true
				})
			}
		}
	}
}

// writeEvents writes each event of some evidence once for each log source that it belongs to.
func writeEvents(t testing.TB, set *Set, distinct bool, paths ...string) string {
	file, err := os.Create(filepath.Join(t.TempDir(), "events.jsonl"))
	require.NoError(t, err)
	out, sources, written := bufio.NewWriter(file), bySource(set), map[string]bool{}
	write := func(e *event, of services, _ *auditd.Line) {
		fields := map[string]string{}
		for _, slot := range e.filled {
			fields[columnOf(e, slot)] = e.fields[slot].value
		}
		for _, rule := range sources {
			if rule.table != e.table || rule.service&of == 0 {
				continue
			}
			line, _ := json.Marshal(peerEvent{Source: rule.Source, Fields: fields})
			if !written[string(line)] {
				_, _ = out.Write(append(line, '\n'))
			}
			if distinct {
				written[string(line)] = true
			}
		}
	}
	for _, path := range paths {
		readLogs(t, path, func() func(artifact.Topic, *artifact.Record) { return newScanner(set, write).scan })
	}
	require.NoError(t, out.Flush())
	require.NoError(t, file.Close())
	return file.Name()
}

func columnOf(e *event, slot int) string {
	if slot == wholeText {
		return peerText
	}
	return e.names[slot]
}

// matchEvents gives, by rule, the lines of the file that it matches.
func matchEvents(t *testing.T, set *Set, name string) (events []peerEvent, matches map[string][]int) {
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	sources, holders := map[string]*Rule{}, map[string]*event{}
	for _, rule := range bySource(set) {
		sources[rule.Source], holders[rule.Source] = rule, set.newEvent(rule.table.kind.name)
	}
	matches = map[string][]int{}
	for line := range bytes.Lines(text) {
		var given peerEvent
		require.NoError(t, json.Unmarshal(line, &given))
		events = append(events, given)
		e := holders[given.Source]
		e.reset()
		for slot := range e.names {
			if value, has := given.Fields[columnOf(e, slot)]; has {
				e.put(slot, value)
			}
		}
		for _, rule := range e.match(sources[given.Source].service) {
			if rule.Source == given.Source {
				matches[rule.ID] = append(matches[rule.ID], len(events)-1)
			}
		}
	}
	return events, matches
}

const seededPerRule = 60

// compare requires the same matches of every rule that runs, and counts those that seeded events both matched and missed.
func compare(t *testing.T, rules string, paths ...string) (compared, bothWays int) {
	set, err := Load([]string{rules})
	require.NoError(t, err)
	file := writeEvents(t, set, true, paths...)
	theirs := runPeer(t, rules, file, seededPerRule)
	assert.Empty(t, theirs.Refused)
	events, ours := matchEvents(t, set, file)
	total := 0
	for _, rule := range set.Rules {
		if rule.Problem != "" {
			t.Logf("not compared: %s: %s", rule.Title, rule.Problem)
			continue
		}
		require.Contains(t, theirs.Matches, rule.ID)
		compared++
		total += len(ours[rule.ID])
		for _, line := range differences(ours[rule.ID], theirs.Matches[rule.ID]) {
			if events[line].For != "" && events[line].isMalformed() {
				t.Logf("%s differs on the malformed %q", rule.Title, events[line].Fields)
			} else {
				t.Errorf("%s (matched by us: %t): %q", rule.File, slices.Contains(ours[rule.ID], line), events[line].Fields)
			}
		}
		own := slices.DeleteFunc(ours[rule.ID], func(line int) bool { return events[line].For != rule.ID })
		if len(own) > 0 && len(own) < seededPerRule {
			bothWays++
		} else {
			t.Logf("%d of its seeded events match %s", len(own), rule.Title)
		}
	}
	seeded := seededPerRule * len(theirs.Matches)
	t.Logf("%d rules were compared, with %d matches among %d events of evidence and %d seeded ones", compared, total, len(events)-seeded, seeded)
	return compared, bothWays
}

func differences(a, b []int) []int {
	return slices.DeleteFunc(slices.Concat(a, b), func(line int) bool {
		_, inA := slices.BinarySearch(a, line)
		_, inB := slices.BinarySearch(b, line)
		return inA == inB
	})
}

// isMalformed explains the two known differences. The backend tests a network by the start of the text,
// so that "10.0.0.1z" is in 10.0.0.0/8, and SQLite takes any text to be greater than any number.
func (e peerEvent) isMalformed() bool {
	for name, value := range e.Fields {
		var err error
		switch {
		case strings.HasSuffix(name, "_h") || strings.HasSuffix(name, "Ip"):
			_, err = netip.ParseAddr(value)
		case strings.HasSuffix(name, "Id"):
			_, err = strconv.Atoi(value)
		}
		if err != nil {
			return true
		}
	}
	return false
}

func TestPublishedRulesMatchWhatPySigmaDoes(t *testing.T) {
	t.Parallel()
	var paths []string
	for _, name := range []string{"cam-lds", "ait-lds", "lab/compromised.tar.xz", "evidenceforge/site.tar.xz"} {
		paths = append(paths, artifacttest.Sample(t, "../corpus/"+name))
	}
	compared, bothWays := compare(t, publishedRules(t), paths...)
	assert.GreaterOrEqual(t, compared, 241)
	assert.Equal(t, compared, bothWays)
}

func TestModifiersMatchWhatPySigmaDoes(t *testing.T) {
	t.Parallel()
	compared, bothWays := compare(t, "testdata/modifiers.yml")
	assert.Equal(t, 7, compared)
	assert.Equal(t, compared, bothWays)
}

// Our whole time includes hashing and parsing the logs, whereas the peer is handed the parsed events.
// Our time for matching is what the rules add to that.
func BenchmarkBesideSQLite(b *testing.B) {
	logs, rules := os.Getenv("POSTMORTEM_BENCH_LOGS"), os.Getenv("POSTMORTEM_SIGMA")
	if logs == "" || rules == "" {
		b.Skip("benchmarks/sigma_rules.py runs this")
	}
	began := time.Now()
	readLogs(b, logs, func() func(artifact.Topic, *artifact.Record) { return func(artifact.Topic, *artifact.Record) {} })
	parsing := time.Since(began).Seconds()

	began = time.Now()
	set, err := Load([]string{rules})
	require.NoError(b, err)
	var searches []*Search
	readLogs(b, logs, func() func(artifact.Topic, *artifact.Record) {
		searches = append(searches, set.NewSearch())
		return searches[len(searches)-1].See
	})
	report := set.Report(searches)
	ours := time.Since(began).Seconds()

	theirs := runPeer(b, rules, writeEvents(b, set, false, logs), 0)
	matches := 0
	for _, rule := range report.Rules {
		require.Len(b, theirs.Matches[rule.ID], rule.Matches, rule.Title)
		matches += rule.Matches
	}
	seconds := theirs.Seconds
	all := seconds["convert"] + seconds["load"] + seconds["query"]
	row := func(name string, ours, theirs float64) {
		fmt.Printf("| %s | %.2f s | %.1f s | %.1f | %d |\n", name, ours, theirs, theirs/ours, matches)
	}
	row("All of the work", ours, all)
	row("Matching alone, against the queries alone", ours-parsing, seconds["query"])
	row("All of ours, against the queries alone", ours, seconds["query"])
}
