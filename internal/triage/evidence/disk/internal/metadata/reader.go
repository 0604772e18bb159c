// Package metadata reads the structures of a file system, and bounds the work that a hostile one can cause.
package metadata

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

const (
	pageSize = 32 << 10
	// The cache has 1<<slotBits pages, which is 8 MiB.
	slotBits   = 8
	sectorSize = 512
	// maxWasted is how many worthless blocks one walk reads past.
	maxWasted = 1 << 16
)

// ErrPastEnd marks bytes that a truncated image lacks. It is not io.EOF, which reads as a file's end.
var ErrPastEnd = errors.New("it lies past the end of the volume, which is cut short or damaged")

var errShared = errors.New("it is in use twice over")

// ReadFull fills p from the device, or says why it cannot.
func ReadFull(device disk.Device, p []byte, offset int64) (int, error) {
	if offset < 0 || offset > device.Size() {
		return 0, ErrPastEnd
	}
	present := min(int64(len(p)), device.Size()-offset)
	n, err := device.ReadAt(p[:present], offset)
	switch {
	case n == len(p):
		return n, nil
	case err == nil, errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return n, ErrPastEnd
	}
	return n, err
}

// Reader serves one walk, or the opening of one file. It is not safe for concurrent use.
type Reader struct {
	ctx    context.Context
	device disk.Device
	pages  [1 << slotBits]*page
	// claimed has a bit for each sector at which a claimed block starts.
	claimed map[int64]uint64
	claims  int
	wasted  int
}

type page struct {
	start int64
	// valid is how much of the page the device gave.
	valid int
	data  []byte
}

// NewReader returns a reader that fails once the context ends.
func NewReader(ctx context.Context, device disk.Device) *Reader {
	return &Reader{ctx: ctx, device: device, claimed: map[int64]uint64{}}
}

// Size is that of the device.
func (r *Reader) Size() int64 { return r.device.Size() }

// Read fills p through the cache.
func (r *Reader) Read(p []byte, offset int64) error {
	if offset < 0 || offset > r.Size()-int64(len(p)) {
		return ErrPastEnd
	}
	if err := r.ctx.Err(); err != nil {
		return err
	}
	within := int(offset % pageSize)
	if within+len(p) <= pageSize {
		cached := r.page(offset - int64(within))
		if within+len(p) <= cached.valid {
			copy(p, cached.data[within:])
			return nil
		}
	}
	// A bad sector elsewhere in the page must not cost these bytes.
	if _, err := ReadFull(r.device, p, offset); err != nil {
		return fmt.Errorf("reading at byte %d: %w", offset, err)
	}
	return nil
}

func (r *Reader) page(start int64) *page {
	// Inode tables lie a power of two apart, so the slot comes from a multiplicative hash.
	slot := uint64(start/pageSize) * 0x9e3779b97f4a7c15 >> (64 - slotBits)
	cached := r.pages[slot]
	if cached == nil {
		cached = &page{start: -1, data: make([]byte, pageSize)}
		r.pages[slot] = cached
	}
	if cached.start != start {
		cached.start = start
		cached.valid, _ = ReadFull(r.device, cached.data, start) // Read meets the error again if it matters.
	}
	return cached
}

// Claim reads a block that only one inode may own. A second claim fails, so that neither a loop nor
// blocks shared between folders can make a walk read more than the device holds.
func (r *Reader) Claim(p []byte, offset int64) error {
	if offset < 0 || offset >= r.Size() {
		return ErrPastEnd
	}
	sector := offset / sectorSize
	bit := uint64(1) << (sector % 64)
	if r.claimed[sector/64]&bit != 0 {
		return errShared
	}
	r.claimed[sector/64] |= bit
	r.claims++
	return r.Read(p, offset)
}

// Claims counts the blocks claimed so far.
func (r *Reader) Claims() int { return r.claims }

// Waste counts a block that gave nothing, and returns an error once the walk has met too many.
// From then on each structure is given up at its first such block, since a tiny image can
// describe terabytes of them.
func (r *Reader) Waste() error {
	r.wasted++
	if r.wasted > maxWasted {
		return errTooDamaged
	}
	return r.ctx.Err()
}

var errTooDamaged = fmt.Errorf("%w: the rest was skipped, as the file system has over %d damaged blocks", disk.ErrLimit, maxWasted)
