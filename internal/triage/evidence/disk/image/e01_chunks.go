package image

import (
	"bytes"
	"errors"
	"hash/adler32"
	"io"
	"sync"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	tableHeaderSize = 24
	// chunkCompressed is the top bit of an entry. The rest is the chunk's offset from the table's base.
	chunkCompressed = 1 << 31
	// maxSalvage bounds the bytes that are read through, on opening, to stand in for lost tables.
	maxSalvage = 4 << 30
)

var (
	errShortChunk = errors.New("a chunk is too short")
	errChecksum   = errors.New("a chunk's checksum is wrong")
)

// chunkTable says where a run of chunks is stored.
type chunkTable struct {
	table
	// entries holds the table, and file the chunks.
	entries, file disk.Device
	// first is the number on the disk of its first chunk.
	first, base int64
	// spare is where a second copy starts, or 0.
	spare int64
	// checked is set if a checksum follows the entries.
	checked bool

	verify sync.Once
	err    error
}

// choose settles on a copy whose checksum is right.
func (t *chunkTable) choose() {
	switch {
	case !t.checked || t.isSound(t.start):
	case t.spare != 0 && t.isSound(t.spare):
		t.start = t.spare
	default:
		t.err = errTable
	}
}

func (t *chunkTable) isSound(start int64) bool {
	length := t.count * t.width
	sum := adler32.New()
	_, copyErr := io.Copy(sum, io.NewSectionReader(t.file, start, length))
	stored, err := device.Read(t.file, start+length, 4)
	return copyErr == nil && err == nil && le.Uint32(stored) == sum.Sum32()
}

// load returns at least length bytes of a chunk. Only the disk's last is shorter than chunkSize.
func (t *chunkTable) load(index, length, chunkSize int64) ([]byte, error) {
	t.verify.Do(t.choose)
	if t.err != nil {
		return nil, t.err
	}
	entry, err := t.entry(t.entries, index)
	if err != nil {
		return nil, err
	}
	at := t.offset(entry)
	limit := storedLimit(chunkSize)
	if next, err := t.entry(t.entries, index+1); err == nil && t.offset(next) > at {
		limit = min(limit, t.offset(next)-at)
	}
	stored, err := readUpTo(t.file, at, limit)
	if err != nil {
		return nil, err
	}
	if le.Uint32(entry)&chunkCompressed == 0 {
		return plainChunk(stored, length, chunkSize)
	}
	data, _, err := unzlib(stored, chunkSize)
	if err == nil && int64(len(data)) < length {
		err = errShortChunk
	}
	return data, err
}

func (t *chunkTable) offset(entry []byte) int64 {
	return t.base + int64(le.Uint32(entry)&^chunkCompressed)
}

// plainChunk verifies a chunk that is not compressed. Some writers pad the last to the full size.
func plainChunk(stored []byte, length, chunkSize int64) ([]byte, error) {
	for _, size := range []int64{length, chunkSize} {
		if int64(len(stored)) >= size+4 && hasAdler(stored[:size+4]) {
			return stored[:size], nil
		}
	}
	return nil, errChecksum
}

// salvage makes a table for chunks whose own, which is written after them, is lost. They lie end to
// end, and each has a checksum, so they can be walked as far as they are whole.
func (s *segment) salvage() *chunkTable {
	size := s.media.chunkSize
	var entries []byte
	for at := int64(0); at < chunkCompressed && s.salvageLeft > 0; {
		s.salvageLeft -= max(size, tablePage)
		stored, err := readUpTo(s.file, s.unlisted+at, storedLimit(size))
		if err != nil {
			break
		}
		if _, err := plainChunk(stored, size, size); err == nil {
			entries = le.AppendUint32(entries, uint32(at))
			at += size + 4
			continue
		}
		_, used, err := unzlib(stored, size)
		if err != nil {
			break
		}
		entries = le.AppendUint32(entries, uint32(at)|chunkCompressed)
		at += int64(used)
	}
	return &chunkTable{table: table{0, int64(len(entries) / 4), 4}, entries: bytes.NewReader(entries), file: s.file, base: s.unlisted}
}
