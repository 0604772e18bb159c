package ext4

import (
	"errors"
	"io/fs"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	flagEncrypted  = 0x800
	flagHugeFile   = 0x40000
	flagExtents    = 0x80000
	flagValueInode = 0x200000
	flagInlineData = 0x10000000
)

// inode is an inode's bytes, and the fields that are used in several places.
type inode struct {
	raw   []byte
	mode  fs.FileMode
	flags uint32
	size  int64
	// fieldsEnd is where its fields end and its attributes begin.
	fieldsEnd int
	// seed starts the checksums of the inode and of its blocks.
	seed uint32
}

func (r *reader) readInode(number uint32) (*inode, error) {
	offset, err := r.inodeOffset(int64(number))
	if err != nil {
		return nil, err
	}
	raw := make([]byte, r.inodeSize)
	if err := r.meta.Read(raw, offset); err != nil {
		return nil, err
	}
	in := &inode{
		raw:       raw,
		mode:      tree.Mode(le.Uint16(raw)),
		flags:     le.Uint32(raw[0x20:]),
		size:      int64(le.Uint32(raw[0x04:])),
		fieldsEnd: oldInodeSize,
		seed:      checksum(r.seed, le.AppendUint32(nil, number), raw[0x64:0x68]),
	}
	if in.mode.IsRegular() || r.incompat&incompatLargeFolders != 0 {
		in.size |= int64(le.Uint32(raw[0x6c:])) << 32
	}
	if len(raw) > oldInodeSize {
		in.fieldsEnd += int(le.Uint16(raw[0x80:]))
	}
	if in.links() == 0 {
		return nil, tree.ErrFree
	}
	if in.size < 0 || in.size > r.blockSize<<32 {
		return nil, errors.New("its size is impossible")
	}
	return in, nil
}

func (in *inode) links() uint32 { return uint32(le.Uint16(in.raw[0x1a:])) }

// blockField holds the root of the block map, a short link, or the start of inline data.
func (in *inode) blockField() []byte { return in.raw[0x28:0x64] }

// split joins an owner's two halves.
func (in *inode) split(low, high int) int {
	return int(le.Uint16(in.raw[low:])) | int(le.Uint16(in.raw[high:]))<<16
}

// hasField reports whether the inode is large enough for the four bytes at the offset.
func (in *inode) hasField(offset int) bool { return offset+4 <= min(in.fieldsEnd, len(in.raw)) }

// time joins signed seconds and a field that holds the nanoseconds and two more bits of seconds.
func (in *inode) time(secondsAt, extraAt int) time.Time {
	if !in.hasField(secondsAt) {
		return time.Time{}
	}
	seconds := int64(int32(le.Uint32(in.raw[secondsAt:])))
	var extra int64
	if in.hasField(extraAt) {
		extra = int64(le.Uint32(in.raw[extraAt:]))
	}
	return time.Unix(seconds+(extra&3)<<32, extra>>2).UTC()
}

// born is unknown if it is zero, as tools that build images leave it.
func (in *inode) born() time.Time {
	born := in.time(0x90, 0x94)
	if born.Equal(time.Unix(0, 0)) {
		return time.Time{}
	}
	return born
}

func (in *inode) passesChecksum() bool {
	sum := checksum(in.seed, in.raw[:0x7c], zeros[:2])
	stored := uint32(le.Uint16(in.raw[0x7c:]))
	if !in.hasField(0x80) {
		return checksum(sum, in.raw[0x7e:])&0xffff == stored
	}
	stored |= uint32(le.Uint16(in.raw[0x82:])) << 16
	return checksum(sum, in.raw[0x7e:0x82], zeros[:2], in.raw[0x84:]) == stored
}

func (s *superblock) allocated(in *inode) int64 {
	count := int64(le.Uint32(in.raw[0x1c:]))
	if s.roCompat&roCompatHugeFile == 0 {
		return count * 512
	}
	count |= int64(le.Uint16(in.raw[0x74:])) << 32
	if in.flags&flagHugeFile != 0 {
		return min(count, s.blocks) * s.blockSize
	}
	return count * 512
}

func (s *superblock) attributeBlock(in *inode) int64 {
	block := int64(le.Uint32(in.raw[0x68:]))
	if s.incompat&incompat64Bit != 0 {
		block |= int64(le.Uint16(in.raw[0x76:])) << 32
	}
	return block
}

// allocatedToContent is what the content and its map take. It is unknown where the inode is also
// charged for attributes in other inodes.
func (s *superblock) allocatedToContent(in *inode) (size int64, known bool) {
	size = s.allocated(in)
	if s.attributeBlock(in) != 0 {
		size -= s.clusterSize
	}
	return size, s.incompat&incompatValueInodes == 0
}
