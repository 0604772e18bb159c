package harbor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/postmortem/postmortem/worldgen"
)

// MaxTasks is the most that one export writes.
const MaxTasks = 10_000

// Harbor's containers may run as another user than the one who exports.
const (
	fileMode    = 0o644
	programMode = 0o755
	folderMode  = 0o755
)

// Export says which tasks to write, and where.
type Export struct {
	Folder  string
	Worlds  []worldgen.ID
	Rules   Rules
	Program Program
}

// Write adds a task for each world to the folder, and gives their names. It replaces tasks of the same
// names and leaves all else. If it fails, the folder holds what it held before.
func (e Export) Write(ctx context.Context) (names []string, err error) {
	if err := os.MkdirAll(e.Folder, folderMode); err != nil {
		return nil, err
	}
	// On the same file system, so that moving a task is one step.
	scratch, err := os.MkdirTemp(e.Folder, ".unfinished-")
	if err != nil {
		return nil, err
	}
	drafts, replaced := filepath.Join(scratch, "new"), filepath.Join(scratch, "old")
	names, err = e.draft(ctx, drafts)
	if err == nil {
		err = os.Mkdir(replaced, folderMode)
	}
	var done moves
	if err == nil {
		done, err = swapIn(names, drafts, e.Folder, replaced)
	}
	if err == nil {
		return names, os.RemoveAll(scratch)
	}
	if undoErr := done.undo(); undoErr != nil {
		return nil, fmt.Errorf("%w; the earlier tasks are in %s: %w", err, replaced, undoErr)
	}
	return nil, errors.Join(err, os.RemoveAll(scratch))
}

func (e Export) draft(ctx context.Context, drafts string) (names []string, err error) {
	binary := installer{binary: e.Program.Binary}
	for _, id := range e.Worlds {
		if ctx.Err() != nil {
			return nil, errors.New("interrupted, so no task was written")
		}
		t, err := newTask(id, e.Rules, e.Program.Image)
		if err != nil {
			return nil, fmt.Errorf("%s, seed %d: %w", id.Task, id.Seed, err)
		}
		folder := filepath.Join(drafts, t.name)
		if err := t.writeTo(folder); err != nil {
			return nil, err
		}
		if e.Program.Image == "" {
			if err := binary.install(filepath.Join(folder, "tests", "postmortem")); err != nil {
				return nil, err
			}
		}
		names = append(names, t.name)
	}
	return names, nil
}

// swapIn gives the moves that it made, even if it fails.
func swapIn(names []string, drafts, folder, replaced string) (done moves, err error) {
	for _, name := range names {
		place := filepath.Join(folder, name)
		if err := done.rename(place, filepath.Join(replaced, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return done, err
		}
		if err := done.rename(filepath.Join(drafts, name), place); err != nil {
			return done, err
		}
	}
	return done, nil
}

// moves records renames, so that they can be taken back.
type moves []struct{ from, to string }

func (m *moves) rename(from, to string) error {
	err := os.Rename(from, to)
	if err == nil {
		*m = append(*m, struct{ from, to string }{from, to})
	}
	return err
}

func (m moves) undo() (err error) {
	for _, move := range slices.Backward(m) {
		err = errors.Join(err, os.Rename(move.to, move.from))
	}
	return err
}
