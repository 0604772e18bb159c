package env_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/env"
	"github.com/postmortem/postmortem/grader"
	"github.com/postmortem/postmortem/internal/shell"
	w "github.com/postmortem/postmortem/worldgen"
)

var withShell = env.Options{Rules: grader.Strict, Feedback: env.Terminal, Shell: true}

func typed(line string) env.Action { return env.Action{Kind: env.Shell, Command: line} }

func runShell(world *w.World, line string) env.Result { return play(world, withShell, typed(line))[0] }

type recording struct {
	world    *w.World
	commands []string
}

// recordings are kept as TASK-SEED.sh.
func recordings(t testing.TB) (all []recording) {
	names, err := filepath.Glob("testdata/shell/*.sh")
	require.NoError(t, err)
	require.NotEmpty(t, names)
	for _, name := range names {
		taskName, digits, _ := strings.Cut(strings.TrimSuffix(filepath.Base(name), ".sh"), "-")
		task, err := w.FindTask(taskName + "@1")
		require.NoError(t, err)
		seed, err := strconv.ParseInt(digits, 10, 64)
		require.NoError(t, err)
		world, err := w.Generate(w.ID{Task: task, Split: w.Train, Seed: seed})
		require.NoError(t, err)
		content, err := os.ReadFile(name)
		require.NoError(t, err)
		all = append(all, recording{world, strings.Split(strings.TrimSpace(string(content)), "\n# ---\n")})
	}
	return all
}

func TestTheShellIsOptIn(t *testing.T) {
	for _, task := range oneHostTasks() {
		world := firstWorld(t, task.String())
		_, without := env.Start(world, env.Defaults(task))
		_, with := env.Start(world, withShell)
		assert.NotContains(t, without.View, "Shell")
		assert.Contains(t, with.View, "Shell(command)")
		assert.Contains(t, once(t, world, typed("ls")).Error, "this task has no Shell")
		assert.Contains(t, runShell(world, "ls /").View, "etc\n")
	}
}

func TestAViewSaysWhatItCannotShow(t *testing.T) {
	world := handMade(t, text("/log", strings.Repeat("0123456789é\n", 1000)), text("/long", strings.Repeat("é", 9000)))
	for line, want := range map[string]string{
		"true":                      `^\[no output\]$`,
		"grep x /log":               `^\[exit status 1\]$`,
		"echo a; cat /none; echo b": `^a\ncat: /none: No such file or directory\nb\n$`,
		`printf 'a\0\33\377b'`:      `^a\.\.\.b$`,
		"cat /log":                  `^(0123456789é\n){576}\[cut: 424 more line\(s\), 5512 bytes; [^\n]*\]$`,
		"cat /long":                 `^é{1000}é*\n\[cut: 0 more line\(s\), 10500 bytes`,
		"cat /log /none":            `\n\[among what was cut: cat: /none: No such file or directory\]\n\[exit status 1\]$`,
		"echo a; yes >/dev/null":    `^a\n\[ERROR: stopped: the command went past its limit of work`,
		"echo 'open":                `^\[ERROR: the command cannot be parsed: 1:6: `,
	} {
		result := runShell(world, line)
		assert.Regexp(t, want, result.View, line)
		assert.Equal(t, strings.Contains(want, "ERROR"), result.Error != "", line)
		assert.Equal(t, 999, result.Remaining, "every command is charged")
	}
}

func TestTheWorkingDirectoryIsKeptAndVariablesAreNot(t *testing.T) {
	world := handMade(t, text("/var/log/a", "in a\n"))
	results := play(world, withShell, typed("cd /var/log; x=1"), typed("cat a; echo [$x]; (cd /)"), typed("cd ..; while :; do :; done"), typed("pwd"))
	assert.Equal(t, "in a\n[]\n", results[1].View)
	assert.Contains(t, results[1].Log, "/var/log")
	assert.Equal(t, "/var\n", results[3].View)
}

func TestWhatACommandOpensMayBeCited(t *testing.T) {
	world := handMade(t, text("/var/log/auth", "from 192.0.2.7\n"), text("/var/log/other", "quiet\n"))
	world.Truth.Facts = []w.Fact{{ID: "A", Weight: 1, Type: w.NetworkIP, Values: []string{"192.0.2.7"}, Artifacts: []string{"/var/log/auth"}}}
	submit := env.Action{Kind: env.SubmitCase, Pivots: []grader.Pivot{{Artifact: "/var/log/auth", IOC: "192.0.2.7", Type: w.NetworkIP}}}
	dense := env.Options{Rules: grader.Strict, Feedback: env.Dense, Shell: true}
	for _, row := range []struct {
		line          string
		score, reward float64
	}{
		{"cat /var/log/auth", 1, 0.2},
		{"cd /var/log && grep -o '192[0-9.]*' auth | sort", 1, 0.2},
		{"grep -r from /", 1, 0},
		{"cat /var/log/*", 1, 0},
		{"x=$(< /var/log/auth); echo $x", 1, 0},
		{"find / -type f", 1, 0},
		{"grep -r quiet /", 0, 0},
		{"find / -type f | wc -l", 0, 0},
		{"echo /var/log/auth", 0, 0},
	} {
		results := play(world, dense, typed(row.line), typed(row.line), submit)
		assert.Equal(t, [3]float64{row.reward, 0, row.score}, [3]float64{results[0].Reward, results[1].Reward, results[2].Report.Score}, row.line)
	}
}

func TestAProgramThatCouldNotRunIsNeverTakenForOneThatFoundNothing(t *testing.T) {
	world := firstWorld(t, "intrusion_easy")
	for line, want := range map[string]string{
		"getent passwd 2>/dev/null | wc -l":         `^0\n\[not shown: bash: getent: command not found\]$`,
		`grep -c '\(a\)\1' /etc/passwd 2>/dev/null`: `^\[not shown: grep: back-references`,
		"grep -c x /none 2>/dev/null":               `^\[exit status 2\]$`,
		"getent passwd":                             `zmore\n\[exit status 127\]$`,
	} {
		assert.Regexp(t, want, runShell(world, line).View, line)
	}
}

func TestSearchesForLongRunsFitTheLimits(t *testing.T) {
	world := firstWorld(t, "intrusion_hard")
	for _, line := range []string{"grep -rlE '.{300,}' /", "grep -rhoE '[A-Za-z0-9+/]{200,}' / | wc -l", "grep -rcE '^.{1000,}' /var/log"} {
		assert.Empty(t, runShell(world, line).Error, line)
	}
}

func TestOfRealEvidenceFiltersGetOnlyTheMaskedText(t *testing.T) {
	shadow := text("/etc/shadow", "root:[masked]:1\n")
	shadow.Binary = strings.Repeat("root:$6$secret:1\n", 99)
	world := firstWorld(t, "intrusion_easy")
	var err error
	world.Host, err = w.NewHost([]w.File{shadow})
	require.NoError(t, err)
	pack := asPack(t, world)
	for _, name := range shell.Programs() {
		for _, line := range []string{name + " /etc/shadow", name + " . /etc/shadow", name + " </etc/shadow", name + " /etc/shadow /dev/null"} {
			if name != "yes" {
				assert.NotRegexp(t, "secret|terces|c2VjcmV0|NlY3Jl|zZWNyZX", runShell(pack, line).View, line)
			}
		}
	}
	assert.Equal(t, fmt.Sprintf("%x  /etc/shadow\n", sha256.Sum256([]byte(shadow.Binary))), runShell(pack, "sha256sum /etc/shadow").View)
}

// FuzzShell wants of any command a view that fits, no fault, and the same result on a replay.
func FuzzShell(f *testing.F) {
	for _, recording := range recordings(f) {
		for _, line := range recording.commands {
			f.Add(line)
		}
	}
	f.Add("() a b")
	f.Add("awk '0x{}'")
	task, err := w.FindTask("intrusion_easy@1")
	require.NoError(f, err)
	world, err := w.Generate(w.ID{Task: task, Split: w.Train})
	require.NoError(f, err)
	f.Fuzz(func(t *testing.T, line string) {
		result := runShell(world, line)
		require.NotContains(t, result.Error, shell.ErrFault.Error())
		require.True(t, utf8.ValidString(result.View+result.Log+result.Error))
		require.LessOrEqual(t, utf8.RuneCountInString(result.View), 8000)
		require.Equal(t, result, runShell(world, line))
	})
}
