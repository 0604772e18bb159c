package volume_test

import (
	"bytes"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

const mbrLayout = `label: dos
label-id: 0x0a1b2c3d
start=2048, size=4096
start=6144, size=18432, type=5
start=8192, size=4096
start=14336, size=4096
start=20480, size=4096`

const gptLayout = `label: gpt
d1: start=2048, size=2048, type=21686148-6449-6E6F-744E-656564454649
d7: start=4096, size=4096, name="système", uuid=01234567-89AB-CDEF-0123-456789ABCDEF`

func TestMBRWithLogicalPartitions(t *testing.T) {
	d := partitioned(t, 14, mbrLayout)
	root := ext4(t, 2, "root")
	copy(d[mib:], root)
	copy(d[7*mib:], root)
	copy(d[10*mib:], disktest.Noise(1, mib))
	volumes := find(d)
	assert.Equal(t, []string{
		"a:sector-2048 1 ext4", "a:sector-8192 5 empty no-files", "a:sector-14336 6 ext4",
		"a:sector-20480 7 problem", "a:sector-24576 0 unallocated no-files",
	}, summary(volumes))
	assert.Equal(t, "0a1b2c3d-06", volumes[2].PartUUID)
	requireContent(t, root, volumes[2])
	assert.True(t, volume.Recognises(bytes.NewReader(d)))
	assert.True(t, volume.Recognises(bytes.NewReader(d[:kib])))
}

func TestABrokenChainKeepsWhatIsBehindIt(t *testing.T) {
	d := partitioned(t, 12, mbrLayout)
	copy(d[10*mib:], ext4(t, 2, "last"))
	link := d[6*mib+446+16:]
	require.EqualValues(t, 5, link[4])
	for first, want := range map[uint32]string{0: "loop", 6144: "loop", 77: "breaks", 1 << 31: "breaks"} {
		le.PutUint32(link[8:], first)
		volumes := find(d)
		require.ErrorContains(t, named(t, volumes, "a", "partition-table").Problem, want)
		assert.Equal(t, "last", named(t, volumes, "a", "sector-20480").Label)
	}
}

func TestAnEndlessChainIsRefused(t *testing.T) {
	d := make([]byte, mib)
	for i := range 1000 {
		record := d[i*512:]
		record[450] = 5
		le.PutUint32(record[454:], uint32(max(i, 1)))
		le.PutUint32(record[458:], 1)
		copy(record[510:], "\x55\xaa")
	}
	require.ErrorIs(t, named(t, find(d), "a", "partition-table").Problem, disk.ErrLimit)
}

func TestGPTFallsBackToItsBackup(t *testing.T) {
	whole := partitioned(t, 6, gptLayout)
	copy(whole[mib:], disktest.Noise(1, 60*kib))
	copy(whole[2*mib:], ext4(t, 2, "root"))
	for name, damage := range map[string]func(d []byte){
		"none":    func([]byte) {},
		"header":  func(d []byte) { d[512+40]++ },
		"entries": func(d []byte) { d[1024+33]++ },
		"start":   func(d []byte) { clear(d[:mib]) },
		"backup":  func(d []byte) { clear(d[4*mib:]) },
	} {
		d := slices.Clone(whole)
		damage(d)
		volumes := find(d)
		require.Equal(t, []string{"a:sector-2048 1 bios_boot no-files", "a:sector-4096 7 ext4", "a:sector-8192 0 unallocated no-files"}, summary(volumes), name)
		assert.Equal(t, "01234567-89ab-cdef-0123-456789abcdef", volumes[1].PartUUID)
		assert.Equal(t, "système", volumes[1].PartLabel)
		assert.True(t, volume.Recognises(bytes.NewReader(d)), name)
	}
	whole[512+40]++
	whole[len(whole)-512+40]++
	assert.Equal(t, []string{"a:sector-4096 0 ext4", "a:sector-8192 0 unallocated no-files", "a:partition-table 0 problem"}, summary(find(whole))[1:])
}

func TestLargeSectors(t *testing.T) {
	for _, keys := range []string{`g\nn\n\n256\n767\nw\n`, `o\nn\np\n\n256\n767\nw\n`} {
		d := build(t, "truncate -s 4M d; printf '"+keys+"' | fdisk -b 4096 d", "fdisk")
		root := ext4(t, 2, "root")
		copy(d[mib:], root)
		found := named(t, find(d), "a", "sector-256")
		assert.Equal(t, 1, found.Number)
		requireContent(t, root, found)
	}
}

func TestAHybridTableListsEachPartitionOnce(t *testing.T) {
	d := partitioned(t, 5, gptLayout)
	copy(d[2*mib:], ext4(t, 2, "root"))
	want := summary(find(d))
	copy(d[446+16:], "\x80\x00\x00\x00\x83\x00\x00\x00\x00\x10\x00\x00\x00\x10\x00\x00")
	assert.Equal(t, want, summary(find(d)))
}

func TestDeletedPartitionsAreFound(t *testing.T) {
	d := partitioned(t, 10, "label: dos\nstart=2048, size=2000")
	copy(d[2*mib:], build(t, "truncate -s 2M d; mkswap d", "mkswap"))
	copy(d[4*mib:], ext4(t, 2, "one"))
	copy(d[6*mib:], ext4(t, 2, "two"))
	volumes := find(d)
	assert.Equal(t, []string{
		"a:sector-2048 1 empty no-files", "a:sector-4096 0 swap no-files", "a:sector-8192 0 ext4",
		"a:sector-12288 0 ext4", "a:sector-16384 0 unallocated no-files",
	}, summary(volumes))
	assert.False(t, volumes[0].Unlisted)
	assert.True(t, volumes[2].Unlisted)

	clear(d[446:510])
	assert.Equal(t, []string{"a: 0 problem"}, summary(find(d))[:1])
}

func TestAWipedTableIsAProblem(t *testing.T) {
	d := append(make([]byte, mib), ext4(t, 2, "root")...)
	assert.Equal(t, []string{"a: 0 problem", "a:sector-2048 0 ext4"}, summary(find(d)))
	emptied := partitioned(t, 8, "label: gpt")
	assert.Equal(t, []string{"a:sector-34 0 unallocated no-files"}, summary(find(emptied)))
	copy(emptied[5*mib:], "data")
	require.Error(t, named(t, find(emptied), "a", "partition-table").Problem)
}

func TestACutDisk(t *testing.T) {
	d := partitioned(t, 6, "label: gpt\nsize=4096\nsize=4096")
	root := ext4(t, 2, "root")
	copy(d[mib:], root)
	volumes := find(d[:2*mib])
	assert.Equal(t, []string{"a:sector-2048 1 ext4 problem", "a:sector-6144 2 problem"}, summary(volumes))
	n, err := volumes[0].ReadAt(make([]byte, 2*mib), 0)
	assert.Equal(t, mib, n)
	require.ErrorContains(t, err, "cut short")
	require.NotErrorIs(t, err, io.EOF)
	require.ErrorContains(t, find(root[:mib])[0].Problem, "cut short")
}

func TestOnlyAnEFIPartitionsFATHoldsNoFiles(t *testing.T) {
	d := partitioned(t, 8, "label: gpt\nsize=4096, type=uefi\nsize=4096\nsize=4096, type=uefi")
	fat := build(t, "truncate -s 2M d; mkfs.vfat d", "mkfs.vfat")
	copy(d[mib:], slices.Concat(fat, fat, ext4(t, 2, "hidden")))
	assert.Equal(t, []string{"a:sector-2048 1 vfat no-files", "a:sector-6144 2 vfat problem", "a:sector-10240 3 ext4"}, summary(find(d))[:3])
}

func TestALeftoverTableDoesNotHideAFileSystem(t *testing.T) {
	d := ext4(t, 14, "whole")
	copy(d, partitioned(t, 14, "label: dos\n,")[:512])
	assert.Equal(t, []string{"a: 0 ext4"}, summary(find(d)))
}

func TestANestedTableIsNamed(t *testing.T) {
	d := disktest.LVM("vg", disktest.LogicalVolume{Name: "guest", Content: partitioned(t, 5, gptLayout)})
	require.ErrorIs(t, named(t, find(d), "a", "vg-guest").Problem, disk.ErrLimit)
}

func TestABootSignatureAloneIsNoDisk(t *testing.T) {
	others := [][]byte{nil, make([]byte, mib), []byte(strings.Repeat("a line of a log\n", 9999)), bytes.Repeat([]byte("\x53\xff\x00\xf0"), kib)}
	for seed := range byte(200) {
		noise := disktest.Noise(seed, 4*kib)
		for entry := range 4 {
			noise[446+16*entry] = 0
		}
		others = append(others, noise)
	}
	for i, other := range others {
		if len(other) > 0 {
			copy(other[510:], "\x55\xaa")
		}
		assert.False(t, volume.Recognises(bytes.NewReader(other)), i)
	}
}
