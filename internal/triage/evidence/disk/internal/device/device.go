// Package device builds one disk.Device out of others. Bytes that are missing are always an error,
// and never io.EOF, which a reader would take for a clean end.
package device

import (
	"errors"
	"fmt"
	"io"
	"sort"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

// MaxSize bounds every size and offset, so that the sum of a few cannot overflow. It is 1 PiB.
const MaxSize = 1 << 50

// ErrCutShort is the cause of a read past the end of a device.
var ErrCutShort = errors.New("the image is cut short")

// Fill reads all of p.
func Fill(from disk.Device, p []byte, offset int64) error {
	if offset < 0 || offset > from.Size()-int64(len(p)) {
		return fmt.Errorf("%w: %d bytes at byte %d lie outside the %d that there are", ErrCutShort, len(p), offset, from.Size())
	}
	n, err := from.ReadAt(p, offset)
	if n == len(p) {
		return nil
	}
	if err == nil || errors.Is(err, io.EOF) {
		return fmt.Errorf("%w: it ends at byte %d", ErrCutShort, offset+int64(n))
	}
	return err
}

// Read returns length bytes. The caller bounds length.
func Read(from disk.Device, offset, length int64) ([]byte, error) {
	p := make([]byte, length)
	if err := Fill(from, p, offset); err != nil {
		return nil, err
	}
	return p, nil
}

// Has reports whether a signature stands at an offset.
func Has(from disk.Device, offset int64, signature string) bool {
	found, err := Read(from, offset, int64(len(signature)))
	return err == nil && string(found) == signature
}

// Scale multiplies a count that was read from evidence by its unit. What would pass MaxSize becomes
// MaxSize, which lies outside every device.
func Scale(count uint64, unit int64) int64 {
	if count > uint64(MaxSize/unit) {
		return MaxSize
	}
	return int64(count) * unit
}

// Step reads at least one byte into the start of p, and returns how many. All of p lies within the device.
type Step func(p []byte, offset int64) (int, error)

type stepped struct {
	size int64
	step Step
}

// New returns a device that is read step by step.
func New(size int64, step Step) disk.Device { return &stepped{size, step} }

func (s *stepped) Size() int64 { return s.size }

func (s *stepped) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, fmt.Errorf("byte %d lies before the start", offset)
	}
	if offset >= s.size {
		return 0, io.EOF
	}
	want := int(min(int64(len(p)), s.size-offset))
	done := 0
	for done < want {
		n, err := s.step(p[done:want], offset+int64(done))
		if err != nil {
			return done, err
		}
		done += n
	}
	if done < len(p) {
		return done, io.EOF
	}
	return done, nil
}

// Clip shortens p to at most length bytes.
func Clip(p []byte, length int64) []byte { return p[:min(int64(len(p)), length)] }

// Blocks returns a device of equal blocks. read fills all of p, which lies within one block.
func Blocks(size, blockSize int64, read func(p []byte, block, within int64) error) disk.Device {
	return New(size, func(p []byte, offset int64) (int, error) {
		within := offset % blockSize
		p = Clip(p, blockSize-within)
		return len(p), read(p, offset/blockSize, within)
	})
}

// Slice returns a part of a device. It may run past the end, where reads fail.
func Slice(of disk.Device, start, size int64) disk.Device {
	return New(size, func(p []byte, offset int64) (int, error) {
		if left := of.Size() - start - offset; left > 0 {
			p = Clip(p, left)
		}
		n, err := of.ReadAt(p, start+offset)
		if n > 0 {
			return n, nil
		}
		if err == nil || errors.Is(err, io.EOF) {
			err = fmt.Errorf("%w: byte %d is past its end", ErrCutShort, start+offset)
		}
		return 0, err
	})
}

// Missing returns a device of which every read fails.
func Missing(size int64, cause error) disk.Device {
	return New(size, func([]byte, int64) (int, error) { return 0, cause })
}

// Zeros returns a blank device.
func Zeros(size int64) disk.Device {
	return New(size, func(p []byte, _ int64) (int, error) {
		clear(p)
		return len(p), nil
	})
}

// Join puts devices end to end. The caller bounds the sum of their sizes.
func Join(parts []disk.Device) disk.Device {
	ends := make([]int64, len(parts))
	whole := make([]disk.Device, len(parts))
	var size int64
	for i, part := range parts {
		size += part.Size()
		ends[i] = size
		whole[i] = Slice(part, 0, part.Size())
	}
	return New(size, func(p []byte, offset int64) (int, error) {
		i := sort.Search(len(ends), func(i int) bool { return ends[i] > offset })
		start := ends[i] - whole[i].Size()
		n, err := whole[i].ReadAt(Clip(p, ends[i]-offset), offset-start)
		if n > 0 {
			return n, nil
		}
		return 0, err
	})
}
