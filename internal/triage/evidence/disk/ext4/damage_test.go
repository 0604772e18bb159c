package ext4

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/fscheck"
)

const indirect = "-b 1024 -O ^extent,^64bit,^metadata_csum"

// small has a folder with a file and a folder in it, and a file beside it.
func small(t *testing.T, options string) image {
	made := mkfs(t, "-b 1024 "+options, "")
	made.write("text", strings.Repeat("x", 20000))
	made.edit("mkdir d", "write text other", "cd d", "write text f", "mkdir e")
	return made
}

func TestDamageIsAProblemOfWhatItTouchesAndTheWalkGoesOn(t *testing.T) {
	for _, c := range []struct{ name, options, commands, path, problem string }{
		{"zeroed folder block", "", "zap_block -f d 0", "/d", "damaged"},
		{"folder checksum", "", "zap_block -f d -o 900 -l 1 -p 1 0", "/d", "checksum"},
		{"inode checksum", "", "sif d/f checksum 7", "/d/f", "checksum"},
		{"free inode", "", "clri d/f", "/d/f", "not in use"},
		{"deleted inode", "", "sif d/f links_count 0", "/d/f", "not in use"},
		{"reserved inode", "", "ln <8> d/journal", "/d/journal", "no file can have"},
		{"extent outside", "", "sif d/f block[5] 0x7fffffff", "/d/f", "outside the file system"},
		{"extent header", "", "sif d/f block[0] 0", "/d/f", "extent tree"},
		{"extents dropped", "", "sif d/f block[0] 0xf30a", "/d/f", "missing from its block map"},
		{"indirect pointer zeroed", indirect, "sif d/f block[IND] 0", "/d/f", "missing from its block map"},
		{"loop", "", "ln d d/e/loop", "/d/e/loop", "loop"},
		{"folder unlinked", "", "unlink d/e", "/d", "1 more folders"},
		{"folder of no size", "", "sif d size 0", "/d", "disagree"},
		{"huge sparse folder", "-O large_dir", "sif d size 0x10000000000", "/d", "missing"},
		{"wrong type", "", "sif d/e mode 010644", "/d/e", "another type"},
		{"no type", "", "sif d/f mode 0644", "/d/f", "no known type"},
		{"slash", indirect, "zap_block -f d -o 32 -l 1 -p 47 0", "/d", "impossible name"},
		{"NUL", indirect, "zap_block -f d -o 32 -l 1 -p 0 0", "/d", "impossible name"},
		{"same name", indirect, "zap_block -f d -o 32 -l 1 -p 101 0", "/d", "twice"},
		{"encrypted folder", "-O encrypt", "sif d flags 0x80800", "/d", "fscrypt"},
		{"encrypted file", "-O encrypt", "sif d/f flags 0x80800", "/d/f", "fscrypt"},
		{"attribute block", "", "sif d/f file_acl 40000", "/d/f", "attributes"},
	} {
		t.Run(c.name, func(t *testing.T) {
			made := small(t, c.options)
			made.edit(c.commands)
			entries := made.walk()
			assert.Equal(t, []string{c.path}, entries.Troubled())
			require.ErrorContains(t, entries[c.path].Problem, c.problem)
			assert.NotNil(t, entries["/other"].Open)
		})
	}
}

func TestWhatFailsOnlyItsChecksumIsStillRead(t *testing.T) {
	made := small(t, "")
	made.edit("sif d/f checksum 7", "zap_block -f d -o 900 -l 1 -p 1 0")
	entries := made.walk()
	assert.Equal(t, []string{"/d", "/d/f"}, entries.Troubled())
	content, err := fscheck.Tail(entries["/d/f"])
	require.NoError(t, err)
	assert.Equal(t, strings.Repeat("x", 20000), string(content))
}

func TestContentWhoseMapIsLostIsAnErrorAndNotZeros(t *testing.T) {
	made := small(t, indirect)
	made.edit("sif d/f block[IND] 0")
	content, err := fscheck.Tail(made.walk()["/d/f"])
	require.Error(t, err)
	assert.Equal(t, strings.Repeat("x", 12<<10), string(content))
}

func TestFoldersThatShareBlocksAreReadOnce(t *testing.T) {
	made := small(t, indirect)
	var commands []string
	for i := range 20 {
		commands = append(commands, fmt.Sprint("mkdir copy", i), fmt.Sprint("copy_inode d copy", i))
	}
	made.edit(commands...)
	entries := made.walk()
	assert.Len(t, entries.Troubled(), 20)
	require.ErrorContains(t, entries["/copy7"].Problem, "twice over")
	assert.NotContains(t, entries, "/copy7/f")
}

func TestPathsPastTheLimitAreLeftOutAndTheirFolderSaysSo(t *testing.T) {
	name := strings.Repeat("n", 255)
	made := mkfs(t, "", "")
	made.edit(slices.Repeat([]string{"mkdir " + name, "cd " + name}, 20)...)
	entries := made.walk()
	deepest := strings.Repeat("/"+name, 16)
	assert.Equal(t, []string{deepest}, entries.Troubled())
	assert.ErrorIs(t, entries[deepest].Problem, disk.ErrLimit)
}

// kernelImage lacks its long links, whose targets ext4 does not give a checksum.
func kernelImage(t testing.TB) disk.Device {
	path, _ := fscheck.Fixture(t, "testdata/kernel.tar.xz")
	made := image{t, strings.TrimSuffix(path, "/image")}
	made.edit("rm link500", "rm link1000")
	return made.device()
}

func TestRandomDamageLeavesASign(t *testing.T) {
	t.Run("with checksums", func(t *testing.T) {
		fscheck.DamageLeavesASign(t, Open, kernelImage(t), fscheck.Scribble, fscheck.ZeroBlock, fscheck.BadSector)
	})
	t.Run("without", func(t *testing.T) {
		fscheck.DamageLeavesASign(t, Open, mkfs(t, indirect, fscheck.Source(t)).device(), fscheck.ZeroBlock, fscheck.BadSector)
	})
}

func TestTruncationLeavesASign(t *testing.T) {
	fscheck.TruncationLeavesASign(t, Open, kernelImage(t))
}

func FuzzWalk(f *testing.F) {
	fscheck.Fuzz(f, Open, kernelImage(f), mkfs(f, indirect+" -I 128", fscheck.Source(f)).device())
}
