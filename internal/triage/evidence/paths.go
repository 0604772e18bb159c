package evidence

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// folderSet is sorted folders, none inside another, each with a slash at its end.
type folderSet []string

func outermost(folders []string) (set folderSet) {
	sorted := make([]string, len(folders))
	for i, folder := range folders {
		sorted[i] = strings.TrimSuffix(folder, "/") + "/"
	}
	slices.Sort(sorted)
	for _, folder := range sorted {
		if len(set) == 0 || !strings.HasPrefix(folder, set[len(set)-1]) {
			set = append(set, folder)
		}
	}
	return set
}

// holding returns the folder that is a path or lies above it, or "".
func (set folderSet) holding(name string) string {
	i, found := slices.BinarySearch(set, name+"/")
	if found {
		return name
	}
	if i > 0 && strings.HasPrefix(name, set[i-1]) {
		return strings.TrimSuffix(set[i-1], "/")
	}
	return ""
}

// sharedFolders is the length of the folders that two paths start with, the last slash included.
func sharedFolders(a, b string) int {
	n := 0
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return strings.LastIndexByte(a[:n], '/') + 1
}

// branch cuts a path after the first part that follows its first n bytes.
func branch(name string, n int) string {
	part, _, _ := strings.Cut(name[n:], "/")
	return name[:n+len(part)]
}

// parent is the folder that holds a loose path, which is already clean.
func parent(name string) string {
	if i := strings.LastIndexByte(name, '/'); i > 0 {
		return name[:i]
	}
	return top
}

// above returns what comes before the end of a loose path. The end starts with a slash.
func above(name, end string) (folder string, ok bool) {
	if name == end[1:] {
		return top, true
	}
	return strings.CutSuffix(name, end)
}

// within returns the paths of some entries of a folder.
func within(folder string, names ...string) (entries []string) {
	for _, name := range names {
		entries = append(entries, path.Join(folder, name))
	}
	return entries
}

// inOrder lists a map's values by their paths.
func inOrder[T any](byPath map[string]T) (values []T) {
	for _, name := range slices.Sorted(maps.Keys(byPath)) {
		values = append(values, byPath[name])
	}
	return values
}
