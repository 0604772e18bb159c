package triage

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

// contentsOf has "/" for a folder.
func contentsOf(t *testing.T, files fs.FS) map[string]string {
	contents := map[string]string{}
	require.NoError(t, fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			contents[name] = "/"
			return err
		}
		content, err := fs.ReadFile(files, name)
		contents[name] = string(content)
		return err
	}))
	return contents
}

func TestACommitThatFailsPartWayGivesNoAnalysisAndChangesNothing(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": guessed})
	analyze(t, c)
	require.NoError(t, os.WriteFile(c.Workspace+"/z", nil, 0o600))
	before := contentsOf(t, os.DirFS(c.Workspace))
	c.Attach = func(*finding.Result) (string, []byte, error) { return "z/last", nil, nil }
	analysis, err := Analyze(t.Context(), c)
	require.ErrorContains(t, err, "not a directory")
	assert.Nil(t, analysis)
	assert.Equal(t, before, contentsOf(t, os.DirFS(c.Workspace)))
}

func TestACommitThatIsKilledAtAnyStepIsUndone(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": guessed})
	analyze(t, c)
	before := contentsOf(t, os.DirFS(c.Workspace))
	set, err := evidence.Open(t.Context(), c.Evidence...)
	require.NoError(t, err)
	defer set.Close()
	for made, all := 0, 1; made <= all; made++ {
		w, err := openWorkspace(c.Workspace, set)
		require.NoError(t, err)
		for _, name := range []string{findingsFile, "vault/report.md", "new/file"} {
			require.NoError(t, w.write(name, []byte("new")))
		}
		renames, err := w.planCommit()
		require.NoError(t, err)
		all = len(renames)
		require.NoError(t, w.writeJournal(renames))
		for _, r := range renames[:made] {
			require.NoError(t, move(filepath.Join(w.folder, r.From), filepath.Join(w.folder, r.To)))
		}
		DiscardUnfinished(c.Workspace)
		require.True(t, IsCommitting(c.Workspace), "its run is still alive")

		require.NoError(t, w.lock.Close())
		DiscardUnfinished(c.Workspace)
		require.Equal(t, before, contentsOf(t, os.DirFS(c.Workspace)), "after %d renames", made)
	}
}

func TestAJournalMovesNothingOutsideItsWorkspace(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": guessed})
	w := &workspace{folder: c.Workspace}
	require.NoError(t, os.MkdirAll(w.staged(""), 0o700))
	require.NoError(t, os.Symlink(c.Evidence[0], c.Workspace+"/link"))
	require.NoError(t, w.writeJournal([]rename{{"a", "../evidence/auth.log"}, {"b", "link/auth.log"}}))
	analyze(t, c)
	assert.FileExists(t, c.Evidence[0]+"/auth.log")
}

func TestAZipHoldsItsFolderAsTheRunLeavesIt(t *testing.T) {
	c := loose(t, map[string]string{"auth.log": guessed})
	c.Zip = []string{"vault", auditFolder}
	analyze(t, c)
	for _, name := range append(agentNotes(), "vault/report.md", "vault/mine.md") {
		require.NoError(t, os.WriteFile(filepath.Join(c.Workspace, name), []byte("my note"), 0o600))
	}
	analyze(t, c)
	for _, folder := range c.Zip {
		archive, err := zip.OpenReader(filepath.Join(c.Workspace, folder+".zip"))
		require.NoError(t, err)
		assert.Equal(t, contentsOf(t, os.DirFS(filepath.Join(c.Workspace, folder))), contentsOf(t, archive))
		require.NoError(t, archive.Close())
	}
}
