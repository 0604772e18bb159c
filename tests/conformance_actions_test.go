package tests

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/client"
	pb "github.com/postmortem/postmortem/gen/go/postmortem/v1"
)

func TestTheFirstViewSaysWhatToReportAndGivesNothingAway(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for _, task := range classicTasks {
			e := c.startWith(&pb.ResetRequest{Task: task, Rules: strict})
			seen := e.first.Observation
			sameMessage(c, &pb.StepResult{Observation: &pb.ForensicObs{
				CurrentView: seen.CurrentView, WorkingDirectory: "/", RemainingBudget: 50, LastActionLog: "Episode started.",
			}}, e.first)
			assert.LessOrEqual(c, utf8.RuneCountInString(seen.CurrentView), 1000)
			assert.Contains(c, seen.CurrentView, "up to 12 further true facts")
			for _, node := range e.truth.Nodes {
				assert.NotContains(c, seen.CurrentView, node.ExpectedIoc)
				assert.NotContains(c, seen.CurrentView, node.RequiredArtifact)
				if !node.IsHoneypot {
					assert.Contains(c, seen.CurrentView, strings.TrimPrefix(node.Type.String(), "IOC_TYPE_"))
				}
			}
		}
	})
}

func TestSearchRanksFilesByHitsPerLineAndShowsNoContent(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		view := e.view(client.Search("cUrL"))
		rows := regexp.MustCompile(`(?m)^  (\S+)  hits=(\d+)  relevance=(\d\.\d{3})$`).FindAllStringSubmatch(view, -1)
		require.Greater(c, len(rows), 3)
		assert.Equal(c, len(rows)+1, strings.Count(view, "\n"), "a header, a blank line and the rows, nothing more")
		for i, row := range rows {
			content := e.content(row[1])
			hits := strings.Count(strings.ToLower(content), "curl")
			relevance, _ := strconv.ParseFloat(row[3], 64)
			assert.Equal(c, strconv.Itoa(hits), row[2])
			assert.InDelta(c, min(float64(hits)/float64(strings.Count(content, "\n")), 1), relevance, 0.000501)
			if i > 0 {
				assert.True(c, rows[i-1][3] > row[3] || rows[i-1][3] == row[3] && rows[i-1][1] < row[1], view)
			}
		}
		assert.Equal(c, `SEARCH "c.rl": 0 results.`, e.view(client.Search("c.rl")), "the query is literal")
	})
}

func TestSearchInAFolderLooksNowhereElse(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		view := c.start("noisy_entry").view(client.SearchIn("/var/log/nginx/", "curl", 0))
		assert.Regexp(c, `^SEARCH "curl" in /var/log/nginx: 1 file\(s\) matched\.\n\n  /var/log/nginx/access\.log  hits=\d+  relevance=[\d.]+$`, view)
	})
}

func TestSearchInAFileListsEveryMatchingLinesOffsetAcrossPages(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		var expected, listed []string
		offset := 0
		for line := range strings.Lines(e.content(authLog)) {
			if strings.Contains(line, "sshd") {
				expected = append(expected, fmt.Sprint("  offset=", offset))
			}
			offset += len(line)
		}
		pages := 0
		for len(listed) < len(expected) {
			view := e.view(client.SearchIn(authLog, "SSHD", int64(len(listed))))
			listed, pages = append(listed, regexp.MustCompile(`(?m)^  offset=\d+$`).FindAllString(view, -1)...), pages+1
			require.Less(c, pages, 10)
			if left := len(expected) - len(listed); left > 0 {
				assert.Contains(c, view, fmt.Sprintf("[%d more; continue at offset=%d]", left, len(listed)))
			}
		}
		assert.Equal(c, expected, listed)
		assert.Greater(c, pages, 1)
	})
}

func TestInspectGivesTheSameMetadataInTheViewAndTheField(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("timestomp_proxy")
		seen := e.do(client.Inspect("/usr/bin/sudo")).Observation
		m := seen.ArtifactMetadata
		assert.Equal(c, fmt.Sprintf("INSPECT /usr/bin/sudo\nsize: %d\npermissions: -rwsr-xr-x\nuid: 0\ngid: 0\nmtime: %s\natime: %s\nctime: %s",
			m.Size, m.Mtime, m.Atime, m.Ctime), seen.CurrentView)
		assert.Regexp(c, `^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ$`, m.Mtime)
		assert.Empty(c, m.Sha256+m.Md5+m.BirthTime)
	})
}

func TestMetadataComesOnlyWithInspectOrTheReadOfAFile(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		for action, expected := range map[*pb.ForensicAction]bool{
			client.Inspect("/etc/passwd"): true, client.Inspect("/etc"): true, client.Read("/etc/passwd", 0): true,
			client.Read("/etc", 0): false, client.Search("root"): false, client.Tag("a", "b"): false, client.Inspect("/nope"): false,
		} {
			assert.Equal(c, expected, e.do(action).Observation.ArtifactMetadata != nil, action)
		}
	})
}

func TestReadingOnAtOffsetPlusLengthLosesAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	frame := regexp.MustCompile(`(?s)^READ /var/log/auth\.log \[offset=(\d+), \+(\d+) chars\]\n─{60}\n(.*)\n─{60}\n\[EOF in (\d+) chars\]$`)
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		whole, got := e.content(authLog), ""
		for len(got) < len(whole) {
			view := e.view(client.Read(authLog, int64(len(got))))
			parts := frame.FindStringSubmatch(view)
			require.NotNil(c, parts, view)
			assert.LessOrEqual(c, utf8.RuneCountInString(view), 1000)
			assert.Equal(c, fmt.Sprint(len(got), len(parts[3]), len(whole)-len(got)-len(parts[3])), parts[1]+" "+parts[2]+" "+parts[4])
			got += parts[3]
		}
		assert.Equal(c, whole, got)
	})
}

func TestReadListsAFolderHoweverItsPathIsSpelt(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		for _, path := range []string{"/var/log", "var/log/", " /../var//./log "} {
			assert.Contains(c, e.view(client.Read(path, 0)), "─\nauth.log\ndpkg.log\nnginx/\nsyslog\n\n─")
		}
	})
}

func TestTagsAccumulateAndALabelKeepsItsLatestValue(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		e := c.start("noisy_entry")
		e.do(client.Tag("a", "1"))
		e.do(client.Tag("b", "<é>"))
		e.do(client.Tag("a", "3"))
		assert.Equal(c, map[string]string{"a": "3", "b": "<é>"}, e.do(client.Search("x")).Observation.TaggedEvidence)
	})
}

func TestRawJSONIsTheSameAsTheTypedAction(t *testing.T) {
	t.Parallel()
	onEveryTransport(t, func(c *caller) {
		for text, typed := range map[string]*pb.ForensicAction{
			`{"action":"Search","query":"ssh","path":"/var","offset":1}`:                         client.SearchIn("/var", "ssh", 1),
			`{"action":"Read","path":"/etc/passwd","offset":"7","query":null,"thought":{"a":1}}`: client.Read("/etc/passwd", 7),
			`{"action":"Read","path":"/etc/passwd","offset":7.0}`:                                client.Read("/etc/passwd", 7),
			`{"action":"Read","path":"/etc/passwd","offset":-3}`:                                 client.Read("/etc/passwd", 0),
			`{"action":"Inspect","path":"/nope","path":"/etc/passwd"}`:                           client.Inspect("/etc/passwd"),
			`{"action":"Tag","label":"\ud83d\ude00","value":"v"}`:                                client.Tag("😀", "v"),
			`{"tool_name":"read","arguments":{"path":"/etc","action":"Tag"}}`:                    client.Read("/etc", 0),
			`{"action":"SubmitCase"}`:                                                            client.SubmitCase(compromised),
		} {
			result := c.start("noisy_entry").do(client.RawJSON(text))
			assert.Empty(c, result.Error)
			sameMessage(c, c.start("noisy_entry").do(typed), result)
		}
	})
}

func TestABadActionIsChargedAndItsCauseNamed(t *testing.T) {
	t.Parallel()
	long := strings.Repeat("x", 4097)
	pivot := &pb.ForensicPivot{Artifact: "a", Ioc: "b", Type: pb.IOCType_IOC_TYPE_FILE_HASH}
	tooMany := make([]*pb.ForensicPivot, 257)
	for i := range tooMany {
		tooMany[i] = pivot
	}
	onEveryTransport(t, func(c *caller) {
		e, steps := c.start("noisy_entry"), int32(0)
		for action, cause := range map[*pb.ForensicAction]string{
			client.RawJSON(`{"action":"Dance"}`):                                                        `unknown action "Dance"; use Search, Inspect`,
			client.RawJSON(`{}`):                                                                        `the key "action" is missing`,
			client.RawJSON(`{"action":"SubmitCase","pivot":[]}`):                                        `needs "pivots"`,
			client.RawJSON(`{"tool_name":"dance"}`):                                                     `unknown tool "dance"; use one of search`,
			client.RawJSON(`["Search"]`):                                                                "must be an object",
			client.RawJSON(`{"action":"Read","path":7}`):                                                "path must be a string",
			client.RawJSON(`{"action":"Read","path":"/","offset":1.5}`):                                 "offset must be a whole number",
			client.RawJSON(`{"action":"Search","query":"\ud800"}`):                                      "lone surrogate",
			client.RawJSON(`{"action":"SubmitCase","pivots":[{}]}`):                                     "pivots[0] needs an artifact, an ioc and a type",
			client.RawJSON(`{"action":"SubmitCase","pivots":[3]}`):                                      "pivots[0] must be an object",
			client.RawJSON(`{"action":"SubmitCase","verdict":"maybe"}`):                                 "use one of compromised, clean",
			client.RawJSON(`{"action":"SubmitCase","pivots":[{"artifact":"a","ioc":"b","type":"IP"}]}`): "use one of NETWORK_IP",
			client.SubmitCase(compromised, &pb.ForensicPivot{Artifact: "a", Ioc: "b"}):                  "pivots[0] needs a",
			client.SubmitCase(compromised, &pb.ForensicPivot{Reason: long, Type: pivot.Type}):           "pivots[0].reason is 4097 bytes",
			client.SubmitCase(compromised, tooMany...):                                                  "over the limit of 256",
			client.Search("  "):              "Search needs a query",
			client.Read("", 0):               "Read needs a path",
			client.Tag("label", ""):          "Tag needs a label and a value",
			client.Tag("label", long):        "over the limit of 4 KiB",
			client.Inspect("/nope"):          "no such file: /nope",
			client.Read(authLog, 1<<62):      "past the end",
			client.SearchIn("", "ssh", 1000): "past the end",
		} {
			result := e.do(action)
			steps++
			assert.Contains(c, result.Error, cause)
			assert.Contains(c, result.Observation.CurrentView, cause)
			exactly(c, -0.05, result.Reward)
			assert.Equal(c, 50-steps, result.Observation.RemainingBudget)
			assert.Empty(c, result.Observation.TaggedEvidence)
			require.False(c, result.Done)
		}
		assert.Empty(c, e.do(client.Tag("label", long[1:])).Error, "the limits themselves are allowed")
		assert.True(c, e.do(client.SubmitCase(compromised, tooMany[1:]...)).Done)
	})
}
