package worldgen

import (
	"fmt"
	"path"
	"slices"
	"sort"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxLinkHops is Linux's own limit on the links followed in one path.
const maxLinkHops = 40

// Host is an immutable file system.
type Host struct {
	files []File // sorted by path
}

// NewHost builds a file system from files in any order. It adds each missing parent as a
// folder of root's, dated by its newest entry, and writes every folder's listing.
func NewHost(files []File) (*Host, error) {
	byPath := make(map[string]*File, 2*len(files))
	for i := range files {
		f := &files[i]
		switch {
		case !path.IsAbs(f.Path) || path.Clean(f.Path) != f.Path:
			return nil, fmt.Errorf("path %q is not absolute and clean", f.Path)
		case !utf8.ValidString(f.Path) || !utf8.ValidString(f.Text) || !utf8.ValidString(f.LinkTarget):
			return nil, fmt.Errorf("%q: the path, text and link target must be UTF-8", f.Path)
		case byPath[f.Path] != nil:
			return nil, fmt.Errorf("%q is given twice", f.Path)
		}
		byPath[f.Path] = f
	}
	implied, err := impliedFolders(files, byPath)
	if err != nil {
		return nil, err
	}

	paths := make([]string, 0, len(byPath))
	for name := range byPath {
		paths = append(paths, name)
	}
	slices.Sort(paths)
	host := &Host{files: make([]File, len(paths))}
	for i, name := range paths {
		host.files[i] = *byPath[name]
	}
	// Backwards, so that a folder's entries are dated before it is.
	for i := len(paths) - 1; i >= 0; i-- {
		if folder := &host.files[i]; folder.Mode.Kind() == Folder {
			host.describe(folder, implied[folder.Path])
		}
	}
	return host, nil
}

// impliedFolders adds the missing parents to byPath and returns their paths.
func impliedFolders(files []File, byPath map[string]*File) (map[string]bool, error) {
	implied := make(map[string]bool, len(files))
	for i := range files {
		for name := files[i].Path; name != "/"; {
			name = parentOf(name)
			if parent := byPath[name]; parent != nil {
				if parent.Mode.Kind() != Folder {
					return nil, fmt.Errorf("%q lies under %q, which is not a folder", files[i].Path, name)
				}
				break
			}
			byPath[name] = &File{Path: name, Mode: Folder | 0o755, Size: 4096}
			implied[name] = true
		}
	}
	return implied, nil
}

func parentOf(name string) string { return name[:max(strings.LastIndexByte(name, '/'), 1)] }

func (h *Host) describe(folder *File, undated bool) {
	var listing strings.Builder
	below := h.Under(folder.Path)
	for i := range below {
		entry := &below[i]
		if parentOf(entry.Path) != folder.Path {
			continue
		}
		listing.WriteString(Printable(path.Base(entry.Path)))
		switch entry.Mode.Kind() {
		case Folder:
			listing.WriteByte('/')
		case Symlink:
			listing.WriteString(" -> " + Printable(entry.LinkTarget))
		}
		listing.WriteByte('\n')
		if undated {
			changed := max(folder.CTime, entry.CTime)
			folder.MTime, folder.ATime, folder.CTime = changed, changed, changed
		}
	}
	folder.Text = listing.String()
}

// Printable quotes text that holds a control character, so that it stays on one line.
func Printable(text string) string {
	if strings.ContainsFunc(text, unicode.IsControl) {
		return strconv.Quote(text)
	}
	return text
}

// Files lists everything in path order. Callers must not change it.
func (h *Host) Files() []File { return h.files }

// Under lists everything below a folder, at any depth, in path order.
func (h *Host) Under(folder string) []File {
	if folder == "/" {
		return h.files[min(1, len(h.files)):]
	}
	return h.files[h.position(folder+"/"):h.position(folder+"0")] // '0' sorts right after '/'
}

func (h *Host) position(name string) int {
	return sort.Search(len(h.files), func(i int) bool { return h.files[i].Path >= name })
}

func (h *Host) exact(name string) *File {
	if i := h.position(name); i < len(h.files) && h.files[i].Path == name {
		return &h.files[i]
	}
	return nil
}

// Stat finds what a clean absolute path leads to, following symbolic links. It gives nil
// for a missing file, a dangling link or a loop.
func (h *Host) Stat(name string) *File {
	hops := maxLinkHops
	return h.resolve(name, true, &hops)
}

// Lstat is Stat, except that a final symbolic link is returned itself.
func (h *Host) Lstat(name string) *File {
	hops := maxLinkHops
	return h.resolve(name, false, &hops)
}

func (h *Host) resolve(name string, followLast bool, hops *int) *File {
	file := h.exact(name)
	if file == nil && name != "/" {
		// One of the folders on the way may be a link.
		parent := h.resolve(parentOf(name), true, hops)
		if parent == nil {
			return nil
		}
		file = h.exact(path.Join(parent.Path, path.Base(name)))
	}
	if file == nil || !followLast || file.Mode.Kind() != Symlink {
		return file
	}
	if *hops--; *hops < 0 {
		return nil
	}
	if path.IsAbs(file.LinkTarget) {
		return h.resolve(path.Clean(file.LinkTarget), true, hops)
	}
	return h.resolve(path.Join(parentOf(file.Path), file.LinkTarget), true, hops)
}
