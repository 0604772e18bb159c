// Package command is what a built-in program of the shell works with: its call, the files, streams
// of lines that remember where they came from, and the meter that limits it.
package command

import (
	"errors"
	"io"
	"io/fs"
	"time"
)

// FS is all that a shell can reach. A relative name starts at the root.
type FS interface {
	// Stat follows every link. Lstat follows those in the name's folders only.
	Stat(name string) (File, error)
	Lstat(name string) (File, error)
	// Now is when the files were collected, or zero if nobody knows.
	Now() time.Time
}

// Site is an FS that may hold several hosts, each in a folder of its own.
type Site interface {
	// HostRoots lists those folders. It is empty if the FS is one host.
	HostRoots() []string
}

// File is one entry of an FS. Values for the same entry must compare equal.
type File interface {
	Info() Info
	// Size is apart from Info because it may be costly.
	Size() int64
	// List gives a folder's entries in the order of their names. With an error it may give some.
	List() ([]File, error)
	// Text gives the content for filters to read.
	Text(decompress bool) (Source, error)
	// Stored gives the bytes on disk, secrets and all, for checksums and decoders of records. Programs ask System.Stored.
	Stored() (io.ReadCloser, error)
}

// Describer is a File with a line of its own for long listings.
type Describer interface{ Describe() string }

// Info is a file's metadata. A time that is not known is zero.
type Info struct {
	// Path has no links in it.
	Path                              string
	Mode                              fs.FileMode
	UID, GID                          int64
	Modified, Accessed, Changed, Born time.Time
	Link                              string
	// Capabilities is spelled as getcap prints it.
	Capabilities string
	// Compressed means that Text gives gzip's bytes unless it is asked to decompress.
	Compressed bool
}

// The errors that programs tell apart, in the words that the real ones print.
var (
	ErrMissing   = errors.New("No such file or directory") //nolint:staticcheck // as libc spells it
	ErrIsFolder  = errors.New("Is a directory")            //nolint:staticcheck // as above
	ErrNotFolder = errors.New("Not a directory")           //nolint:staticcheck // as above
)

// Refusal is an attempt to write, to start a program or to leave the files, as against a mistake.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }
