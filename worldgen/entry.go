package worldgen

import (
	"iter"
	"path"
	"sort"
	"strings"
)

// maxLinkHops is Linux's own limit on the links followed in one path.
const maxLinkHops = 40

// Entry is a file's place in a host. On an unpacked host it costs less than a File, since its
// content is decompressed only when asked for.
type Entry struct {
	host  *Host
	index int
}

// Index is the file's position among the host's Files.
func (e Entry) Index() int { return e.index }

// Path is absolute and clean.
func (e Entry) Path() string {
	if table := e.host.table; table != nil {
		return table.path(e.index)
	}
	return e.host.files[e.index].Path
}

// Info gives the file without its Text and Binary.
func (e Entry) Info() File {
	if table := e.host.table; table != nil {
		return table.info(e.index)
	}
	info := e.host.files[e.index]
	info.Text, info.Binary = "", ""
	return info
}

// Kind gives Regular, Folder or Symlink.
func (e Entry) Kind() Mode {
	if table := e.host.table; table != nil {
		return table.attributes[table.rows[e.index].attributes].mode.Kind()
	}
	return e.host.files[e.index].Mode.Kind()
}

// Text gives the file's Text.
func (e Entry) Text() string {
	if table := e.host.table; table != nil {
		return table.text(e.index).read(e.host.texts)
	}
	return e.host.files[e.index].Text
}

// LendText is Text for a caller that keeps no part of the text once use has returned.
func (e Entry) LendText(use func(text string)) {
	if table := e.host.table; table != nil {
		table.text(e.index).lend(e.host.texts, use)
		return
	}
	use(e.Text())
}

// File gives the whole file. Callers must not change it.
func (e Entry) File() *File {
	table := e.host.table
	if table == nil {
		return &e.host.files[e.index]
	}
	file := table.info(e.index)
	file.Text = e.Text()
	file.Binary = table.binary(e.index).read(e.host.texts)
	return &file
}

// Descendants lists everything below a folder, at any depth, in path order.
func (e Entry) Descendants() iter.Seq[Entry] {
	return func(yield func(Entry) bool) {
		start, end := e.host.span(e.Path())
		for i := start; i < end; i++ {
			if !yield(Entry{e.host, i}) {
				return
			}
		}
	}
}

// Children lists what lies directly in a folder, in path order.
func (e Entry) Children() (children []Entry) {
	nameStart := len(strings.TrimSuffix(e.Path(), "/")) + 1
	for i, end := e.host.span(e.Path()); i < end; {
		next := Entry{e.host, i}
		if slash := strings.IndexByte(next.Path()[nameStart:], '/'); slash >= 0 {
			_, i = e.host.span(next.Path()[:nameStart+slash])
			continue
		}
		children = append(children, next)
		i++
	}
	return children
}

// span gives the positions of a folder's contents, which are adjacent.
func (h *Host) span(folder string) (start, end int) {
	if folder == "/" {
		return min(1, h.count()), h.count()
	}
	// '0' is the character after '/'.
	return h.position(folder + "/"), h.position(folder + "0")
}

func (h *Host) count() int {
	if h.table != nil {
		return len(h.table.rows)
	}
	return len(h.files)
}

func (h *Host) position(name string) int {
	return sort.Search(h.count(), func(i int) bool { return Entry{h, i}.Path() >= name })
}

func (h *Host) exact(name string) (Entry, bool) {
	entry := Entry{h, h.position(name)}
	return entry, entry.index < h.count() && entry.Path() == name
}

// StatEntry is Stat for an Entry.
func (h *Host) StatEntry(name string) (_ Entry, found bool) {
	hops := maxLinkHops
	return h.resolve(name, true, &hops)
}

// LstatEntry is Lstat for an Entry.
func (h *Host) LstatEntry(name string) (_ Entry, found bool) {
	hops := maxLinkHops
	return h.resolve(name, false, &hops)
}

func (h *Host) resolve(name string, followLast bool, hops *int) (Entry, bool) {
	entry, found := h.exact(name)
	if !found && name != "/" && path.IsAbs(name) {
		// One of the folders on the way may be a link.
		parent, hasParent := h.resolve(parentOf(name), true, hops)
		if !hasParent {
			return Entry{}, false
		}
		entry, found = h.exact(path.Join(parent.Path(), path.Base(name)))
	}
	if !found || !followLast || entry.Kind() != Symlink {
		return entry, found
	}
	if *hops--; *hops < 0 {
		return Entry{}, false
	}
	target := entry.Info().LinkTarget
	if path.IsAbs(target) {
		return h.resolve(path.Clean(target), true, hops)
	}
	return h.resolve(path.Join(parentOf(entry.Path()), target), true, hops)
}
