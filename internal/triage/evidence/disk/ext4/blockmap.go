package ext4

import (
	"errors"
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

const (
	extentMagic = 0xf30a
	// A node's header and each of its records have the same size.
	extentRecordSize = 12
	maxExtentDepth   = 5
	// A length above this marks an unwritten extent.
	maxWrittenLength = 1 << 15
	directBlocks     = 12
)

var errExtentNode = errors.New("its extent tree is damaged")

// mapper reads one inode's extent tree or indirect blocks.
type mapper struct {
	*reader
	extent.Map
	seed uint32
	// found counts the blocks of the content and of the map itself.
	found int64
}

func (r *reader) blockMap(in *inode) extent.Map {
	m := mapper{reader: r, seed: in.seed}
	root := in.blockField()
	if in.flags&flagExtents == 0 {
		m.indirectRoot(root)
	} else {
		m.extentRoot(root)
	}
	// Indirect blocks have no checksum, so only the count tells pointers that were zeroed from holes.
	allocated, known := r.allocatedToContent(in)
	countable := known && r.clusterSize == r.blockSize && len(m.Problems) == 0
	if countable && m.found*r.blockSize < allocated && m.HasHoles(in.size) {
		m.Problems.Add(errors.New("some of its blocks are missing from its block map"))
	}
	return m.Map
}

func (m *mapper) add(logical, physical, count int64, unwritten bool) {
	offset, err := m.locate(physical, count)
	if err != nil {
		m.Problems.Add(fmt.Errorf("its block map: %w", err))
		return
	}
	m.found += count
	m.Add(extent.Extent{Logical: logical * m.blockSize, Physical: offset, Length: count * m.blockSize, Unwritten: unwritten})
}

// claim returns a block of the map, or nil after noting why not.
func (m *mapper) claim(number int64) []byte {
	var block []byte
	offset, err := m.locate(number, 1)
	if err == nil {
		block = make([]byte, m.blockSize)
		err = m.meta.Claim(block, offset)
	}
	if err != nil {
		m.Skip(m.meta, fmt.Errorf("block %d of its block map: %w", number, err))
		return nil
	}
	m.found++
	return block
}

func (m *mapper) extentRoot(root []byte) {
	depth := int(le.Uint16(root[6:]))
	if depth > maxExtentDepth || !isExtentNode(root, depth) {
		m.Problems.Add(errExtentNode)
		return
	}
	m.extentNode(root, depth)
}

func isExtentNode(node []byte, depth int) bool {
	if le.Uint16(node) != extentMagic || int(le.Uint16(node[6:])) != depth {
		return false
	}
	count, capacity := int(le.Uint16(node[2:])), int(le.Uint16(node[4:]))
	if count == 0 && depth > 0 {
		return false
	}
	return count <= capacity && (capacity+1)*extentRecordSize <= len(node)
}

func (m *mapper) extentNode(node []byte, depth int) {
	count := int(le.Uint16(node[2:]))
	for i := 1; i <= count && !m.Stopped(); i++ {
		record := node[i*extentRecordSize:]
		if depth > 0 {
			m.extentChild(int64(le.Uint32(record[4:]))|int64(le.Uint16(record[8:]))<<32, depth-1)
			continue
		}
		length := int64(le.Uint16(record[4:]))
		unwritten := length > maxWrittenLength
		if unwritten {
			length -= maxWrittenLength
		}
		physical := int64(le.Uint16(record[6:]))<<32 | int64(le.Uint32(record[8:]))
		m.add(int64(le.Uint32(record)), physical, length, unwritten)
	}
}

func (m *mapper) extentChild(number int64, depth int) {
	node := m.claim(number)
	if node == nil {
		return
	}
	if !isExtentNode(node, depth) {
		m.Skip(m.meta, errExtentNode)
		return
	}
	if m.hasChecksums() && !m.passesExtentChecksum(node) {
		m.Problems.Add(fmt.Errorf("block %d of its block map: %w", number, metadata.ErrChecksum))
	}
	m.extentNode(node, depth)
}

func (m *mapper) passesExtentChecksum(node []byte) bool {
	// No block size is a multiple of the record's, so the checksum always fits.
	tail := (int(le.Uint16(node[4:])) + 1) * extentRecordSize
	return checksum(m.seed, node[:tail]) == le.Uint32(node[tail:])
}

// indirectRoot reads twelve direct pointers, then one each that is singly, doubly and triply indirect.
func (m *mapper) indirectRoot(root []byte) {
	m.pointers(root[:directBlocks*4], 0, 1)
	logical, span := int64(directBlocks), int64(1)
	for i := directBlocks; i < directBlocks+3; i++ {
		span *= m.blockSize / 4
		m.pointers(root[i*4:][:4], logical, span)
		logical += span
	}
}

// pointers follows a list in which each pointer covers span blocks of the file.
func (m *mapper) pointers(list []byte, logical, span int64) {
	for i := 0; i < len(list) && !m.Stopped(); i += 4 {
		number := int64(le.Uint32(list[i:]))
		start := logical + int64(i/4)*span
		switch {
		case number == 0:
		case span == 1:
			m.add(start, number, 1, false)
		default:
			m.indirectBlock(number, start, span/(m.blockSize/4))
		}
	}
}

func (m *mapper) indirectBlock(number, logical, span int64) {
	block := m.claim(number)
	if block == nil {
		return
	}
	before := m.found
	m.pointers(block, logical, span)
	if m.found == before {
		m.Skip(m.meta, nil)
	}
}
