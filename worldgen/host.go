package worldgen

import (
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/proving/blocks"
)

// Host is an immutable file system.
type Host struct {
	files []File // sorted by path
	// An unpacked host has these two in place of files.
	table *fileTable
	texts *blocks.Reader
}

// NewHost builds a file system from files in any order. It adds each missing parent as a
// folder of root's, dated by its newest entry, and writes every folder's listing.
func NewHost(files []File) (*Host, error) {
	entries := make([]*File, len(files))
	for i := range files {
		f := &files[i]
		switch {
		case !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path:
			return nil, fmt.Errorf("path %q is not absolute and clean", f.Path)
		case !utf8.ValidString(f.Path) || !utf8.ValidString(f.Text) || !utf8.ValidString(f.LinkTarget):
			return nil, fmt.Errorf("%q: the path, text and link target must be UTF-8", f.Path)
		}
		entries[i] = f
	}
	slices.SortFunc(entries, func(a, b *File) int { return strings.Compare(a.Path, b.Path) })
	missing, err := missingFolders(entries)
	if err != nil {
		return nil, err
	}

	host := &Host{files: make([]File, 0, len(entries)+len(missing))}
	for _, entry := range entries {
		for ; len(missing) > 0 && missing[0] < entry.Path; missing = missing[1:] {
			host.files = append(host.files, File{Path: missing[0], Mode: Folder | 0o755, Size: 4096})
		}
		host.files = append(host.files, *entry)
	}
	// Backwards, so that a folder's entries are dated before it is.
	var scratch []byte
	for i := range slices.Backward(host.files) {
		if folder := &host.files[i]; folder.Mode.Kind() == Folder {
			scratch = describe(folder, below(host.files[i+1:], folder.Path), scratch[:0])
		}
	}
	return host, nil
}

// missingFolders lists, in path order, the parents that sorted entries need and do not hold.
func missingFolders(entries []*File) ([]string, error) {
	missing, previous := make([]string, 0, 2*len(entries)), ""
	for i, entry := range entries {
		if entry.Path == previous {
			return nil, fmt.Errorf("%q is given twice", previous)
		}
		// A folder's contents are adjacent, so the folders that the last entry lay in are settled.
		for name := entry.Path; name != "/" && !inside(previous, parentOf(name)); {
			name = parentOf(name)
			at, given := slices.BinarySearchFunc(entries[:i], name, func(f *File, name string) int { return strings.Compare(f.Path, name) })
			if !given {
				missing = append(missing, name)
			} else if entries[at].Mode.Kind() != Folder {
				return nil, fmt.Errorf("%q lies under %q, which is not a folder", entry.Path, name)
			}
		}
		previous = entry.Path
	}
	slices.Sort(missing)
	return missing, nil
}

func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 1)] }

func inside(name, folder string) bool {
	return len(name) > len(folder) && (folder == "/" || name[len(folder)] == '/' && name[:len(folder)] == folder)
}

// below picks a folder's contents out of sorted files that start at or right after it.
func below(following []File, folder string) []File {
	start := 0
	// Names such as "cron.d" sort between "cron" and "cron/".
	for start < len(following) && strings.HasPrefix(following[start].Path, folder) && !inside(following[start].Path, folder) {
		start++
	}
	end := start
	for end < len(following) && inside(following[end].Path, folder) {
		end++
	}
	return following[start:end]
}

// describe writes a folder's listing, and dates the folder by its entries if it has no date.
func describe(folder *File, contents []File, listing []byte) []byte {
	undated := folder.CTime == 0
	for i := range contents {
		entry := &contents[i]
		name := strings.TrimPrefix(entry.Path[len(folder.Path):], "/")
		if strings.IndexByte(name, '/') >= 0 {
			continue
		}
		listing = append(listing, Printable(name)...)
		switch entry.Mode.Kind() {
		case Folder:
			listing = append(listing, '/')
		case Symlink:
			listing = append(listing, " -> "+Printable(entry.LinkTarget)...)
		}
		listing = append(listing, '\n')
		if undated {
			changed := max(folder.CTime, entry.CTime)
			folder.MTime, folder.ATime, folder.CTime = changed, changed, changed
		}
	}
	folder.Text = string(listing)
	return listing
}

// Printable quotes text that holds a control character, so that it stays on one line.
func Printable(text string) string {
	for i := range len(text) {
		if text[i] < ' ' || text[i] == 0x7f {
			return strconv.Quote(text)
		}
	}
	return text
}

// Files lists everything in path order. Callers must not change it.
func (h *Host) Files() []File { return h.between(0, h.count()) }

// Under lists everything below a folder, at any depth, in path order.
func (h *Host) Under(folder string) []File { return h.between(h.span(folder)) }

func (h *Host) between(start, end int) []File {
	if h.table == nil {
		return h.files[start:end]
	}
	files := make([]File, end-start)
	for i := range files {
		files[i] = *Entry{h, start + i}.File()
	}
	return files
}

// Stat finds what a clean absolute path leads to, following symbolic links. It gives nil
// for a missing file, a dangling link or a loop.
func (h *Host) Stat(name string) *File { return fileOrNil(h.StatEntry(name)) }

// Lstat is Stat, except that a final symbolic link is returned itself.
func (h *Host) Lstat(name string) *File { return fileOrNil(h.LstatEntry(name)) }

func fileOrNil(entry Entry, found bool) *File {
	if !found {
		return nil
	}
	return entry.File()
}
