//go:build linux

package gnutest

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

type entry struct {
	*tar.Header
	content []byte
}

func readEntries(t testing.TB, archive io.Reader) []entry {
	var entries []entry
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			return entries
		}
		require.NoError(t, err)
		header.Name = path.Clean(header.Name)
		content, err := io.ReadAll(reader)
		require.NoError(t, err)
		entries = append(entries, entry{header, content})
	}
}

// create makes parents before their children, and siblings in the order that has them listed by name.
func (h *Host) create(entries []entry) {
	direction := 1
	if h.listsNewestFirst() {
		direction = -1
	}
	slices.SortFunc(entries, func(a, b entry) int {
		byDepth := strings.Count(a.Name, "/") - strings.Count(b.Name, "/")
		return cmp.Or(byDepth, direction*strings.Compare(a.Name, b.Name))
	})
	root := h.openRoot()
	for _, e := range entries {
		switch e.Typeflag {
		case tar.TypeDir:
			require.NoError(h.t, root.MkdirAll(e.Name, 0o700))
		case tar.TypeReg:
			require.NoError(h.t, root.WriteFile(e.Name, e.content, 0o600))
		case tar.TypeSymlink:
			require.NoError(h.t, root.Symlink(e.Linkname, e.Name))
		default:
			h.t.Fatalf("%s is not a file, a folder or a symbolic link", e.Name)
		}
		require.NoError(h.t, root.Lchown(e.Name, e.Uid, e.Gid))
		if e.Typeflag != tar.TypeSymlink {
			require.NoError(h.t, root.Chmod(e.Name, e.FileInfo().Mode()))
		}
		h.setAttributes(e)
	}
}

// listsNewestFirst tries it out, since kernels differ.
func (h *Host) listsNewestFirst() bool {
	probe := filepath.Join(filepath.Dir(h.Root), "probe")
	for _, name := range []string{"older", "newer"} {
		require.NoError(h.t, os.MkdirAll(filepath.Join(probe, name), 0o700))
	}
	folder, err := os.Open(probe)
	require.NoError(h.t, err)
	names, err := folder.Readdirnames(0)
	require.NoError(h.t, errors.Join(err, folder.Close()))
	return names[0] == "newer"
}

func (h *Host) setAttributes(e entry) {
	for key, value := range e.PAXRecords {
		if name, ok := strings.CutPrefix(key, "SCHILY.xattr."); ok {
			require.NoError(h.t, unix.Lsetxattr(filepath.Join(h.Root, e.Name), name, []byte(value), 0))
		}
	}
}

// setTimes comes last, since adding a file changes its folder's time.
func (h *Host) setTimes(entries []entry) {
	for _, e := range entries {
		accessed := cmp.Or(e.AccessTime, e.ModTime)
		times := []unix.Timespec{unix.NsecToTimespec(accessed.UnixNano()), unix.NsecToTimespec(e.ModTime.UnixNano())}
		require.NoError(h.t, unix.UtimesNanoAt(unix.AT_FDCWD, filepath.Join(h.Root, e.Name), times, unix.AT_SYMLINK_NOFOLLOW))
	}
}

// openRoot keeps an archive's links from leading a write out of the folder.
func (h *Host) openRoot() *os.Root {
	root, err := os.OpenRoot(h.Root)
	require.NoError(h.t, err)
	h.t.Cleanup(func() { require.NoError(h.t, root.Close()) })
	return root
}
