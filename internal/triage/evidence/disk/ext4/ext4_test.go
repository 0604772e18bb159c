package ext4

import (
	"fmt"
	"io/fs"
	"os"
	"strings"
	"testing"
	"time"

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
	if source != "" {
		options += " -d " + source
	}
	i.run("truncate -s 48M image; mke2fs -qF -E no_copy_xattrs -t ext4 " + options + " image")
	return i
}

func (i image) run(script string) {
	i.t.Helper()
	disktest.Run(i.t, i.folder, script, "mke2fs", "debugfs", "e2fsck")
}

// edit runs debugfs, which keeps checksums right.
func (i image) edit(commands ...string) {
	i.t.Helper()
	i.write("commands", strings.Join(commands, "\n")+"\n")
	i.run("debugfs -w -f commands image")
}

func (i image) write(name, text string) {
	require.NoError(i.t, os.WriteFile(i.folder+"/"+name, []byte(text), 0o600))
}

func (i image) device() disk.Device { return fscheck.File(i.t, i.folder+"/image") }

func (i image) walk() fscheck.Entries { return fscheck.Walk(i.t, Open, i.device()) }

func TestWhatMkfsCopiedIsReadBack(t *testing.T) {
	source := fscheck.Source(t)
	for _, options := range []string{
		"-b 4096",
		"-b 1024 -O ^64bit,^flex_bg,^huge_file",
		"-b 2048 -O ^metadata_csum,uninit_bg",
		"-b 65536 -O ^has_journal -N 512",
		"-b 65536 -O ^has_journal,^metadata_csum -N 512",
		"-I 128",
		"-I 1024 -O inline_data",
		"-O inline_data,ea_inode,large_dir,metadata_csum_seed,casefold",
		"-b 1024 -g 256 -N 1536 -O meta_bg,^resize_inode,^has_journal",
		"-b 1024 -g 256 -N 1536 -O meta_bg,^resize_inode,^has_journal,^sparse_super",
		"-b 1024 -g 256 -N 1536 -O meta_bg,^resize_inode,^has_journal,sparse_super2",
		"-b 1024 -C 4096 -O bigalloc",
		"-b 1024 -C 2048 -g 256 -N 768 -O bigalloc,meta_bg,^resize_inode,^has_journal",
		"-O none",
	} {
		t.Run(options, func(t *testing.T) {
			made := mkfs(t, options, source)
			fscheck.MatchesSource(t, made.walk(), source)
			// This gives large folders a hash index.
			made.run("e2fsck -fyD image || test $? = 1")
			fscheck.MatchesSource(t, made.walk(), source)
		})
	}
}

func TestWhatAKernelWroteIsReadAsTheKernelReadsIt(t *testing.T) {
	path, listing := fscheck.Fixture(t, "testdata/kernel.tar.xz")
	fscheck.MatchesListing(t, fscheck.Walk(t, Open, fscheck.File(t, path)), listing)
}

func TestInfoNamesTheGenerationAndAJournalThatWasNotReplayed(t *testing.T) {
	const id = "01234567-89ab-cdef-0123-456789abcdef"
	source := fscheck.Source(t)
	for _, kind := range []string{"ext2", "ext3", "ext4"} {
		made := image{t, t.TempDir()}
		made.run(fmt.Sprintf("mke2fs -q -t %s -U %s -L 0123456789abcdef -M /var -d %s image 16M", kind, id, source))
		system, err := Open(made.device())
		require.NoError(t, err)
		assert.Equal(t, disk.Info{Type: kind, UUID: id, Label: "0123456789abcdef", LastMounted: "/var"}, system.Info())
		fscheck.MatchesSource(t, made.walk(), source)

		made.edit("feature needs_recovery")
		system, err = Open(made.device())
		require.NoError(t, err)
		assert.True(t, system.Info().Unreplayed)
	}
}

func TestWhatWouldBeMisreadIsRefusedByName(t *testing.T) {
	for command, want := range map[string]string{
		"feature compression":    "compression",
		"feature dirdata":        "dirdata",
		"feature FEATURE_I30":    "unknown feature 0x40000000",
		"feature journal_dev":    "external journal",
		"ssv log_block_size 60":  "damaged",
		"ssv inodes_per_group 0": "damaged",
		"ssv inode_size 100":     "damaged",
	} {
		made := mkfs(t, "", "")
		made.edit(command)
		_, err := Open(made.device())
		require.ErrorContains(t, err, want, command)
	}
	_, err := Open(strings.NewReader(strings.Repeat("x", 4096)))
	require.ErrorContains(t, err, "no ext2, ext3 or ext4 superblock")
	_, err = Open(mkfs(t, "-b 8192 -I 8192 -N 32", "").device())
	assert.ErrorIs(t, err, disk.ErrLimit)
}

func TestOwnersTimesAndSpaceUseAllTheirBits(t *testing.T) {
	made := mkfs(t, "-b 4096", "")
	made.write("text", "text")
	made.edit("write text f", "sif f mode 0106750", "sif f uid 4000000000", "sif f gid 70000", "sif f flags 0xc0000", "sif f blocks 1",
		"sif f mtime_lo 7", "sif f mtime_extra 21", "sif f atime_lo 0x80000000", "sif f atime_extra 0",
		"sif f ctime_lo 0x80000000", "sif f ctime_extra 1", "sif f crtime_lo 9", "sif f crtime_extra 3999999996")
	entry := made.walk()["/f"]
	require.NoError(t, entry.Problem)
	entry.Open = nil
	assert.Equal(t, disk.Entry{
		Path: "/f", Inode: entry.Inode, Mode: fs.ModeSetuid | fs.ModeSetgid | 0o750, UID: 4000000000, GID: 70000, Size: 4, Allocated: 4096,
		Modified: time.Unix(1<<32+7, 5).UTC(), Accessed: time.Unix(-1<<31, 0).UTC(),
		Changed: time.Unix(1<<31, 0).UTC(), Born: time.Unix(9, 999999999).UTC(),
	}, entry)
	assert.Zero(t, mkfs(t, "-I 128", "").walk()["/"].Born)
}

func TestACapabilityIsFoundWhereverItIsStored(t *testing.T) {
	for _, c := range []struct {
		options string
		size    int
	}{{"-I 256", 20}, {"-I 128", 20}, {"-I 256", 200}, {"-b 1024 -O ea_inode", 1000}} {
		made := mkfs(t, c.options, "")
		value := string(disktest.Noise(1, c.size))
		made.write("value", value)
		made.edit("write value f", "write value g", "ea_set f user.a b", "ea_set -f value f security.capability", "ea_set g user.capability x")
		entries := made.walk()
		assert.Empty(t, entries.Troubled(), c)
		assert.Equal(t, value, entries["/f"].Capability, c)
		assert.Empty(t, entries["/g"].Capability, c)
	}
}

func TestTheEndOfAHugeSparseFileIsReachedThroughTripleIndirection(t *testing.T) {
	source := t.TempDir()
	disktest.Run(t, source, "printf end | dd of=far bs=1M seek=5000")
	entry := mkfs(t, "-b 1024 -O ^extent,^64bit", source).walk()["/far"]
	require.NoError(t, entry.Problem)
	tail, err := fscheck.Tail(entry)
	require.NoError(t, err)
	assert.Equal(t, int64(5000<<20+3), entry.Size)
	assert.Equal(t, "end", strings.TrimLeft(string(tail), "\x00"))
	assert.Equal(t, int64(4096), entry.Allocated)
}

func TestUnwrittenExtentsReadAsZerosAndNotAsWhatWasThere(t *testing.T) {
	made := mkfs(t, "-b 1024", "")
	made.write("text", strings.Repeat("x", 2048))
	made.edit("write text f", "sif f block[4] 0x8002")
	content, err := fscheck.Tail(made.walk()["/f"])
	require.NoError(t, err)
	assert.Equal(t, make([]byte, 2048), content)
}

func BenchmarkWalk(b *testing.B) {
	source := b.TempDir()
	disktest.Run(b, source, "for i in $(seq 300); do mkdir $i; (cd $i; touch $(seq 100)); done")
	system, err := Open(mkfs(b, "-N 40000", source).device())
	require.NoError(b, err)
	for b.Loop() {
		require.NoError(b, system.Walk(b.Context(), func(disk.Entry) error { return nil }))
	}
}
