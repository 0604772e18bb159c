package image_test

import (
	"bytes"
	"hash/adler32"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
)

func TestSegmentsGoOnPast99(t *testing.T) {
	raw := disktest.Noise(3, 102*mib)
	files := build(t, raw, acquire+"-S 1MiB")
	require.Contains(t, files, "disk.EAB")
	requireSame(t, raw, files.open(t, "disk.E01"))
}

func TestAMissingSegmentCostsOnlyItsOwnChunks(t *testing.T) {
	raw := source()
	files := build(t, raw, acquire+"-S 1MiB")
	for _, name := range []string{"disk.E02", "disk.E04", "disk.E06"} {
		lacking := files.with(name, nil)
		delete(lacking, name)
		opened := lacking.open(t, "disk.E01")
		require.ErrorContains(t, opened.Problem, name)
		assert.InDelta(t, len(files[name]), lost(t, raw, opened), 8*kib)
	}
}

func TestASegmentOfAnotherImageIsNotUsed(t *testing.T) {
	raw := source()
	files := build(t, raw, acquire+"-S 1MiB")
	other := build(t, disktest.Noise(4, len(raw)), acquire+"-S 1MiB")
	larger := build(t, disktest.Noise(4, 6*mib), acquire+"-S 1MiB")
	setID(files["disk.E01"], "volume", "ours")
	setID(other["disk.E02"], "data", "theirs")
	for _, wrong := range [][]byte{other["disk.E02"], larger["disk.E02"], files["disk.E03"]} {
		opened := files.with("disk.E02", wrong).open(t, "disk.E01")
		require.ErrorContains(t, opened.Problem, "disk.E02")
		assert.InDelta(t, mib, lost(t, raw, opened), 64*kib)
	}
}

// setID gives a segment the id of its image, as EnCase does and Debian's ewfacquire does not.
func setID(segment []byte, section, id string) {
	volume := segment[bytes.Index(segment, []byte(section+"\x00\x00\x00\x00"))+76:]
	copy(volume[64:], id)
	le.PutUint32(volume[1048:], adler32.Checksum(volume[:1048]))
}

func TestARenamedFirstSegment(t *testing.T) {
	raw := source()
	requireSame(t, raw, build(t, raw, acquire+"; mv disk.E01 x").open(t, "x"))
	opened := build(t, raw, acquire+"-S 1MiB; mv disk.E01 x").open(t, "x")
	require.ErrorContains(t, opened.Problem, "does not end in .E01")
}

func TestABadChunkCostsOnlyItself(t *testing.T) {
	raw := source()
	for _, compression := range []string{"none", "best"} {
		files := build(t, raw, acquire+"-c "+compression)
		file := files["disk.E01"]
		file[len(file)/2] ^= 1
		assert.Equal(t, 32*kib, lost(t, raw, files.open(t, "disk.E01")))
	}
}

func TestADamagedTableGivesWayToItsCopy(t *testing.T) {
	raw := source()
	files := build(t, raw, acquire+"-c fast")
	table := bytes.LastIndex(files["disk.E01"], []byte("table\x00\x00\x00"))
	for _, at := range []int{76, 76 + 24 + 9} {
		file := slices.Clone(files["disk.E01"])
		file[table+at] ^= 1
		requireSame(t, raw, files.with("disk.E01", file).open(t, "disk.E01"))
	}
}

// Everything in an E01 image has a checksum, so no damage may change what is read.
func TestDamageNeverGivesWrongBytes(t *testing.T) {
	raw := source()[:2*mib]
	files := build(t, raw, acquire+"-c fast -S 1MiB")
	random := rand.New(rand.NewPCG(1, 2))
	opens := 0
	for range 100 {
		name := []string{"disk.E01", "disk.E02"}[random.IntN(2)]
		file := slices.Clone(files[name])
		// The sections are at the two ends.
		at := []int{random.IntN(3 * kib), random.IntN(len(file)), len(file) - 1 - random.IntN(kib)}[random.IntN(3)]
		if random.IntN(2) == 0 {
			file = file[:at]
		} else {
			file[at] ^= 1 << random.IntN(8)
		}
		opened, err := files.with(name, file).try("disk.E01")
		if err == nil && opened.Format == "E01" {
			lost(t, raw, opened)
			opens++
		}
	}
	assert.Greater(t, opens, 70)
}

func withAdler(b []byte) []byte { return le.AppendUint32(b, adler32.Checksum(b)) }

func section(kind string, next, size int) []byte {
	header := make([]byte, 72)
	copy(header, kind)
	le.PutUint64(header[16:], uint64(next))
	le.PutUint64(header[24:], uint64(size))
	return withAdler(header)
}

// ewfacquire meets no read error in a file, so the section is added by hand and ewfinfo checks it.
func TestSectorsThatCouldNotBeAcquired(t *testing.T) {
	raw := source()
	file := build(t, raw, acquire)["disk.E01"]
	file = file[:len(file)-76]
	header := make([]byte, 516)
	header[0] = 1
	list := slices.Concat(withAdler(header), withAdler(le.AppendUint32(le.AppendUint32(nil, 128), 16)))
	end := len(file) + 76 + len(list)
	file = slices.Concat(file, section("error2", end, 76+len(list)), list, section("done", end, 0))
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "disk.E01"), file, 0o600))
	require.Contains(t, disktest.Run(t, dir, "ewfinfo -e disk.E01", "ewfinfo"), "128 - 143")

	opened := folder{"disk.E01": file}.open(t, "disk.E01")
	require.ErrorContains(t, opened.Problem, "16 sectors could not be read")
	assert.Equal(t, 16*512, lost(t, raw, opened))
}
