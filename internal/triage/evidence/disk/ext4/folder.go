package ext4

import (
	"cmp"
	"errors"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	entryHeaderSize = 8
	// A block of entries ends in an unused one of this size and type, which holds the checksum.
	tailSize = 12
	tailType = 0xde
)

var errEntry = errors.New("its entries are damaged")

// list reads every block in turn. The blocks of a hash index look like unused entries, so it needs no following.
func (r *reader) list(in *inode, listing *tree.Listing) error {
	if in.flags&flagInlineData != 0 {
		return r.listInline(in, listing)
	}
	blocks := r.blockMap(in)
	matchesSize := in.size%r.blockSize == 0 && !blocks.HasHoles(in.size) && blocks.RunLength(in.size) == 0
	if !matchesSize && len(blocks.Problems) == 0 {
		blocks.Problems.Add(errors.New("the folder's size and its blocks disagree, so names may be missing"))
	}
	return blocks.FolderBlocks(r.meta, in.size, r.blockSize, func(block []byte, index int64) error {
		if err := r.entries(block, listing); err != nil {
			return err
		}
		if r.hasChecksums() && !passesFolderChecksum(in.seed, block, index) {
			return metadata.ErrChecksum
		}
		return nil
	})
}

// listInline reads a folder that starts with its parent's number, and may go on in an attribute.
func (r *reader) listInline(in *inode, listing *tree.Listing) error {
	start := in.blockField()
	listing.AddDots(uint64(le.Uint32(start)))
	rest, err := in.inlineRest()
	return cmp.Or(r.entries(start[4:], listing), r.entries(rest, listing), err)
}

func (s *superblock) entries(block []byte, listing *tree.Listing) error {
	for len(block) > 0 {
		if len(block) < entryHeaderSize {
			return errEntry
		}
		length := entryLength(block)
		nameEnd := entryHeaderSize + int(block[6])
		if length < nameEnd || length > len(block) || length%4 != 0 {
			return errEntry
		}
		kind := tree.Unknown
		if s.incompat&incompatFileType != 0 {
			kind = tree.Kind(block[7])
		}
		if number := le.Uint32(block); number != 0 {
			if err := listing.Add(block[entryHeaderSize:nameEnd], uint64(number), kind); err != nil {
				return err
			}
		}
		block = block[length:]
	}
	return nil
}

// entryLength allows for an entry that fills a block of 64 KiB, which its field cannot hold.
func entryLength(entry []byte) int {
	length := int(le.Uint16(entry[4:]))
	if length == 0xffff {
		return 1 << 16
	}
	return length
}

func passesFolderChecksum(seed uint32, block []byte, index int64) bool {
	switch {
	case entryLength(block) == len(block):
		return passesIndexChecksum(seed, block, entryHeaderSize)
	case index == 0 && isIndexRoot(block):
		return passesIndexChecksum(seed, block, 32)
	}
	body, tail := block[:len(block)-tailSize], block[len(block)-tailSize:]
	isTail := le.Uint32(tail) == 0 && entryLength(tail) == tailSize && tail[7] == tailType
	return isTail && checksum(seed, body) == le.Uint32(tail[8:])
}

// isIndexRoot reports whether "." is followed by a ".." that covers the rest, with no tail.
func isIndexRoot(block []byte) bool {
	const dotSize = 12
	return entryLength(block) == dotSize && entryLength(block[dotSize:]) == len(block)-dotSize
}

// passesIndexChecksum checks a block of the hash index, whose records of eight bytes begin at start.
func passesIndexChecksum(seed uint32, block []byte, start int) bool {
	tail := start + 8*int(le.Uint16(block[start:]))
	end := start + 8*int(le.Uint16(block[start+2:]))
	if end > tail || tail+8 > len(block) {
		return false
	}
	return checksum(seed, block[:end], block[tail:tail+4], zeros[:]) == le.Uint32(block[tail+4:])
}
