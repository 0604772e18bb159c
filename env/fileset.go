package env

import (
	"iter"

	"github.com/postmortem/postmortem/worldgen"
)

// fileSet has a bit for each of a host's files, by position, so a sweep of a whole site takes 500 bytes.
type fileSet string

func (s fileSet) hasIndex(index int) bool { return index/8 < len(s) && s[index/8]&(1<<(index%8)) != 0 }

// has takes only a file's own path, and none that leads through a link.
func (s fileSet) has(host *worldgen.Host, path string) bool {
	entry, found := host.LstatEntry(path)
	return found && entry.Path() == path && s.hasIndex(entry.Index())
}

func (s fileSet) withFiles(host *worldgen.Host, paths iter.Seq[string]) fileSet {
	var added []int
	for path := range paths {
		if entry, found := host.LstatEntry(path); found {
			added = append(added, entry.Index())
		}
	}
	return s.with(added)
}

func (s fileSet) with(indexes []int) fileSet {
	if len(indexes) == 0 {
		return s
	}
	bits := []byte(s)
	for _, index := range indexes {
		bits = append(bits, make([]byte, max(index/8+1-len(bits), 0))...)
		bits[index/8] |= 1 << (index % 8)
	}
	return fileSet(bits)
}

// without lists, in order, the positions that an earlier set lacks.
func (s fileSet) without(earlier fileSet) (indexes []int) {
	if s == earlier {
		return nil
	}
	for index := range 8 * len(s) {
		if s.hasIndex(index) && !earlier.hasIndex(index) {
			indexes = append(indexes, index)
		}
	}
	return indexes
}
