// Package ext4 reads ext2, ext3 and ext4, as docs.kernel.org/filesystems/ext4 describes them.
// It does not replay the journal.
package ext4

import (
	"context"
	"encoding/binary"
	"hash/crc32"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const rootInode = 2

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

type fileSystem struct {
	device disk.Device
	superblock
}

// Open reads the superblock, and refuses a file system that would be misread.
func Open(device disk.Device) (disk.FileSystem, error) {
	super, err := readSuperblock(device)
	if err != nil {
		return nil, err
	}
	return &fileSystem{device: device, superblock: super}, nil
}

func (f *fileSystem) Info() disk.Info { return f.info }

func (f *fileSystem) Walk(ctx context.Context, yield func(disk.Entry) error) error {
	r := f.newReader(ctx)
	return tree.Walk(ctx, r.meta, rootInode, r.node, yield)
}

// reader holds the state of one walk, or of the opening of one file.
type reader struct {
	*fileSystem
	meta *metadata.Reader
	// Files may share a block of attributes, or an inode that holds a value. Each is read once.
	blockValues map[int64]attributeValue
	inodeValues map[uint32]attributeValue
}

func (f *fileSystem) newReader(ctx context.Context) *reader {
	return &reader{
		fileSystem:  f,
		meta:        metadata.NewReader(ctx, f.device),
		blockValues: map[int64]attributeValue{},
		inodeValues: map[uint32]attributeValue{},
	}
}

// checksum continues a CRC32c as ext4 does, without inverting it at either end.
func checksum(seed uint32, parts ...[]byte) uint32 {
	sum := ^seed
	for _, part := range parts {
		sum = crc32.Update(sum, castagnoli, part)
	}
	return ^sum
}

// zeros stands in for a checksum's own field.
var zeros [4]byte
