package extent

import (
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// keptExtents is how many extents an entry holds on to. A longer map is read again when it is opened.
const keptExtents = 4

// Content is a file's bytes, as a disk.Device.
type Content struct {
	Volume disk.Device
	Length int64
	// Inline is the start of a file that is stored in its inode.
	Inline []byte
	Map
}

// Size is the file's length.
func (c *Content) Size() int64 { return c.Length }

// Problem says why some of the content cannot be read or trusted.
func (c *Content) Problem() error {
	problems := slices.Clone(c.Problems)
	if slices.ContainsFunc(c.extents, c.isCutOff) {
		problems.Add(fmt.Errorf("some of its content: %w", metadata.ErrPastEnd))
	}
	return problems.Err()
}

func (c *Content) isCutOff(e Extent) bool {
	used := min(e.Length, c.Length-e.Logical)
	return !e.Unwritten && used > 0 && e.Physical > c.Volume.Size()-used
}

// Opener returns an entry's Open, which is reload if the content would take much memory.
func (c *Content) Opener(reload func() (disk.Device, error)) func() (disk.Device, error) {
	if len(c.extents) > keptExtents {
		return reload
	}
	return func() (disk.Device, error) { return c, nil }
}

// ReadAt reads each extent with one call to the volume.
func (c *Content) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fs.ErrInvalid
	}
	if offset >= c.Length {
		return 0, io.EOF
	}
	wanted := int(min(int64(len(p)), c.Length-offset))
	for done := 0; done < wanted; {
		n, err := c.readRun(p[done:wanted], offset+int64(done))
		done += n
		if err != nil {
			return done, fmt.Errorf("byte %d of the file: %w", offset+int64(done), err)
		}
	}
	if wanted < len(p) {
		return wanted, io.EOF
	}
	return wanted, nil
}

// readRun reads up to the end of the extent or hole that the offset is in.
func (c *Content) readRun(p []byte, offset int64) (int, error) {
	if offset < int64(len(c.Inline)) {
		return copy(p, c.Inline[offset:]), nil
	}
	e, found := c.find(offset)
	if found && e.Logical <= offset {
		p = p[:min(int64(len(p)), e.end()-offset)]
		if !e.Unwritten {
			return metadata.ReadFull(c.Volume, p, e.Physical+offset-e.Logical)
		}
		clear(p)
		return len(p), nil
	}
	if err := c.Problems.Err(); err != nil {
		return 0, err
	}
	if found {
		p = p[:min(int64(len(p)), e.Logical-offset)]
	}
	clear(p)
	return len(p), nil
}
