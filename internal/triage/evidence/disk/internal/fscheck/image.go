// Package fscheck holds the checks that every file system's reader must pass.
package fscheck

import (
	"archive/tar"
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

// File opens an image for as long as the test runs.
func File(t testing.TB, path string) disk.Device {
	t.Helper()
	file, err := os.Open(path)
	require.NoError(t, err)
	t.Cleanup(func() { _ = file.Close() })
	info, err := file.Stat()
	require.NoError(t, err)
	return io.NewSectionReader(file, 0, info.Size())
}

// Fixture unpacks an image that testdata/make.sh made, and returns its path and the kernel's listing of it.
func Fixture(t testing.TB, path string) (image string, listing []string) {
	t.Helper()
	packed, err := os.ReadFile(path)
	require.NoError(t, err)
	unpacked, err := xz.NewReader(bytes.NewReader(packed))
	require.NoError(t, err)
	archive := tar.NewReader(bufio.NewReader(unpacked))

	header, err := archive.Next()
	require.NoError(t, err)
	image = t.TempDir() + "/image"
	writeSparse(t, image, archive, header.Size)

	_, err = archive.Next()
	require.NoError(t, err)
	text, err := io.ReadAll(archive)
	require.NoError(t, err)
	return image, strings.Split(strings.TrimSpace(string(text)), "\n")
}

func writeSparse(t testing.TB, path string, source io.Reader, size int64) {
	file, err := os.Create(path)
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(size))
	chunk, blank := make([]byte, 64<<10), make([]byte, 64<<10)
	for offset := int64(0); offset < size; offset += int64(len(chunk)) {
		_, err := io.ReadFull(source, chunk)
		require.NoError(t, err)
		if !bytes.Equal(chunk, blank) {
			_, err = file.WriteAt(chunk, offset)
			require.NoError(t, err)
		}
	}
}

// Patch is a change to an image. An unreadable one fails every read that touches it.
type Patch struct {
	Offset     int64
	Bytes      []byte
	Unreadable bool
}

// ErrBadSector is what reading an unreadable patch gives.
var ErrBadSector = errors.New("bad sector")

// Patched is an image with changes laid over it.
type Patched struct {
	disk.Device
	Patches []Patch
}

// ReadAt reads the image as changed.
func (d *Patched) ReadAt(p []byte, offset int64) (int, error) {
	n, err := d.Device.ReadAt(p, offset)
	for _, patch := range d.Patches {
		start := max(patch.Offset, offset)
		end := min(patch.Offset+int64(len(patch.Bytes)), offset+int64(n))
		if start >= end {
			continue
		}
		if patch.Unreadable {
			return 0, ErrBadSector
		}
		copy(p[start-offset:end-offset], patch.Bytes[start-patch.Offset:])
	}
	return n, err
}

// With returns the image with some changes.
func With(device disk.Device, patches ...Patch) *Patched {
	return &Patched{Device: device, Patches: patches}
}
