package ext4

import (
	"errors"
	"fmt"
	"math"
	"math/bits"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

const (
	superblockOffset = 1024
	superblockSize   = 1024
	superblockMagic  = 0xef53
	oldInodeSize     = 128
	// maxInodeSize bounds the work and memory that one name can cost.
	maxInodeSize = 4096
)

const (
	compatJournal      = 0x4
	compatSparseSuper2 = 0x200

	roCompatSparseSuper = 0x1
	roCompatHugeFile    = 0x8
	roCompatBigalloc    = 0x200
	roCompatChecksums   = 0x400
	roCompatOfExt3      = 0x7

	incompatFileType      = 0x2
	incompatRecover       = 0x4
	incompatJournalDevice = 0x8
	incompatMetaGroups    = 0x10
	incompatExtents       = 0x40
	incompat64Bit         = 0x80
	incompatMultiMount    = 0x100
	incompatFlexGroups    = 0x200
	incompatValueInodes   = 0x400
	incompatChecksumSeed  = 0x2000
	incompatLargeFolders  = 0x4000
	incompatInlineData    = 0x8000
	incompatEncrypt       = 0x10000
	incompatCasefold      = 0x20000

	incompatOfExt3 = incompatFileType | incompatRecover | incompatMetaGroups
	incompatRead   = incompatOfExt3 | incompatExtents | incompat64Bit | incompatMultiMount | incompatFlexGroups |
		incompatValueInodes | incompatChecksumSeed | incompatLargeFolders | incompatInlineData | incompatEncrypt | incompatCasefold
)

var unreadFeatures = map[uint32]string{0x1: "compression", 0x1000: "dirdata"}

type superblock struct {
	info                       disk.Info
	compat, roCompat, incompat uint32

	blockSize, clusterSize    int64
	blocks, firstBlock        int64
	blocksPerGroup            int64
	inodes, firstInode        int64
	inodesPerGroup, inodeSize int64
	descriptorSize            int64
	firstMetaGroup            int64
	backupGroups              [2]int64
	seed                      uint32
	// problem is reported on the root, since it casts doubt on everything.
	problem error
}

func readSuperblock(device disk.Device) (superblock, error) {
	raw := make([]byte, superblockSize)
	if _, err := metadata.ReadFull(device, raw, superblockOffset); err != nil {
		return superblock{}, fmt.Errorf("the ext4 superblock: %w", err)
	}
	if le.Uint16(raw[0x38:]) != superblockMagic {
		return superblock{}, errors.New("it has no ext2, ext3 or ext4 superblock")
	}
	s := parseSuperblock(raw)
	if s.incompat&incompatJournalDevice != 0 {
		return s, errors.New("it is the external journal of an ext3 or ext4 file system, and holds no files")
	}
	if unread := s.incompat &^ incompatRead; unread != 0 {
		return s, fmt.Errorf("this ext4 file system uses what cannot be read here (%s): mount it read-only and give the folder",
			metadata.FeatureNames(unread, unreadFeatures))
	}
	if !s.hasSoundBlocks() || !s.hasSoundInodes() {
		return s, errors.New("the ext4 superblock is damaged: run e2fsck on a copy, which can use a backup of it")
	}
	if s.inodeSize > maxInodeSize {
		return s, fmt.Errorf("%w: the inodes of this ext4 file system are larger than %d bytes", disk.ErrLimit, maxInodeSize)
	}
	return s, nil
}

func parseSuperblock(raw []byte) superblock {
	field := func(offset int) int64 { return int64(le.Uint32(raw[offset:])) }
	s := superblock{
		compat:         le.Uint32(raw[0x5c:]),
		incompat:       le.Uint32(raw[0x60:]),
		roCompat:       le.Uint32(raw[0x64:]),
		inodes:         field(0x00),
		blocks:         field(0x04),
		firstBlock:     field(0x14),
		blockSize:      1024 << field(0x18),
		clusterSize:    1024 << field(0x18),
		blocksPerGroup: field(0x20),
		inodesPerGroup: field(0x28),
		firstMetaGroup: field(0x104),
		backupGroups:   [2]int64{field(0x24c), field(0x250)},
		firstInode:     11,
		inodeSize:      oldInodeSize,
		descriptorSize: 32,
		seed:           checksum(math.MaxUint32, raw[0x68:0x78]),
	}
	if revision := field(0x4c); revision > 0 {
		s.firstInode = field(0x54)
		s.inodeSize = int64(le.Uint16(raw[0x58:]))
	}
	if s.incompat&incompat64Bit != 0 {
		s.blocks |= field(0x150) << 32
		s.descriptorSize = int64(le.Uint16(raw[0xfe:]))
	}
	if s.roCompat&roCompatBigalloc != 0 {
		s.clusterSize = 1024 << field(0x1c)
	}
	if s.incompat&incompatChecksumSeed != 0 {
		s.seed = le.Uint32(raw[0x270:])
	}
	if s.hasChecksums() && checksum(math.MaxUint32, raw[:0x3fc]) != le.Uint32(raw[0x3fc:]) {
		s.problem = fmt.Errorf("the superblock: %w", metadata.ErrChecksum)
	}
	s.info = disk.Info{
		Type:        s.typeName(),
		UUID:        metadata.UUID(raw[0x68:]),
		Label:       metadata.Text(raw[0x78:0x88]),
		LastMounted: metadata.Text(raw[0x88:0xc8]),
		Unreplayed:  s.incompat&incompatRecover != 0,
	}
	return s
}

func (s *superblock) typeName() string {
	switch {
	case s.incompat&^incompatOfExt3 != 0 || s.roCompat&^roCompatOfExt3 != 0:
		return "ext4"
	case s.compat&compatJournal != 0:
		return "ext3"
	}
	return "ext2"
}

func (s *superblock) hasChecksums() bool { return s.roCompat&roCompatChecksums != 0 }

func (s *superblock) hasSoundBlocks() bool {
	if !isPowerOfTwo(s.blockSize, 1<<10, 64<<10) || !isPowerOfTwo(s.descriptorSize, 32, 1024) {
		return false
	}
	return s.blocksPerGroup > 0 && s.firstBlock < s.blocks && s.blocks < 1<<62/s.blockSize
}

func (s *superblock) hasSoundInodes() bool {
	return s.inodesPerGroup > 0 && isPowerOfTwo(s.inodeSize, oldInodeSize, s.blockSize)
}

func isPowerOfTwo(n, least, most int64) bool {
	return n >= least && n <= most && bits.OnesCount64(uint64(n)) == 1
}

// locate returns the offset of a run of blocks.
func (s *superblock) locate(block, count int64) (int64, error) {
	if block <= superblockOffset/s.blockSize || block > s.blocks-count {
		return 0, extent.ErrOutside
	}
	return block * s.blockSize, nil
}
