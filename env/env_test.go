package env_test

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	w "github.com/postmortem/postmortem/worldgen"
)

// handMade gives a world of a task that is not a classic one.
func handMade(t require.TestingT, files ...w.File) *w.World {
	host, err := w.NewHost(files)
	require.NoError(t, err)
	return &w.World{Task: &w.Task{Name: "hand_made", Budget: 1000}, Host: host}
}

func text(path, content string) w.File {
	return w.File{Path: path, Mode: w.Regular | 0o644, Text: content, Size: int64(len(content))}
}

func play(world *w.World, options env.Options, actions ...env.Action) (results []env.Result) {
	episode, _ := env.Start(world, options)
	results = make([]env.Result, len(actions))
	for i, action := range actions {
		episode, results[i] = episode.Step(world, action)
	}
	return results
}

func once(t require.TestingT, world *w.World, action env.Action) env.Result {
	result := play(world, env.Defaults(world.Task), action)[0]
	require.True(t, utf8.ValidString(result.View+result.Log+result.Error))
	require.LessOrEqual(t, utf8.RuneCountInString(result.View), 1000)
	return result
}

var (
	awkwardText = rapid.Custom(func(t *rapid.T) string {
		pieces := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "A", "b", "é", "É", "─", "😀", "\n", " ", "[EOF in 0 chars]", "ab"}), 0, 40).Draw(t, "pieces")
		return strings.Repeat(strings.Join(pieces, ""), rapid.IntRange(1, 60).Draw(t, "repeats"))
	})
	awkwardPath = rapid.SampledFrom([]string{"/f", "/" + strings.Repeat("é", 1000), "/two\nlines"})
	readFrame   = regexp.MustCompile(`(?s)^READ [^\n]+ \[offset=(\d+), \+(\d+) chars\]\n─{60}\n(.*)\n─{60}\n\[EOF in (\d+) chars\]$`)
)

func TestPagingIsLosslessForAnyTextAndPath(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		content, path := awkwardText.Draw(t, "content"), awkwardPath.Draw(t, "path")
		world := handMade(t, text(path, content))
		// An offset inside a character moves back to its start.
		start := rapid.IntRange(0, len(content)).Draw(t, "start")
		offset, got := start, ""
		for left := -1; left != 0; {
			parts := readFrame.FindStringSubmatch(once(t, world, env.Action{Kind: env.Read, Path: path, Offset: int64(offset)}).View)
			require.NotNil(t, parts)
			at, _ := strconv.Atoi(parts[1])
			length, _ := strconv.Atoi(parts[2])
			left, _ = strconv.Atoi(parts[4])
			require.Len(t, parts[3], length)
			require.True(t, length > 0 || left == 0)
			offset, got = at+length, got+parts[3]
		}
		for start < len(content) && !utf8.RuneStart(content[start]) {
			start--
		}
		require.Equal(t, content[start:], got)
	})
}

func TestSearchFindsWhatALowerCaseCopyWould(t *testing.T) {
	entry := regexp.MustCompile(`(?m)^  offset=(\d+): `)
	rapid.Check(t, func(t *rapid.T) {
		content, path := awkwardText.Draw(t, "content"), awkwardPath.Draw(t, "path")
		query := rapid.SampledFrom([]string{"a", "AB", "aa", "ba", "a b", "a ", "É", "aé", "😀", "eof", strings.Repeat("A", 170)}).Draw(t, "query")
		world := handMade(t, text(path, content))
		var expected, listed []string
		offset := 0
		for line := range strings.Lines(content) {
			if strings.Contains(strings.ToLower(line), strings.ToLower(query)) {
				expected = append(expected, strconv.Itoa(offset))
			}
			offset += len(line)
		}
		for more := true; more; {
			view := once(t, world, env.Action{Kind: env.Search, Query: query, Path: path, Offset: int64(len(listed))}).View
			for _, match := range entry.FindAllStringSubmatch(view, -1) {
				listed = append(listed, match[1])
			}
			more = strings.Contains(view, " more; continue at offset="+strconv.Itoa(len(listed)))
		}
		require.Equal(t, expected, listed)
		if hits := strings.Count(strings.ToLower(content), strings.ToLower(query)); hits > 0 {
			require.Contains(t, once(t, world, env.Action{Kind: env.Search, Query: query}).View, fmt.Sprintf("  hits=%d  ", hits))
		}
	})
}

func TestSearchKnowsEveryCaseOfALetter(t *testing.T) {
	world := handMade(t, text("/f", "ΟΔΟΣ οδος οδοσ Привет\n"))
	for query, hits := range map[string]string{"σ": "hits=3", "οδος": "hits=3", "пРИВЕТ": "hits=1"} {
		assert.Contains(t, once(t, world, env.Action{Kind: env.Search, Query: query}).View, hits)
	}
}

func TestAFileIsOpenedAndCitedByAnyOfItsNames(t *testing.T) {
	world := handMade(t, text("/usr/bin/tool", "x"), text("/tmp/.. /hidden ", "eve"), w.File{Path: "/bin", Mode: w.Symlink, LinkTarget: "usr/bin"})
	world.Truth.Facts = []w.Fact{
		{ID: "A", Weight: 0.5, Type: w.PathToFile, Values: []string{"/usr/bin/tool"}, Artifacts: []string{"/usr/bin/tool"}},
		{ID: "B", Weight: 0.5, Type: w.UserAccount, Values: []string{"eve"}, Artifacts: []string{"/tmp/.. /hidden "}},
	}
	results := play(world, env.Defaults(world.Task),
		env.Action{Kind: env.Read, Path: " /bin/tool\n"},
		env.Action{Kind: env.Read, Path: "/tmp/.. /hidden "},
		env.Action{Kind: env.SubmitCase, Pivots: []grader.Pivot{
			{Artifact: "/bin/tool", IOC: "/bin/tool", Type: w.PathToFile}, {Artifact: "/tmp/.. /hidden ", IOC: "eve", Type: w.UserAccount},
		}},
	)
	assert.InDelta(t, 1, results[2].Report.Score, 0)
}

// A failure here means that a released task's views, rewards or scores changed. Add a task version instead.
func TestGoldenTranscripts(t *testing.T) {
	golden := map[string]string{
		"noisy_entry@1":          "d15879eee99d26faaefaba30883598e41a648e55a69027033b19186a6ce5a040",
		"stealthy_persistence@1": "fa9d923586f62eaf8471fdaad9e9e6d51fd610b094db135f4843d381750fd298",
		"timestomp_proxy@1":      "3f6663352fc4c350002152eeec75f770d7d70093c5b5d5e3d4d02253e934474f",
		"intrusion_easy@1":       "39a54e8656c244ffb8c5a6773a385d2b0eb84171c0e4643095ab200dcd4568e6",
		"intrusion_medium@1":     "fe060ae269dd5bed804342498d5aefc0853f6e13455215db1b250920a701b965",
		"intrusion_hard@1":       "55ae6211620e8a8ddafce4930b8aa1f7d4d561ac7420df7f285dd9caf05da6b9",
	}
	for name := range golden {
		task, err := w.FindTask(name)
		require.NoError(t, err)
		world, err := w.Generate(w.ID{Task: task, Split: w.Train})
		require.NoError(t, err)
		transcript := sha256.New()
		for _, options := range []env.Options{{}, {Rules: grader.Strict, Feedback: env.Dense}, {Feedback: env.Terminal}} {
			options, err := options.For(task)
			require.NoError(t, err)
			_, first := env.Start(world, options)
			require.LessOrEqual(t, utf8.RuneCountInString(first.View), 1000)
			results := []env.Result{first}
			// Every subset of the first facts is looked at and submitted.
			for subset := range 1 << 6 {
				actions := []env.Action{{Kind: env.Search, Query: "ssh"}, {Kind: env.Read, Path: "/"}, {}}
				submission := env.Action{Kind: env.SubmitCase, Verdict: world.Truth.Verdict}
				for i, fact := range world.Truth.Facts[:6] {
					if value, file := fact.Values[0], fact.Artifacts[0]; subset>>i&1 == 1 {
						actions = append(actions, env.Action{Kind: env.Search + env.Kind(i%3), Query: value, Path: file}, env.Action{Kind: env.Tag, Label: "l", Value: value})
						submission.Pivots = append(submission.Pivots, grader.Pivot{Artifact: file, IOC: value, Type: fact.Type})
					}
				}
				results = append(results, play(world, options, append(actions, submission)...)...)
			}
			for _, r := range results {
				fmt.Fprintln(transcript, r.View, r.Log, r.Error, r.Reward, r.Remaining)
				if r.Report != nil {
					fmt.Fprintln(transcript, r.Report.Score, r.Report.Penalties, r.Report.Bonuses)
				}
			}
		}
		assert.Equal(t, golden[task.String()], fmt.Sprintf("%x", transcript.Sum(nil)), task)
	}
}

func TestALongMatchingLineIsShownAroundItsHit(t *testing.T) {
	world := handMade(t, text("/f", strings.Repeat("x", 5000)+"needle"+strings.Repeat("y", 5000)))
	assert.Regexp(t, `offset=0: …x+needley+…$`, once(t, world, env.Action{Kind: env.Search, Query: "needle", Path: "/f"}).View)
}

func TestInspectTellsMoreBeyondTheClassicTasks(t *testing.T) {
	program := text("/usr/bin/tool", "its strings")
	program.Binary, program.Capabilities, program.BirthTime = "abc", "cap_net_raw=ep", 1e9
	world := handMade(t, program, w.File{Path: "/bin", Mode: w.Symlink | 0o777, LinkTarget: "usr/bin"})
	assert.Contains(t, once(t, world, env.Action{Kind: env.Inspect, Path: "/bin/tool"}).View, "\nbirth_time: 1970-01-01T00:00:01Z"+
		"\nsha256: ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad\nmd5: 900150983cd24fb0d6963f7d28e17f72\ncapabilities: cap_net_raw=ep")
	assert.Equal(t, "usr/bin", once(t, world, env.Action{Kind: env.Inspect, Path: "/bin"}).Metadata.LinkTarget)
	assert.Contains(t, once(t, world, env.Action{Kind: env.Read, Path: "/bin/tool"}).View, "its strings")
}

func TestBeyondTheClassicTasksDenseFeedbackPaysOnlyForDiscovery(t *testing.T) {
	world := handMade(t, text("/log", "eve\n"), text("/wtmp", "eve\nmallory\n"))
	node := func(name string, artifacts ...string) w.Fact {
		return w.Fact{ID: name, Weight: 0.5, Type: w.UserAccount, Values: []string{name}, Artifacts: artifacts}
	}
	world.Truth.Facts = []w.Fact{node("eve", "/log", "/wtmp"), node("mallory", "/wtmp")}
	options, err := env.Options{Feedback: env.Dense}.For(world.Task)
	require.NoError(t, err)
	var rewards []float64
	for _, result := range play(world, options,
		env.Action{Kind: env.Search, Query: "eve"},
		env.Action{Kind: env.Search, Query: "nobody", Path: "/log"},
		env.Action{Kind: env.Search, Query: "eve", Path: "/log"},
		env.Action{Kind: env.Read, Path: "/wtmp"},
		env.Action{Kind: env.Tag, Label: "who", Value: "eve"},
		env.Action{Kind: env.SubmitCase, Pivots: []grader.Pivot{{Artifact: "/log", IOC: "eve", Type: w.UserAccount}}},
	) {
		rewards = append(rewards, result.Reward)
	}
	assert.Equal(t, []float64{0, 0, 0.1, 0.1, 0, 0.5}, rewards)

	_, err = env.Options{Rules: grader.Classic}.For(world.Task)
	assert.ErrorContains(t, err, "classic tasks only")
}

func drawPlay(t *rapid.T) (*w.World, []env.Action) {
	world, err := w.Generate(w.ID{Task: rapid.SampledFrom(oneHostTasks()).Draw(t, "task"), Split: w.Train, Seed: rapid.Int64Min(0).Draw(t, "seed")})
	require.NoError(t, err)
	var telling []string
	for _, fact := range world.Truth.Facts[:4] {
		telling = append(telling, fact.Values[0], fact.Artifacts[0])
	}
	value := rapid.OneOf(rapid.SampledFrom(telling), rapid.String(), awkwardText)
	return world, rapid.SliceOfN(rapid.Custom(func(t *rapid.T) env.Action {
		return env.Action{
			Kind:  rapid.SampledFrom([]env.Kind{env.Malformed, env.Search, env.Inspect, env.Read, env.Tag}).Draw(t, "kind"),
			Query: value.Draw(t, "query"), Path: value.Draw(t, "path"), Label: value.Draw(t, "label"), Value: value.Draw(t, "value"),
			Offset: rapid.Int64Range(-1, 2).Draw(t, "offset"),
		}
	}), 1, 20).Draw(t, "actions")
}

func TestTerminalFeedbackIsTheSameWithoutATruth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		world, actions := drawPlay(t)
		blind := *world
		blind.Truth = w.Truth{}
		options := env.Options{Rules: grader.Strict, Feedback: env.Terminal}
		require.Equal(t, play(&blind, options, actions...), play(world, options, actions...))
	})
}

func TestAStepLeavesEarlierEpisodesAsTheyWere(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		world, actions := drawPlay(t)
		options := env.Options{Rules: grader.Strict, Feedback: env.Dense}
		episode, _ := env.Start(world, options)
		for i, action := range actions {
			next, result := episode.Step(world, action)
			episode.Step(world, actions[len(actions)-1-i]) // a step that lost a race
			require.Equal(t, env.Resume(world, options, actions[:i+1]), next)
			require.True(t, result.Reward >= -0.45 && result.Reward <= 0.95)
			require.LessOrEqual(t, utf8.RuneCountInString(result.View), 1000)
			episode = next
		}
	})
}

func BenchmarkStep(b *testing.B) {
	world, err := w.Generate(w.ID{Task: w.Tasks()[0], Split: w.Train})
	require.NoError(b, err)
	episode, _ := env.Start(world, env.Defaults(world.Task))
	address := world.Truth.Facts[0]
	for _, action := range []env.Action{
		{Kind: env.Search, Query: "Failed password"},
		{Kind: env.Inspect, Path: "/usr/bin/login"},
		{Kind: env.Read, Path: "/var/log/auth.log", Offset: 2000},
		{Kind: env.Tag, Label: "source", Value: address.Values[0]},
		{Kind: env.SubmitCase, Pivots: []grader.Pivot{{Artifact: address.Artifacts[0], IOC: address.Values[0], Type: address.Type}}},
	} {
		b.Run(action.Kind.String(), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				episode.Step(world, action)
			}
		})
	}
}

// oneHostTasks leaves out the breach tasks, which have tests of their own.
func oneHostTasks() []*w.Task {
	return slices.DeleteFunc(w.Tasks(), func(task *w.Task) bool { return task.Behaviour().AsksRemedies })
}
