package image

import (
	"math/bits"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// The format is described in Microsoft's Virtual Hard Disk Image Format Specification.
const (
	vhdFixed        = 2
	vhdDifferencing = 4
	vhdUnallocated  = 0xffffffff
)

// hasVHDChecksum verifies the complement of the sum of all the other bytes.
func hasVHDChecksum(b []byte, at int) bool {
	var sum uint32
	for i, value := range b {
		if i < at || i >= at+4 {
			sum += uint32(value)
		}
	}
	return ^sum == be.Uint32(b[at:])
}

func isVHDFooter(b []byte) bool { return has(b, 0, "conectix") && hasVHDChecksum(b, 64) }

// isFixedVHD checks the size too, since a raw disk may happen to end with a VHD file of its own.
func isFixedVHD(footer []byte, fileSize int64) bool {
	if !isVHDFooter(footer) || be.Uint32(footer[60:]) != vhdFixed {
		return false
	}
	return device.Scale(be.Uint64(footer[48:]), 1) == fileSize-sector
}

func refuseVHD(footer []byte) error {
	if be.Uint32(footer[60:]) == vhdDifferencing {
		return notRead("a differencing VHD", mergeCheckpoint)
	}
	return nil
}

func (o *opener) openVHD(name string, file disk.Device) (disk.Device, error) {
	footer, err := device.Read(file, file.Size()-sector, sector)
	if err != nil {
		return nil, err
	}
	if isFixedVHD(footer, file.Size()) {
		return device.Slice(file, 0, file.Size()-sector), nil
	}
	// A dynamic image starts with a copy of its footer.
	if first, err := device.Read(file, 0, sector); err == nil && isVHDFooter(first) {
		footer = first
	}
	header, err := device.Read(file, device.Scale(be.Uint64(footer[16:]), 1), 2*sector)
	if err != nil {
		return nil, err
	}
	size := device.Scale(be.Uint64(footer[48:]), 1)
	blockSize := int64(be.Uint32(header[32:]))
	isSound := has(header, 0, "cxsparse") && hasVHDChecksum(header, 36)
	if !isSound || blockSize < sector || bits.OnesCount64(uint64(blockSize)) != 1 {
		return nil, errHeader
	}
	if size == device.MaxSize {
		return nil, errTooLarge
	}
	blocks := table{device.Scale(be.Uint64(header[16:]), 1), min(int64(be.Uint32(header[28:])), divideUp(size, blockSize)), 4}
	// Each block follows a bitmap of its sectors, which matters only in a differencing image.
	bitmapSize := divideUp(blockSize/sector, 8*sector) * sector
	dataStart := func(entry []byte) int64 { return int64(be.Uint32(entry))*sector + bitmapSize }
	isCut := func(block int64, entry []byte) bool {
		return be.Uint32(entry) != vhdUnallocated && dataStart(entry)+min(blockSize, size-block*blockSize) > file.Size()
	}
	if o.anyEntry(file, blocks, isCut) {
		o.reportCut(name)
	}
	tables := o.cache.paged(file)
	return device.Blocks(size, blockSize, func(p []byte, block, within int64) error {
		entry, err := blocks.entry(tables, block)
		switch {
		case err != nil:
			return err
		case be.Uint32(entry) == 0:
			return errTable
		case be.Uint32(entry) == vhdUnallocated:
			clear(p)
			return nil
		}
		return device.Fill(file, p, dataStart(entry)+within)
	}), nil
}
