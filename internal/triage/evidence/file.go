package evidence

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// Unknown is the owner or group of a file whose source does not record one.
const Unknown = -1

// Stat is what a file system says of a file. A zero time is unknown.
type Stat struct {
	// Path is absolute on a host, as in /etc/passwd. That of a loose file has no leading slash,
	// and starts with its source's name. It need not be UTF-8.
	Path                              string
	Mode                              fs.FileMode
	UID, GID                          int
	Size                              int64
	Link                              string
	Modified, Accessed, Changed, Born time.Time
}

// File is one entry of the evidence. Callers must not change it.
type File struct {
	Stat
	Host *Host
	// Capability is the raw security.capability attribute.
	Capability string
	// Problem says why its content, or a folder's listing, is missing in whole or in part.
	Problem error
	// Output marks what a collector wrote itself, such as a command's output. Its name does not tell its format.
	Output bool
	// Bookkeeping marks an Output that tells of the collector's run, and not of the host.
	Bookkeeping bool
	// Tail marks a file whose start the collector left out.
	Tail bool
	// Aliases are the paths at which links and bind mounts show it, in the places where that matters.
	Aliases []string
	// ReplacedBy is set for an earlier copy of a file: one that a later member of its archive, or a mount, covers.
	ReplacedBy *File

	set     *Set
	content content
	// outermost is the archive on the analyst's disk that holds it.
	outermost *File
	digest    atomic.Pointer[string]
	// expanded is the furthest that it has been decompressed.
	expanded atomic.Int64
	// excused is how much of that was the zeros of its members, and is not counted.
	excused atomic.Int64
	// mounted is set for the top folder of a volume, and ofImage for a file that a disk image is made of.
	mounted, ofImage bool
	// unpackedAt is the folder that stands on a host for an archive that was opened there.
	unpackedAt *File
	// unpacked marks what an archive added to a tree. Its times do not show whether that tree is a copy.
	unpacked bool
	// nextPart is set for an archive that was joined from parts, and names the one that would follow them.
	nextPart string
}

// content is where a regular file's bytes are.
type content interface {
	open() (io.ReadCloser, error)
}

// ErrNotCollected is the Problem of a file that only a bodyfile lists.
var ErrNotCollected = errors.New("listed in the bodyfile but not collected")

// Name is the last part of its path.
func (f *File) Name() string { return path.Base(f.Path) }

// Loose reports whether the file came without its place on a host.
func (f *File) Loose() bool { return f.Path[0] != '/' }

// Readable reports whether it is a regular file whose bytes are in the evidence.
func (f *File) Readable() bool { return f.content != nil }

// Open returns the bytes as stored. The first use puts the file's hash in the manifest.
func (f *File) Open() (io.ReadCloser, error) {
	if _, err := f.SHA256(); err != nil {
		return nil, err
	}
	return f.open()
}

func (f *File) open() (io.ReadCloser, error) {
	switch {
	case f.content != nil:
		return f.content.open()
	case f.Problem != nil:
		return nil, f.Problem
	case f.Mode.IsDir():
		return nil, errors.New("is a folder")
	}
	return nil, errors.New("is not a regular file")
}

// SHA256 is the hash of the stored bytes, as they were when first read.
func (f *File) SHA256() (string, error) {
	if known := f.digest.Load(); known != nil {
		return *known, nil
	}
	var digest string
	err := f.set.Contain("reading "+f.Path, func() (err error) {
		digest, err = f.hash()
		return err
	})
	if err == nil {
		f.digest.CompareAndSwap(nil, &digest)
	}
	return digest, err
}

var copyBuffers = sync.Pool{New: func() any { return new([256 << 10]byte) }}

func (f *File) hash() (string, error) {
	stored, err := f.open()
	if err != nil {
		return "", err
	}
	defer stored.Close()
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	sum := sha256.New()
	if _, err := io.CopyBuffer(sum, cancellable{f.set.ctx, stored}, buffer[:]); err != nil {
		return "", cause(err)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Head returns up to n bytes from the start of its Content.
func (f *File) Head(n int) ([]byte, error) {
	content, err := f.Content()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(io.LimitReader(content, int64(n)))
}

// Random is a file's Content, for formats that jump about.
type Random struct {
	*io.SectionReader
	io.Closer
}

// Random opens its Content for random access, by way of scratch space if it must. A compressed
// file that is cut short gives what there is.
func (f *File) Random() (*Random, error) {
	content, err := f.Content()
	if err != nil {
		return nil, err
	}
	if direct, ok := content.(io.ReaderAt); ok {
		return &Random{io.NewSectionReader(direct, 0, f.Size), content}, nil
	}
	defer content.Close()
	scratch, err := f.set.newSpool()
	if err != nil {
		return nil, err
	}
	section, err := scratch.add(content, nil)
	if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
		_ = scratch.Close()
		return nil, err
	}
	return &Random{section.reader(), scratch}, nil
}

// Set is the evidence that the file belongs to.
func (f *File) Set() *Set { return f.set }

// String renders the metadata on one line. It is what a citation of metadata quotes. Access times
// are left out, since anyone who reads the evidence may move them.
func (f *File) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%s %s", f.Path, ModeString(f.Mode))
	if f.UID != Unknown {
		fmt.Fprintf(&text, " uid=%d gid=%d", f.UID, f.GID)
	}
	if f.Mode.IsRegular() {
		fmt.Fprintf(&text, " size=%d", f.Size)
	}
	for i, at := range []time.Time{f.Modified, f.Changed, f.Born} {
		if !at.IsZero() {
			fmt.Fprintf(&text, " %ctime=%s", "mcb"[i], at.UTC().Format(time.RFC3339))
		}
	}
	if f.Capability != "" {
		fmt.Fprintf(&text, " security.capability=%x", f.Capability)
	}
	if f.Link != "" {
		text.WriteString(" -> " + f.Link)
	}
	return text.String()
}
