package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// expand replaces the archives and images among loose files with what they hold, and finds the
// roots of hosts. An archive below a root is one of that host's files, and stays closed.
func (s *Set) expand(files []*File, depth int) (all []*File, roots []string, err error) {
	roots = s.findRoots(files)
	own := outermost(roots)
	for _, file := range files {
		var unpack func(*File) ([]*File, error)
		if file.Readable() && own.holding(file.Path) == "" {
			unpack = s.unpackerFor(file)
		}
		if unpack == nil {
			all = append(all, file)
			continue
		}
		var members []*File
		var inner []string
		if err = errTooDeep; depth < maxNesting {
			members, err = unpack(file)
		}
		members, refused := s.withFolders(file, members)
		if err = cmp.Or(refused, err); err != nil && (s.ctx.Err() != nil || errors.Is(err, errTooMany) || len(s.Sources) == 1 && s.Sources[0].Name == file.Path && len(members) == 0) {
			return nil, nil, fmt.Errorf("evidence %s: %w", file.Path, err)
		}
		file.Problem = err
		s.Containers = append(s.Containers, file)
		if members, inner, err = s.expand(members, depth+1); err != nil {
			return nil, nil, err
		}
		all, roots = append(all, members...), append(roots, inner...)
	}
	return all, roots, nil
}

func (s *Set) unpackerFor(file *File) func(*File) ([]*File, error) {
	stored, err := file.open()
	if err != nil {
		return nil
	}
	content, err := file.decode(stored)
	if err != nil {
		return nil
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, 2048))
	switch {
	case isTar(head):
		return s.readTar
	case bytes.HasPrefix(head, []byte("PK\x03\x04")):
		return s.readZip
	case isDiskImage(file.Name(), head):
		return s.readImage
	}
	return nil
}

// member starts a file of a container. Whatever its name, it lies below the container.
func (s *Set) member(container *File, stat Stat) *File {
	if stat.Path = path.Join(container.Path, path.Clean("/"+stat.Path)); stat.Path == container.Path && !stat.Mode.IsDir() {
		stat.Path += "/unnamed"
	}
	return &File{Stat: stat, set: s, outermost: cmp.Or(container.outermost, container)}
}

// linkTarget reads a link whose target is stored as its content.
func linkTarget(link content) (string, error) {
	stored, err := link.open()
	if err != nil {
		return "", err
	}
	defer stored.Close()
	target, err := io.ReadAll(io.LimitReader(stored, maxNameLength))
	return string(target), err
}

// withFolders keeps the last member of each name, and adds the folders that a container left out.
func (s *Set) withFolders(container *File, members []*File) (kept []*File, err error) {
	seen := make(map[string]bool, len(members))
	for _, file := range slices.Backward(members) {
		if !seen[file.Path] {
			seen[file.Path], kept = true, append(kept, file)
		}
	}
	for _, file := range kept {
		for folder := file.Path; folder != container.Path; {
			if folder = folder[:strings.LastIndexByte(folder, '/')]; seen[folder] {
				break
			}
			if err := s.countListed(folder); err != nil {
				return nil, err
			}
			seen[folder], kept = true, append(kept, &File{Stat: Stat{Path: folder, Mode: fs.ModeDir | 0o755, UID: Unknown, GID: Unknown}, set: s})
		}
	}
	sortByPath(kept)
	return kept, nil
}

func sortByPath(files []*File) {
	slices.SortStableFunc(files, func(a, b *File) int { return cmp.Compare(a.Path, b.Path) })
}

// distinct sorts files by path, and keeps the first of each.
func distinct(files []*File) []*File {
	sortByPath(files)
	return slices.CompactFunc(files, func(a, b *File) bool { return a.Path == b.Path })
}
