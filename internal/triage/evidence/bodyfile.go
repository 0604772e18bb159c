package evidence

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// BodyEntry is one line of a bodyfile, the listing format of The Sleuth Kit 3 and of UAC.
type BodyEntry struct {
	Stat
	Inode   string
	Deleted bool
}

var (
	inodeNumber   = regexp.MustCompile(`^\d+(-\d+){0,2}$`)
	bodyUnescaper = strings.NewReplacer(`\|`, "|", `\\`, `\`)
)

// ParseBodyLine reads MD5|name|inode|mode|UID|GID|size|atime|mtime|ctime|crtime. It counts from the
// right, since a name may hold the separator.
func ParseBodyLine(line string) (entry BodyEntry, ok bool) {
	fields := strings.Split(line, "|")
	if len(fields) < 11 {
		return entry, false
	}
	name, rest := strings.Join(fields[1:len(fields)-9], "|"), fields[len(fields)-9:]
	if entry.Mode, ok = parseMode(rest[1]); !ok || name == "" || !inodeNumber.MatchString(rest[0]) {
		return entry, false
	}
	for _, suffix := range []string{" (deleted)", " (deleted-realloc)"} {
		if before, found := strings.CutSuffix(name, suffix); found {
			name, entry.Deleted = before, true
		}
	}
	if entry.Mode&fs.ModeSymlink != 0 {
		name, entry.Link, _ = strings.Cut(name, " -> ")
	}
	entry.Path, entry.Inode, entry.UID, entry.GID = bodyUnescaper.Replace(name), rest[0], ownerOrUnknown(rest[2]), ownerOrUnknown(rest[3])
	entry.Size, _ = strconv.ParseInt(rest[4], 10, 64)
	entry.Accessed, entry.Modified, entry.Changed, entry.Born = bodyTime(rest[5]), bodyTime(rest[6]), bodyTime(rest[7]), bodyTime(rest[8])
	return entry, true
}

func ownerOrUnknown(text string) int {
	if id, err := strconv.Atoi(text); err == nil {
		return id
	}
	return Unknown
}

func bodyTime(text string) time.Time {
	whole, fraction, _ := strings.Cut(strings.TrimSpace(text), ".")
	seconds, _ := strconv.ParseInt(whole, 10, 40)
	nanos, _ := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	return known(time.Unix(seconds, int64(nanos)))
}

// readListing calls each for the live entries of a bodyfile, with clean and absolute paths.
func (s *Set) readListing(listing io.Reader, each func(BodyEntry)) error {
	lines := bufio.NewReaderSize(listing, 3*maxNameLength)
	for overlong := false; ; {
		line, more, err := lines.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if entry, ok := ParseBodyLine(string(line)); ok && !entry.Deleted && !more && !overlong {
			if err := s.countListed(entry.Path); err != nil {
				return err
			}
			entry.Path = path.Clean("/" + entry.Path)
			each(entry)
		}
		overlong = more
	}
}

// applyAnyBodyfile uses the first bodyfile that is of this host, and reports whether there is one.
func (h *Host) applyAnyBodyfile() bool {
	for _, file := range h.files {
		if file.Loose() && strings.HasPrefix(file.Name(), "bodyfile") && h.applyBodyfile(file) {
			h.TimesFrom = "File times, owners and modes come from the bodyfile " + file.Path + "."
			return true
		}
	}
	return false
}

// applyBodyfile takes metadata from a listing made on the live host, and adds the files that were
// listed but not collected. A listing that names none of the host's files is of something else.
func (h *Host) applyBodyfile(listing *File) bool {
	content, err := listing.Content()
	if err != nil {
		return false
	}
	defer content.Close()
	var entries []Stat
	if err := listing.set.readListing(content, func(entry BodyEntry) { entries = append(entries, entry.Stat) }); err != nil {
		listing.Problem = err
	}
	if !slices.ContainsFunc(entries, func(entry Stat) bool { return h.collected(entry) != nil }) {
		return false
	}
	if listing.set.layout != FirstLayout {
		h.restoreLinks(entries)
	}
	var absent []*File
	listed := map[*File]Stat{}
	for _, entry := range entries {
		if file := h.collected(entry); file != nil {
			entry.Size, entry.Link = file.Size, file.Link // a log grows between its listing and its copy
			listed[file] = entry
		} else if h.exact(entry.Path) == nil {
			absent = append(absent, &File{Stat: entry, Host: h, set: listing.set, Problem: ErrNotCollected})
		}
	}
	h.adopt(listed)
	h.files = distinct(slices.Concat(h.files, absent))
	return true
}

// collected returns the copy of a listed file, or nil.
func (h *Host) collected(entry Stat) *File {
	if file := h.exact(entry.Path); file != nil && file.Mode.Type() == entry.Mode.Type() {
		return file
	}
	return nil
}

// restoreLinks moves what was collected through a link, such as /lib, to where the listing has it.
func (h *Host) restoreLinks(entries []Stat) {
	var links []string
	for _, entry := range entries {
		if file := h.exact(entry.Path); entry.Link != "" && entry.Path != "/" && file != nil && file.Mode.IsDir() {
			file.Mode, file.Link = entry.Mode, entry.Link
			links = append(links, entry.Path)
		}
	}
	if len(links) == 0 {
		return
	}
	followed := outermost(links)
	var stayed, moved []placed
	var loose []*File
	for _, file := range h.files {
		switch link := followed.holding(file.Path); {
		case file.Loose():
			loose = append(loose, file)
		case link == "" || link == file.Path:
			stayed = append(stayed, placed{file, file.Path})
		default:
			moved = append(moved, placed{file, h.Resolve(file.Path, false)})
		}
	}
	for _, file := range moved {
		file.Path = h.Root + file.Path // the name that it keeps if its place is taken
	}
	h.files = loose
	h.place(append(stayed, moved...))
	h.index()
}
