// Package evidence presents folders, loose files, archives and disk images as read-only hosts.
//
// Nothing here can write to the evidence, and no path given to a Host reaches the analyst's
// machine: lookups use an index that is built once. It does not guard against another process
// changing the evidence; Recheck finds that afterwards.
package evidence

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Set is all the evidence of one case. It is safe for concurrent use.
type Set struct {
	Sources []Source
	// Hosts are sorted by name. There is at least one.
	Hosts []*Host
	// Containers are the archives and images whose content is in Hosts.
	Containers []*File
	// Volumes are the parts of those images, read or not.
	Volumes []*Volume

	// ctx ends the programs that read disk images.
	ctx           context.Context
	layout        Layout
	atimesExposed atomic.Bool
	linksExposed  bool
	views         map[string]*view
	entries       int
	stored, holes int64
	// expansion pays for what is decompressed or listed, and copies for what is stored once or not
	// at all: hard links, and the holes in archives and images.
	expansion, copies budget
	// zeros pays for the holes that an archiver wrote out.
	zeros budget
	// adopted are the parts of images that lie beside a source.
	adopted []*File
	notes   []string
	// apart are the paths of the archives and images that lie in a tree, and are not among its files.
	apart []string

	faults faults

	mu      sync.Mutex
	spool   *spool
	cache   cacheFolder
	closers []io.Closer
}

// Source is one path that the analyst named.
type Source struct {
	// Path is absolute, on the analyst's machine.
	Path string
	// Name starts the paths of its loose files.
	Name string
}

// Open indexes the evidence. It fails on a path that cannot be read at all, or that passes a
// limit; trouble with a file below a path is kept in that file's Problem.
func Open(ctx context.Context, paths ...string) (*Set, error) {
	return OpenInLayout(ctx, CurrentLayout, paths...)
}

// Layout is a version of the way in which files are given their hosts and paths. A workspace names
// files in the layout that it was made with, so the earlier ones stay.
type Layout int

// The layouts.
const (
	FirstLayout   Layout = 1
	CurrentLayout Layout = 2
)

// OpenInLayout is Open for checking a workspace.
func OpenInLayout(ctx context.Context, layout Layout, paths ...string) (_ *Set, err error) {
	s := &Set{ctx: ctx, layout: layout, views: map[string]*view{}}
	defer func() {
		if err != nil {
			s.Close()
			err = cmp.Or(s.Failure(), err)
		}
	}()
	if s.Sources, err = nameSources(paths); err != nil {
		return nil, err
	}
	var files []*File
	for _, source := range s.Sources {
		found, err := s.walk(source)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	s.expansion.left.Store(caseAllowances * allowance(s.stored))
	s.copies.left.Store(caseAllowances * allowance(s.stored))
	if layout != FirstLayout {
		s.zeros.left.Store(maxZeros)
	}
	files, roots, err := s.expand(files, 0)
	if err != nil {
		return nil, err
	}
	s.Hosts = s.divide(files, outermost(roots))
	s.placeContainers()
	for _, host := range s.Hosts {
		host.Set = s
		host.findAliases()
		host.findEmptyMounts()
	}
	if err := s.Failure(); err != nil {
		return nil, err
	}
	return s, nil
}

func nameSources(paths []string) ([]Source, error) {
	if len(paths) == 0 {
		return nil, errors.New("no evidence was named")
	}
	var resolved []string
	for _, path := range paths {
		actual, err := RealPath(path)
		if err == nil {
			_, err = os.Stat(actual)
		}
		if err != nil {
			return nil, fmt.Errorf("evidence %s: %w", path, cause(err))
		}
		resolved = append(resolved, filepath.ToSlash(actual))
	}
	var sources []Source
	for _, path := range outermost(resolved) {
		sources = append(sources, Source{Path: filepath.Clean(path)})
	}
	// Names take in more of their parents until they differ.
	for depth := 1; ; depth++ {
		taken := map[string]bool{}
		for i, source := range sources {
			parts := strings.Split(strings.Trim(filepath.ToSlash(source.Path), "/"), "/")
			name := strings.Join(parts[max(0, len(parts)-depth):], "/")
			if name == "" {
				name = "root"
			}
			sources[i].Name, taken[name] = name, true
		}
		if len(taken) == len(sources) {
			return sources, nil
		}
	}
}

// RealPath follows the links in a path whose last parts need not exist yet.
func RealPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	actual, err := filepath.EvalSymlinks(path)
	if errors.Is(err, os.ErrNotExist) && filepath.Dir(path) != path {
		parent, err := RealPath(filepath.Dir(path))
		return filepath.Join(parent, filepath.Base(path)), err
	}
	return actual, err
}

// Within reports whether a path is a folder or below it, by their names alone.
func Within(folder, path string) bool {
	relative, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(relative)
}

// Inside reports whether a path on the analyst's machine is, or would be, part of the evidence.
func (s *Set) Inside(path string) bool {
	actual, err := RealPath(path)
	if err != nil {
		actual = path
	}
	return slices.ContainsFunc(s.Sources, func(source Source) bool { return Within(source.Path, actual) })
}

// Host returns the host of that name or nil. The empty name stands for the only host.
func (s *Set) Host(name string) *Host {
	for _, host := range s.Hosts {
		if host.Name == name || name == "" && len(s.Hosts) == 1 {
			return host
		}
	}
	return nil
}

// Caveats says what may be out of date in the images, and where reading may have moved access times.
func (s *Set) Caveats() []string {
	caveats := slices.Clone(s.notes)
	for _, v := range s.Volumes {
		if v.Unreplayed {
			caveats = append(caveats, v.Path+" was not unmounted cleanly, and its journal was not replayed. Its last changes may be missing.")
		}
	}
	if s.atimesExposed.Load() {
		caveats = append(caveats, "Some files could not be opened with O_NOATIME, so reading may have moved their access times. Mount the evidence read-only.")
	}
	if s.linksExposed {
		caveats = append(caveats, "The evidence is on a writable mount, where reading a symbolic link may move the link's own access time. Mount it read-only.")
	}
	return caveats
}

func (s *Set) closeLater(c io.Closer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closers = append(s.closers, c)
}

// Close releases the evidence and its scratch space.
func (s *Set) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.closers {
		_ = c.Close()
	}
	s.closers = nil
}

// cause leaves out the path in an error, which may be an internal one.
func cause(err error) error {
	if wrapped, ok := errors.AsType[*os.PathError](err); ok {
		return wrapped.Err
	}
	return err
}
