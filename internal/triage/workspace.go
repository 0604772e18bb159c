package triage

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/postmortem/postmortem/internal/triage/evidence"
	"github.com/postmortem/postmortem/internal/triage/finding"
)

const (
	findingsFile   = "findings.json"
	manifestFile   = "manifest.json"
	auditFolder    = "audit"
	learningLog    = "Corrections/self-learning-log.md"
	previousFolder = "previous"
	stagingFolder  = ".unfinished"
	lockFile       = ".lock"
	doneEntry      = "investigation_done"
)

// workspace gathers a run's files aside, and puts them in place only when all are written. It is
// private to the analyst, since it quotes the evidence.
type workspace struct {
	folder string
	set    *evidence.Set
	lock   *flock.Flock
}

func checkOutside(set *evidence.Set, paths ...string) error {
	for _, path := range paths {
		if set.Inside(path) {
			return InputError{fmt.Errorf("%s is inside the evidence, which is never written to; choose another place with --out", path)}
		}
	}
	return nil
}

// CheckOutside refuses a place to write that is inside some evidence.
func CheckOutside(sources []string, place string) error {
	actual, _ := evidence.RealPath(place)
	for _, source := range sources {
		if folder, err := evidence.RealPath(source); err == nil && evidence.Within(folder, actual) {
			return InputError{fmt.Errorf("%s is inside the evidence, which is never written to", place)}
		}
	}
	return nil
}

func openWorkspace(folder string, set *evidence.Set) (*workspace, error) {
	w := &workspace{folder: folder, set: set, lock: flock.New(filepath.Join(folder, lockFile))}
	if err := checkOutside(set, folder, w.staged(""), w.lock.Path()); err != nil {
		return nil, err
	}
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, InputError{fmt.Errorf("the workspace cannot be made: %w", err)}
	}
	if locked, err := w.lock.TryLock(); err != nil {
		return nil, InputError{fmt.Errorf("the workspace cannot be written: %w", err)}
	} else if !locked {
		return nil, InputError{fmt.Errorf("another run is writing to %s", folder)}
	}
	if err := errors.Join(os.RemoveAll(w.staged("")), os.Mkdir(w.staged(""), 0o700)); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) close() {
	DiscardUnfinished(w.folder)
	_ = w.lock.Close()
}

// DiscardUnfinished removes what a killed run had gathered in a workspace that nothing else is writing to.
func DiscardUnfinished(folder string) { _ = os.RemoveAll(filepath.Join(folder, stagingFolder)) }

func (w *workspace) staged(name string) string { return filepath.Join(w.folder, stagingFolder, name) }

func (w *workspace) write(name string, content []byte) error {
	if err := os.MkdirAll(filepath.Dir(w.staged(name)), 0o700); err != nil {
		return err
	}
	return os.WriteFile(w.staged(name), content, 0o600) //nolint:gosec // the names are our own
}

// unusedLearningLog stands in until a model has made a mistake, since programs expect the file in every workspace.
const unusedLearningLog = "# Corrections\n\nThere are none.\n"

const learningLogHeader = "# Self-learning log\n\nClaims that were dropped or corrected are added here, and models are shown the end of it. Rules make none.\n"

// commit moves whatever the new files would replace into previous/, edits and all. Other files stay.
func (w *workspace) commit() error {
	if !exists(filepath.Join(w.folder, learningLog)) && !exists(w.staged(learningLog)) {
		if err := w.write(learningLog, []byte(unusedLearningLog)); err != nil {
			return err
		}
	}
	var names []string
	err := fs.WalkDir(os.DirFS(w.staged("")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	replaced := slices.Clone(names)
	for _, agent := range finding.Agents {
		replaced = append(replaced, "vault/analysis-"+agent+".md") // an earlier run may have had more of these
	}
	previous := w.nextPrevious()
	for _, name := range replaced {
		if err := checkOutside(w.set, filepath.Join(w.folder, name), filepath.Join(previous, name)); err != nil {
			return err
		}
	}
	for _, name := range replaced {
		if exists(filepath.Join(w.folder, name)) {
			if err := move(filepath.Join(w.folder, name), filepath.Join(previous, name)); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		if err := move(w.staged(name), filepath.Join(w.folder, name)); err != nil {
			return err
		}
	}
	return nil
}

func (w *workspace) nextPrevious() string {
	for number := 1; ; number++ {
		folder := filepath.Join(w.folder, previousFolder, fmt.Sprintf("%03d", number))
		if !exists(folder) {
			return folder
		}
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}

func encode(value any) ([]byte, error) {
	text, err := json.Marshal(value, json.Deterministic(true), jsontext.WithIndent("  "))
	return append(text, '\n'), err
}

func sum(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

// decode reads one of the workspace's versioned files.
func decode(name string, content []byte, newest int, value any) error {
	var header struct {
		Format int `json:"format"`
	}
	if err := json.Unmarshal(content, &header); err == nil && header.Format > newest {
		return fmt.Errorf("%s has format %d, from a newer release; this one reads up to %d", name, header.Format, newest)
	}
	if err := json.Unmarshal(content, value); err != nil {
		return fmt.Errorf("%s is damaged: %s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}
