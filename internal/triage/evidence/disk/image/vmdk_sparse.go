package image

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	sparseCompressed = 1 << 16
	directoryAtEnd   = 1<<64 - 1
	// An entry of a grain table is a sector's number, or one of these.
	grainAbsent = 0
	grainZero   = 1
	// grainMarkerSize is that of what precedes a compressed grain: its sector on the disk, and its length.
	grainMarkerSize = 12
)

func isSparseExtent(header []byte) bool {
	return has(header, 0, "KDMV") && le.Uint32(header[4:]) <= 3
}

// sparse is an extent that stores only the grains that were written.
type sparse struct {
	file, tables, parent disk.Device
	grainSize            int64
	directory            table
	grainsPerTable       int64
	compressed           bool
	grains               *cached
	// find returns a grain's entry.
	find func(grain int64) (int64, error)
}

// openSparse returns an extent of the size of parent, which shows through where it holds nothing.
func (o *opener) openSparse(name string, file, parent disk.Device) (disk.Device, error) {
	header, err := device.Read(file, 0, sector)
	if err != nil {
		return nil, err
	}
	if le.Uint64(header[56:]) == directoryAtEnd {
		if footer, err := device.Read(file, file.Size()-2*sector, sector); err == nil && isSparseExtent(footer) {
			header = footer
		}
	}
	s := &sparse{
		file:           file,
		tables:         o.cache.paged(file),
		parent:         parent,
		grainSize:      device.Scale(le.Uint64(header[20:]), sector),
		grainsPerTable: int64(le.Uint32(header[44:])),
		compressed:     le.Uint32(header[8:])&sparseCompressed != 0,
		grains:         &cached{o.cache},
	}
	capacity := device.Scale(le.Uint64(header[12:]), sector)
	directory := le.Uint64(header[56:])
	if !isSparseExtent(header) || s.grainSize == 0 || s.grainSize > maxChunk || s.grainsPerTable == 0 || directory == 0 {
		return nil, errHeader
	}
	if capacity < parent.Size() {
		return nil, errors.New("it is smaller than its descriptor says")
	}
	if capacity > parent.Size()+s.grainSize {
		o.report(fmt.Errorf("%q is larger than its descriptor says, and the rest was not read; %s", name, convertDescriptor))
	}
	s.directory = table{device.Scale(directory, sector), divideUp(parent.Size(), s.grainSize*s.grainsPerTable), 4}
	s.find = s.lookUp
	if s.isCut(o) {
		o.reportCut(name)
	}
	if directory == directoryAtEnd && s.compressed {
		s.find = s.salvage(o, device.Scale(le.Uint64(header[64:]), sector))
	}
	return device.Blocks(parent.Size(), s.grainSize, s.read), nil
}

func (s *sparse) grainTable(directoryEntry []byte) (t table, stored bool) {
	at := int64(le.Uint32(directoryEntry))
	return table{at * sector, s.grainsPerTable, 4}, at > grainZero
}

func (s *sparse) lookUp(grain int64) (int64, error) {
	entry, err := s.directory.entry(s.tables, grain/s.grainsPerTable)
	if err != nil {
		return 0, err
	}
	if grains, stored := s.grainTable(entry); stored {
		entry, err = grains.entry(s.tables, grain%s.grainsPerTable)
	}
	if err != nil {
		return 0, err
	}
	return int64(le.Uint32(entry)), nil
}

func (s *sparse) read(p []byte, grain, within int64) error {
	at, err := s.find(grain)
	switch {
	case err != nil:
		return err
	case at == grainAbsent:
		return device.Fill(s.parent, p, grain*s.grainSize+within)
	case at == grainZero:
		clear(p)
		return nil
	case s.compressed:
		return s.grains.fill(p, grain, within, func() ([]byte, error) { return s.load(grain, at*sector) })
	}
	return device.Fill(s.file, p, at*sector+within)
}

// length is the grain's size, which for the last may be less than the others'.
func (s *sparse) length(grain int64) int64 {
	return min(s.grainSize, s.parent.Size()-grain*s.grainSize)
}

// marker returns where on the disk a compressed grain belongs, and how many bytes it is stored in.
func (s *sparse) marker(at int64) (offset, stored int64, err error) {
	marker, err := device.Read(s.file, at, grainMarkerSize)
	if err != nil {
		return 0, 0, err
	}
	return device.Scale(le.Uint64(marker), sector), int64(le.Uint32(marker[8:])), nil
}

func (s *sparse) load(grain, at int64) ([]byte, error) {
	offset, length, err := s.marker(at)
	if err != nil {
		return nil, err
	}
	if offset != grain*s.grainSize || length > storedLimit(s.grainSize) {
		return nil, errTable
	}
	stored, err := device.Read(s.file, at+grainMarkerSize, length)
	if err != nil {
		return nil, err
	}
	data, _, err := unzlib(stored, s.grainSize)
	if err == nil && int64(len(data)) < s.length(grain) {
		err = errShortChunk
	}
	if err != nil {
		return nil, damaged(offset, err)
	}
	return data, nil
}

func (s *sparse) isCut(o *opener) bool {
	return o.anyEntry(s.file, s.directory, func(outer int64, entry []byte) bool {
		grains, stored := s.grainTable(entry)
		return stored && o.anyEntry(s.file, grains, func(inner int64, entry []byte) bool {
			return s.runsPastEnd(outer*s.grainsPerTable+inner, int64(le.Uint32(entry)))
		})
	})
}

func (s *sparse) runsPastEnd(grain, entry int64) bool {
	at := entry * sector
	switch {
	case entry <= grainZero || at+storedLimit(s.grainSize) <= s.file.Size():
		return false
	case !s.compressed:
		return s.length(grain) > 0 && at+s.length(grain) > s.file.Size()
	}
	_, length, err := s.marker(at)
	return err != nil || at+grainMarkerSize+length > s.file.Size()
}

// salvage indexes a stream that has lost its end, where the directory is. Its grains are in order,
// so one that was passed over is absent, and those after the last are lost.
func (s *sparse) salvage(o *opener, at int64) func(int64) (int64, error) {
	type place struct{ grain, entry int64 }
	var places []place
	for ; o.salvageLeft > 0; o.salvageLeft -= tablePage {
		offset, length, err := s.marker(at)
		inOrder := len(places) == 0 || offset/s.grainSize > places[len(places)-1].grain
		if err != nil || length > 0 && !inOrder {
			break
		}
		if length == 0 {
			// This marks a table, and gives its size in place of an offset.
			at += sector + offset
			continue
		}
		places = append(places, place{offset / s.grainSize, at / sector})
		at += divideUp(grainMarkerSize+length, sector) * sector
	}
	return func(grain int64) (int64, error) {
		i, found := slices.BinarySearchFunc(places, grain, func(p place, grain int64) int { return cmp.Compare(p.grain, grain) })
		switch {
		case found:
			return places[i].entry, nil
		case i == len(places):
			return 0, device.ErrCutShort
		}
		return grainAbsent, nil
	}
}
