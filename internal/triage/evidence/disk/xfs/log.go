package xfs

import (
	"context"
	"sort"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

const (
	logSectorSize  = 512
	logRecordMagic = 0xfeedbabe
	// maxRecordSectors covers the largest record, of 256 KiB, with its headers.
	maxRecordSectors = 1024
	// A record of version 2 has a sector of header for each of these that its buffer holds.
	bytesPerLogHeader = 32 << 10
	unmountOperation  = 0x20
)

// ring is the log. Every sector is stamped with its cycle, which counts the passes round the ring.
type ring struct {
	meta           *metadata.Reader
	start, sectors int64
	failed         bool
}

// wasUnmounted reports whether the last thing in the log is an unmount record. A log that is on
// another device, or cannot be read, does not show that.
func (f *fileSystem) wasUnmounted() bool {
	start, err := f.locate(f.logStart, f.logBlocks)
	if err != nil || f.logBlocks == 0 {
		return false
	}
	log := ring{meta: metadata.NewReader(context.Background(), f.device), start: start, sectors: f.logBlocks * f.blockSize / logSectorSize}
	return log.endsInUnmount() && !log.failed
}

func (r *ring) endsInUnmount() bool {
	first := r.cycle(0)
	head := int64(sort.Search(int(r.sectors), func(i int) bool { return r.cycle(int64(i)) != first }))
	for at := head - 1; at >= head-min(maxRecordSectors, r.sectors); at-- {
		if be.Uint32(r.sector(at)) == logRecordMagic {
			return r.isUnmount(at, head)
		}
	}
	return false
}

// isUnmount checks the record that starts at a sector, and that nothing was written between it and the head.
func (r *ring) isUnmount(at, head int64) bool {
	header := r.sector(at)
	version, length, operations := be.Uint32(header[8:]), int64(be.Uint32(header[12:])), be.Uint32(header[40:])
	body := at + 1
	if version&2 != 0 {
		body += max(int64(be.Uint32(header[320:]))-1, 0) / bytesPerLogHeader
	}
	end := body + (length+logSectorSize-1)/logSectorSize
	return operations == 1 && end == head && r.sector(body)[9]&unmountOperation != 0
}

func (r *ring) cycle(at int64) uint32 {
	sector := r.sector(at)
	if be.Uint32(sector) == logRecordMagic {
		return be.Uint32(sector[4:])
	}
	return be.Uint32(sector)
}

func (r *ring) sector(at int64) []byte {
	sector := make([]byte, logSectorSize)
	if r.meta.Read(sector, r.start+(at+r.sectors)%r.sectors*logSectorSize) != nil {
		r.failed = true
	}
	return sector
}
