package triage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/postmortem/postmortem/internal/triage/finding"
)

// journalFile lists a commit's renames while they are being made, so that they can be undone even after a crash.
const journalFile = stagingFolder + "/.journal"

// rename has paths relative to the workspace.
type rename struct {
	From string `json:"from"`
	To   string `json:"to"`
}

// IsCommitting reports whether a workspace's files may be partly one run's and partly another's.
func IsCommitting(folder string) bool { return exists(filepath.Join(folder, journalFile)) }

// commit puts the staged files in place, and moves whatever they replace into previous/, edits and all.
// Other files stay. If it fails or is cut off, discard undoes it.
func (w *workspace) commit() error {
	renames, err := w.planCommit()
	if err != nil {
		return err
	}
	if err := w.writeJournal(renames); err != nil {
		return err
	}
	for _, r := range renames {
		if err := move(filepath.Join(w.folder, r.From), filepath.Join(w.folder, r.To)); err != nil {
			return err
		}
	}
	return os.Remove(filepath.Join(w.folder, journalFile))
}

func (w *workspace) planCommit() (renames []rename, err error) {
	if !exists(filepath.Join(w.folder, learningLog)) && !exists(w.staged(learningLog)) {
		if err := w.write(learningLog, []byte(unusedLearningLog)); err != nil {
			return nil, err
		}
	}
	names, err := filesBelow(w.staged(""), ".")
	if err != nil {
		return nil, err
	}
	previous := w.nextPrevious()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(append(agentNotes(), names...)))) {
		if err := checkOutside(w.set, filepath.Join(w.folder, name), filepath.Join(w.folder, previous, name)); err != nil {
			return nil, err
		}
		if exists(filepath.Join(w.folder, name)) {
			renames = append(renames, rename{name, filepath.Join(previous, name)})
		}
	}
	for _, name := range names {
		renames = append(renames, rename{filepath.Join(stagingFolder, name), name})
	}
	return renames, nil
}

// agentNotes are all replaced by a commit, since an earlier run may have had more of them.
func agentNotes() (names []string) {
	for _, agent := range finding.Agents {
		names = append(names, "vault/analysis-"+agent+".md")
	}
	return names
}

// filesBelow names the regular files below a folder of root, which need not exist.
func filesBelow(root, folder string) (names []string, err error) {
	if !exists(filepath.Join(root, folder)) {
		return nil, nil
	}
	err = fs.WalkDir(os.DirFS(root), folder, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	})
	return names, err
}

func (w *workspace) nextPrevious() string {
	for number := 1; ; number++ {
		folder := filepath.Join(previousFolder, fmt.Sprintf("%03d", number))
		if !exists(filepath.Join(w.folder, folder)) {
			return folder
		}
	}
}

func (w *workspace) writeJournal(renames []rename) error {
	text, err := json.Marshal(renames)
	if err != nil {
		return err
	}
	name := filepath.Join(w.folder, journalFile)
	if err := os.WriteFile(name+".new", text, 0o600); err != nil {
		return err
	}
	return os.Rename(name+".new", name)
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// rollBack undoes those of the journal's renames that were made. It can itself be cut off and run again.
// The journal may have come with someone else's workspace, so nothing outside that is touched.
func (w *workspace) rollBack() error {
	if !IsCommitting(w.folder) {
		return nil
	}
	root, err := os.OpenRoot(w.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	text, err := root.ReadFile(journalFile)
	if err != nil {
		return err
	}
	var renames []rename
	if err := json.Unmarshal(text, &renames); err != nil {
		return fmt.Errorf("%s is damaged", journalFile)
	}
	for _, r := range slices.Backward(renames) {
		if !r.wasMade(root) {
			continue
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(r.From), 0o700), root.Rename(r.To, r.From)); err != nil {
			return err
		}
		removeEmptyParents(root, r.To)
	}
	return root.Remove(journalFile)
}

func (r rename) wasMade(root *os.Root) bool {
	_, fromErr := root.Lstat(r.From)
	_, toErr := root.Lstat(r.To)
	return errors.Is(fromErr, fs.ErrNotExist) && toErr == nil
}

func removeEmptyParents(root *os.Root, name string) {
	for folder := filepath.Dir(name); folder != "."; folder = filepath.Dir(folder) {
		if info, err := root.Lstat(folder); err != nil || !info.IsDir() || root.Remove(folder) != nil {
			return
		}
	}
}
