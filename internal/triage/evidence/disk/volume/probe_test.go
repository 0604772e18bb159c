package volume_test

import (
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

// formatted returns a sparse file of 320 MiB that a script has worked on, and its path.
func formatted(t *testing.T, script string) (volume.Disk, string) {
	t.Helper()
	dir := t.TempDir()
	disktest.Run(t, dir, "truncate -s 320M d; printf word > key; "+script, strings.Fields(script)[0])
	file, err := os.Open(filepath.Join(dir, "d"))
	require.NoError(t, err)
	t.Cleanup(func() { file.Close() })
	return volume.Disk{Device: io.NewSectionReader(file, 0, 320*mib)}, file.Name()
}

func TestContentIsNamedAsBlkidNamesIt(t *testing.T) {
	const luks = "cryptsetup luksFormat -q --disable-locks --pbkdf pbkdf2 --pbkdf-force-iterations 1000 "
	for script, problem := range map[string]string{
		"mkfs.ext2 -q -L two d":         "",
		"mkfs.ext3 -q -L three d":       "",
		"mkfs.ext4 -q -L four d":        "",
		"mkfs.xfs -q -L big d":          "",
		"mkswap -L spare d":             "",
		"mkswap -p 65536 d":             "",
		"mkfs.vfat -n STICK d":          "vfat",
		"mkfs.vfat -F 32 d":             "vfat",
		"mkfs.btrfs -q -L pool d":       "btrfs",
		luks + "--type luks1 d key":     "cryptsetup",
		luks + "--label vault d key":    "cryptsetup",
		"mkfs.ext4 -q -O journal_dev d": "jbd",
	} {
		d, path := formatted(t, script)
		want := blkid(t, path)
		assert.True(t, volume.Recognises(d), script)
		volumes := volume.Find([]volume.Disk{d})
		require.Len(t, volumes, 1, script)
		got := volumes[0]
		assert.Equal(t, []string{want["TYPE"], want["UUID"], want["LABEL"]}, []string{got.Type, got.UUID, got.Label}, script)
		assert.Equal(t, got.Type == "swap", got.HoldsNoFiles, script)
		if problem == "" {
			require.NoError(t, got.Problem, script)
		} else {
			require.ErrorContains(t, got.Problem, problem, script)
		}
	}
}

func TestAWipedFileSystemIsNotBlank(t *testing.T) {
	for _, mkfs := range []string{"mkfs.ext4 -q -b 4096 d", "mkfs.xfs -q d"} {
		d, _ := formatted(t, mkfs+"; dd if=/dev/zero of=d bs=1M count=40 conv=notrunc")
		assert.Equal(t, []string{": 0 problem"}, summary(volume.Find([]volume.Disk{d})), mkfs)
	}
	d, _ := formatted(t, "true")
	assert.Equal(t, []string{": 0 empty no-files"}, summary(volume.Find([]volume.Disk{d})))
}

// raidMember puts an md superblock around data. mdadm cannot make one without the kernel's driver,
// so the tests have blkid check it.
func raidMember(version string, level, events uint32, data []byte) []byte {
	member := slices.Concat(data, make([]byte, 64*kib))
	at := len(data)
	switch version {
	case "1.0":
		at = len(member) - 8*kib
	case "1.1", "1.2":
		member = slices.Concat(make([]byte, mib), data)
		at = int(version[2]-'1') * 4 * kib
	}
	super := member[at:]
	le.PutUint32(super, 0xa92b4efc)
	if version == "0.90" {
		for offset, value := range map[int]uint32{8: 90, 20: 0x01020304, 28: level, 32: uint32(len(data) / kib), 52: 5, 56: 6, 60: 7, 156: events, 3984: 6} {
			le.PutUint32(super[offset:], value)
		}
		return member
	}
	copy(super[16:], "sixteen bytes idweb:0")
	for offset, value := range map[int]uint32{4: 1, 72: level, 144: uint32(at / 512), 200: events} {
		le.PutUint32(super[offset:], value)
	}
	if version != "1.0" {
		le.PutUint32(super[128:], mib/512)
	}
	var sum uint64
	for word := range slices.Chunk(super[:256], 4) {
		sum += uint64(le.Uint32(word))
	}
	le.PutUint32(super[216:], uint32(sum+sum>>32))
	return member
}

func TestRAID(t *testing.T) {
	root := ext4(t, 2, "root")
	for _, version := range []string{"0.90", "1.0", "1.1", "1.2"} {
		t.Run(version, func(t *testing.T) {
			striped := raidMember(version, 0, 1, root)
			want := blkid(t, saved(t, striped))
			got := find(striped)[0]
			assert.Equal(t, []string{want["TYPE"], want["UUID"]}, []string{got.Type, got.UUID})
			require.ErrorContains(t, got.Problem, "mdadm")

			mirror := raidMember(version, 1, 2, root)
			volumes := find(mirror, mirror)
			assert.Equal(t, []string{"a: 0 ext4", "b: 0 linux_raid_member no-files"}, summary(volumes))
			assert.Contains(t, volumes[0].Paths, "/dev/md0")
			stale := raidMember(version, 1, 1, root)
			assert.Equal(t, []string{"a: 0 linux_raid_member problem", "b: 0 ext4"}, summary(find(stale, mirror)))
		})
	}
}

func TestASpareIsNotRead(t *testing.T) {
	spare := raidMember("1.2", 1, 1, ext4(t, 2, "root"))
	le.PutUint16(spare[4*kib+256:], 0xffff)
	assert.Equal(t, []string{"a: 0 linux_raid_member problem"}, summary(find(spare)))
}

func TestLVMOnAMirror(t *testing.T) {
	root := ext4(t, 2, "root")
	mirror := raidMember("1.2", 1, 1, disktest.LVM("vg", disktest.LogicalVolume{Name: "root", Content: root}))
	volumes := find(mirror, mirror)
	assert.Equal(t, []string{"a:vg-root 0 ext4", "b: 0 linux_raid_member no-files"}, summary(volumes))
	requireContent(t, root, volumes[0])
}
