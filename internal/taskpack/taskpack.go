// Package taskpack turns real evidence and an answer key into a task, and keeps such tasks in a folder.
package taskpack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/triage"
	"github.com/postmortem/postmortem/worldgen"
)

const (
	extension = ".taskpack"
	// A server holds every pack in memory, and a Search reads all of one.
	maxBytes = 1 << 30
	maxFiles = 200_000
)

// Recipe says what to pack.
type Recipe struct {
	Name string
	Key  *Key
	// Case gives the evidence, and how to read it.
	triage.Case
	// Exclude has files and folders to leave out.
	Exclude []string
}

// KeyError means that the key does not agree with the evidence.
type KeyError struct{ error }

// Make reads the evidence, and holds the key to it.
func Make(ctx context.Context, recipe Recipe) (*Pack, error) {
	wanted := func(name string) bool {
		return !slices.ContainsFunc(recipe.Exclude, func(left string) bool { return strings.HasPrefix(placeOf(name)+"/", path.Clean(placeOf(left))+"/") })
	}
	views, notes, err := triage.Views(ctx, recipe.Case, wanted, maxBytes)
	if err == nil && len(views) > maxFiles {
		err = triage.ErrTooLarge
	}
	if errors.Is(err, triage.ErrTooLarge) {
		return nil, fmt.Errorf("%w; a task holds up to 1 GiB and 200,000 files, so leave some out with --exclude", err)
	} else if err != nil {
		return nil, err
	}
	p := &Pack{task: worldgen.Task{Name: recipe.Name, Version: 1, Budget: recipe.Key.Budget, Summary: "Real evidence. " + recipe.Key.Alert}, brief: recipe.Key.firstView()}
	e := exhibits{times: map[string][]time.Time{}}
	for i := range views {
		if isKey(views[i].Stored) {
			return nil, KeyError{fmt.Errorf("%s, in the evidence, is an answer key that agents could read; move it, or leave it out with --exclude", placeOf(views[i].Path))}
		}
		if f, ok := fileOf(&views[i]); ok {
			p.files, e.times[f.Path] = append(p.files, f), views[i].Times
		}
	}
	p.files = append(p.files, workstationFile(timelinePath, timelineOf(p.files)), workstationFile(briefPath, recipe.Key.brief(notes)))
	if e.Host, err = worldgen.NewHost(p.files); err != nil {
		return nil, err
	} else if p.truth, err = e.truth(recipe.Key); err != nil {
		return nil, KeyError{err}
	}
	return p, nil
}

// AddTo writes the pack as its name's next version, unless it is the same as the last. No version is ever replaced.
func (p *Pack) AddTo(folder string) (task *worldgen.Task, isNew bool, err error) {
	if task, err = p.Task(); err != nil {
		return nil, false, err
	} else if err := os.MkdirAll(folder, 0o700); err != nil {
		return nil, false, err
	}
	earlier, err := load(folder, p.task.Name+"@")
	if err != nil {
		return nil, false, err
	}
	if len(earlier) > 0 {
		last := earlier[len(earlier)-1]
		if p.task.Version = last.Version; p.sameAs(last) {
			return last, false, nil
		}
		p.task.Version++
		task, _ = p.Task() // as above
	}
	return task, true, p.save(filepath.Join(folder, task.String()+extension))
}

func (p *Pack) sameAs(other *worldgen.Task) bool {
	task, _ := p.Task() // AddTo has checked it
	mine, theirs := worldOf(task), worldOf(other)
	// Acts bear on a score, and are no part of the digest.
	sameAct := func(a, b worldgen.Fact) bool { return a.Act == b.Act }
	return mine.Digest() == theirs.Digest() && slices.EqualFunc(mine.Truth.Facts, theirs.Truth.Facts, sameAct)
}

func worldOf(task *worldgen.Task) *worldgen.World {
	world, _ := worldgen.Generate(worldgen.ID{Task: task, Split: worldgen.Train}) // a fixed task cannot fail
	return world
}

// Load reads every pack in a folder. A task's versions are adjacent, oldest first.
func Load(folder string) ([]*worldgen.Task, error) { return load(folder, "") }

func load(folder, prefix string) (tasks []*worldgen.Task, err error) {
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		name, isPack := strings.CutSuffix(entry.Name(), extension)
		if !isPack || !strings.HasPrefix(name, prefix) {
			continue
		}
		task, err := open(filepath.Join(folder, entry.Name()))
		if err == nil && task.String() != name {
			err = fmt.Errorf("it holds %s, and must be named for that; rename it to %[1]s%s", task, extension)
		}
		if err != nil {
			return nil, fmt.Errorf("the task pack %s: %w", entry.Name(), err)
		}
		tasks = append(tasks, task)
	}
	slices.SortFunc(tasks, func(a, b *worldgen.Task) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.Version-b.Version) })
	return tasks, nil
}
