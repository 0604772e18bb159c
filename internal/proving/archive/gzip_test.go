package archive

import (
	"bytes"
	"compress/gzip"
	"encoding/hex"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestTheLibraryReadsWhatIsCompressed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// Runs and far repeats reach every length and distance of a copy.
		start := rapid.SliceOfN(rapid.Byte(), 0, 300).Draw(t, "start")
		run := bytes.Repeat(rapid.SliceOfN(rapid.Byte(), 1, 5).Draw(t, "unit"), 1<<rapid.IntRange(0, 15).Draw(t, "doublings"))
		text := bytes.Join([][]byte{start, run, start}, nil)
		reader, err := gzip.NewReader(bytes.NewReader(compress(text)))
		require.NoError(t, err)
		got, err := io.ReadAll(reader)
		require.NoError(t, err)
		require.Equal(t, text, got)
	})
}

// The shell shows these bytes, so a replay depends on them.
func TestCompressedBytesNeverChange(t *testing.T) {
	assert.Equal(t, "1f8b08000000000000032b4e2d2ececccf53c82f48cd4b4de182719373f28b5353b800c20066df1e000000", hex.EncodeToString(compress([]byte("session opened\nsession closed\n"))))
}
