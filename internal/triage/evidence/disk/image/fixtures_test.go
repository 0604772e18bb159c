package image_test

import (
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/disktest"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/image"
)

const (
	kib = 1 << 10
	mib = 1 << 20
	// acquire may be followed by options. ewfacquire wants its source's name to have an extension.
	acquire = "ln -f raw in.dd; ewfacquire in.dd -uq -t disk "
	convert = "qemu-img convert -f raw "
)

// source returns a disk with noise, text and holes, whose size is no multiple of any chunk's.
func source() []byte {
	raw := disktest.Noise(1, 5*mib+3*512)
	clear(raw[:512])
	copy(raw[446:], "\x00\x00\x00\x00\x83\x00\x00\x00\x00\x08\x00\x00\x00\x20\x00\x00")
	copy(raw[510:], "\x55\xaa")
	copy(raw[300*kib:], bytes.Repeat([]byte("a line of a log\n"), 20000))
	clear(raw[2*mib-70*kib : 3*mib+9*kib])
	return raw
}

// folder holds an image's files by name.
type folder map[string][]byte

// build runs a script beside the file "raw", and returns the files that are then there.
func build(t testing.TB, raw []byte, script string) folder {
	t.Helper()
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "raw"), raw, 0o600))
	disktest.Run(t, dir, script, "qemu-img", "qemu-io", "ewfacquire")
	entries, err := os.ReadDir(dir)
	require.NoError(t, err)
	files := folder{}
	for _, entry := range entries {
		if entry.Name() != "in.dd" {
			files[entry.Name()], err = os.ReadFile(filepath.Join(dir, entry.Name()))
			require.NoError(t, err)
		}
	}
	return files
}

func (f folder) sibling(name string) (disk.Device, error) {
	content, ok := f[name]
	if !ok {
		return nil, fs.ErrNotExist
	}
	return bytes.NewReader(content), nil
}

func (f folder) try(name string) (*image.Image, error) {
	return image.Open(name, bytes.NewReader(f[name]), f.sibling)
}

func (f folder) open(t testing.TB, name string) *image.Image {
	t.Helper()
	require.Contains(t, f, name)
	opened, err := f.try(name)
	require.NoError(t, err)
	return opened
}

// requireSame reads all of an image, and then random parts of it from several goroutines.
func requireSame(t *testing.T, want []byte, got *image.Image) {
	t.Helper()
	require.NoError(t, got.Problem)
	require.EqualValues(t, len(want), got.Size())
	var readers errgroup.Group
	for seed := range uint64(4) {
		readers.Go(func() error {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 50 {
				at := random.IntN(len(want))
				part := bytes.Repeat([]byte{0xee}, min(1+random.IntN(100*kib), len(want)-at))
				if _, err := got.ReadAt(part, int64(at)); err != nil {
					return err
				}
				assert.True(t, bytes.Equal(want[at:at+len(part)], part), "%d bytes at %d", len(part), at)
			}
			return nil
		})
	}
	require.NoError(t, readers.Wait())
	all := make([]byte, len(want)+1)
	n, err := got.ReadAt(all, 0)
	require.ErrorIs(t, err, io.EOF)
	require.True(t, bytes.Equal(want, all[:n]))
}

// lost returns how many bytes cannot be read, and requires that all the others are right.
func lost(t testing.TB, want []byte, got disk.Device) int {
	t.Helper()
	missing := 0
	buffer := make([]byte, 4*kib)
	for at := 0; at < len(want); at += len(buffer) {
		part := buffer[:min(len(buffer), len(want)-at)]
		n, err := got.ReadAt(part, int64(at))
		require.NotErrorIs(t, err, io.EOF)
		require.Equal(t, err == nil, n == len(part))
		require.True(t, bytes.Equal(want[at:at+n], part[:n]), "at %d", at)
		missing += len(part) - n
	}
	return missing
}
