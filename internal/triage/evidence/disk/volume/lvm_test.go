package volume_test

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

const (
	extent = 64 * kib
	// ringStart is where the first metadata area of the fixture's volumes lies.
	ringStart = 4 * kib
)

// firstExtent is what pvs printed as pe_start.
var firstExtent = []int{48 * kib, 48 * kib, mib}

// realGroup returns the three physical volumes that testdata/make-lvm.sh made, with noise in their first extents.
func realGroup(t testing.TB) [][]byte {
	t.Helper()
	packed, err := os.ReadFile("testdata/lvm.xz")
	require.NoError(t, err)
	reader, err := xz.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	all, err := io.ReadAll(reader)
	require.NoError(t, err)
	pvs := slices.Collect(slices.Chunk(all, 8*mib))
	for i, pv := range pvs {
		copy(pv[firstExtent[i]:], disktest.Noise(byte(i), 40*extent))
	}
	return pvs
}

// extents takes a range as lvs prints it.
func extents(pvs [][]byte, pv, first, last int) []byte {
	return pvs[pv][firstExtent[pv]:][first*extent : (last+1)*extent]
}

func rootOf(pvs [][]byte) []byte {
	return slices.Concat(extents(pvs, 0, 0, 15), extents(pvs, 1, 0, 7), extents(pvs, 0, 24, 27))
}

func TestVolumesThatLVM2Made(t *testing.T) {
	pvs := realGroup(t)
	header := pvs[0][ringStart:]
	require.Greater(t, le.Uint64(header[40:])+le.Uint64(header[48:]), le.Uint64(header[32:]), "the text wraps")
	assert.True(t, volume.Recognises(bytes.NewReader(pvs[2])))
	// Only the wrapped copy is left.
	pvs[1][ringStart]++
	clear(pvs[1][7*mib:])

	volumes := find(pvs...)
	root := named(t, volumes, "a", "my--vg-root")
	requireContent(t, rootOf(pvs), root)
	assert.Equal(t, []string{
		"/dev/mapper/my--vg-root", "/dev/my-vg/root", "/dev/disk/by-id/dm-name-my--vg-root",
		"/dev/disk/by-id/dm-uuid-LVM-KTsoiFnLxg0tAOXQbCAl42e1wMbbdzTLQzwsRSRhHwq3ExWdBBIX0bIFYTrDrM35",
	}, root.Paths)
	requireContent(t, extents(pvs, 0, 16, 23), named(t, volumes, "a", "my--vg-var--log"))
	requireContent(t, extents(pvs, 2, 8, 11), named(t, volumes, "c", "my--vg-tail"))

	var striped []byte
	for at := 0; at < 8*extent; at += 8 * kib {
		for _, stripe := range [][]byte{extents(pvs, 0, 28, 35), extents(pvs, 1, 8, 15), extents(pvs, 2, 0, 7)} {
			striped = append(striped, stripe[at:at+8*kib]...)
		}
	}
	requireContent(t, striped, named(t, volumes, "a", "my--vg-striped"))

	snapshot := named(t, volumes, "a", "my--vg-cow")
	assert.Nil(t, snapshot.Device)
	require.ErrorContains(t, snapshot.Problem, `snapshot of "var-log"`)
	// Five logical volumes, and the free extents of each disk.
	assert.Len(t, volumes, 8)
}

func TestTheNewestMetadataCounts(t *testing.T) {
	pvs := realGroup(t)
	want := rootOf(pvs)
	// The old copy knows only the first segment of root.
	old := disktest.PhysicalVolume("x", "", nil)
	_, text, found := strings.Cut(string(pvs[0][ringStart+512:48*kib]), "my-vg {")
	require.True(t, found)
	text, _, _ = strings.Cut(text, "logical_volumes {")
	text += "logical_volumes {\n" + disktest.Described("root", true, disktest.Linear(1, 0, 16, 0)) + "}\n}\n"
	disktest.SetMetadata(old, "my-vg {"+text)
	copy(pvs[0][ringStart:48*kib], old[ringStart:])
	requireContent(t, want[:16*extent], named(t, find(pvs[0]), "a", "my--vg-root"))
	requireContent(t, want, named(t, find(pvs...), "a", "my--vg-root"))
	requireContent(t, want, named(t, find(pvs[1], pvs[0]), "b", "my--vg-root"))
}

func TestSeveralPhysicalVolumesOnOneDisk(t *testing.T) {
	pvs := realGroup(t)
	d := partitioned(t, 26, "label: gpt\nsize=8MiB\nsize=8MiB\nsize=8MiB")
	copy(d[mib:], slices.Concat(pvs[2], pvs[1], pvs[0]))
	requireContent(t, rootOf(pvs), named(t, find(d), "a", "my--vg-root"))
}

func TestAMissingPhysicalVolume(t *testing.T) {
	pvs := realGroup(t)
	copy(extents(pvs, 0, 0, 15), ext4(t, 1, "root"))
	volumes := find(pvs[0])
	root := named(t, volumes, "a", "my--vg-root")
	assert.Equal(t, "ext4", root.Type)
	require.ErrorContains(t, root.Problem, "OWiXSR-xicr")
	n, err := root.ReadAt(make([]byte, root.Size()), 0)
	assert.Equal(t, 16*extent, n)
	require.ErrorContains(t, err, "OWiXSR-xicr")
	tail := named(t, volumes, "a", "my--vg-tail")
	assert.Nil(t, tail.Device)
	require.Error(t, tail.Problem)

	assert.Equal(t, []string{"a: 0 LVM2_member problem"}, summary(find(pvs[2])))
	assert.Equal(t, blkid(t, saved(t, pvs[2]))["UUID"], find(pvs[2])[0].UUID)
}

func TestClonesAreNotMixed(t *testing.T) {
	one := ext4(t, 3, "one")
	two := ext4(t, 2, "two")
	volumes := find(
		disktest.LVM("vg", disktest.LogicalVolume{Name: "root", Content: one}),
		disktest.LVM("vg", disktest.LogicalVolume{Name: "root", Content: two}))
	assert.Equal(t, []string{"a:vg-root 0 ext4", "b:vg-root 0 ext4"}, summary(volumes))
	requireContent(t, one, volumes[0])
	requireContent(t, two, volumes[1])

	pvs := realGroup(t)
	volumes = find(pvs[0], pvs[1], pvs[0], pvs[1])
	for _, disk := range []string{"a", "b", "c", "d"} {
		require.ErrorContains(t, named(t, volumes, disk, "my--vg-root").Problem, "clones")
	}
}

func TestDamagedLVM(t *testing.T) {
	d := disktest.LVM("vg", disktest.LogicalVolume{Name: "root", Content: ext4(t, 3, "root")})
	assert.Equal(t, "LVM2_member", blkid(t, saved(t, d))["TYPE"])
	require.ErrorContains(t, named(t, find(d[:3*mib]), "a", "vg-root").Problem, "cut short")
	d[ringStart+600]++
	require.ErrorContains(t, find(d)[0].Problem, "checksum")
}

func TestARemovedLogicalVolumeIsFound(t *testing.T) {
	data := slices.Concat(ext4(t, 1, "kept"), ext4(t, 2, "removed"))
	volumes := find(disktest.PhysicalVolume("vg", disktest.Described("root", true, disktest.Linear(1, 0, 1, 0)), data))
	assert.Equal(t, []string{"a:vg-root 0 ext4", "a:sector-4096 0 ext4"}, summary(volumes))
	assert.True(t, volumes[1].Unlisted)
}

func segment(kind, settings string) string {
	return fmt.Sprintf("segment1 {\nstart_extent = 0\nextent_count = 1\ntype = %q\n%s\n}\n", kind, settings)
}

// lvm2 makes these only with the kernel's device-mapper, so they are written by hand.
func TestOtherLayoutsAreNamedAndNotRead(t *testing.T) {
	root := ext4(t, 1, "root")
	part := func(name string, at int) string { return disktest.Described(name, false, disktest.Linear(1, 0, 1, at)) }
	for want, described := range map[string]string{
		"thin-pool": disktest.Described("x", true, segment("thin-pool", `metadata = "x_tmeta" pool = "x_tdata"`)),
		"raid1":     disktest.Described("x", true, segment("raid1", `raids = ["x_tmeta", "x_tdata"]`)),
		"cache":     disktest.Described("x", true, segment("cache+CACHE_USES_CACHEVOL", `cache_pool = "x_tmeta" origin = "x_tdata"`)),
	} {
		volumes := find(disktest.PhysicalVolume("vg", described+part("x_tdata", 0)+part("x_tmeta", 1), slices.Concat(root, root)))
		require.Equal(t, []string{"a:vg-x 0 problem"}, summary(volumes))
		assert.Nil(t, volumes[0].Device)
		require.ErrorContains(t, volumes[0].Problem, want)
	}
	merging := disktest.Described("snapshot0", true, segment("snapshot", `origin = "x" merging_store = "y"`))
	volumes := find(disktest.PhysicalVolume("vg", merging+part("x", 0)+part("y", 1), slices.Concat(root, root)))
	assert.Equal(t, []string{"a:vg-x 0 problem", "a:vg-y 0 problem"}, summary(volumes))
}

func TestSegmentsMustFit(t *testing.T) {
	for _, segments := range []string{
		"",
		disktest.Linear(1, 1, 1, 0),
		disktest.Linear(1, 0, 1, 0) + disktest.Linear(2, 0, 1, 1),
		disktest.Linear(1, 0, 3, 0),
		disktest.Linear(1, 0, 1, -1),
		disktest.Linear(1, 0, 1<<62, 0),
		segment("striped", `stripe_count = 2 stripe_size = 0 stripes = ["pv0", 0, "pv0", 1]`),
		segment("striped", `stripe_count = 1 stripes = ["pvmove0", 0]`),
	} {
		got := named(t, find(disktest.PhysicalVolume("vg", disktest.Described("x", true, segments), make([]byte, 2*mib))), "a", "vg-x")
		assert.Nil(t, got.Device, segments)
		require.Error(t, got.Problem, segments)
	}
}

func TestLVMLimits(t *testing.T) {
	for _, described := range []string{
		strings.Repeat("a {", 1000),
		strings.Repeat("a {}", 5000),
		"a {" + strings.Repeat("s {}", 40000) + "}",
	} {
		volumes := find(disktest.PhysicalVolume("vg", described, nil))
		require.Len(t, volumes, 1)
		require.ErrorIs(t, volumes[0].Problem, disk.ErrLimit)
	}
}
