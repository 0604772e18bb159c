package volume_test

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

const (
	kib = 1 << 10
	mib = 1 << 20
)

var le = binary.LittleEndian

// build returns the file "d" that a script makes.
func build(t testing.TB, script string, tools ...string) []byte {
	t.Helper()
	dir := t.TempDir()
	disktest.Run(t, dir, script, tools...)
	made, err := os.ReadFile(filepath.Join(dir, "d"))
	require.NoError(t, err)
	return made
}

func partitioned(t testing.TB, mebibytes int, layout string) []byte {
	t.Helper()
	return build(t, fmt.Sprintf("truncate -s %dM d; sfdisk -q d <<END\n%s\nEND", mebibytes, layout), "sfdisk")
}

func ext4(t testing.TB, mebibytes int, label string) []byte {
	t.Helper()
	return build(t, fmt.Sprintf("truncate -s %dM d; mkfs.ext4 -q -O ^has_journal -L %s d", mebibytes, label), "mkfs.ext4")
}

// blkid returns what blkid says of a file's content.
func blkid(t *testing.T, path string) map[string]string {
	t.Helper()
	facts := map[string]string{}
	for line := range strings.Lines(disktest.Run(t, "", "blkid -p -o export "+path, "blkid")) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		facts[key] = value
	}
	return facts
}

func saved(t *testing.T, content []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "d")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// find names the disks a, b, c and so on.
func find(disks ...[]byte) []volume.Volume {
	var named []volume.Disk
	for i, d := range disks {
		named = append(named, volume.Disk{Name: string(rune('a' + i)), Device: bytes.NewReader(d)})
	}
	return volume.Find(named)
}

// summary gives each volume's name, number and type, and whether it has a problem or no files.
func summary(volumes []volume.Volume) []string {
	var lines []string
	for _, v := range volumes {
		line := fmt.Sprintf("%s:%s %d %s", v.Disk, v.Name, v.Number, v.Type)
		if v.HoldsNoFiles {
			line += " no-files"
		}
		if v.Problem != nil {
			line += " problem"
		}
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func named(t *testing.T, volumes []volume.Volume, disk, name string) volume.Volume {
	t.Helper()
	for _, v := range volumes {
		if v.Disk == disk && v.Name == name {
			return v
		}
	}
	require.Fail(t, "no such volume", "%s:%s in %q", disk, name, summary(volumes))
	return volume.Volume{}
}

func requireContent(t *testing.T, want []byte, v volume.Volume) {
	t.Helper()
	require.NotNil(t, v.Device, v.Problem)
	got, err := io.ReadAll(io.NewSectionReader(v, 0, v.Size()))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got), v.Name)
}
