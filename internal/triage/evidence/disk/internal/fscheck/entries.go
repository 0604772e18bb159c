package fscheck

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

// Opener is a reader's Open.
type Opener func(disk.Device) (disk.FileSystem, error)

// Entries is a whole walk, by path.
type Entries map[string]disk.Entry

// Walk opens and walks an image.
func Walk(t testing.TB, open Opener, device disk.Device) Entries {
	t.Helper()
	system, err := open(device)
	require.NoError(t, err)
	return walk(t, system)
}

// walk also checks what holds for any walk, however damaged the image.
func walk(t testing.TB, system disk.FileSystem) Entries {
	t.Helper()
	entries := Entries{}
	require.NoError(t, system.Walk(t.Context(), func(entry disk.Entry) error {
		_, repeated := entries[entry.Path]
		switch {
		case repeated, entry.Path != path.Clean(entry.Path), len(entry.Path) > disk.MaxPath:
			return fmt.Errorf("%q is repeated, unclean or too long", entry.Path)
		case entry.Path != "/" && !entries[path.Dir(entry.Path)].Mode.IsDir():
			return fmt.Errorf("%q came before its folder", entry.Path)
		case entry.Mode.IsRegular() && entry.Open == nil && entry.Problem == nil:
			return fmt.Errorf("%q cannot be opened, and does not say why", entry.Path)
		}
		entries[entry.Path] = entry
		return nil
	}))
	require.Contains(t, entries, "/")
	return entries
}

// Troubled lists the paths that have a problem, in order.
func (e Entries) Troubled() []string {
	var paths []string
	for name, entry := range e {
		if entry.Problem != nil {
			paths = append(paths, name)
		}
	}
	slices.Sort(paths)
	return paths
}

// Tail reads a file's last 2 MiB, which for all but the huge sparse ones is the whole.
func Tail(entry disk.Entry) ([]byte, error) {
	if entry.Open == nil {
		return nil, nil
	}
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	tail := make([]byte, min(content.Size(), 2<<20))
	n, err := io.ReadFull(io.NewSectionReader(content, content.Size()-int64(len(tail)), int64(len(tail))), tail)
	return tail[:n], err
}

// summary is an entry and its content in a form that can be compared.
type summary struct {
	inode            uint64
	mode             fs.FileMode
	uid, gid         int
	size             int64
	link, capability string
	times            [4]time.Time
	sum              uint32
	err              error
}

func summarize(e disk.Entry) summary {
	tail, err := Tail(e)
	return summary{
		inode: e.Inode, mode: e.Mode, uid: e.UID, gid: e.GID, size: e.Size, link: e.Link, capability: e.Capability,
		times: [4]time.Time{e.Modified, e.Accessed, e.Changed, e.Born}, sum: crc32.ChecksumIEEE(tail), err: err,
	}
}

// line spells a summary as testdata/fill does.
func (s summary) line(name string) string {
	line := fmt.Appendf(nil, "%q %d %v %d:%d %d %q %x %08x", name, s.inode, s.mode, s.uid, s.gid, s.size, s.link, s.capability, s.sum)
	for _, at := range s.times {
		if at.IsZero() {
			at = time.Unix(0, 0)
		}
		line = fmt.Appendf(line, " %d.%d", at.Unix(), at.Nanosecond())
	}
	return string(line)
}

// MatchesListing checks a walk against the kernel's listing of the same image.
func MatchesListing(t testing.TB, entries Entries, listing []string) {
	t.Helper()
	var lines []string
	for _, entry := range entries {
		require.NoError(t, entry.Problem, entry.Path)
		lines = append(lines, summarize(entry).line(entry.Path))
	}
	slices.Sort(lines)
	assert.Equal(t, slices.Sorted(slices.Values(listing)), lines)
}
