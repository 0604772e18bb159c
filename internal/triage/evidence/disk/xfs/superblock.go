package xfs

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

const (
	minSectorSize = 512
	maxBlockSize  = 64 << 10

	versionMask     = 0xf
	versionFolders2 = 0x2000
	versionMoreBits = 0x8000
	features2Types  = 0x200
	superblockSumAt = 224
)

const (
	incompatFileType     = 0x1
	incompatSparseInodes = 0x2
	incompatMetaUUID     = 0x4
	incompatBigTime      = 0x8
	incompatNeedsRepair  = 0x10
	incompatLargeCounts  = 0x20
	incompatExchange     = 0x40
	incompatParents      = 0x80
	incompatMetaFolder   = 0x100

	incompatRead = incompatFileType | incompatSparseInodes | incompatMetaUUID | incompatBigTime | incompatNeedsRepair |
		incompatLargeCounts | incompatExchange | incompatParents | incompatMetaFolder
)

var unreadFeatures = map[uint32]string{0x200: "zoned", 0x400: "zone gaps"}

type superblock struct {
	info disk.Info
	// v5 is set if structures have checksums, and so longer headers.
	v5       bool
	hasTypes bool
	incompat uint32
	root     uint64

	blockSize, folderBlockSize int64
	sectorSize, inodeSize      int64
	blocks                     int64
	groups, blocksPerGroup     int64
	// groupShift is how many low bits of a block's number count within its allocation group.
	groupShift int
	logStart   uint64
	logBlocks  int64
	// problem is reported on the root, since it casts doubt on everything.
	problem error
}

func readSuperblock(device disk.Device) (superblock, error) {
	raw := make([]byte, minSectorSize)
	if _, err := metadata.ReadFull(device, raw, 0); err != nil {
		return superblock{}, fmt.Errorf("the XFS superblock: %w", err)
	}
	if string(raw[:4]) != "XFSB" {
		return superblock{}, errors.New("it has no XFS superblock")
	}
	s := parseSuperblock(raw)
	if unread := s.unread(be.Uint16(raw[100:])); unread != "" {
		return s, fmt.Errorf("this XFS file system uses what cannot be read here (%s): mount it read-only and give the folder", unread)
	}
	if !s.hasSoundSizes() || !s.hasSoundGroups() {
		return s, errors.New("the XFS superblock is damaged: run xfs_repair on a copy, which can use a backup of it")
	}
	s.problem = s.check(device)
	return s, nil
}

func parseSuperblock(raw []byte) superblock {
	version := be.Uint16(raw[100:])
	s := superblock{
		info:           disk.Info{Type: "xfs", UUID: metadata.UUID(raw[32:]), Label: metadata.Text(raw[108:120])},
		v5:             version&versionMask == 5,
		hasTypes:       version&versionMoreBits != 0 && be.Uint32(raw[200:])&features2Types != 0,
		blockSize:      int64(be.Uint32(raw[4:])),
		blocks:         int64(be.Uint64(raw[8:])),
		logStart:       be.Uint64(raw[48:]),
		root:           be.Uint64(raw[56:]),
		blocksPerGroup: int64(be.Uint32(raw[84:])),
		groups:         int64(be.Uint32(raw[88:])),
		logBlocks:      int64(be.Uint32(raw[96:])),
		sectorSize:     int64(be.Uint16(raw[102:])),
		inodeSize:      int64(be.Uint16(raw[104:])),
		groupShift:     int(raw[124]),
	}
	s.folderBlockSize = s.blockSize << raw[192]
	if s.v5 {
		s.incompat = be.Uint32(raw[216:])
		s.hasTypes = s.incompat&incompatFileType != 0
	}
	return s
}

// unread names what stops the file system from being read, if anything does.
func (s *superblock) unread(version uint16) string {
	switch {
	case s.v5:
		return metadata.FeatureNames(s.incompat&^incompatRead, unreadFeatures)
	case version&versionMask != 4:
		return fmt.Sprintf("version %d", version&versionMask)
	case version&versionFolders2 == 0:
		return "version 1 folders"
	}
	return ""
}

func (s *superblock) hasSoundSizes() bool {
	if !isPowerOfTwo(s.blockSize, minSectorSize, maxBlockSize) || !isPowerOfTwo(s.sectorSize, minSectorSize, s.blockSize) {
		return false
	}
	return isPowerOfTwo(s.folderBlockSize, s.blockSize, maxBlockSize) && isPowerOfTwo(s.inodeSize, 256, s.blockSize)
}

func (s *superblock) hasSoundGroups() bool {
	if s.blocks <= 0 || s.blocks >= 1<<62/s.blockSize || s.blocksPerGroup == 0 {
		return false
	}
	groups := (s.blocks + s.blocksPerGroup - 1) / s.blocksPerGroup
	return s.groups == groups && s.groupShift == bits.Len64(uint64(s.blocksPerGroup-1))
}

func isPowerOfTwo(n, least, most int64) bool {
	return n >= least && n <= most && bits.OnesCount64(uint64(n)) == 1
}

func (s *superblock) check(device disk.Device) error {
	sector := make([]byte, s.sectorSize)
	if _, err := metadata.ReadFull(device, sector, 0); err != nil {
		return fmt.Errorf("the superblock: %w", err)
	}
	if s.v5 && !passesChecksum(sector, superblockSumAt) {
		return fmt.Errorf("the superblock: %w", metadata.ErrChecksum)
	}
	if s.incompat&incompatNeedsRepair != 0 {
		return errors.New("the file system is marked as needing xfs_repair")
	}
	return nil
}

// locate returns the offset of a run of blocks. A block's number is its group's, then its place in the group.
func (s *superblock) locate(block uint64, count int64) (int64, error) {
	group := block >> s.groupShift
	within := int64(block & (1<<s.groupShift - 1))
	if block == 0 || group >= uint64(s.groups) || within+count > s.blocksPerGroup {
		return 0, extent.ErrOutside
	}
	first := int64(group)*s.blocksPerGroup + within
	if first+count > s.blocks {
		return 0, extent.ErrOutside
	}
	return first * s.blockSize, nil
}

// byVersion chooses between version 4's form of a thing and version 5's.
func byVersion[T any](s *superblock, v4, v5 T) T {
	if s.v5 {
		return v5
	}
	return v4
}
