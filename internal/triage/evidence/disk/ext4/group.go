package ext4

import (
	"errors"
	"fmt"
	"slices"
)

// inodeOffset finds an inode through the descriptor of its group.
func (r *reader) inodeOffset(number int64) (int64, error) {
	reserved := number < r.firstInode && number != rootInode
	if number < 1 || number > r.inodes || reserved {
		return 0, errors.New("no file can have that number")
	}
	group := (number - 1) / r.inodesPerGroup
	table, err := r.inodeTable(group)
	if err != nil {
		return 0, fmt.Errorf("the descriptor of group %d: %w", group, err)
	}
	return table + (number-1)%r.inodesPerGroup*r.inodeSize, nil
}

func (r *reader) inodeTable(group int64) (int64, error) {
	perBlock := r.blockSize / r.descriptorSize
	offset, err := r.locate(r.descriptorBlock(group/perBlock, perBlock), 1)
	if err != nil {
		return 0, err
	}
	descriptor := make([]byte, min(r.descriptorSize, 64))
	if err := r.meta.Read(descriptor, offset+group%perBlock*r.descriptorSize); err != nil {
		return 0, err
	}
	table := int64(le.Uint32(descriptor[0x08:]))
	if len(descriptor) == 64 {
		table |= int64(le.Uint32(descriptor[0x28:])) << 32
	}
	return r.locate(table, 1)
}

// descriptorBlock finds the nth block of descriptors. They follow the superblock, except that
// meta_bg puts each in the first of the groups that it describes.
func (s *superblock) descriptorBlock(n, perBlock int64) int64 {
	if s.incompat&incompatMetaGroups == 0 || n < s.firstMetaGroup || n == 0 {
		return superblockOffset/s.blockSize + 1 + n
	}
	group := n * perBlock
	block := s.firstBlock + group*s.blocksPerGroup
	if s.hasBackupSuperblock(group) {
		block++
	}
	return block
}

func (s *superblock) hasBackupSuperblock(group int64) bool {
	switch {
	case s.compat&compatSparseSuper2 != 0:
		return slices.Contains(s.backupGroups[:], group)
	case s.roCompat&roCompatSparseSuper == 0:
		return true
	}
	return isPowerOf(3, group) || isPowerOf(5, group) || isPowerOf(7, group)
}

func isPowerOf(base, n int64) bool {
	for n > 1 && n%base == 0 {
		n /= base
	}
	return n == 1
}
