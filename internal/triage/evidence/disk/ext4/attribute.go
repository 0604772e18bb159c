package ext4

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	attributeMagic           = 0xea020000
	attributeBlockHeaderSize = 32
	attributeHeaderSize      = 16

	namespaceSecurity = 6
	namespaceSystem   = 7
)

var errAttributes = errors.New("their list is damaged")

// attribute has either its value, or the number of the inode that holds it.
type attribute struct {
	value []byte
	inode uint32
}

type attributeValue struct {
	text string
	err  error
}

// findAttribute searches the list that begins at start, and returns nil if the name is not in it.
// The offsets of values count from the beginning of the area.
func findAttribute(area []byte, start int, namespace byte, name string) (*attribute, error) {
	for at := start; at+4 <= len(area); {
		entry := area[at:]
		if le.Uint32(entry) == 0 {
			return nil, nil
		}
		nameEnd := attributeHeaderSize + int(entry[0])
		if nameEnd > len(entry) {
			break
		}
		if entry[1] == namespace && string(entry[attributeHeaderSize:nameEnd]) == name {
			return parseAttribute(area, entry)
		}
		at += (nameEnd + 3) &^ 3
	}
	return nil, errAttributes
}

func parseAttribute(area, entry []byte) (*attribute, error) {
	found := &attribute{inode: le.Uint32(entry[4:])}
	offset, size := int64(le.Uint16(entry[2:])), int64(le.Uint32(entry[8:]))
	if found.inode != 0 || size == 0 {
		return found, nil
	}
	if offset+size > int64(len(area)) {
		return nil, errAttributes
	}
	found.value = area[offset : offset+size]
	return found, nil
}

// attribute searches the space after the inode's fields.
func (in *inode) attribute(namespace byte, name string) (*attribute, error) {
	if in.fieldsEnd > len(in.raw) {
		return nil, errAttributes
	}
	area := in.raw[in.fieldsEnd:]
	if len(area) < 8 || le.Uint32(area) != attributeMagic {
		return nil, nil
	}
	return findAttribute(area[4:], 0, namespace, name)
}

// inlineRest returns the inline data that did not fit in the block field.
func (in *inode) inlineRest() ([]byte, error) {
	found, err := in.attribute(namespaceSystem, "data")
	if err != nil || found == nil {
		return nil, errors.New("its inline data is damaged")
	}
	return found.value, nil
}

func (r *reader) capability(in *inode) (string, error) {
	found, err := in.attribute(namespaceSecurity, "capability")
	value := r.valueOf(found)
	if block := r.attributeBlock(in); found == nil && block != 0 {
		value = r.capabilityInBlock(block)
	}
	return value.text, cmp.Or(err, value.err)
}

func (r *reader) valueOf(found *attribute) attributeValue {
	switch {
	case found == nil:
		return attributeValue{}
	case found.inode != 0:
		return r.valueInInode(found.inode)
	case len(found.value) > tree.MaxCapability:
		return attributeValue{err: tree.ErrCapability}
	}
	return attributeValue{text: string(found.value)}
}

func (r *reader) capabilityInBlock(number int64) attributeValue {
	value, known := r.blockValues[number]
	if !known {
		found, err := r.searchBlock(number)
		value = r.valueOf(found)
		value.err = cmp.Or(err, value.err)
		r.blockValues[number] = value
	}
	return value
}

func (r *reader) searchBlock(number int64) (*attribute, error) {
	offset, err := r.locate(number, 1)
	if err != nil {
		return nil, err
	}
	block := make([]byte, r.blockSize)
	if err := r.meta.Read(block, offset); err != nil {
		return nil, err
	}
	if le.Uint32(block) != attributeMagic {
		return nil, errAttributes
	}
	found, err := findAttribute(block, attributeBlockHeaderSize, namespaceSecurity, "capability")
	if r.hasChecksums() && !r.passesAttributeChecksum(block, number) {
		err = fmt.Errorf("block %d: %w", number, metadata.ErrChecksum)
	}
	return found, err
}

func (s *superblock) passesAttributeChecksum(block []byte, number int64) bool {
	sum := checksum(s.seed, le.AppendUint64(nil, uint64(number)), block[:0x10], zeros[:], block[0x14:])
	return sum == le.Uint32(block[0x10:])
}

func (r *reader) valueInInode(number uint32) attributeValue {
	value, known := r.inodeValues[number]
	if !known {
		value.text, value.err = r.readValueInode(number)
		if value.err != nil {
			value.err = fmt.Errorf("inode %d: %w", number, value.err)
		}
		r.inodeValues[number] = value
	}
	return value
}

func (r *reader) readValueInode(number uint32) (string, error) {
	in, err := r.readInode(number)
	switch {
	case err != nil:
		return "", err
	case in.flags&flagValueInode == 0:
		return "", errors.New("it holds no attribute")
	case in.size > tree.MaxCapability:
		return "", tree.ErrCapability
	}
	text, err := r.readSmall(in)
	if r.hasChecksums() && !in.passesChecksum() {
		err = metadata.ErrChecksum
	}
	return text, err
}
