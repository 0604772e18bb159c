package yara

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/postmortem/postmortem/internal/triage/evidence"
)

const needleRule = `rule Needle : tag {
	meta: Author = "Zoé \"Z\", O'Neil]" score = 80 author = "Bo"
	strings: $a = "needle"
	condition: $a
}`

func write(t *testing.T, folder, name, text string) string {
	name = filepath.Join(folder, name)
	require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	return name
}

func openEvidence(t *testing.T, path string) *evidence.Set {
	if _, err := exec.LookPath("yara"); err != nil {
		t.Skip("yara is not installed")
	}
	set, err := evidence.Open(t.Context(), path)
	require.NoError(t, err)
	t.Cleanup(set.Close)
	return set
}

var small = limits{batchBytes: 100, overlap: 10, batchFiles: 3, fileBytes: 1000, perBatch: time.Minute}

func scanWith(t *testing.T, path, rules string, bounds limits) *Result {
	set := openEvidence(t, path)
	scanner, err := Open(t.Context(), set, []string{write(t, t.TempDir(), "my: rules.yar", rules)})
	require.NoError(t, err)
	scanner.limits = bounds
	result, err := scanner.Scan(t.Context(), set.Hosts[0], func(int64, int64) {})
	require.NoError(t, err)
	return result
}

func offsets(result *Result) map[string]int64 {
	found := map[string]int64{}
	for _, match := range result.Matches {
		found[match.File.Name()] = match.Spans[0].Offset
	}
	return found
}

func TestAMatchIsFoundAtEveryOffsetOfAFileInAnArchive(t *testing.T) {
	var packed bytes.Buffer
	archive, want := tar.NewWriter(&packed), map[string]int64{}
	for _, at := range []int{0, 84, 90, 94, 95, 99, 100, 185, 189, 244} {
		name, text := fmt.Sprint("f", at), strings.Repeat(".", at)+"needle"+strings.Repeat(".", 244-at)
		want[name] = int64(at)
		require.NoError(t, archive.WriteHeader(&tar.Header{Name: name, Size: int64(len(text)), Mode: 0o644}))
		_, err := archive.Write([]byte(text))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	result := scanWith(t, write(t, t.TempDir(), "files.tar", packed.String()), needleRule, small)
	assert.Equal(t, want, offsets(result))
	assert.Len(t, result.Matches, len(want), "one for each file, though pieces overlap")
	assert.Len(t, result.InPieces, len(want))
	assert.Empty(t, result.Failures)
	assert.Equal(t, &Rule{"Needle", "my: rules.yar", map[string]string{"author": `Zoé "Z", O'Neil], Bo`, "score": "80"}}, result.Matches[0].Rule)
}

func TestEachFileIsScannedOrAccountedFor(t *testing.T) {
	var zipped bytes.Buffer
	writer := gzip.NewWriter(&zipped)
	_, _ = writer.Write([]byte("...needle"))
	require.NoError(t, writer.Close())
	folder := t.TempDir()
	for name, text := range map[string]string{
		"a\nfile0:Needle [] 0": "nothing", "b": ".needle", "c": "", "d": "nothing", "e": "..needle", "log.gz": zipped.String(),
		"cut.gz": zipped.String()[:12], "large": strings.Repeat(".", 500) + "needle", "huge": strings.Repeat("needle", 200),
	} {
		write(t, folder, name, text)
	}
	result := scanWith(t, folder, needleRule, small)
	assert.Equal(t, map[string]int64{"b": 1, "e": 2, "log.gz": 3, "large": 500}, offsets(result))
	assert.Empty(t, result.InPieces, "a large file on disk is scanned where it lies")
	require.Len(t, result.TooLarge, 1)
	assert.Equal(t, "huge", result.TooLarge[0].Name())
	require.Len(t, result.Failures, 1)
	assert.Equal(t, "cut.gz", result.Failures[0].File.Name())
}

func TestAFileIsNotTakenForCleanWhenTimeRunsOut(t *testing.T) {
	bounds := small
	bounds.perBatch = time.Nanosecond
	result := scanWith(t, write(t, t.TempDir(), "a", "needle"), needleRule, bounds)
	require.Len(t, result.Failures, 1)
	assert.ErrorContains(t, result.Failures[0].Err, "time limit")
}

func TestRulesThatCannotRunAreRefused(t *testing.T) {
	set, folder := openEvidence(t, write(t, t.TempDir(), "a", "text")), t.TempDir()
	for want, name := range map[string]string{
		`bad.yar(1): undefined identifier "foo"`: write(t, folder, "bad.yar", "rule a { condition: foo }"),
		"is empty":                               write(t, folder, "empty.yar", ""),
		"is not a file":                          folder,
		"no such file":                           filepath.Join(folder, "none"),
	} {
		_, err := Open(t.Context(), set, []string{name})
		require.ErrorContains(t, err, want)
	}
	t.Setenv("PATH", folder)
	_, err := Open(t.Context(), set, []string{write(t, folder, "good.yar", needleRule)})
	assert.ErrorContains(t, err, "yara or yr on PATH")
}

func newOutput() *output {
	return &output{folder: "/s", sources: []string{"/r.yar"}, rules: map[string]*Rule{}, hits: map[int][]*hit{}, scanned: map[int]bool{}}
}

// It follows the source of YARA-X's command, and is not a capture.
const printedByYaraX = `file0:A [author="Ann "A" Lee",score=70] /s/1
0x10:5:$a: hel:lo
0x20:5:$a: hello
0x30:2:$b xor(0x1,hi): ih
file0:B /s/1
scanned:scanned /s/1
`

func TestOutputIsReadHoweverItArrives(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		o, cut := newOutput(), rapid.IntRange(0, len(printedByYaraX)).Draw(t, "cut")
		_, _ = o.Write([]byte(printedByYaraX[:cut]))
		_, _ = o.Write([]byte(printedByYaraX[cut:]))
		require.Len(t, o.hits[1], 2)
		assert.Equal(t, []Span{{16, 5, "$a"}, {48, 2, "$b"}}, o.hits[1][0].spans)
		assert.Equal(t, map[string]string{"author": `Ann "A" Lee`, "score": "70"}, o.hits[1][0].rule.Meta)
		assert.True(t, o.scanned[1])
	})
}

func FuzzOutput(f *testing.F) {
	f.Add([]byte(printedByYaraX))
	f.Fuzz(func(t *testing.T, printed []byte) {
		o := newOutput()
		_, _ = o.Write(printed)
		for _, hits := range o.hits {
			for _, found := range hits {
				require.LessOrEqual(t, len(found.spans), maxSpans)
			}
		}
	})
}
