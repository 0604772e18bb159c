package fscheck

import (
	"bytes"
	"encoding/binary"
	"io"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

const (
	sectorSize = 512
	blockSize  = 1024
)

// recorder notes the sectors that were read and are not blank.
type recorder struct {
	disk.Device
	sectors map[int64]bool
}

func (r *recorder) ReadAt(p []byte, offset int64) (int, error) {
	n, err := r.Device.ReadAt(p, offset)
	for at := 0; at+sectorSize <= n; at += sectorSize {
		if bytes.Count(p[at:at+sectorSize], []byte{0}) < sectorSize {
			r.sectors[(offset+int64(at))/sectorSize*sectorSize] = true
		}
	}
	return n, err
}

// sectorsRead lists where damage could matter to a walk.
func sectorsRead(t testing.TB, open Opener, device disk.Device) []int64 {
	seen := &recorder{Device: device, sectors: map[int64]bool{}}
	Walk(t, open, seen)
	return slices.Sorted(maps.Keys(seen.sectors))
}

// Harm makes a change at or near a sector.
type Harm func(random *rand.Rand, sector int64) Patch

// Scribble changes a few bytes, which only a checksum can reveal.
func Scribble(random *rand.Rand, sector int64) Patch {
	noise := binary.LittleEndian.AppendUint32(nil, random.Uint32())
	return Patch{Offset: sector + random.Int64N(sectorSize), Bytes: noise[:1+random.IntN(4)]}
}

// ZeroBlock blanks a block, as an imaging tool does with one that it cannot read.
func ZeroBlock(_ *rand.Rand, sector int64) Patch {
	return Patch{Offset: sector / blockSize * blockSize, Bytes: make([]byte, blockSize)}
}

// BadSector makes a sector unreadable.
func BadSector(_ *rand.Rand, sector int64) Patch {
	return Patch{Offset: sector, Bytes: make([]byte, sectorSize), Unreadable: true}
}

// DamageLeavesASign checks that after random harm, each entry is as it was, or it or a folder above it has a problem.
func DamageLeavesASign(t *testing.T, open Opener, device disk.Device, harms ...Harm) {
	t.Helper()
	const rounds = 60
	sectors := sectorsRead(t, open, device)
	want := map[string]summary{}
	for name, entry := range Walk(t, open, device) {
		want[name] = summarize(entry)
	}
	noticed := 0
	for seed := range uint64(rounds) {
		random := rand.New(rand.NewPCG(seed, 0)) //nolint:gosec // It must repeat.
		damaged := With(device)
		for range 1 + random.IntN(4) {
			harm := harms[random.IntN(len(harms))]
			damaged.Patches = append(damaged.Patches, harm(random, sectors[random.IntN(len(sectors))]))
		}
		system, err := open(damaged)
		if err != nil {
			continue
		}
		got := walk(t, system)
		// Nothing can reveal a change to the content itself, so that is read from the sound image.
		damaged.Patches = nil
		noticed += min(1, len(got.Troubled()))
		for name, before := range want {
			if !got.hasSign(name) && before != summarize(got[name]) {
				require.Equal(t, before, summarize(got[name]), "seed %d, %s", seed, name)
			}
		}
		for name := range got {
			if _, existed := want[name]; !existed {
				require.True(t, got.hasSign(name), "seed %d invented %q", seed, name)
			}
		}
	}
	assert.Greater(t, noticed, rounds/10, "the harm hardly ever hit")
}

// hasSign reports whether the path, or a folder above it, has a problem.
func (e Entries) hasSign(name string) bool {
	for e[name].Problem == nil {
		if name == "/" {
			return false
		}
		name = path.Dir(name)
	}
	return true
}

// TruncationLeavesASign checks that a file of an image that was cut short is whole, or has a problem and is not padded.
func TruncationLeavesASign(t *testing.T, open Opener, device disk.Device) {
	t.Helper()
	whole := Walk(t, open, device)
	sectors := sectorsRead(t, open, device)
	failed := 0
	for i := 8; i < len(sectors); i += len(sectors) / 10 {
		cut := Walk(t, open, io.NewSectionReader(device, 0, sectors[i]+3))
		for name, entry := range whole {
			if _, listed := cut[name]; !listed {
				require.True(t, cut.hasSign(name), name)
			}
			if cut[name].Open == nil {
				continue
			}
			want, _ := Tail(entry)
			got, err := Tail(cut[name])
			require.True(t, bytes.HasPrefix(want, got), name)
			if len(got) < len(want) {
				require.Error(t, cut[name].Problem, name)
				require.NotErrorIs(t, err, io.EOF, name)
				require.NotErrorIs(t, err, io.ErrUnexpectedEOF, name)
				failed++
			}
		}
	}
	assert.Positive(t, failed, "no file was ever cut")
}

// Fuzz changes the sectors that a walk reads. Each five bytes of input give a sector, a place in it and a new byte.
func Fuzz(f *testing.F, open Opener, images ...disk.Device) {
	sectors := make([][]int64, len(images))
	for i, image := range images {
		sectors[i] = sectorsRead(f, open, image)
		f.Add(uint8(i), []byte("\x09\x00\x05\x00\x02\x20\x00\x38\x00\xff"))
	}
	f.Fuzz(func(t *testing.T, which uint8, changes []byte) {
		chosen := int(which) % len(images)
		damaged := With(images[chosen])
		for ; len(changes) >= 5; changes = changes[5:] {
			sector := sectors[chosen][int(binary.LittleEndian.Uint16(changes))%len(sectors[chosen])]
			within := int64(binary.LittleEndian.Uint16(changes[2:])) % sectorSize
			damaged.Patches = append(damaged.Patches, Patch{Offset: sector + within, Bytes: changes[4:5]})
		}
		system, err := open(damaged)
		if err != nil {
			return
		}
		for name, entry := range walk(t, system) {
			if _, err := Tail(entry); err != nil {
				require.Error(t, entry.Problem, "%q gave no warning of %v", name, err)
			}
		}
	})
}
