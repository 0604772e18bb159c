package evidence

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
)

// A host's links may give this many aliases, and aliasesPerFile more for each of its files.
const freeAliases, aliasesPerFile = 10_000, 4

var errManyAliases = fmt.Errorf("%w: the host's links lead to too many files, and this one was not followed", ErrLimit)

// Paths lists every path by which the host knows the file: its own, then its Aliases.
func (f *File) Paths() []string { return append([]string{f.Path}, f.Aliases...) }

// findAliases lets a log or a settings file be recognised by the place that the host knows it in, wherever it is stored.
func (h *Host) findAliases() {
	a := aliaser{Host: h, left: freeAliases + aliasesPerFile*len(h.files)}
	// Logs come first, so that no flood of links elsewhere can use up their share.
	for _, inLogs := range []bool{true, false} {
		for _, file := range h.files {
			if strings.HasPrefix(file.Path, "/var") != inLogs {
				continue
			}
			if file.Mode&fs.ModeSymlink != 0 && isExaminedByPlace(file.Path) {
				a.follow(file, file.Path, file.Path, 0)
			}
		}
	}
	for _, mount := range h.fstab() {
		if at := h.Stat(mount.point); at != nil && mount.isBind() {
			a.follow(at, mount.source, mount.point, 0)
		}
	}
	// An earlier copy is known by every path of the file that replaced it.
	for _, file := range h.files {
		if file.ReplacedBy != nil {
			file.Aliases = append(file.Aliases, file.ReplacedBy.Path)
			for _, alias := range file.ReplacedBy.Aliases {
				a.add(file, file, alias)
			}
		}
	}
}

// isExaminedByPlace reports whether what lies at or below a path is known by its place.
func isExaminedByPlace(name string) bool {
	under := func(folder string) bool { return name == folder || strings.HasPrefix(name, folder+"/") }
	parts := strings.Split(name, "/")
	switch {
	case under("/etc/alternatives") || under("/etc/ssl") || under("/etc/pki"):
		return false
	case under("/home"):
		return len(parts) <= 3 || strings.HasPrefix(parts[3], ".") && len(parts) <= 7
	case under("/root"):
		return len(parts) == 2 || strings.HasPrefix(parts[2], ".") && len(parts) <= 6
	}
	return name == "/var" || slices.ContainsFunc([]string{"/etc", "/var/log", "/var/spool", "/run/log"}, under)
}

type aliaser struct {
	*Host
	left int
}

// follow gives an alias to whatever a path leads to. The origin takes the blame if there are too many.
func (a *aliaser) follow(origin *File, from, alias string, depth int) {
	target := a.Stat(from)
	switch {
	case target == nil || depth > maxNesting:
	case !target.Mode.IsDir():
		a.add(origin, target, alias)
	case Within(target.Path, path.Dir(from)): // it leads back up, to what is known by its own place
	default:
		for _, file := range a.Under(target.Path) {
			name := alias + file.Path[len(target.Path):]
			if !a.add(origin, file, name) {
				return
			}
			if file.Mode&fs.ModeSymlink != 0 && isExaminedByPlace(name) {
				a.follow(origin, file.Path, name, depth+1)
			}
		}
	}
}

func (a *aliaser) add(origin, file *File, alias string) bool {
	if a.left == 0 {
		origin.Problem = errManyAliases
		return false
	}
	a.left--
	file.Aliases = append(file.Aliases, alias)
	return true
}
