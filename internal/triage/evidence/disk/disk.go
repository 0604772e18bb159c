// Package disk defines the layers of a disk image. Each is read through the one below, and none is
// ever copied: package image undoes a container such as E01, package volume finds the partitions and
// logical volumes, and packages ext4 and xfs read the files.
package disk

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"time"
)

// Device is a run of bytes: a file, a disk, a volume or a file's content. It is safe for concurrent use.
type Device interface {
	io.ReaderAt
	Size() int64
}

// ErrLimit marks evidence that was refused for its size or nesting.
var ErrLimit = errors.New("refused")

// Limits that every file system is held to.
const (
	// MaxPath is the length past which an entry is left out, which also bounds the nesting of folders.
	MaxPath = 4096
)

// FileSystem is an open file system.
type FileSystem interface {
	Info() Info
	// Walk yields the root and every live entry below it, each folder before what it holds. Damage
	// costs only the entries that it touches, and is kept in their Problem. Walk ends early only when
	// the context ends or yield fails, and returns that error.
	Walk(ctx context.Context, yield func(Entry) error) error
}

// Info describes a file system as a whole.
type Info struct {
	// Type, UUID and Label are spelled as blkid spells them.
	Type, UUID, Label string
	// LastMounted is where it was last mounted, if it says.
	LastMounted string
	// Unreplayed is set if it was not unmounted cleanly, so that its journal may hold later changes.
	Unreplayed bool
}

// Entry is one name in a file system. A zero time is unknown.
type Entry struct {
	// Path is absolute within the file system. It need not be UTF-8.
	Path                              string
	Inode                             uint64
	Mode                              fs.FileMode
	UID, GID                          int
	Size                              int64
	Link                              string
	Modified, Accessed, Changed, Born time.Time
	// Allocated is how many bytes it takes on the volume, which for a sparse file is less than its size.
	Allocated int64
	// Capability is the raw security.capability attribute.
	Capability string
	// Problem says why its metadata, its content or a folder's listing is missing in whole or in part.
	Problem error
	// Open is set for a regular file whose content can be read. Holes read as zeros. It holds little
	// memory until it is called, since every entry of a large disk is kept.
	Open func() (Device, error)
}
