package evidence

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"sort"
	"strconv"
	"strings"
)

var (
	// archivePart matches a part that bears the name of its archive, such as a.tgz.ab or a.zip.part2.
	archivePart = regexp.MustCompile(`(?i)^(.+\.(?:tar\.(?:gz|bz2|xz|zst|lz4)|tar|t[gx]z|tbz2?|tzst|zip))([._-]?(?:part|split|chunk)?[._-]?)(\d{1,4}|[a-z]{2}|a[a-c][a-z]{1,2})$`)
	// anyPart matches one that does not, such as xab or logs.002.
	anyPart = regexp.MustCompile(`^(x|.+?)(\.part[._-]?|[._-]|)(\d{2,4}|[a-z]{2})$`)
	// notParts are extensions that look like the suffixes of parts.
	notParts = wordSet(`gz xz lz bz sh md db py`)
)

// series is the files that may be the parts of one archive, as split writes them.
type series struct {
	// whole is the path that the archive had, and prefix is what comes before each part's suffix.
	whole, prefix string
	lettered      bool
	// isNamed is set if the name alone says that it is an archive.
	isNamed bool
}

type part struct {
	*File
	suffix string
	number int
}

// joinSplit finds the parts of split archives, and returns for each the file that they make together. That has no path that is taken.
func (s *Set) joinSplit(files []*File, taken map[string]bool) map[*File]*File {
	wholes := map[*File]*File{}
	found := map[series][]part{}
	for _, file := range files {
		if in, p, ok := asPart(file); ok {
			found[in] = append(found[in], p)
		}
	}
	byFirstPath := func(a, b series) int { return strings.Compare(found[a][0].Path, found[b][0].Path) }
	for _, in := range slices.SortedFunc(maps.Keys(found), byFirstPath) {
		parts := found[in]
		slices.SortStableFunc(parts, func(a, b part) int { return a.number - b.number })
		if !isSplit(in, parts) {
			continue
		}
		whole := s.join(in, parts)
		if in.isNamed && !taken[in.whole] {
			whole.Path = in.whole
			taken[in.whole] = true
		}
		for _, p := range parts {
			wholes[p.File] = whole
		}
	}
	return wholes
}

func asPart(file *File) (in series, p part, ok bool) {
	match := archivePart.FindStringSubmatch(file.Name())
	in.isNamed = match != nil
	if match == nil {
		match = anyPart.FindStringSubmatch(file.Name())
	}
	if match == nil || notParts[match[3]] {
		return in, p, false
	}
	p = part{File: file, suffix: match[3]}
	in.whole = path.Join(parent(file.Path), match[1])
	in.prefix = match[1] + match[2]
	number, err := strconv.Atoi(p.suffix)
	in.lettered = err != nil
	if in.lettered {
		for _, letter := range strings.ToLower(p.suffix) {
			number = number*26 + int(letter-'a')
		}
	}
	p.number = number
	return in, p, true
}

// isSplit tells parts from archives that are merely numbered, and from other files with such names.
func isSplit(in series, parts []part) bool {
	if in.isNamed {
		isOnlyTheStart := len(parts) == 1 && in.startsWith(parts[0])
		return !isOnlyTheStart && !areWhole(parts)
	}
	if len(parts) < 2 || !in.startsWith(parts[0]) || parts[1].number != parts[0].number+1 {
		return false
	}
	isUneven := func(p part) bool { return p.Size != parts[0].Size }
	if slices.ContainsFunc(parts[:len(parts)-1], isUneven) || parts[len(parts)-1].Size > parts[0].Size {
		return false
	}
	return areWhole(parts[:1]) && !areWhole(parts)
}

// areWhole reports whether each file starts an archive of its own.
func areWhole(parts []part) bool {
	return !slices.ContainsFunc(parts, func(p part) bool { return !startsArchive(peek(p.File, archiveHead)) })
}

func (in series) startsWith(p part) bool { return p.number == 0 || p.number == 1 && !in.lettered }

func startsAnything(file *File) bool {
	magic := make([]byte, min(file.Size, magicLength))
	isPacked := fillAt(file.content, magic, 0) == nil && decoderFor(magic) != nil
	head := peek(file, archiveHead)
	return isPacked || startsArchive(head) || Unopened(head) != nil
}

// nameOf spells the name of a part in the way of another.
func (in series) nameOf(number int, like part) string {
	if !in.lettered {
		return fmt.Sprintf("%s%0*d", in.prefix, len(like.suffix), number)
	}
	suffix := make([]byte, len(like.suffix))
	for i := range slices.Backward(suffix) {
		suffix[i] = byte('a' + number%26)
		number /= 26
	}
	return in.prefix + string(suffix)
}

// join goes as far as the first part that is missing.
func (s *Set) join(in series, parts []part) *File {
	first, last := parts[0], parts[len(parts)-1]
	whole := &File{Stat: first.Stat, set: s, outermost: first.outermost, nextPart: in.nameOf(last.number+1, last)}
	// Numbers start at 0 or at 1, so only its content shows that part 1 is the first.
	hasStart := first.number == 0 || in.startsWith(first) && startsAnything(first.File)
	var content joinedParts
	for i, p := range parts {
		isInOrder := i == 0 && hasStart || i > 0 && p.number == parts[i-1].number+1
		if !isInOrder && whole.Problem == nil {
			whole.Problem = fmt.Errorf("it was split, and the part %s is missing, so %s and what follows were not read; put every part in one folder",
				in.nameOf(max(p.number-1, 0), p), p.Name())
		}
		if whole.Problem == nil || i == 0 {
			content.add(p.File)
		}
	}
	whole.Size = content.size()
	whole.content = section{content, 0, whole.Size}
	if whole.Problem == nil {
		s.notes = append(s.notes, fmt.Sprintf("The %d parts from %s to %s were read as one file.", len(parts), first.Path, last.Name()))
	}
	return whole
}

// joinedParts reads some files as one. It keeps none open, since there may be thousands.
type joinedParts struct {
	parts []content
	ends  []int64
}

func (j *joinedParts) add(file *File) {
	stored := file.content
	if member, ok := stored.(zipMember); ok {
		stored = file.set.keepMember(member)
	}
	j.ends = append(j.ends, j.size()+file.Size)
	j.parts = append(j.parts, stored)
}

// keepMember gives random access to a member of a zip. What it cannot copy is missing when that is read.
func (s *Set) keepMember(member zipMember) content {
	if stored, ok := member.inPlaceIfStored().(section); ok {
		return stored
	}
	stream, err := member.open()
	if err != nil {
		return member
	}
	defer stream.Close()
	if kept, err := s.keep(stream, nil); err == nil {
		return kept
	}
	return member
}

func (j joinedParts) size() int64 {
	if len(j.ends) == 0 {
		return 0
	}
	return j.ends[len(j.ends)-1]
}

func (j joinedParts) ReadAt(p []byte, offset int64) (n int, err error) {
	for n < len(p) {
		at := offset + int64(n)
		i := sort.Search(len(j.ends), func(i int) bool { return j.ends[i] > at })
		if i == len(j.ends) {
			return n, io.EOF
		}
		var start int64
		if i > 0 {
			start = j.ends[i-1]
		}
		length := int(min(int64(len(p)-n), j.ends[i]-at))
		if err := fillAt(j.parts[i], p[n:n+length], at-start); err != nil {
			return n, err
		}
		n += length
	}
	return n, nil
}

// fillAt fills p with stored bytes, or fails.
func fillAt(from content, p []byte, offset int64) error {
	stored, err := from.open()
	if err != nil {
		return err
	}
	defer stored.Close()
	direct, ok := stored.(io.ReaderAt)
	if !ok {
		return io.ErrUnexpectedEOF
	}
	n, err := direct.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}
