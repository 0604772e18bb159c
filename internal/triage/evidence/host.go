package evidence

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"sync"
)

// Host is the files of one machine: those whose place on it is known, and loose ones.
type Host struct {
	// Name is unique in the set. It is empty for loose files that are all the evidence.
	Name string
	// Root is where the host's / lies among the sources, as a loose path; empty if it has none.
	Root string
	// TimesFrom says in a sentence where its file times come from.
	TimesFrom string
	// CopiedTimes is set when even the modification times are those of a copy.
	CopiedTimes bool
	// Notes say in sentences what was guessed of its files, and what their collector left out.
	Notes []string
	// Stray is set if it is no machine, and only holds the files that belong to none of the others.
	Stray bool
	// Guest is set for a container whose root lies on another host.
	Guest bool
	// SettingsOf is the host of whose /etc it is only a copy, or nil.
	SettingsOf *Host

	// Set is the evidence that it is part of.
	Set *Set

	files      []*File
	remembered sync.Map
}

// Files lists every entry, sorted by path. Callers must not change the slice.
func (h *Host) Files() []*File { return h.files }

func (h *Host) search(name string) (int, bool) {
	return slices.BinarySearchFunc(h.files, name, func(f *File, name string) int { return cmp.Compare(f.Path, name) })
}

func (h *Host) exact(name string) *File {
	if i, found := h.search(name); found {
		return h.files[i]
	}
	return nil
}

// Lstat finds an entry, following links in its folders only. It returns nil if there is none.
func (h *Host) Lstat(name string) *File { return h.exact(h.Resolve(name, false)) }

// Stat finds an entry, following every link. It returns nil if there is none.
func (h *Host) Stat(name string) *File { return h.exact(h.Resolve(name, true)) }

// Resolve returns a path without links, as a chroot would: neither .. nor an absolute link can
// leave the host. The result need not exist, and is empty for a loop or an endless path.
func (h *Host) Resolve(name string, followLast bool) string {
	loose := !path.IsAbs(name)
	resolved, rest := "", name
	for links := 0; rest != ""; {
		var part string
		part, rest, _ = strings.Cut(rest, "/")
		if part == "" || part == "." {
			continue
		}
		if part == ".." {
			resolved = resolved[:max(0, strings.LastIndexByte(resolved, '/'))]
			continue
		}
		next := resolved + "/" + part
		if loose && resolved == "" {
			next = part
		}
		if len(next) > (maxNesting+1)*maxNameLength {
			return ""
		}
		file := h.exact(next)
		if file == nil || file.Link == "" || rest == "" && !followLast {
			resolved = next
			continue
		}
		if links++; links > maxLinks {
			return ""
		}
		if path.IsAbs(file.Link) {
			resolved, loose = "", false
		}
		rest = strings.TrimSuffix(file.Link+"/"+rest, "/")
	}
	if resolved == "" && !loose {
		return "/"
	}
	return resolved
}

// Under lists everything below a folder, sorted by path.
func (h *Host) Under(folder string) []*File {
	resolved := h.Resolve(folder, true)
	if resolved == "" {
		return nil
	}
	prefix := strings.TrimSuffix(resolved, "/")
	start, found := h.search(prefix + "/")
	if found {
		start++
	}
	return h.files[start:h.after(prefix)]
}

// after is the index that follows everything below a folder.
func (h *Host) after(folder string) int {
	end, _ := h.search(folder + "0") // the byte after the slash
	return end
}

// List lists a folder's own entries.
func (h *Host) List(folder string) (entries []*File) {
	below := h.Under(folder)
	prefix := strings.TrimSuffix(h.Resolve(folder, true), "/")
	for end := h.after(prefix); len(below) > 0; {
		if child, _, deeper := strings.Cut(below[0].Path[len(prefix)+1:], "/"); deeper {
			below = h.files[h.after(prefix+"/"+child):end]
		} else {
			entries, below = append(entries, below[0]), below[1:]
		}
	}
	return entries
}
