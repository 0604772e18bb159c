package image_test

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/image"
)

// fuzz writes a few bytes over a small image, and cuts it. Most formats are too large to mutate whole.
func fuzz(f *testing.F, entry string, scripts ...string) {
	var seeds []folder
	var places [][]int
	for i, script := range scripts {
		files := build(f, source()[290*kib:420*kib], script)
		seeds = append(seeds, files)
		places = append(places, usedWords(files[entry]))
		for place := range uint16(32) {
			f.Add(uint8(i), place, []byte{0xff, 0xff, 0xff, 0x7f}, uint32(0))
			f.Add(uint8(i), place, make([]byte, 4), uint32(place)*kib)
		}
	}
	f.Fuzz(func(t *testing.T, seed uint8, place uint16, patch []byte, cut uint32) {
		i := int(seed) % len(seeds)
		file := bytes.Clone(seeds[i][entry])
		copy(file[places[i][int(place)%len(places[i])]:], patch)
		file = file[:len(file)-int(cut)%len(file)]
		format := image.Format(entry, bytes.NewReader(file))
		opened, err := seeds[i].with(entry, file).try(entry)
		if err != nil {
			return
		}
		require.Equal(t, format == "", opened.Format == "raw")
		part := make([]byte, min(opened.Size(), 130*kib))
		for _, at := range []int64{0, opened.Size() - int64(len(part))} {
			n, err := opened.ReadAt(part, at)
			if n < len(part) {
				require.Error(t, err)
				require.NotErrorIs(t, err, io.EOF)
			}
		}
	})
}

// usedWords returns the offsets of the 4-byte words in and next to what is not blank.
func usedWords(file []byte) []int {
	var offsets []int
	for at := 0; at < len(file); at += 4 {
		if len(bytes.Trim(file[max(at-8, 0):min(at+12, len(file))], "\x00")) > 0 {
			offsets = append(offsets, at)
		}
	}
	return offsets
}

func FuzzE01(f *testing.F) {
	fuzz(f, "disk.E01", acquire+"-c fast", acquire+"-f smart; mv disk.s01 disk.E01")
}

func FuzzQcow2(f *testing.F) {
	fuzz(f, "disk",
		convert+"-O qcow2 -c -o cluster_size=4k raw disk",
		convert+"-O qcow2 -c -o compression_type=zstd,extended_l2=on,cluster_size=16k raw disk",
		"qemu-img create -q -f qcow2 -o extended_l2=on,cluster_size=16k -F raw -b raw disk; qemu-io -c 'write 1k 1k' disk")
}

func FuzzVMDK(f *testing.F) {
	fuzz(f, "disk",
		convert+"-O vmdk raw disk",
		convert+"-O vmdk -o subformat=streamOptimized raw disk",
		convert+"-O vmdk -o subformat=twoGbMaxExtentSparse raw disk")
}

func FuzzVHD(f *testing.F) {
	fuzz(f, "disk", convert+"-O vpc raw disk", convert+"-O vpc -o subformat=fixed raw disk")
}

func FuzzVHDX(f *testing.F) { fuzz(f, "disk", convert+"-O vhdx -o block_size=1M raw disk") }
