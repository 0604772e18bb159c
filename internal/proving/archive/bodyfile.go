package archive

import (
	"fmt"
	"io"
	"strings"

	"github.com/postmortem/postmortem/worldgen"
)

// A name must stay in its field and on its line.
var bodyEscaper = strings.NewReplacer(`\`, `\\`, "|", `\|`, "\n", `\n`, "\r", `\r`)

// WriteBodyfile lists what Write archives, in The Sleuth Kit's format:
// MD5|name|inode|mode|UID|GID|size|atime|mtime|ctime|crtime. Times are whole seconds, and 0 is unknown.
// A world has no inode numbers, so that field is 0, as is the MD5.
func WriteBodyfile(w io.Writer, host *worldgen.Host) error {
	for _, f := range host.Under("/") {
		if onWorkstation(f.Path) {
			continue
		}
		if _, err := io.WriteString(w, bodyLine(&f)); err != nil {
			return err
		}
	}
	return nil
}

func bodyLine(f *worldgen.File) string {
	name, kind, size := f.Path, "r", f.Size
	switch f.Mode.Kind() {
	case worldgen.Folder:
		kind = "d"
	case worldgen.Symlink:
		kind = "l"
		name += " -> " + f.LinkTarget
	default:
		size = int64(len(OnDisk(f)))
	}
	mode := kind + "/" + kind + f.Mode.String()[1:]
	return fmt.Sprintf("0|%s|0|%s|%d|%d|%d|%d|%d|%d|%d\n", bodyEscaper.Replace(name), mode, f.UID, f.GID, size,
		f.ATime.UTC().Unix(), f.MTime.UTC().Unix(), f.CTime.UTC().Unix(), f.BirthTime.UTC().Unix())
}
