package eval

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// runNames gives each run a name of its own: its model or policy, and as much of its path as tells it from the others.
func runNames(runs []*Run) []string {
	paths := make([]string, len(runs))
	for i, run := range runs {
		absolute, _ := filepath.Abs(run.Path)
		paths[i] = filepath.ToSlash(cmp.Or(absolute, run.Path))
	}
	names := make([]string, len(runs))
	for i, run := range runs {
		file := distinctEnd(paths[i], paths)
		if slices.Index(paths, paths[i]) < i {
			file += fmt.Sprintf(", again as file %d", i+1)
		}
		names[i] = fmt.Sprintf("%s (%s)", cmp.Or(run.Model, run.Policy), file)
	}
	return names
}

// distinctEnd gives the fewest last parts of a path with which no other path ends.
func distinctEnd(path string, paths []string) string {
	parts := strings.Split(path, "/")
	for from := len(parts) - 1; from > 0; from-- {
		end := strings.Join(parts[from:], "/")
		endsAlike := func(other string) bool { return other != path && strings.HasSuffix(other, "/"+end) }
		if !slices.ContainsFunc(paths, endsAlike) {
			return end
		}
	}
	return path
}
