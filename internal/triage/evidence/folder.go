package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
)

// onDisk is the content of a file on the analyst's machine.
type onDisk struct {
	view     *view
	relative string
	inode    uint64
}

// view is a folder of evidence, seen through a read-only mount where one could be made.
type view struct {
	set      *Set
	path     string
	readOnly bool
}

func (d *onDisk) path() string { return d.view.path + string(filepath.Separator) + d.relative }

func (d *onDisk) open() (io.ReadCloser, error) {
	file, err := d.view.open(d.path())
	if err != nil {
		return nil, d.view.set.blame(cause(err))
	}
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || inodeOf(info) != d.inode {
		_ = file.Close()
		return nil, errors.New("was replaced after it was listed")
	}
	return file, nil
}

func (s *Set) walk(source Source) ([]*File, error) {
	folder, start := filepath.Dir(source.Path), filepath.Base(source.Path)
	if info, err := os.Stat(source.Path); err == nil && info.IsDir() {
		folder, start = source.Path, "."
	}
	if s.views[folder] == nil {
		s.views[folder] = s.newView(folder)
	}
	w := walker{view: s.views[folder]}
	if err := w.visit(start, source.Name); err != nil {
		return nil, err
	}
	top := w.files[0]
	if top.Problem == nil && !top.Mode.IsDir() {
		if stored, err := top.open(); err != nil {
			top.Problem = err
		} else {
			_ = stored.Close()
		}
	}
	if top.Problem != nil && len(s.Sources) == 1 {
		return nil, fmt.Errorf("evidence %s: %w", source.Path, top.Problem)
	}
	return w.files, nil
}

type walker struct {
	*view
	files []*File
}

func (w *walker) visit(relative, name string) error {
	if err := w.set.countEntry(); err != nil {
		return err
	}
	place := &onDisk{view: w.view, relative: relative}
	file := &File{Stat: Stat{Path: name, UID: Unknown, GID: Unknown}, set: w.set}
	w.files = append(w.files, file)
	err := describe(place, file)
	var names []string
	switch {
	case err != nil:
	case file.Mode.IsRegular() && file.Problem == nil:
		file.content = place
		w.set.stored += file.Size
	case file.Mode&fs.ModeSymlink != 0:
		file.Link, err = os.Readlink(place.path())
		w.set.linksExposed = w.set.linksExposed || !w.readOnly
	case file.Mode.IsDir():
		names, err = w.list(place.path())
	}
	if err != nil {
		file.Problem = w.set.blame(cause(err))
	}
	for _, child := range names {
		if err := w.visit(filepath.Join(relative, child), name+"/"+child); err != nil {
			return err
		}
	}
	return nil
}

func (w *walker) list(path string) ([]string, error) {
	folder, err := w.open(path)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	if madeByKernel(folder) {
		return nil, nil
	}
	names, err := folder.Readdirnames(-1)
	slices.Sort(names)
	return names, err
}
