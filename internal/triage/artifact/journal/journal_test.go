package journal

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/postmortem/postmortem/internal/triage/artifact"
	"github.com/postmortem/postmortem/internal/triage/artifact/artifacttest"
	"github.com/postmortem/postmortem/internal/triage/evidence"
)

// writer makes a journal with none of the tables and arrays that the parser does without.
type writer struct {
	file        []byte
	compact     bool
	compression byte
	boot        byte
	shared      map[string]int
	entries     []int
}

func newWriter(headerSize int, compact bool, compression byte) *writer {
	w := &writer{file: make([]byte, headerSize), compact: compact, compression: compression, shared: map[string]int{}}
	copy(w.file, "LPKSHHRH")
	le.PutUint64(w.file[88:], uint64(headerSize))
	if compact {
		w.file[12] = 16
	}
	return w
}

func (w *writer) object(kind, flags byte, body []byte) int {
	at := len(w.file)
	w.file = append(le.AppendUint64(append(w.file, kind, flags, 0, 0, 0, 0, 0, 0), uint64(16+len(body))), body...)
	w.file = append(w.file, make([]byte, -len(w.file)&7)...)
	return at
}

func (w *writer) data(text string) int {
	if at, found := w.shared[text]; found {
		return at
	}
	payload, flags := []byte(text), w.compression
	switch {
	case len(text) < 512:
		flags = 0
	case flags == xzFlag:
		var out bytes.Buffer
		z, _ := xz.WriterConfig{NoCheckSum: true}.NewWriter(&out)
		_, _ = z.Write(payload)
		_ = z.Close()
		payload = out.Bytes()
	case flags == lz4Flag:
		block := make([]byte, lz4.CompressBlockBound(len(payload)))
		n, _ := lz4.CompressBlock(payload, block, nil)
		payload = append(le.AppendUint64(nil, uint64(len(payload))), block[:n]...)
	case flags == zstdFlag:
		z, _ := zstd.NewWriter(nil)
		payload = z.EncodeAll(payload, nil)
	}
	links := make([]byte, 48, 56)
	if w.compact {
		links = links[:56]
	}
	w.shared[text] = w.object(1, flags, append(links, payload...))
	return w.shared[text]
}

func (w *writer) entry(fields ...string) {
	body := make([]byte, 48)
	le.PutUint64(body[8:], uint64(1_700_000_000_000_000+len(w.entries)))
	body[24] = w.boot
	for _, text := range fields {
		if body = le.AppendUint32(body, uint32(w.data(text))); !w.compact {
			body = append(body, make([]byte, 12)...)
		}
	}
	w.entries = append(w.entries, w.object(3, 0, body))
	le.PutUint64(w.file[152:], uint64(len(w.entries)))
}

func read(t *testing.T, content []byte) ([]*artifact.Record, artifact.Outcome) {
	t.Helper()
	return artifacttest.Parse(t, Parser, artifacttest.File(t, "system.journal", content), artifacttest.Clock)
}

// withoutTotals leaves the count of records, and every sign of trouble.
func withoutTotals(outcome artifact.Outcome) artifact.Outcome {
	outcome.Events, outcome.Yielded, outcome.Bytes = 0, 0, 0
	return outcome
}

var long = strings.Repeat("long ", 200)

func small(headerSize int, compact bool, compression byte) []byte {
	w := newWriter(headerSize, compact, compression)
	w.entry("MESSAGE=Accepted password for ana from 192.0.2.7 port 4100 ssh2", "_COMM=sshd", "_PID=41", "_HOSTNAME=web", "UID=7", "_UID=0", "_SYSTEMD_UNIT=ssh.service")
	w.boot++
	w.entry("MESSAGE="+long, "SYSLOG_IDENTIFIER=app", "_COMM=sshd", "SYSLOG_PID=9")
	return w.file
}

func TestEveryHeaderSizeLayoutAndCompressionIsRead(t *testing.T) {
	for _, size := range []int{208, 240, 256, 264, 272, 400} {
		for _, compact := range []bool{false, true} {
			for _, compression := range []byte{0, xzFlag, lz4Flag, zstdFlag} {
				records, outcome := read(t, append(small(size, compact, compression), make([]byte, 4096)...))
				require.Equal(t, artifact.Outcome{Records: 2}, withoutTotals(outcome))
				login, next := records[0], records[1]
				assert.Equal(t, "2023-11-14T22:13:20Z web sshd[41]: Accepted password for ana from 192.0.2.7 port 4100 ssh2", login.Rendered)
				assert.Equal(t, []any{artifact.Login, "192.0.2.7", int64(0), "ssh.service"}, []any{login.Action, login.Source, login.Field("uid"), login.Field("systemd_unit")})
				assert.Equal(t, []any{artifact.Boot, "app", 9, long}, []any{next.Action, next.Program, next.PID, next.Message})
			}
		}
	}
}

func TestUnreadFileIsReported(t *testing.T) {
	_, outcome := read(t, make([]byte, 4096))
	require.ErrorContains(t, outcome.Err, "header")
	whole := small(256, false, 0)
	_, outcome = read(t, whole[:len(whole)-20])
	assert.Equal(t, 1, outcome.Records)
	require.ErrorContains(t, outcome.Err, "counts 2 entries, and 1 were found")
}

func TestBadEntryIsCountedAndSkipped(t *testing.T) {
	w := newWriter(264, true, 0)
	for i := range 40 {
		w.entry(fmt.Sprintf("MESSAGE=not UTF-8 \xff %d", i), "_COMM=app")
	}
	for name, damage := range map[string]func(entry []byte){
		"type":  func(entry []byte) { entry[0] = 0xee },
		"time":  func(entry []byte) { clear(entry[24:32]) },
		"size":  func(entry []byte) { entry[8]++ },
		"items": func(entry []byte) { clear(entry[64:72]) },
		"all":   func(entry []byte) { copy(entry, bytes.Repeat([]byte{0xee}, 72)) },
	} {
		content := slices.Clone(w.file)
		damage(content[w.entries[3]:])
		records, outcome := read(t, content)
		require.Len(t, records, 39, name)
		assert.Positive(t, outcome.Skipped, name)
		assert.Equal(t, "not UTF-8 \xff 4", records[3].Message, name)
	}
}

func TestFieldsOutliveTheCacheAndWindow(t *testing.T) {
	w := newWriter(264, true, 0)
	w.entry("MESSAGE=first")
	for i := range 18 {
		w.entry(fmt.Sprint("MESSAGE=", i, strings.Repeat("x", maxObject)))
	}
	w.entry("MESSAGE=first")
	records, outcome := read(t, w.file)
	require.Equal(t, artifact.Outcome{Records: 20}, withoutTotals(outcome))
	assert.True(t, strings.HasSuffix(records[1].Message, cutMark))
	assert.Equal(t, "first", records[19].Message)
}

func TestBombIsRefused(t *testing.T) {
	w, huge := newWriter(264, true, zstdFlag), "BLOB="+strings.Repeat("x", maxObject)
	for range 500 {
		w.entry(huge)
	}
	_, outcome := read(t, w.file)
	require.ErrorIs(t, outcome.Err, evidence.ErrLimit)
}

func TestSamples(t *testing.T) {
	files := map[string]*evidence.File{}
	for _, name := range []string{"journal", "copyleft/journal"} {
		set, err := evidence.Open(t.Context(), artifacttest.Sample(t, name))
		require.NoError(t, err)
		t.Cleanup(set.Close)
		for _, file := range set.Hosts[0].Files() {
			files[file.Name()] = file
		}
	}
	for name, want := range map[string]string{
		"ubuntu16-system.journal":  "289 1702683843814918 1702689935912605 rtkit-daemon",
		"ubuntu22-user.journal.xz": "3 1680419200060134 1680419220789680 systemd",
		"compact-user.journal":     "410 1688346965559099 1688347315846390 systemd",
		"2004.journal":             "3 1780840860655847 1780840878946813 systemd-journald",
		"2404.journal":             "3 1780843482302536 1780843495635693 systemd-journald",
	} {
		records, outcome := artifacttest.Parse(t, Parser, files[name], artifacttest.Clock)
		require.Equal(t, artifact.Outcome{Records: len(records)}, withoutTotals(outcome), name)
		assert.Equal(t, want, fmt.Sprint(len(records), records[0].Time.UnixMicro(), records[len(records)-1].Time.UnixMicro(), " "+records[0].Program))
	}
	records, _ := artifacttest.Parse(t, Parser, files["compact-user.journal"], artifacttest.Clock)
	assert.Len(t, slices.DeleteFunc(records, func(r *artifact.Record) bool { return r.Program != "sudo" }), 2)
	for name, want := range map[string]int{"compact.journal": 380, "system.journal": 1} { // which journalctl refuses
		_, outcome := artifacttest.Parse(t, Parser, files[name], artifacttest.Clock)
		assert.Equal(t, want, outcome.Records)
		require.ErrorContains(t, outcome.Err, "cut short")
	}
}

func BenchmarkParse(b *testing.B) {
	const entries = 100_000
	w := newWriter(264, true, 0)
	for i := range entries {
		fields := []string{fmt.Sprintf("MESSAGE=Failed password for root from 192.0.2.7 port %d ssh2", i), "SYSLOG_IDENTIFIER=sshd", fmt.Sprint("_PID=", i/4), fmt.Sprint("_SOURCE_REALTIME_TIMESTAMP=", i)}
		for n := range 20 {
			fields = append(fields, fmt.Sprintf("_FIELD_%d=a value that entries share", n))
		}
		w.entry(fields...)
	}
	file := artifacttest.File(b, "system.journal", w.file)
	for b.Loop() {
		Parser.Run(b.Context(), file, artifacttest.Clock, func(*artifact.Record) bool { return true })
	}
	b.ReportMetric(float64(b.N*entries)/b.Elapsed().Seconds(), "entries/s")
}

func FuzzParse(f *testing.F) {
	artifacttest.Fuzz(f, Parser, small(240, false, xzFlag), small(256, false, lz4Flag), small(272, true, zstdFlag))
}
