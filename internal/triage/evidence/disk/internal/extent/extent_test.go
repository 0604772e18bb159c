package extent

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// blank is a huge volume of zeros, as a tiny sparse image can be. It counts its reads.
type blank struct{ reads int }

func (*blank) Size() int64 { return 1 << 50 }

func (b *blank) ReadAt(p []byte, _ int64) (int, error) {
	b.reads++
	clear(p)
	return len(p), nil
}

func TestContentIsItsExtentsWithZerosBetween(t *testing.T) {
	volume := disktest.Noise(1, 1000)
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		content := &Content{Volume: bytes.NewReader(volume), Length: random.Int64N(400)}
		want := make([]byte, 500)
		for at := random.Int64N(20); at < 400; at += random.Int64N(2) * 13 {
			e := Extent{Logical: at, Physical: at + random.Int64N(2)*300, Length: 1 + random.Int64N(50), Unwritten: random.IntN(4) == 0}
			content.Add(e)
			if !e.Unwritten {
				copy(want[at:], volume[e.Physical:][:e.Length])
			}
			at += e.Length
		}
		require.NoError(t, content.Problem())
		// The section is longer than the file, so that the end is the content's to report.
		got, err := io.ReadAll(iotest.HalfReader(io.NewSectionReader(content, 0, 1000)))
		require.NoError(t, err)
		require.Equal(t, want[:content.Length], got, "seed %d", seed)
	}
}

func TestAdjacentExtentsAreReadWithOneCall(t *testing.T) {
	volume := &blank{}
	content := &Content{Volume: volume, Length: 1 << 20}
	for at := int64(0); at < content.Length; at += 1024 {
		content.Add(Extent{Logical: at, Physical: 4096 + at, Length: 1024})
	}
	_, err := content.ReadAt(make([]byte, content.Length), 0)
	require.NoError(t, err)
	assert.Equal(t, 1, volume.reads)
}

func TestOverlappingExtentsAreAProblem(t *testing.T) {
	content := &Content{Volume: &blank{}, Length: 20}
	content.Add(Extent{Logical: 0, Physical: 100, Length: 10})
	content.Add(Extent{Logical: 9, Physical: 200, Length: 11})
	require.Error(t, content.Problem())
	n, err := content.ReadAt(make([]byte, 20), 0)
	require.Error(t, err)
	assert.Equal(t, 10, n)
}

func TestHugeFoldersOfBlankBlocksAreGivenUp(t *testing.T) {
	reader := metadata.NewReader(t.Context(), &blank{})
	parsed := 0
	for folder := range int64(1000) {
		var blocks Map
		blocks.Add(Extent{Physical: folder << 30, Length: 1 << 30})
		err := blocks.FolderBlocks(reader, 1<<30, 1024, func([]byte, int64) error {
			parsed++
			return assert.AnError
		})
		require.ErrorIs(t, err, disk.ErrLimit)
	}
	assert.Less(t, parsed, 70000)
}

func TestTheHolesOfAFolderCostNothing(t *testing.T) {
	var blocks Map
	blocks.Add(Extent{Logical: 1 << 50, Physical: 4096, Length: 1024})
	var indexes []int64
	require.NoError(t, blocks.FolderBlocks(metadata.NewReader(t.Context(), &blank{}), 1<<60, 1024, func(_ []byte, index int64) error {
		indexes = append(indexes, index)
		return nil
	}))
	assert.Equal(t, []int64{1 << 40}, indexes)
}
