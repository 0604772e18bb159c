package evidence

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// expand replaces the archives and images among some files with what they hold. Which of those below a
// root are opened depends on their unpackPolicy. The roots that it returns are those of the first layout.
func (s *Set) expand(files []*File, depth int) (all []*File, roots []string, err error) {
	policies, roots := s.unpackPolicies(files)
	files = s.withSplitJoined(files, policies)
	mayBeImage := func(file *File) bool { return policies[file] == handedIn || policies[file] == leftInTree }
	inImages, ofImages, err := s.expandImages(slices.DeleteFunc(slices.Clone(files), func(file *File) bool { return !mayBeImage(file) }), depth)
	if err != nil {
		return nil, nil, err
	}
	addMembers := func(members []*File) error {
		members, inner, err := s.expand(members, depth+1)
		all, roots = append(all, members...), append(roots, inner...)
		return err
	}
	if len(inImages) > 0 {
		if err := addMembers(inImages); err != nil {
			return nil, nil, err
		}
	}
	for _, file := range files {
		var members []*File
		var unpack func(*File) ([]*File, error)
		if mayBeImage(file) && !ofImages[file] {
			unpack = s.unpackerFor(file)
		}
		if policies[file] == leftInTree && (unpack != nil || ofImages[file] || isClosedContainer(file)) {
			s.apart = append(s.apart, file.Path)
		}
		switch {
		case ofImages[file]:
		case policies[file] == amongLogs:
			members, err = s.openInPlace(file, depth)
			all = append(all, members...)
		case unpack == nil:
			all = append(all, file)
		default:
			if members, err = s.unpack(file, unpack, depth); err == nil {
				err = addMembers(members)
			}
		}
		if err != nil {
			return nil, nil, err
		}
	}
	return all, roots, nil
}

// isClosedContainer reports whether a file that was not opened is an archive or an image, or is meant to be one.
func isClosedContainer(file *File) bool {
	return IsNamedLikeContainer(file.Name()) || Unopened(peek(file, archiveHead)) != nil
}

// withSplitJoined gives each joined archive the policy of its first part.
func (s *Set) withSplitJoined(files []*File, policies map[*File]unpackPolicy) []*File {
	if s.layout == FirstLayout {
		return files
	}
	taken := make(map[string]bool, len(files))
	for _, file := range files {
		taken[file.Path] = true
	}
	wholes := s.joinSplit(slices.DeleteFunc(slices.Clone(files), func(file *File) bool { return policies[file] == staysClosed }), taken)
	kept := make([]*File, 0, len(files))
	for _, file := range files {
		switch whole := wholes[file]; {
		case whole == nil:
			kept = append(kept, file)
		case policies[whole] == staysClosed:
			policies[whole] = policies[file]
			kept = append(kept, whole)
		}
	}
	return kept
}

// openInPlace makes a folder of an archive on a host, and of each archive in that. Any other file is returned as it is.
func (s *Set) openInPlace(file *File, depth int) (all []*File, _ error) {
	var unpack func(*File) ([]*File, error)
	if file.Readable() {
		unpack = s.plainUnpackerFor(file)
	}
	if unpack == nil {
		return []*File{file}, nil
	}
	members, err := s.unpack(file, unpack, depth)
	if err != nil {
		return nil, err
	}
	if len(members) == 0 {
		members = []*File{{Stat: Stat{Path: file.Path, Mode: fs.ModeDir | 0o755, UID: Unknown, GID: Unknown}, set: s}}
	}
	file.unpackedAt = members[0]
	for _, member := range members {
		member.unpacked = true
		opened, err := s.openInPlace(member, depth+1)
		if err != nil {
			return nil, err
		}
		all = append(all, opened...)
	}
	return all, nil
}

// placeContainers gives the archives that were opened in place their hosts, and their paths there.
func (s *Set) placeContainers() {
	for _, container := range s.Containers {
		if folder := container.unpackedAt; folder != nil && folder.Host != nil {
			container.Host = folder.Host
			container.Path = folder.Path
		}
	}
}

// unpack keeps trouble with an archive in its Problem, unless nothing else can be read.
func (s *Set) unpack(archive *File, read func(*File) ([]*File, error), depth int) (members []*File, err error) {
	err = errTooDeep
	if depth < maxNesting {
		err = s.Contain("unpacking "+archive.Path, func() (err error) {
			members, err = read(archive)
			return err
		})
	}
	members, refused := s.withFolders(archive, members)
	err = cmp.Or(refused, err)
	if s.endsTheCase(err) || err != nil && s.isAllTheEvidence(archive) && len(members) == 0 {
		return nil, fmt.Errorf("evidence %s: %w", archive.Path, err)
	}
	if err != nil && archive.nextPart != "" {
		err = fmt.Errorf("%w; it was split, and a part such as %s may be missing", err, archive.nextPart)
	}
	archive.Problem = cmp.Or(archive.Problem, err)
	s.Containers = append(s.Containers, archive)
	return members, nil
}

func (s *Set) isAllTheEvidence(file *File) bool {
	return len(s.Sources) == 1 && s.Sources[0].Name == file.Path
}

// expandImages returns the files in the disk images among some files, and the files that those images are made of.
func (s *Set) expandImages(files []*File, depth int) (members []*File, ofImages map[*File]bool, err error) {
	if s.layout == FirstLayout {
		return nil, nil, nil
	}
	s.adopted = nil
	images, ofImages := s.openImages(files)
	if depth >= maxNesting {
		for _, found := range images {
			found.file.Problem = errTooDeep
		}
		images = nil
	}
	if members, err = s.readImages(images); err != nil {
		return nil, nil, err
	}
	for _, file := range slices.Concat(files, s.adopted) {
		if !ofImages[file] {
			continue
		}
		if file.Problem != nil && len(members) == 0 && s.isAllTheEvidence(file) {
			return nil, nil, fmt.Errorf("evidence %s: %w", file.Path, file.Problem)
		}
		file.ofImage = true
		s.Containers = append(s.Containers, file)
	}
	return members, ofImages, nil
}

// unpackerFor returns nil for a file that is no archive.
func (s *Set) unpackerFor(file *File) func(*File) ([]*File, error) {
	if s.layout != FirstLayout && !startsArchive(peek(file, archiveHead)) {
		if unwrap := s.unwrapperFor(file); unwrap != nil {
			return unwrap
		}
	}
	return s.plainUnpackerFor(file)
}

// plainUnpackerFor knows the archives that start where their file does.
func (s *Set) plainUnpackerFor(file *File) func(*File) ([]*File, error) {
	stored, err := file.open()
	if err != nil {
		return nil
	}
	content, err := file.decode(stored)
	if err != nil {
		return nil
	}
	defer content.Close()
	head, _ := io.ReadAll(io.LimitReader(content, archiveHead))
	switch {
	case isTar(head):
		return s.readTar
	case bytes.HasPrefix(head, []byte(zipMagic)):
		return s.readZip
	case s.layout != FirstLayout && isTarWithoutItsStart(file.Name(), head):
		return s.readTar
	case s.layout == FirstLayout && isDiskImage(file.Name(), head):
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

// withFolders gives each member a path of its own, and adds the folders that a container left out.
func (s *Set) withFolders(container *File, members []*File) (kept []*File, err error) {
	kept = s.settleNames(members)
	seen := make(map[string]bool, len(kept))
	for _, file := range kept {
		seen[file.Path] = true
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
