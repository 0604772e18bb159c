package xfs

import (
	"cmp"
	"errors"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	// entriesEnd is the offset in a folder at which its hash index begins.
	entriesEnd = 32 << 30
	unusedTag  = 0xffff
	entryAlign = 8
	// A name follows the inode's number and its own length.
	entryNameAt = 9
)

var (
	folderStamp = stamp{checksumAt: 4, ownerAt: 40}
	errEntry    = errors.New("its entries are damaged")
)

// list reads every block of entries in turn, so the leaf, node and tree forms are all alike to it.
func (r *reader) list(in *inode, listing *tree.Listing) error {
	if in.data.format == formatLocal {
		short, err := in.local()
		return cmp.Or(err, r.shortEntries(short, listing))
	}
	blocks := r.blockMap(in, in.data)
	// A folder may have holes, but its size ends with its last block.
	if in.size == 0 || blocks.RunLength(in.size-1) == 0 {
		blocks.Problems.Add(errors.New("some of the folder's blocks are missing"))
	}
	return blocks.FolderBlocks(r.meta, entriesEnd, r.folderBlockSize, func(block []byte, _ int64) error {
		end, err := r.endOfEntries(block)
		if err != nil {
			return err
		}
		err = r.verify(block, folderStamp, in.number)
		if errors.Is(err, errForeign) {
			return err
		}
		return cmp.Or(r.entries(block[:end], listing), err)
	})
}

// endOfEntries allows for a folder of one block, which ends in its own index.
func (s *superblock) endOfEntries(block []byte) (int, error) {
	switch string(block[:4]) {
	case byVersion(s, "XD2D", "XDD3"):
		return len(block), nil
	case byVersion(s, "XD2B", "XDB3"):
		tail := len(block) - 8
		if end := int64(tail) - 8*int64(be.Uint32(block[tail:])); end > int64(s.folderHeaderSize()) {
			return int(end), nil
		}
	}
	return 0, errEntry
}

func (s *superblock) folderHeaderSize() int { return byVersion(s, 16, 64) }

// typeSize is the room that a file's type takes after its name.
func (s *superblock) typeSize() int {
	if s.hasTypes {
		return 1
	}
	return 0
}

func (s *superblock) kind(afterName []byte) tree.Kind {
	if s.hasTypes {
		return tree.Kind(afterName[0])
	}
	return tree.Unknown
}

// entries reads used and unused entries, each of which ends in its own offset.
func (s *superblock) entries(block []byte, listing *tree.Listing) error {
	for at := s.folderHeaderSize(); at < len(block); {
		entry := block[at:]
		unused := be.Uint16(entry) == unusedTag
		length := s.entryLength(entry, unused)
		fits := length > 0 && length <= len(entry) && length%entryAlign == 0
		if !fits || int(be.Uint16(entry[length-2:])) != at {
			return errEntry
		}
		at += length
		if unused {
			continue
		}
		nameEnd := entryNameAt + int(entry[entryNameAt-1])
		if err := listing.Add(entry[entryNameAt:nameEnd], be.Uint64(entry), s.kind(entry[nameEnd:])); err != nil {
			return err
		}
	}
	return nil
}

// entryLength is 0 for an entry that is cut short.
func (s *superblock) entryLength(entry []byte, unused bool) int {
	if unused {
		return int(be.Uint16(entry[2:]))
	}
	if len(entry) < entryNameAt {
		return 0
	}
	length := entryNameAt + int(entry[entryNameAt-1]) + s.typeSize() + 2
	return (length + entryAlign - 1) &^ (entryAlign - 1)
}

// shortEntries reads a folder that fits in its inode.
func (s *superblock) shortEntries(short []byte, listing *tree.Listing) error {
	const headerSize, nameAt = 2, 3
	numberSize := 4
	if len(short) >= headerSize && short[1] > 0 {
		numberSize = 8
	}
	if len(short) < headerSize+numberSize {
		return errEntry
	}
	listing.AddDots(shortNumber(short[headerSize:][:numberSize]))
	rest := short[headerSize+numberSize:]
	for range short[0] {
		if len(rest) == 0 {
			return errEntry
		}
		nameEnd := nameAt + int(rest[0])
		end := nameEnd + s.typeSize() + numberSize
		if end > len(rest) {
			return errEntry
		}
		if err := listing.Add(rest[nameAt:nameEnd], shortNumber(rest[end-numberSize:end]), s.kind(rest[nameEnd:])); err != nil {
			return err
		}
		rest = rest[end:]
	}
	if len(rest) > 0 {
		return errEntry
	}
	return nil
}

func shortNumber(field []byte) uint64 {
	if len(field) == 8 {
		return be.Uint64(field)
	}
	return uint64(be.Uint32(field))
}
