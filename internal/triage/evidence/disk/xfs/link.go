package xfs

import (
	"errors"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

const linkHeaderSize = 56

var (
	linkStamp = stamp{checksumAt: 12, ownerAt: 32}
	errLink   = errors.New("its blocks are damaged")
)

// link reads a target from the inode or from blocks. In version 5 each extent starts with a header.
func (r *reader) link(in *inode) (string, error) {
	if in.size > disk.MaxPath {
		return "", tree.ErrLinkTooLong
	}
	if in.data.format == formatLocal {
		target, err := in.local()
		return string(target), err
	}
	blocks := r.blockMap(in, in.data)
	var target []byte
	for offset := int64(0); int64(len(target)) < in.size; {
		length := blocks.RunLength(offset)
		if length == 0 || length > r.blockSize+2*disk.MaxPath {
			return "", errLink
		}
		run := make([]byte, length)
		if err := blocks.Claim(r.meta, run, offset); err != nil {
			return "", err
		}
		err := r.verify(run, linkStamp, in.number)
		if errors.Is(err, errForeign) || r.v5 && string(run[:4]) != "XSLM" {
			return "", errLink
		}
		blocks.Problems.Add(err)
		target = append(target, run[byVersion(&r.superblock, 0, linkHeaderSize):]...)
		offset += length
	}
	return string(target[:in.size]), blocks.Problems.Err()
}
