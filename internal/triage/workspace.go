package triage

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/gofrs/flock"

	"github.com/postmortem/postmortem/internal/triage/evidence"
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
	if err := w.discard(); err != nil {
		_ = w.lock.Close()
		return nil, err
	}
	if err := os.Mkdir(w.staged(""), 0o700); err != nil {
		w.close()
		return nil, err
	}
	return w, nil
}

func (w *workspace) close() {
	_ = w.discard() // the next run tries again
	_ = w.lock.Close()
}

// discard removes the staged files, after it has undone a commit of them that did not finish.
func (w *workspace) discard() error {
	if err := w.rollBack(); err != nil {
		return fmt.Errorf("the workspace's earlier files could not be put back: %w", err)
	}
	return os.RemoveAll(w.staged(""))
}

// DiscardUnfinished leaves a workspace as it was before a run that was killed. It does nothing while a run is writing there.
func DiscardUnfinished(folder string) {
	w := &workspace{folder: folder, lock: flock.New(filepath.Join(folder, lockFile))}
	if !exists(w.staged("")) {
		return
	}
	if locked, _ := w.lock.TryLock(); locked {
		w.close()
	}
}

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

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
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
