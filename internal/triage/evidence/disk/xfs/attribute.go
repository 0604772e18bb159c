package xfs

import (
	"errors"
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	capabilityName = "capability"

	attributeLocal  = 0x1
	attributeSecure = 0x4

	attributeRecordSize = 8
	maxAttributeDepth   = 5
)

var (
	attributeStamp = stamp{checksumAt: 12, ownerAt: 48}
	errAttributes  = errors.New("their list is damaged")
)

func (r *reader) capability(in *inode) (string, error) {
	f := in.attributes
	switch {
	case len(f.area) == 0, f.format == formatExtents && f.extents == 0:
		return "", nil
	case f.format == formatLocal:
		return shortCapability(f.area)
	}
	search := attributeSearch{reader: r, Map: r.blockMap(in, f), owner: in.number}
	search.visit(0, 0)
	return search.capability, search.Problems.Err()
}

// isSecurity reports whether an attribute is in the security namespace, and was written in full.
func isSecurity(flags byte) bool { return flags&^attributeLocal == attributeSecure }

// shortCapability searches attributes that fit in the inode.
func shortCapability(area []byte) (string, error) {
	const headerSize, nameAt = 4, 3
	size := int(be.Uint16(area))
	if size < headerSize || size > len(area) {
		return "", errAttributes
	}
	rest := area[headerSize:size]
	for len(rest) >= nameAt {
		nameEnd := nameAt + int(rest[0])
		end := nameEnd + int(rest[1])
		if nameEnd == nameAt || end > len(rest) {
			break
		}
		if isSecurity(rest[2]) && string(rest[nameAt:nameEnd]) == capabilityName {
			return string(rest[nameEnd:end]), nil
		}
		rest = rest[end:]
	}
	if len(rest) > 0 {
		return "", errAttributes
	}
	return "", nil
}

// attributeSearch goes down the tree of an attribute fork. It cannot just read every block, since
// a file's owner could shape a long value like a leaf.
type attributeSearch struct {
	*reader
	extent.Map
	owner      uint64
	capability string
}

func (s *attributeSearch) visit(number uint32, depth int) {
	if err := s.searchBlock(number, depth); err != nil {
		s.Skip(s.meta, fmt.Errorf("block %d: %w", number, err))
	}
}

func (s *attributeSearch) searchBlock(number uint32, depth int) error {
	block := make([]byte, s.blockSize)
	if err := s.Claim(s.meta, block, int64(number)*s.blockSize); err != nil {
		return err
	}
	err := s.verify(block, attributeStamp, s.owner)
	if errors.Is(err, errForeign) {
		return err
	}
	s.Problems.Add(err)

	magic := be.Uint16(block[8:])
	size := attributeRecordSize * int(be.Uint16(block[byVersion(&s.superblock, 12, 56):]))
	leafRecords := block[byVersion(&s.superblock, 32, 80):]
	nodeRecords := block[byVersion(&s.superblock, 16, 64):]
	switch {
	case magic == byVersion[uint16](&s.superblock, 0xfbee, 0x3bee) && size <= len(leafRecords):
		return s.searchLeaf(block, leafRecords[:size])
	case magic == byVersion[uint16](&s.superblock, 0xfebe, 0x3ebe) && size <= len(nodeRecords):
		return s.searchNode(nodeRecords[:size], depth)
	}
	return errAttributes
}

func (s *attributeSearch) searchNode(records []byte, depth int) error {
	if len(records) == 0 || depth == maxAttributeDepth {
		return errAttributes
	}
	for ; len(records) > 0 && !s.Stopped(); records = records[attributeRecordSize:] {
		s.visit(be.Uint32(records[4:]), depth+1)
	}
	return nil
}

func (s *attributeSearch) searchLeaf(block, records []byte) error {
	for ; len(records) > 0; records = records[attributeRecordSize:] {
		at, flags := int(be.Uint16(records[4:])), records[6]
		if at == 0 || at >= len(block) {
			return errAttributes
		}
		if !isSecurity(flags) {
			continue
		}
		if err := s.consider(block[at:], flags&attributeLocal != 0); err != nil {
			return err
		}
	}
	return nil
}

// consider keeps an attribute's value if it is the capability. Only a value far longer than one is not local.
func (s *attributeSearch) consider(attribute []byte, local bool) error {
	nameAt := 9
	if local {
		nameAt = 3
	}
	if len(attribute) < nameAt {
		return errAttributes
	}
	nameEnd := nameAt + int(attribute[nameAt-1])
	size := int(be.Uint16(attribute))
	switch {
	case nameEnd == nameAt || nameEnd > len(attribute):
		return errAttributes
	case string(attribute[nameAt:nameEnd]) != capabilityName:
		return nil
	case !local || size > tree.MaxCapability:
		return tree.ErrCapability
	case nameEnd+size > len(attribute):
		return errAttributes
	}
	s.capability = string(attribute[nameEnd:][:size])
	return nil
}
