package solution_test

import (
	"encoding/base64"
	"encoding/hex"
	"flag"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/proving/solution"
	"github.com/postmortem/postmortem/worldgen"
)

var seeds = flag.Int64("seeds", 50, "worlds to solve per task and split")

// checklist is what a solution may ask for without having seen it, the same in every world.
var checklist = []string{"", "Accepted", ".bash_history", "Failed password", "/var/spool/cron/crontabs", "/usr/bin"}

func TestEverySolutionIsHonestAndScoresFullMarksWithinSeventyPercentOfTheBudget(t *testing.T) {
	for _, task := range worldgen.Tasks() {
		if _, isASite := siteSamples[task.Name]; isASite {
			continue
		}
		t.Run(task.Name, func(t *testing.T) {
			t.Parallel()
			longest := 0
			for _, split := range task.Splits() {
				for seed := range *seeds {
					world, err := worldgen.Generate(worldgen.ID{Task: task, Split: split, Seed: seed, Curriculum: curriculumFor(t, task, split, seed)})
					require.NoError(t, err)
					require.NoError(t, grader.Validate(&world.Truth, grader.Strict), "%s seed %d", split, seed)
					solved, err := solution.Solve(world)
					require.NoError(t, err, split)
					actions := actionsOf(solved)
					score, err := replayHonestly(world, actions)
					assert.True(t, score == 1 && err == nil, "%s seed %d scores %v: %v", split, seed, score, err)
					assert.LessOrEqual(t, 10*len(actions), 7*task.Budget, "%s seed %d", split, seed)
					balanced := env.Resume(world, env.Options{Rules: grader.Balanced, Feedback: env.Terminal}, actions).Grade()
					assert.InDelta(t, 1, balanced.Score, 0, "%s seed %d under the balanced rules: %v", split, seed, balanced.Breakdown)
					assertLookAlikesAreCleared(t, world, solved)
					longest = max(longest, len(actions))
				}
			}
			t.Logf("the longest solution has %d of %d actions", longest, task.Budget)
		})
	}
}

// The validation split goes through the techniques in turn, so that rare ones meet their own twins.
func curriculumFor(t *testing.T, task *worldgen.Task, split worldgen.Split, seed int64) worldgen.Curriculum {
	if task.Classic || split != worldgen.Validation {
		return ""
	}
	all := worldgen.Techniques()
	curriculum, err := worldgen.NewCurriculum([]string{all[int(seed)%len(all)].Name})
	require.NoError(t, err)
	return curriculum
}

// A solution that saw a look-alike change between two of the intruder's files, minutes apart, must
// also have seen an administrator's history.
func assertLookAlikesAreCleared(t *testing.T, world *worldgen.World, solved *solution.Solution) {
	roles := map[string]worldgen.Role{}
	for _, fact := range world.Truth.Facts {
		roles[fact.Values[0]] = fact.Role
	}
	is := func(line []string, role worldgen.Role) bool {
		got, known := roles[line[2]]
		return known && got == role
	}
	for _, step := range solved.Steps {
		lines := regexp.MustCompile(`(?m)(\S{15})\S{5} m... \S+ (/\S+)$`).FindAllStringSubmatch(step.View, -1)
		for i := 2; i < len(lines); i++ {
			if is(lines[i-2], worldgen.Node) && is(lines[i-1], worldgen.Honeypot) && is(lines[i], worldgen.Node) && lines[i-2][1] == lines[i][1] {
				assert.True(t, slices.ContainsFunc(solved.Steps, func(s solution.Step) bool {
					return strings.HasSuffix(s.Action.Path, ".bash_history") || strings.Contains(s.View, "curl -fsS --create-dirs")
				}), "seed %d: %s", world.Seed, lines[i-1][2])
			}
		}
	}
}

func TestTheHonestyCheckCatchesASolutionThatKnowsTooMuch(t *testing.T) {
	task, err := worldgen.FindTask("intrusion_medium")
	require.NoError(t, err)
	world, err := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train, Seed: 1})
	require.NoError(t, err)
	solved, err := solution.Solve(world)
	require.NoError(t, err)
	actions := actionsOf(solved)
	submission := actions[len(actions)-1]

	for name, cheat := range map[string][]env.Action{
		"value":  {submission},
		"query":  {{Kind: env.Search, Query: submission.Pivots[0].IOC}},
		"path":   {{Kind: env.Read, Path: "/etc/sudoers"}},
		"offset": {{Kind: env.Read, Path: "/.case/brief.txt", Offset: 77}},
	} {
		_, err := replayHonestly(world, cheat)
		assert.ErrorContains(t, err, "unseen", name)
	}
}

func actionsOf(solved *solution.Solution) (actions []env.Action) {
	for _, step := range solved.Steps {
		actions = append(actions, step.Action)
	}
	return actions
}

// replayHonestly plays actions, and fails at the first that uses what no view has shown.
func replayHonestly(world *worldgen.World, actions []env.Action) (float64, error) {
	episode, result := env.Start(world, env.Options{Rules: grader.Strict, Feedback: env.Terminal})
	k := &knowledge{text: result.View, offsets: map[string]bool{}, pages: map[string]string{}}
	for i, action := range actions {
		asked := []string{action.Path, action.Query}
		for _, pivot := range action.Pivots {
			asked = append(asked, pivot.Artifact)
			// A classic discrepancy is two times, in a frame that the brief gives.
			asked = append(asked, strings.Split(strings.TrimPrefix(pivot.IOC, "mtime="), " vs ctime=")...)
		}
		for _, value := range asked {
			if !slices.Contains(checklist, value) && !strings.Contains(k.text, value) {
				return 0, fmt.Errorf("step %d uses the unseen %q", i+1, value)
			}
		}
		if action.Offset != 0 && !k.offsets[fmt.Sprint(action.Path, action.Offset)] {
			return 0, fmt.Errorf("step %d uses the unseen offset %d", i+1, action.Offset)
		}
		episode, result = episode.Step(world, action)
		k.learn(action, result.View)
	}
	if result.Report == nil {
		return 0, nil
	}
	return result.Report.Score, nil
}

type knowledge struct {
	text    string
	offsets map[string]bool
	// pages holds each file's windows end to end, since one may stop in the middle of a value.
	pages map[string]string
}

var (
	readView   = regexp.MustCompile(`(?s)^READ [^\n]*offset=(\d+), \+(\d+) chars\]\n─+\n(.*)\n─+\n`)
	anyOffset  = regexp.MustCompile(`offset=(\d+)`)
	encodedRun = regexp.MustCompile(`[A-Za-z0-9+/]{24,}={0,2}`)
	localZone  = regexp.MustCompile(`Collected (\d{4})-(\d\d)\S+\n.*local, UTC(\S{6})`)
	zonedTimes = map[string]*regexp.Regexp{
		time.RFC3339:                 regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:.]+[+-]\d\d:\d\d`),
		"02/Jan/2006:15:04:05 -0700": regexp.MustCompile(`\d\d/\w{3}/\d{4}:[\d:]{8} [+-]\d{4}`),
	}
	yearlessTime = regexp.MustCompile(`[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d`)
)

func (k *knowledge) learn(action env.Action, view string) {
	for _, match := range anyOffset.FindAllStringSubmatch(view, -1) {
		k.offsets[action.Path+match[1]] = true
	}
	// A view's first line only repeats what was asked.
	_, shown, _ := strings.Cut(view, "\n")
	if parts := readView.FindStringSubmatch(view); parts != nil {
		start, _ := strconv.Atoi(parts[1])
		length, _ := strconv.Atoi(parts[2])
		k.offsets[fmt.Sprint(action.Path, start+length)] = true
		k.pages[action.Path] += parts[3]
		if shown = k.pages[action.Path]; slices.Contains(checklist, action.Path) {
			shown = strings.ReplaceAll("\n"+shown, "\n", "\n"+action.Path+"/") // a folder's listing
		}
	}
	k.text += "\n" + shown

	for _, run := range encodedRun.FindAllString(shown, -1) {
		fromBase64, _ := base64.StdEncoding.DecodeString(run)
		fromHex, _ := hex.DecodeString(run)
		k.text += "\n" + string(fromBase64) + "\n" + string(fromHex)
	}
	convert := func(layout, stamp string) {
		if at, err := time.Parse(layout, stamp); err == nil {
			k.text += "\n" + at.UTC().Format(time.RFC3339)
		}
	}
	for layout, pattern := range zonedTimes {
		for _, stamp := range pattern.FindAllString(shown, -1) {
			convert(layout, stamp)
		}
	}
	for _, stamp := range yearlessTime.FindAllString(shown, -1) {
		if brief := localZone.FindStringSubmatch(k.text); brief != nil {
			year, _ := strconv.Atoi(brief[1])
			if brief[2] == "01" && strings.HasPrefix(stamp, "Dec") {
				year--
			}
			convert("2006 Jan _2 15:04:05-07:00", fmt.Sprint(year, " ", stamp, brief[3]))
		}
	}
}
