package evidence

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync/atomic"

	"github.com/klauspost/compress/zstd"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

const (
	maxEntries = 10_000_000
	maxNesting = 4
	// Anything may expand to freeExpansion. Beyond it, real logs stay well below maxRatio.
	freeExpansion = 256 << 20
	maxRatio      = 200
	// A case may expand this many times as far as one file of its size, so one bomb spoils no other file.
	caseAllowances = 3
	// entryCost is about the memory that an entry takes, apart from its name.
	entryCost     = 512
	maxDictionary = 128 << 20
	// A lastlog with a slot for a very high uid is a terabyte of holes.
	maxSparseSize = 64 << 30
	// Archivers write such holes out as zeros, which take no scratch space and little time.
	maxZeros      = 2 << 30
	maxNameLength = disk.MaxPath
	maxLinks      = 40
)

// ErrLimit marks evidence that was refused for its size or nesting.
var ErrLimit = disk.ErrLimit

var (
	errBomb       = fmt.Errorf("%w as a decompression bomb: it expands to over %d MiB and over %d times its size", ErrLimit, freeExpansion>>20, maxRatio)
	errSparseBomb = fmt.Errorf("%w (if it holds sparse files, unpack it or make it with tar --sparse)", errBomb)
	errCaseBomb   = fmt.Errorf("%w as a decompression bomb: with it the evidence expands to over %d MiB and over %d times its size", ErrLimit, caseAllowances*freeExpansion>>20, caseAllowances*maxRatio)
	errOverlap    = fmt.Errorf("%w as a decompression bomb: its members overlap", ErrLimit)
	errDictionary = fmt.Errorf("%w as a decompression bomb: it asks for a dictionary of over %d MiB, or for very many", ErrLimit, maxDictionary>>20)
	errTooMany    = fmt.Errorf("%w: the evidence has over %d entries", ErrLimit, maxEntries)
	errTooDeep    = fmt.Errorf("%w: archives are nested more than %d deep", ErrLimit, maxNesting)
	errTooHoley   = fmt.Errorf("%w: with this sparse file the evidence has over %d GiB of holes", ErrLimit, maxSparseSize>>30)
)

// allowance is how far something of a stored size may expand.
func allowance(stored int64) int64 { return max(freeExpansion, min(stored, 1<<50)*maxRatio) }

// budget is shared by a whole case, so that many small bombs do not add up to a large one.
type budget struct{ left atomic.Int64 }

func (b *budget) spend(n int64) error {
	for {
		left := b.left.Load()
		if n > left {
			return errCaseBomb
		}
		if b.left.CompareAndSwap(left, left-max(n, 0)) {
			return nil
		}
	}
}

// meter follows one reading of a compressed file. All its layers count towards one total, since an
// inner one can swallow any amount and give nothing.
type meter struct {
	file *File
	task string
	// stored is how much of the file has been taken in. Of the total that came out, dense is what was not zeros.
	stored, total, dense int64
}

func (m *meter) count(out []byte) error {
	m.total += int64(len(out))
	if !isZeros(out) {
		m.dense += int64(len(out))
	}
	charged := m.total - m.file.excused.Load()
	// A bomb shows in its first megabytes, so there is no need to wait for the allowance of the whole file.
	if charged > m.file.allowance() || m.dense > allowance(m.stored) {
		return errBomb
	}
	if paid := m.file.expanded.Load(); charged > paid { // reading a file again is free
		if err := m.file.set.expansion.spend(charged - paid); err != nil {
			return err
		}
		m.file.expanded.Store(charged)
	}
	return nil
}

// meteredInput is the stored file.
type meteredInput struct {
	io.Reader
	*meter
}

func (m meteredInput) Read(p []byte) (int, error) {
	n, err := m.Reader.Read(p)
	m.stored += int64(n)
	return n, err
}

// meteredOutput is one layer of its compression.
type meteredOutput struct {
	io.Reader
	*meter
}

func (m meteredOutput) Read(p []byte) (n int, err error) {
	err = m.file.set.Contain(m.task, func() error {
		n, err = m.Reader.Read(p)
		return err
	})
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return 0, errDictionary
	}
	if refused := m.count(p[:n]); refused != nil {
		return 0, refused
	}
	return n, err
}

func isZeros(data []byte) bool {
	return len(data) == 0 || data[0] == 0 && bytes.Equal(data[1:], data[:len(data)-1])
}

// grow widens the case's budgets for a file that was found after they were set.
func (s *Set) grow(stored int64) {
	more := caseAllowances * (allowance(s.stored+stored) - allowance(s.stored))
	s.stored += stored
	s.expansion.left.Add(more)
	s.copies.left.Add(more)
}

// endsTheCase reports whether an error is one that no other file would escape.
func (s *Set) endsTheCase(err error) bool {
	return err != nil && (s.ctx.Err() != nil || s.Failure() != nil || errors.Is(err, errTooMany))
}

func isMostlyHoles(size, allocated int64) bool {
	return size > freeExpansion && allocated < size/(100*maxRatio)
}

func (s *Set) countEntry() error {
	if s.entries++; s.entries > maxEntries {
		return errTooMany
	}
	return s.ctx.Err()
}

// countListed counts an entry that takes next to no room in the evidence.
func (s *Set) countListed(name string) error {
	if err := s.countEntry(); err != nil {
		return err
	}
	return s.expansion.spend(entryCost + int64(len(name)))
}

// countHoles counts a file that is nearly all holes, each of which has to be hashed.
func (s *Set) countHoles(size int64) error {
	if size > maxSparseSize-s.holes {
		return errTooHoley
	}
	s.holes += size
	return nil
}
