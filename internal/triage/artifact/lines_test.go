package artifact_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
)

var everyLine = &artifact.Parser{Name: "lines", Parse: func(in *artifact.Input) error {
	return in.Lines(func(line artifact.Line) bool {
		return in.Emit(&artifact.Record{Offset: line.Offset, Message: line.Text})
	})
}}

func lines(t *testing.T, content string) (found []string, outcome artifact.Outcome) {
	records, outcome := artifacttest.Parse(t, everyLine, artifacttest.File(t, "log", []byte(content)), artifacttest.Clock)
	for _, r := range records {
		found = append(found, fmt.Sprint(r.Offset, ":", r.Message))
	}
	return found, outcome
}

func compressed(text string) string {
	var out bytes.Buffer
	stream := gzip.NewWriter(&out)
	_, _ = io.WriteString(stream, text)
	_ = stream.Close()
	return out.String()
}

func TestLinesAsPeopleHandThemOver(t *testing.T) {
	longest, hole := strings.Repeat("x", artifact.MaxLine), strings.Repeat("\x00", 3*artifact.MaxLine-2)
	for name, c := range map[string]struct {
		content string
		want    []string
		skipped int
	}{
		"empty":                    {"", nil, 0},
		"CRLF, BOM, blank and cut": {"\ufeffone\r\n \r\ntw", []string{"3:one", "11:tw"}, 0},
		"CR alone":                 {"one\r\rtwo\r", []string{"0:one", "5:two"}, 0},
		"a CR that a client sent":  {"one\rtwo\nthree\n", []string{"0:one\rtwo", "8:three"}, 0},
		"UTF-16":                   {"\xff\xfea\x00\r\x00\n\x00\xe9\x00", []string{"0:a", "3:é"}, 0},
		"UTF-16, big-endian":       {"\xfe\xff\x00a\x00\n\x00b", []string{"0:a", "2:b"}, 0},
		"NULs after a crash":       {"on\x00\x00\x00two\n", []string{"0:on", "5:two"}, 0},
		"megabytes of NULs":        {hole + "after\n", []string{fmt.Sprint(len(hole), ":after")}, 0},
		"the longest, compressed":  {compressed(longest + "\r\n"), []string{"0:" + longest}, 0},
		"overlong":                 {"a\n" + longest + longest + longest + "\nb", []string{"0:a", fmt.Sprint(3*len(longest)+3, ":b")}, 1},
		"overlong until a NUL":     {longest + longest + "\x00b", []string{fmt.Sprint(2*len(longest)+1, ":b")}, 1},
	} {
		found, outcome := lines(t, c.content)
		require.NoError(t, outcome.Err, name)
		assert.True(t, assert.ObjectsAreEqual(c.want, found), "%s: %.40q", name, found)
		assert.Equal(t, c.skipped, outcome.Skipped, name)
	}
}

func TestLinesDoNotDependOnWhereBuffersEnd(t *testing.T) {
	line := regexp.MustCompile("x+")
	rapid.Check(t, func(r *rapid.T) {
		var text strings.Builder
		for range 6 {
			text.WriteString(strings.Repeat(rapid.SampledFrom([]string{"x", "\x00"}).Draw(r, "run"), rapid.SampledFrom([]int{1, 3, 32767, 65535}).Draw(r, "length")))
			text.WriteString(rapid.SampledFrom([]string{"\n", "\r\n", "\x00", ""}).Draw(r, "ending"))
		}
		var want []string
		for _, at := range line.FindAllStringIndex(text.String(), -1) {
			want = append(want, fmt.Sprint(at[0], ":", text.String()[at[0]:at[1]]))
		}
		found, _ := lines(t, text.String())
		require.Equal(r, want, found)
	})
}

func TestACompressedFileCutShortGivesItsLinesAndAnError(t *testing.T) {
	content := compressed("one\ntwo\nthree\n")
	found, outcome := lines(t, content[:len(content)-4])
	assert.Len(t, found, 3)
	assert.ErrorIs(t, outcome.Err, io.ErrUnexpectedEOF)
}

func TestCancellingIsAnErrorAndStoppingIsNot(t *testing.T) {
	file := artifacttest.File(t, "log", []byte("a\nb\nc\n"))
	assert.Equal(t, artifact.Outcome{Records: 1, ByLines: true}, everyLine.Run(t.Context(), file, artifacttest.Clock, func(*artifact.Record) bool { return false }))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	assert.Equal(t, artifact.Outcome{Records: 1, Bytes: 2, ByLines: true, Err: context.Canceled}, everyLine.Run(ctx, file, artifacttest.Clock, func(*artifact.Record) bool {
		cancel()
		return true
	}))
}
