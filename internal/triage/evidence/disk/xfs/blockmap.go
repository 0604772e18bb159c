package xfs

import (
	"errors"
	"fmt"
	"math"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
)

const (
	// An extent has the size of a key and its pointer.
	recordSize   = 16
	maxTreeLevel = 16
)

var (
	treeStamp   = stamp{checksumAt: 64, ownerAt: 56}
	errBlockMap = errors.New("its block map is damaged")
)

// mapper reads the extents of one fork.
type mapper struct {
	*reader
	extent.Map
	owner uint64
	found uint64
}

func (r *reader) blockMap(in *inode, f fork) extent.Map {
	m := mapper{reader: r, owner: in.number}
	switch f.format {
	case formatExtents:
		m.records(f.area, f.extents)
	case formatTree:
		m.root(f.area)
	default:
		m.Problems.Add(errBlockMap)
	}
	if m.found != f.extents && len(m.Problems) == 0 {
		m.Problems.Add(errBlockMap)
	}
	return m.Map
}

func (m *mapper) records(list []byte, count uint64) {
	if count > uint64(len(list)/recordSize) {
		m.Skip(m.meta, errBlockMap)
		return
	}
	for i := 0; i < int(count) && !m.Stopped(); i++ {
		m.record(list[i*recordSize:])
	}
}

// record unpacks 128 bits: 1 for unwritten, 54 of place in the file, 52 of place on the volume, 21 of length.
func (m *mapper) record(record []byte) {
	high, low := be.Uint64(record), be.Uint64(record[8:])
	logical := int64(high << 1 >> 10)
	count := int64(low & (1<<21 - 1))
	m.found++
	offset, err := m.locate(high&(1<<9-1)<<43|low>>21, count)
	if err != nil {
		m.Problems.Add(fmt.Errorf("its block map: %w", err))
		return
	}
	if logical > math.MaxInt64/m.blockSize {
		m.Problems.Add(errBlockMap)
		return
	}
	// The last block of the largest possible file ends one past the largest offset.
	length := min(count*m.blockSize, math.MaxInt64-logical*m.blockSize)
	m.Add(extent.Extent{Logical: logical * m.blockSize, Physical: offset, Length: length, Unwritten: high>>63 != 0})
}

func (m *mapper) root(area []byte) {
	level := int(be.Uint16(area))
	if level == 0 || level > maxTreeLevel {
		m.Problems.Add(errBlockMap)
		return
	}
	m.children(area[4:], int(be.Uint16(area[2:])), level-1)
}

// children follows the pointers of a node, which come after room for as many keys.
func (m *mapper) children(body []byte, count, level int) {
	capacity := len(body) / recordSize
	if count == 0 || count > capacity {
		m.Skip(m.meta, errBlockMap)
		return
	}
	for i := 0; i < count && !m.Stopped(); i++ {
		number := be.Uint64(body[(capacity+i)*8:])
		if err := m.child(number, level); err != nil {
			m.Skip(m.meta, fmt.Errorf("block %d of its block map: %w", number, err))
		}
	}
}

func (m *mapper) child(number uint64, level int) error {
	offset, err := m.locate(number, 1)
	if err != nil {
		return err
	}
	block := make([]byte, m.blockSize)
	if err := m.meta.Claim(block, offset); err != nil {
		return err
	}
	if string(block[:4]) != byVersion(&m.superblock, "BMAP", "BMA3") || int(be.Uint16(block[4:])) != level {
		return errors.New("it is damaged")
	}
	err = m.verify(block, treeStamp, m.owner)
	if errors.Is(err, errForeign) {
		return err
	}
	body, count := block[byVersion(&m.superblock, 24, 72):], be.Uint16(block[6:])
	if level == 0 {
		m.records(body, uint64(count))
	} else {
		m.children(body, int(count), level-1)
	}
	return err
}
