package xfs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/fscheck"
)

// image is a file system in a folder of its own.
type image struct {
	t      testing.TB
	folder string
}

func mkfs(t testing.TB, options, source string) image {
	t.Helper()
	i := image{t, t.TempDir()}
	prototype := "unused\n0 0\nd--755 0 0\n" + prototypeOf(t, source)
	require.NoError(t, os.WriteFile(i.folder+"/prototype", []byte(prototype), 0o600))
	i.run("truncate -s 300M image; mkfs.xfs -q -p prototype " + options + " image")
	return i
}

// prototypeOf describes a folder's entries to mkfs.xfs.
func prototypeOf(t testing.TB, folder string) string {
	entries, err := os.ReadDir(folder)
	require.NoError(t, err)
	var text strings.Builder
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		info, err := entry.Info()
		require.NoError(t, err)
		kind, rest := "-", path+"\n"
		if target, err := os.Readlink(path); err == nil {
			kind, rest = "l", target+"\n"
		} else if entry.IsDir() {
			kind, rest = "d", "\n"+prototypeOf(t, path)
		}
		fmt.Fprintf(&text, "%s %s--%03o 0 0 %s", entry.Name(), kind, info.Mode().Perm(), rest)
	}
	return text.String() + "$\n"
}

func fixture(t testing.TB, version string) image {
	path, _ := fscheck.Fixture(t, "testdata/"+version+".tar.xz")
	return image{t, filepath.Dir(path)}
}

func (i image) run(script string) {
	i.t.Helper()
	disktest.Run(i.t, i.folder, script, "mkfs.xfs", "xfs_db")
}

func (i image) edit(commands ...string) {
	i.t.Helper()
	i.run("xfs_db -x image -c '" + strings.Join(commands, "' -c '") + "'")
}

func (i image) device() disk.Device { return fscheck.File(i.t, i.folder+"/image") }

func (i image) walk() fscheck.Entries { return fscheck.Walk(i.t, Open, i.device()) }

func info(t *testing.T, device disk.Device) disk.Info {
	system, err := Open(device)
	require.NoError(t, err)
	return system.Info()
}

func TestWhatMkfsCopiedIsReadBack(t *testing.T) {
	const id = "01234567-89ab-cdef-0123-456789abcdef"
	source := fscheck.Source(t)
	for _, options := range []string{
		"-m bigtime=1,reflink=1 -i nrext64=1,sparse=1",
		"-m bigtime=0,reflink=0 -i sparse=0,size=2048 -n size=16384 -s size=4096 -l su=256k",
		"-b size=65536",
		"-m crc=0 -n ftype=1 -d agcount=3",
		"-m crc=0 -n ftype=0 -b size=512 -l version=1",
	} {
		t.Run(options, func(t *testing.T) {
			made := mkfs(t, options+" -L 0123456789ab -m uuid="+id, source)
			fscheck.MatchesSource(t, made.walk(), source)
			assert.Equal(t, disk.Info{Type: "xfs", UUID: id, Label: "0123456789ab"}, info(t, made.device()))
		})
	}
}

func TestWhatAKernelWroteIsReadAsTheKernelReadsIt(t *testing.T) {
	for _, version := range []string{"v4", "v5"} {
		path, listing := fscheck.Fixture(t, "testdata/"+version+".tar.xz")
		entries := fscheck.Walk(t, Open, fscheck.File(t, path))
		fscheck.MatchesListing(t, entries, listing)
		assert.Equal(t, int64(64<<10), entries["/reserved"].Allocated)
		assert.NotEmpty(t, entries["/attributes400"].Capability)
	}
}

func TestALogThatDoesNotEndInAnUnmountIsUnreplayed(t *testing.T) {
	device := fixture(t, "v5").device()
	assert.False(t, info(t, device).Unreplayed)

	// Without its last record, the log is as it was while the file system was mounted.
	super, err := readSuperblock(device)
	require.NoError(t, err)
	start, err := super.locate(super.logStart, super.logBlocks)
	require.NoError(t, err)
	log := make([]byte, 8<<20)
	_, err = device.ReadAt(log, start)
	require.NoError(t, err)
	last := start + int64(strings.LastIndex(string(log), "\xfe\xed\xba\xbe\x00\x00\x00\x01"))
	assert.True(t, info(t, fscheck.With(device, fscheck.Patch{Offset: last, Bytes: make([]byte, 4096)})).Unreplayed)
	assert.True(t, info(t, fscheck.With(device, fscheck.BadSector(nil, last))).Unreplayed)
}

func TestALogThatHasWrappedIsStillClean(t *testing.T) {
	made := mkfs(t, "", t.TempDir())
	made.edit("logformat -c 7")
	assert.False(t, info(t, made.device()).Unreplayed)
}

func TestWhatWouldBeMisreadIsRefusedByName(t *testing.T) {
	device := fixture(t, "v5").device()
	for _, c := range []struct {
		offset      int64
		bytes, want string
	}{
		{216, "\x40\x00\x02", "zoned, unknown feature 0x40000000"},
		{100, "\x00\x03", "version 3"},
		{100, "\x00\x04", "version 1 folders"},
		{4, "\x7f", "damaged"},
		{124, "\x50", "damaged"},
		{192, "\x20", "damaged"},
		{0, "Y", "no XFS superblock"},
	} {
		_, err := Open(fscheck.With(device, fscheck.Patch{Offset: c.offset, Bytes: []byte(c.bytes)}))
		assert.ErrorContains(t, err, c.want)
	}
}
