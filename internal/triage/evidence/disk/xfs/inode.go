package xfs

import (
	"errors"
	"io/fs"
	"math"
	"time"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const (
	flagRealtime     = 0x1
	flag2BigTime     = 0x8
	flag2LargeCounts = 0x10
)

// How a fork is stored.
const (
	formatLocal   = 1
	formatExtents = 2
	formatTree    = 3
)

var (
	inodeStamp = stamp{checksumAt: 100, ownerAt: 152}
	errInode   = errors.New("it is damaged")
)

// inode is an inode's bytes, and the fields that are used in several places.
type inode struct {
	raw              []byte
	number           uint64
	mode             fs.FileMode
	size             int64
	flags2           uint64
	data, attributes fork
	// problem is set if it fails its checksum.
	problem error
}

// fork is the part of an inode that holds, or leads to, its content or its attributes.
type fork struct {
	format  byte
	area    []byte
	extents uint64
}

func (r *reader) readInode(number uint64) (*inode, error) {
	perBlock := uint64(r.blockSize / r.inodeSize)
	offset, err := r.locate(number/perBlock, 1)
	if err != nil {
		return nil, errors.New("no file can have that number")
	}
	raw := make([]byte, r.inodeSize)
	if err := r.meta.Read(raw, offset+int64(number%perBlock)*r.inodeSize); err != nil {
		return nil, err
	}
	if string(raw[:2]) != "IN" {
		return nil, errInode
	}
	in := &inode{raw: raw, number: number, mode: tree.Mode(be.Uint16(raw[2:])), size: int64(be.Uint64(raw[56:]))}
	in.problem = r.verify(raw, inodeStamp, number)
	if r.v5 {
		in.flags2 = be.Uint64(raw[120:])
	}
	switch {
	case errors.Is(in.problem, errForeign), in.size < 0:
		return nil, errInode
	case be.Uint16(raw[2:]) == 0:
		return nil, tree.ErrFree
	}
	return in, in.splitForks(raw[byVersion(&r.superblock, 100, 176):])
}

func (in *inode) splitForks(area []byte) error {
	in.data = fork{format: in.raw[5], area: area, extents: uint64(be.Uint32(in.raw[76:]))}
	in.attributes = fork{format: in.raw[83], extents: uint64(be.Uint16(in.raw[80:]))}
	if in.flags2&flag2LargeCounts != 0 {
		in.data.extents = be.Uint64(in.raw[24:])
		in.attributes.extents = uint64(be.Uint32(in.raw[76:]))
	}
	split := int(in.raw[82]) * 8
	if split >= len(area) {
		return errInode
	}
	if split > 0 {
		in.data.area = area[:split]
		in.attributes.area = area[split:]
	}
	return nil
}

func (in *inode) links() uint32 {
	if version := in.raw[4]; version == 1 {
		return uint32(be.Uint16(in.raw[6:]))
	}
	return be.Uint32(in.raw[16:])
}

func (in *inode) isRealtime() bool { return be.Uint16(in.raw[90:])&flagRealtime != 0 }

// time reads seconds and nanoseconds, or with bigtime the nanoseconds since the earliest time of the old form.
func (in *inode) time(at int) time.Time {
	if in.flags2&flag2BigTime == 0 {
		return time.Unix(int64(int32(be.Uint32(in.raw[at:]))), int64(be.Uint32(in.raw[at+4:]))).UTC()
	}
	nanoseconds := be.Uint64(in.raw[at:])
	return time.Unix(int64(nanoseconds/1e9)+math.MinInt32, int64(nanoseconds%1e9)).UTC()
}

// born is unknown in version 4, and where a tool that builds images left it zero.
func (s *superblock) born(in *inode) time.Time {
	born := in.time(144)
	if !s.v5 || born.Equal(time.Unix(0, 0)) {
		return time.Time{}
	}
	return born
}

func (s *superblock) allocated(in *inode) int64 {
	return int64(min(be.Uint64(in.raw[64:]), uint64(s.blocks))) * s.blockSize
}

// local returns content that is stored in the inode.
func (in *inode) local() ([]byte, error) {
	if in.size > int64(len(in.data.area)) {
		return in.data.area, errors.New("it is larger than the inode that holds it")
	}
	return in.data.area[:in.size], nil
}
