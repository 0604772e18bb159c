package fscheck

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
)

// Source makes a tree for mkfs to copy, with files, folders and links of sizes that are stored in different ways.
func Source(t testing.TB) string {
	t.Helper()
	root := t.TempDir()
	write := func(name string, content []byte) {
		require.NoError(t, os.MkdirAll(filepath.Dir(root+name), 0o750))
		require.NoError(t, os.WriteFile(root+name, content, 0o600))
	}
	for i, size := range []int{0, 1, 60, 61, 120, 1024, 4097, 13 << 10, 300 << 10} {
		write(fmt.Sprint("/files/", size), disktest.Noise(byte(i), size))
	}
	for _, count := range []int{1, 5, 20, 300} {
		for i := range count {
			write(fmt.Sprintf("/folder%d/%d%s", count, i, strings.Repeat("n", i%250)), fmt.Append(nil, i))
		}
	}
	write("/a/b/c/d/café", []byte("deep"))
	for _, length := range []int{1, 59, 60, 100} {
		require.NoError(t, os.Symlink(strings.Repeat("t", length), fmt.Sprint(root, "/link", length)))
	}
	return root
}

// MatchesSource checks that a walk gives a tree's names, modes, links and content, and nothing else.
func MatchesSource(t testing.TB, entries Entries, root string) {
	t.Helper()
	for _, name := range entries.Troubled() {
		require.NoError(t, entries[name].Problem, name)
	}
	delete(entries, "/lost+found")
	count := 0
	require.NoError(t, filepath.Walk(root, func(path string, info fs.FileInfo, err error) error {
		count++
		if err == nil && path != root {
			name := filepath.ToSlash(path[len(root):])
			require.Equal(t, name, entries[name].Path)
			matchesFile(t, entries, name, path, info)
		}
		return err
	}))
	assert.Len(t, entries, count)
}

func matchesFile(t testing.TB, entries Entries, name, path string, info fs.FileInfo) {
	entry := entries[name]
	assert.Equal(t, info.Mode(), entry.Mode, name)
	link, _ := os.Readlink(path)
	assert.Equal(t, link, entry.Link, name)
	if !info.Mode().IsRegular() {
		return
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	got, err := Tail(entry)
	require.NoError(t, err, name)
	assert.Equal(t, info.Size(), entry.Size, name)
	assert.True(t, bytes.Equal(want, got), name)
}
