package evidence

import (
	"bytes"
	"errors"
	"io"
	"strconv"
)

const (
	blockSize = 512
	// recordSize is what tar pads an archive to, and so where one that was joined to another starts.
	recordSize = 20 * blockSize
)

// tarStream is an archive's bytes. It knows its place, and can look for the next header, which archive/tar cannot.
type tarStream struct {
	from io.Reader
	// direct is the archive if it is not compressed, so that members need not be copied out.
	direct       io.ReaderAt
	size, offset int64
	// resumed is where reading last began again.
	resumed int64
	// exhausted is set once a read has found nothing left.
	exhausted bool
	// last is the latest block that was read by itself, as headers are, and again is the part of it to give once more.
	last  [blockSize]byte
	again []byte
}

func newTarStream(content io.Reader, storedSize int64) *tarStream {
	direct, _ := content.(io.ReaderAt)
	return &tarStream{from: content, direct: direct, size: storedSize}
}

func (t *tarStream) Read(p []byte) (n int, err error) {
	switch {
	case len(t.again) > 0:
		n = copy(p, t.again)
		t.again = t.again[n:]
	case t.direct != nil:
		n, err = t.direct.ReadAt(p, t.offset)
	case len(p) == blockSize:
		n, err = readUpTo(t.from, p)
	default:
		n, err = t.from.Read(p)
	}
	t.offset += int64(n)
	t.exhausted = t.exhausted || n < len(p) && errors.Is(err, io.EOF)
	if n == blockSize {
		copy(t.last[:], p)
	}
	return n, err
}

// readUpTo is io.ReadFull that passes on the reader's own error, since a cut stream and its end must differ.
func readUpTo(r io.Reader, p []byte) (n int, err error) {
	for n < len(p) && err == nil {
		var more int
		more, err = r.Read(p[n:])
		n += more
	}
	return n, err
}

// Seek lets archive/tar step over a member's content.
func (t *tarStream) Seek(offset int64, whence int) (int64, error) {
	if t.direct == nil || whence != io.SeekCurrent {
		return 0, errors.ErrUnsupported
	}
	t.offset = min(t.offset+offset, t.size)
	return t.offset, nil
}

// seekHeader stops before the next header, and counts the bytes on the way that are not padding. After
// damage the block last read may be that header, since a lone block of zeros is only refused at the one after it.
func (t *tarStream) seekHeader(afterDamage bool) (stray int64, found bool, err error) {
	if misaligned := t.offset % blockSize; misaligned > 0 {
		_, _ = readUpTo(t, make([]byte, blockSize-misaligned)) // an error comes again below
	} else if afterDamage && t.stepBack() {
		return 0, true, nil
	}
	for block := make([]byte, blockSize); ; {
		n, err := readUpTo(t, block)
		if n == blockSize && isTarHeader(block) {
			t.unread()
			return stray, true, nil
		}
		if !isZeros(block[:n]) {
			stray += int64(n)
		}
		if errors.Is(err, io.EOF) {
			return stray, false, nil
		} else if err != nil {
			return stray, false, err
		}
	}
}

// stepBack gives the last block again if it is a header, but only once, in case it is that which is refused.
func (t *tarStream) stepBack() bool {
	if !isTarHeader(t.last[:]) || t.resumed == t.offset-blockSize {
		return false
	}
	t.unread()
	return true
}

func (t *tarStream) unread() {
	t.offset -= blockSize
	t.resumed = t.offset
	if t.direct == nil {
		t.again = bytes.Clone(t.last[:])
	}
}

// isTarHeader checks a block's checksum, in which its own field counts as spaces.
func isTarHeader(block []byte) bool {
	const from, to = 148, 156
	stored, err := strconv.ParseInt(string(bytes.Trim(block[from:to], " \x00")), 8, 32)
	if err != nil {
		return false
	}
	sum := int64(' ' * (to - from))
	for i, b := range block {
		if i < from || i >= to {
			sum += int64(b)
		}
	}
	return sum == stored
}
