package evidence

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/klauspost/compress/zip"
)

const zipMagic = "PK\x03\x04"

func (s *Set) readZip(container *File) (members []*File, leftOut error) {
	content, err := container.Random()
	if err != nil {
		return nil, err
	}
	s.closeLater(content)
	archive, err := zip.NewReader(content, content.Size())
	if err != nil {
		return nil, fmt.Errorf("the archive is damaged or cut short: %w", err)
	}
	if err := s.weighZip(archive, uint64(content.Size()), uint64(container.allowance())); err != nil {
		return nil, err
	}
	var stub int64
	if s.layout != FirstLayout {
		addZipMethods(archive)
		stub = stubLength(archive, content.SectionReader)
	}
	if stub > 0 {
		members = append(members, s.sectionOf(container, preambleName, section{content, 0, stub}))
	}
	leftOut = strayInZip(archive, content.SectionReader, stub)
	for _, entry := range archive.File {
		if len(entry.Name) > maxNameLength {
			leftOut = errLongName
			continue
		}
		file := s.member(container, statOfEntry(entry))
		if err := s.countListed(file.Path); err != nil {
			return nil, err
		}
		switch {
		case entry.Flags&1 != 0:
			file.Problem = errors.New("is encrypted; unpack the archive with its password first")
		case s.layout != FirstLayout && !file.Mode.IsDir() && !hasKnownMethod(entry):
			file.Problem = errZipMethod(entry.Method)
		case file.Mode&fs.ModeSymlink != 0:
			file.Link, file.Problem = linkTarget(zipMember{entry, content})
		case file.Mode.IsRegular():
			file.content = zipMember{entry, content}
		}
		members = append(members, file)
	}
	return members, leftOut
}

// weighZip can trust the declared sizes, since the reader holds each member to them.
func (s *Set) weighZip(archive *zip.Reader, stored, allowed uint64) error {
	var expanded uint64
	for _, entry := range archive.File {
		switch {
		case entry.CompressedSize64 > stored:
			return errOverlap
		case len(archive.File) > 1 && isOneLongRun(entry) && s.zeros.spend(int64(entry.UncompressedSize64)) == nil:
		case entry.UncompressedSize64 > allowed-expanded:
			return errBomb
		default:
			expanded += entry.UncompressedSize64
		}
		stored -= entry.CompressedSize64
	}
	return s.expansion.spend(int64(expanded))
}

// isOneLongRun reports whether a member is packed about as tightly as deflate can, as a sparse file is.
func isOneLongRun(entry *zip.File) bool {
	const tightest = 900
	size := entry.UncompressedSize64
	return size > freeExpansion/2 && size <= maxZeros && entry.CompressedSize64 > size/(2*tightest) && entry.CompressedSize64 < size/tightest
}

func statOfEntry(entry *zip.File) Stat {
	stat := Stat{Path: entry.Name, Mode: entry.Mode(), UID: Unknown, GID: Unknown, Size: int64(entry.UncompressedSize64)}
	const unix, macOS = 3, 19
	if maker := entry.CreatorVersion >> 8; maker != unix && maker != macOS || entry.ExternalAttrs>>16 == 0 {
		// It records no modes, and the reader's stand-in would make everything world-writable.
		if !strings.Contains(stat.Path, "/") {
			stat.Path = strings.ReplaceAll(stat.Path, `\`, "/") // as Windows writes them
		}
		if stat.Mode = 0o644; entry.Mode().IsDir() || strings.HasSuffix(stat.Path, "/") {
			stat.Mode = fs.ModeDir | 0o755
		}
	}
	if entry.Modified.Year() > 1980 {
		stat.Modified = entry.Modified.UTC()
	}
	return stat
}

type zipMember struct {
	*zip.File
	archive io.ReaderAt
}

// inPlaceIfStored gives up the check of its CRC, for random access.
func (z zipMember) inPlaceIfStored() content {
	if offset, err := z.DataOffset(); err == nil && z.Method == zip.Store {
		return section{z.archive, offset, int64(z.CompressedSize64)}
	}
	return z
}

func (z zipMember) open() (io.ReadCloser, error) {
	content, err := z.Open()
	if err != nil || !isOneLongRun(z.File) {
		return content, err
	}
	return readCloser{&mostlyZeros{Reader: content}, content}, nil
}

// mostlyZeros holds a member that was let in as a sparse file to being one.
type mostlyZeros struct {
	io.Reader
	others int64
}

func (m *mostlyZeros) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	if !isZeros(p[:n]) {
		m.others += int64(n)
	}
	if m.others > freeExpansion {
		return 0, errBomb
	}
	return n, err
}
