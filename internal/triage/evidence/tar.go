package evidence

import (
	"archive/tar"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/bits"
	"regexp"
	"time"
)

// errLongName leaves the rest of an archive readable, or one deep folder would hide a whole host.
var errLongName = fmt.Errorf("%w: members whose names are over %d bytes were left out", ErrLimit, maxNameLength)

// isTar knows the oldest kind, which has no magic, by its checksum.
func isTar(head []byte) bool {
	if len(head) < blockSize {
		return false
	}
	return isTarHeader(head[:blockSize]) || string(head[257:262]) == "ustar"
}

var tarName = regexp.MustCompile(`(?i)\.(tar|tar\.\w{2,3}|t[gx]z|tbz2?|tzst)$`)

// isTarWithoutItsStart tells an archive whose first header was lost from a text that was misnamed.
func isTarWithoutItsStart(name string, head []byte) bool {
	return tarName.MatchString(name) && bytes.IndexByte(head, 0) >= 0
}

// headerWeight is what an entry counts for beside its content. Real entries pack far less tightly than this allows.
const headerWeight = 1024

// tarReader turns the entries of one archive into files.
type tarReader struct {
	container *File
	stream    *tarStream
	members   []*File
	byPath    map[string]*File
	// left is how much more may be copied out, and contents counts the members that have any.
	left     int64
	contents int
	// loss is the first sign that something in the archive was not read.
	loss error
}

// readTar returns every member that can be found, and none of an archive that is a bomb.
func (s *Set) readTar(container *File) ([]*File, error) {
	content, err := container.Content()
	if err != nil {
		return nil, err
	}
	t := tarReader{container: container, stream: newTarStream(content, container.Size), byPath: map[string]*File{}, left: container.allowance()}
	if t.stream.direct != nil {
		s.closeLater(content)
	} else {
		defer content.Close()
	}
	err = t.readAll()
	switch {
	case errors.Is(err, ErrLimit):
		return nil, err
	case t.contents == 1 && container.excused.Load() > freeExpansion:
		return nil, errBomb // it is one compressed file, and no host
	case errors.Is(err, errTrailing):
		return t.members, cmp.Or(t.loss, err)
	case err != nil:
		return t.members, fmt.Errorf("the archive is damaged or cut short after %d entries: %w", len(t.members), err)
	}
	return t.members, t.loss
}

var errNoEndMark = errors.New("it lacks the zeros that end a tar")

// readAll goes on past damage and past the mark that ends an archive, since members may follow either.
func (t *tarReader) readAll() error {
	for {
		err := t.readMembers()
		damaged := errors.Is(err, tar.ErrHeader)
		switch {
		case err == nil && t.stream.exhausted:
			return errNoEndMark
		case err != nil && !damaged, t.container.set.layout == FirstLayout:
			return err
		}
		stopped := t.stream.offset
		stray, found, err := t.stream.seekHeader(damaged)
		switch {
		case damaged || stray > 0:
			t.lose(fmt.Errorf("the archive is damaged near byte %d: %d bytes belong to no member, and were not read", stopped, stray))
		case !isPadding(t.stream.offset-stopped, t.stream.offset):
			t.lose(fmt.Errorf("%d bytes of zeros stand at byte %d, which is more than tar pads with; members may be lost", t.stream.offset-stopped, stopped))
		case found && t.stream.offset%recordSize != 0:
			t.lose(fmt.Errorf("members follow the zeros near byte %d, and were read; unless archives were joined there, the zeros hide one", stopped))
		}
		if !found {
			return err
		}
	}
}

// isPadding reports whether zeros only fill up a record: one of tar's usual size, or a power of two up to 1 MiB.
func isPadding(zeros, end int64) bool {
	if zeros <= recordSize {
		return true
	}
	record := int64(1) << bits.Len64(uint64(zeros-1))
	return record <= 1<<20 && end%record == 0
}

func (t *tarReader) lose(why error) { t.loss = cmp.Or(t.loss, why) }

// readMembers reads up to a mark that ends the archive.
func (t *tarReader) readMembers() error {
	s := t.container.set
	archive := tar.NewReader(t.stream)
	for {
		header, err := archive.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return err
		case header.Typeflag == tar.TypeXGlobalHeader:
		case max(len(header.Name), len(header.Linkname)) > maxNameLength:
			t.lose(errLongName)
		default:
			file := s.member(t.container, statOfHeader(header))
			t.members = append(t.members, file)
			if err := cmp.Or(s.countListed(file.Path), t.place(file, header, archive)); err != nil {
				return err
			}
		}
	}
}

// place gives a member its content. An error ends the archive.
func (t *tarReader) place(file *File, header *tar.Header, content io.Reader) error {
	file.Capability = header.PAXRecords["SCHILY.xattr.security.capability"]
	defer func() { t.byPath[file.Path] = file }()
	t.left -= headerWeight
	if file.set.layout == FirstLayout {
		t.left -= 3 * headerWeight // so that what it refused stays out of its listing
	}
	switch {
	case t.left < 0:
		return errBomb
	case header.Typeflag == tar.TypeLink:
		t.link(file, header.Linkname)
		return nil
	case !file.Mode.IsRegular():
		return nil
	case isSparse(header):
		if file.Problem = file.set.copies.spend(file.Size); file.Problem != nil {
			return nil // only this member is lost
		}
		return file.fillFrom(content, nil)
	case t.stream.direct != nil:
		if there := t.container.Size - t.stream.offset; file.Size > there {
			file.Size, file.Problem = there, io.ErrUnexpectedEOF
		}
		file.content = section{t.stream.direct, t.stream.offset, file.Size}
		return nil
	}
	if file.Size > t.left+file.set.zeros.left.Load() {
		return errSparseBomb
	}
	if file.Size > 0 {
		t.contents++
	}
	t.left -= file.Size
	return file.fillFrom(content, t.excuseZeros)
}

// excuseZeros lets an archive hold the holes of a host's sparse files, which plain tar writes out.
func (t *tarReader) excuseZeros(n int64) {
	if t.container.set.zeros.spend(n) == nil {
		t.container.excused.Add(n)
		t.left += n
	}
}

// fillFrom copies a member's content to scratch space.
func (f *File) fillFrom(content io.Reader, onZeros func(int64)) error {
	copied, err := f.set.keep(content, onZeros)
	f.Problem = err
	if copied.in != nil {
		f.content, f.Size = copied, copied.size
	}
	return err
}

func (t *tarReader) link(file *File, name string) {
	original := t.byPath[file.set.member(t.container, Stat{Path: name}).Path]
	if original == nil {
		file.Problem = errors.New("is a hard link to a file that the archive lacks")
		return
	}
	file.Mode, file.Size, file.Link, file.Capability = original.Mode, original.Size, original.Link, original.Capability
	if file.Problem = file.set.copies.spend(file.Size); file.Problem == nil {
		file.content, file.Problem = original.content, original.Problem
	}
}

func statOfHeader(h *tar.Header) Stat {
	stat := Stat{Path: h.Name, Mode: h.FileInfo().Mode(), UID: h.Uid, GID: h.Gid, Size: h.Size, Modified: known(h.ModTime), Accessed: known(h.AccessTime), Changed: known(h.ChangeTime)}
	if h.Typeflag == tar.TypeSymlink {
		stat.Link = h.Linkname
	}
	return stat
}

// known takes the start of the epoch for the "no time" that it stands for.
func known(at time.Time) time.Time {
	if at.Unix() <= 0 || at.Year() > 9999 {
		return time.Time{}
	}
	return at.UTC()
}

func isSparse(h *tar.Header) bool {
	return h.Typeflag == tar.TypeGNUSparse || h.PAXRecords["GNU.sparse.major"]+h.PAXRecords["GNU.sparse.size"] != ""
}
