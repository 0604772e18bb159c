package volume_test

import (
	"bytes"
	"hash/crc32"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

// requireAccounted requires that each volume is read, has no files, or has a problem.
func requireAccounted(t *testing.T, d []byte) {
	volume.Recognises(bytes.NewReader(d))
	names := map[string]bool{}
	for _, v := range find(d) {
		isRead := v.Device != nil && slices.Contains([]string{"ext2", "ext3", "ext4", "xfs"}, v.Type)
		require.True(t, isRead || v.HoldsNoFiles || v.Problem != nil, v)
		require.False(t, v.HoldsNoFiles && v.Problem != nil, v)
		require.False(t, names[v.Name], v.Name)
		require.NotContains(t, v.Name, "/")
		names[v.Name] = true
		if v.Device != nil && v.Size() > 0 {
			n, err := v.ReadAt(make([]byte, 1), v.Size()-1)
			require.True(t, n == 1 || err != nil)
		}
	}
}

func FuzzDisk(f *testing.F) {
	f.Add(partitioned(f, 14, mbrLayout)[:512])
	f.Add(ext4(f, 1, "root")[:2*kib])
	f.Add(raidMember("1.1", 1, 1, nil)[:512])
	f.Add(disktest.LVM("vg")[:6*kib])
	f.Fuzz(func(t *testing.T, start []byte) {
		requireAccounted(t, start)
		requireAccounted(t, append(slices.Clone(start), make([]byte, mib+64*kib)...))
	})
}

// FuzzGPT mends the checksums, which would otherwise stop every change.
func FuzzGPT(f *testing.F) {
	seed := partitioned(f, 5, gptLayout)[:17*kib]
	f.Add(seed[512:604], seed[1024:1152])
	f.Fuzz(func(t *testing.T, header, entries []byte) {
		d := slices.Clone(seed)
		copy(d[512:604], header)
		copy(d[1024:], entries)
		le.PutUint32(d[512+88:], crc32.ChecksumIEEE(d[1024:]))
		clear(d[512+16 : 512+20])
		le.PutUint32(d[512+16:], crc32.ChecksumIEEE(d[512:604]))
		requireAccounted(t, d)
	})
}

func FuzzLVM(f *testing.F) {
	f.Add(disktest.Described("root", true, disktest.Linear(1, 0, 1, 0)))
	f.Add(disktest.Described("x", true, segment("striped", `stripe_count = 2 stripe_size = 8 stripes = ["pv0", 0, "pv0", 0]`)))
	f.Add(disktest.Described("s", true, segment("snapshot", `origin = "x" cow_store = "y"`)) + "y {}")
	data := ext4(f, 1, "root")
	f.Fuzz(func(t *testing.T, described string) {
		requireAccounted(t, disktest.PhysicalVolume("vg", described, data))
	})
}
