package tests

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/grpc/codes"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func (c *caller) startWithShell(task string) *episode {
	c.Helper()
	return c.startWith(&pb.ResetRequest{Task: task, Rules: strict, Shell: true})
}

func TestShellRunsACommandHoweverItIsSpelt(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWithShell("noisy_entry")
		firstLine, _, _ := strings.Cut(e.content("/etc/passwd"), "\n")
		for i, action := range []*pb.ForensicAction{
			client.Shell("head -1 /etc/passwd | tr a-z A-Z"),
			client.RawJSON(`{"action":"Shell","command":"head -1 /etc/passwd | tr a-z A-Z"}`),
			client.RawJSON(`{"tool_name":"shell","arguments":{"command":"head -1 /etc/passwd | tr a-z A-Z"}}`),
		} {
			result := e.do(action)
			assert.Empty(c, result.Error)
			assert.Contains(c, result.Observation.CurrentView, strings.ToUpper(firstLine))
			assert.EqualValues(c, 49-i, result.Observation.RemainingBudget)
			sameMessage(c, client.Shell("head -1 /etc/passwd | tr a-z A-Z"), c.site.answerKey(c.T, e.id).History[i].Action)
		}
	})
}

func TestTheShellChangesNeitherTheWorldNorAnEpisodeThatLacksIt(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		with, without := c.startWithShell("noisy_entry"), c.start("noisy_entry")
		assert.Equal(c, c.site.answerKey(c.T, without.id).Digest, c.site.answerKey(c.T, with.id).Digest)
		for text, problem := range map[string]string{
			`{"action":"Shell","command":"ls"}`:      `unknown action "Shell"; use Search, Inspect, Read, Tag or SubmitCase`,
			`{"action":"Shell","command":7}`:         `unknown action "Shell"; use Search, Inspect, Read, Tag or SubmitCase`,
			`{"tool_name":"shell"}`:                  `unknown tool "shell"; use one of search, inspect, read, tag, submit_case`,
			`{"action":"SubmitCase","command":"ls"}`: `SubmitCase needs "pivots", a list`,
		} {
			assert.Equal(c, "malformed action: "+problem, without.do(client.RawJSON(text)).Error)
		}
		assert.Empty(c, without.do(client.RawJSON(`{"action":"Read","path":"/etc/passwd","command":7}`)).Error, "an unknown key is ignored")
		typed := without.do(client.Shell("cat /etc/passwd"))
		assert.Contains(c, typed.Error, "Shell")
		assert.NotContains(c, typed.Observation.CurrentView, "root:")
	})
}

func TestABadShellActionIsAChargedStep(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e, left := c.startWithShell("noisy_entry"), int32(50)
		for text, problem := range map[string]string{
			`{"action":"Shell"}`:             "Shell needs a command",
			`{"tool_name":"shell"}`:          "Shell needs a command",
			`{"action":"Shell","command":7}`: "command must be a string",
			`{"action":"Bash"}`:              "Tag, Shell or SubmitCase",
			`{"action":"Shell","command":"` + strings.Repeat("x", 4097) + `"}`: "over the limit of 4 KiB",
		} {
			result := e.do(client.RawJSON(text))
			left--
			assert.Contains(c, result.Error, problem)
			assert.Equal(c, left, result.Observation.RemainingBudget)
		}
	})
}

func TestTheShellKeepsItsFolderAndForgetsItsVariables(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWithShell("noisy_entry")
		moved := e.do(client.Shell("cd /var/log; kept=yes")).Observation
		assert.Contains(c, moved.LastActionLog, "/var/log")
		assert.Equal(c, "/", moved.WorkingDirectory, "where the other actions' paths start")
		assert.Contains(c, e.view(client.Shell(`echo "$(pwd)[$kept]"`)), "/var/log[]")
		assert.Contains(c, c.startWithShell("noisy_entry").view(client.Shell(`echo "[$(pwd)]"`)), "[/]")
	})
}

func TestAShellViewIsCutAndAnEndlessLoopCostsOneStep(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWithShell("noisy_entry")
		require.Greater(c, len(e.content(authLog)), 4000)
		length := utf8.RuneCountInString(e.view(client.Shell("cat " + authLog + " " + authLog)))
		assert.Greater(c, length, 7000)
		assert.LessOrEqual(c, length, 8000)
		endless := e.do(client.Shell("while true; do :; done"))
		assert.NotEmpty(c, endless.Error)
		assert.EqualValues(c, 48, endless.Observation.RemainingBudget)
		assert.Contains(c, e.view(client.Shell("echo $((6 * 7))")), "42")
	})
}

func TestARetryMustRepeatTheCommandAndTheShellOption(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.startWith(&pb.ResetRequest{Shell: true, RequestId: "once"})
		assert.Equal(c, e.id, c.startWith(&pb.ResetRequest{Shell: true, RequestId: "once"}).id)
		_, err := c.reset(&pb.ResetRequest{RequestId: "once"})
		c.refuses(err, codes.Aborted, "a different reset")

		first := e.do(client.Shell("cd var; pwd"))
		again, err := e.tryAt(0, client.RawJSON(`{"action":"Shell","command":"cd var; pwd"}`))
		require.NoError(c, err)
		sameMessage(c, first, again)
		_, err = e.tryAt(0, client.Shell("cd etc; pwd"))
		c.refuses(err, codes.Aborted, "a different action")
	})
}

func TestAPackIsSolvedWithTheShellAlone(t *testing.T) {
	t.Parallel()
	configured(t, withPacks(t, firstPacks), func(c *caller) {
		e := c.startWithShell("shop01")
		assert.Contains(c, e.view(client.Shell("grep -r 'Accepted password' /var/log")), "203.0.113.47")
		nodes := slices.DeleteFunc(slices.Sorted(maps.Keys(e.truth.Nodes)), func(id string) bool { return e.truth.Nodes[id].IsHoneypot })
		for _, pivot := range e.pivots(nodes...) {
			e.do(client.Shell("stat " + pivot.Artifact))
		}
		exactly(c, 1, e.submit(nodes...).Report.Score)

		blind := c.startWithShell("shop01")
		blind.do(client.Shell("echo /var/log/*"))
		exactly(c, 0, blind.submit(nodes...).Report.Score, "naming a file does not open it")
	})
}
