package evidence

import (
	"path"
	"strings"
)

const unitFolder = "/etc/systemd/system"

func isMountUnit(file *File) bool {
	return strings.HasSuffix(file.Path, ".mount") && path.Dir(file.Path) == unitFolder && file.Readable()
}

// readMountUnit reports false for a unit that names no mount point.
func readMountUnit(file *File) (mount, bool) {
	m := mount{listedIn: file.Path}
	for line := range strings.Lines(textOf(file)) {
		key, value, _ := strings.Cut(line, "=")
		value = strings.TrimSpace(value)
		switch strings.TrimSpace(key) {
		case "What":
			m.source = fstabEscapes.Replace(value)
		case "Where":
			m.point = path.Clean(value)
		case "Type":
			m.kind = value
		case "Options":
			m.options = strings.Split(value, ",")
		}
	}
	return m, m.source != "" && path.IsAbs(m.point)
}
