package xfs

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/fscheck"
)

func TestDamageIsAProblemOfWhatItTouchesAndTheWalkGoesOn(t *testing.T) {
	sound := mkfs(t, "", fscheck.Source(t))
	for _, c := range []struct{ name, path, commands, problem, survivor string }{
		{"inode checksum", "/a", "write -c core.uid 7", "checksum", "/a/b/c"},
		{"another's inode", "/files/60", "write -d v3.inumber 7", "damaged", "/files/61"},
		{"free inode", "/files/60", "write -d core.mode 0", "not in use", "/files/61"},
		{"realtime", "/files/60", "write -d core.realtime 1", "realtime", "/files/61"},
		{"extent outside", "/files/60", "write -d u3.bmx[0].startblock 99999999", "outside", "/files/61"},
		{"folder checksum", "/folder300", "dblock 1; write -c dhdr.hdr.lsn 7", "checksum", "/folder300/250"},
		{"another's block", "/folder300", "dblock 1; write -d dhdr.hdr.owner 7", "another inode", "/folder300/0"},
		{"folder block", "/folder300", "dblock 1; write -d dhdr.hdr.magic 0", "damaged", "/folder300/0"},
		{"short folder's count", "/folder5", "write -d u3.sfdir3.hdr.count 1", "damaged", "/folder5/0"},
		{"wrong parent", "/a/b", "write -d u3.sfdir3.hdr.parent.i4 7", "parent", "/a/b/c"},
	} {
		t.Run(c.name, func(t *testing.T) {
			made := image{t, t.TempDir()}
			made.run("cp " + sound.folder + "/image .")
			made.edit(strings.Split("path "+c.path+"; "+c.commands, "; ")...)
			entries := made.walk()
			assert.Equal(t, []string{c.path}, entries.Troubled())
			require.ErrorContains(t, entries[c.path].Problem, c.problem)
			assert.Equal(t, c.survivor, entries[c.survivor].Path)
		})
	}
}

func TestRandomDamageLeavesASign(t *testing.T) {
	t.Run("with checksums", func(t *testing.T) {
		fscheck.DamageLeavesASign(t, Open, fixture(t, "v5").device(), fscheck.Scribble, fscheck.ZeroBlock, fscheck.BadSector)
	})
	t.Run("without", func(t *testing.T) {
		fscheck.DamageLeavesASign(t, Open, fixture(t, "v4").device(), fscheck.ZeroBlock, fscheck.BadSector)
	})
}

func TestTruncationLeavesASign(t *testing.T) {
	fscheck.TruncationLeavesASign(t, Open, fixture(t, "v5").device())
}

func FuzzWalk(f *testing.F) {
	fscheck.Fuzz(f, Open, fixture(f, "v4").device(), fixture(f, "v5").device())
}
