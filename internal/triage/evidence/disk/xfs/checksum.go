package xfs

import (
	"encoding/binary"
	"errors"
	"hash/crc32"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
	zeros      [4]byte
	errForeign = errors.New("it belongs to another inode")
)

// stamp is where a version 5 structure keeps its checksum and the number of its inode.
type stamp struct{ checksumAt, ownerAt int }

// verify returns errForeign for a sound structure of another inode, which must not be read as
// this one's. One that only fails its checksum is still worth parsing.
func (s *superblock) verify(raw []byte, at stamp, owner uint64) error {
	switch {
	case !s.v5:
		return nil
	case !passesChecksum(raw, at.checksumAt):
		return metadata.ErrChecksum
	case be.Uint64(raw[at.ownerAt:]) != owner:
		return errForeign
	}
	return nil
}

func passesChecksum(raw []byte, at int) bool {
	sum := crc32.Checksum(raw[:at], castagnoli)
	sum = crc32.Update(sum, castagnoli, zeros[:])
	sum = crc32.Update(sum, castagnoli, raw[at+4:])
	return sum == binary.LittleEndian.Uint32(raw[at:])
}
