package image

import (
	"bytes"
	"errors"
	"fmt"
	"hash/adler32"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	sectionHeaderSize = 76
	volumeSize        = 1052
	smartVolumeSize   = 94
	// maxSections is enough for 150 TB, at three sections for each table.
	maxSections  = 1 << 20
	maxBadRanges = 1 << 18
)

// hasAdler verifies a structure that ends with its checksum.
func hasAdler(b []byte) bool {
	end := len(b) - 4
	return end >= 0 && adler32.Checksum(b[:end]) == le.Uint32(b[end:])
}

// section is a part of a segment. start is where its content lies, and end where the next section does.
type section struct {
	kind       string
	start, end int64
}

func readSection(file disk.Device, at int64) (section, error) {
	header, err := device.Read(file, at, sectionHeaderSize)
	if errors.Is(err, device.ErrCutShort) {
		return section{}, fmt.Errorf("%w; copy it again", device.ErrCutShort)
	}
	if err != nil {
		return section{}, err
	}
	kind, _, _ := bytes.Cut(header[:16], []byte{0})
	s := section{string(kind), at + sectionHeaderSize, device.Scale(le.Uint64(header[16:]), 1)}
	if !hasAdler(header) || s.end < s.start && !s.isLast() {
		return section{}, fmt.Errorf("the section at byte %d is damaged", at)
	}
	return s, nil
}

func (s section) isLast() bool { return s.kind == "next" || s.kind == "done" }

// segment is one file while its sections are walked.
type segment struct {
	*e01
	file, paged disk.Device
	// unlisted is where chunks start that no table has yet been found for, or 0.
	unlisted int64
	// latest is the table that a table2 section would be a copy of.
	latest *chunkTable
}

// readSegment adds a segment's tables. After an error, those before the damage are kept.
func (e *e01) readSegment(file disk.Device, number int) error {
	header, err := device.Read(file, 0, e01HeaderSize)
	if err != nil {
		return err
	}
	if !has(header, 0, e01Signature) || segmentNumber(header) != number {
		return fmt.Errorf("it is not segment %d of an E01 image", number)
	}
	s := &segment{e01: e, file: file, paged: e.cache.paged(file)}
	err = s.walk()
	if s.unlisted != 0 && e.media.chunkSize > 0 {
		s.addTable(s.salvage())
		if err == nil {
			err = errTable
		}
	}
	return err
}

func (s *segment) walk() error {
	for at := int64(e01HeaderSize); ; {
		s.sections++
		if s.sections > maxSections {
			return fmt.Errorf("%w: the image has more than %d sections", disk.ErrLimit, maxSections)
		}
		next, err := readSection(s.file, at)
		if err != nil {
			return err
		}
		if next.isLast() {
			s.done = next.kind == "done"
			return nil
		}
		if err := s.take(next); err != nil {
			return err
		}
		at = next.end
	}
}

func (s *segment) take(next section) error {
	switch next.kind {
	case "volume", "disk", "data":
		return s.takeVolume(next)
	case "sectors":
		if s.unlisted != 0 {
			return errTable
		}
		s.unlisted = next.start
		s.latest = nil
	case "table", "table2":
		return s.takeTable(next)
	case "error2":
		return s.takeBadSectors(next)
	}
	return nil
}

func (s *segment) takeVolume(from section) error {
	m := media{smart: from.end-from.start < volumeSize}
	length := int64(volumeSize)
	if m.smart {
		length = smartVolumeSize
	}
	b, err := device.Read(s.file, from.start, length)
	if err != nil {
		return err
	}
	if !hasAdler(b) {
		// Another copy may follow, and some writers leave a copy's checksum out.
		return nil
	}
	sectors := uint64(le.Uint32(b[16:]))
	if !m.smart {
		sectors = le.Uint64(b[16:])
		m.set = string(bytes.Trim(b[64:80], "\x00"))
	}
	m.sectorSize = int64(le.Uint32(b[12:]))
	if m.sectorSize == 0 || le.Uint32(b[8:]) == 0 {
		return errHeader
	}
	m.chunkSize = device.Scale(uint64(le.Uint32(b[8:])), m.sectorSize)
	m.size = device.Scale(sectors, m.sectorSize)
	switch {
	case m.chunkSize > maxChunk:
		return fmt.Errorf("%w: its chunks are larger than %d MiB", disk.ErrLimit, maxChunk/mib)
	case m.size == device.MaxSize:
		return errTooLarge
	case s.media.size == 0:
		s.media = m
	case s.media.differsFrom(m):
		return errors.New("it belongs to another image")
	}
	return nil
}

// differsFrom compares what both copies give.
func (m media) differsFrom(other media) bool {
	otherSet := m.set != "" && other.set != "" && m.set != other.set
	return otherSet || other.size != 0 && m.size != other.size
}

func (s *segment) takeTable(from section) error {
	header, err := device.Read(s.file, from.start, tableHeaderSize)
	if err != nil {
		return err
	}
	entries := table{from.start + tableHeaderSize, int64(le.Uint32(header)), 4}
	end := entries.start + entries.count*entries.width
	if end > s.file.Size() && hasAdler(header) {
		return fmt.Errorf("%w; copy it again", device.ErrCutShort)
	}
	isCopy := from.kind == "table2" && s.latest != nil
	switch {
	case !hasAdler(header) || end > from.end:
		if s.unlisted == 0 && !isCopy {
			return errTable
		}
	case isCopy:
		s.latest.spare = entries.start
	default:
		s.latest = &chunkTable{
			file:    s.file,
			entries: s.paged,
			table:   entries,
			base:    device.Scale(le.Uint64(header[8:]), 1),
			checked: !s.media.smart && end+4 <= min(from.end, s.file.Size()),
		}
		s.addTable(s.latest)
		s.unlisted = 0
	}
	return nil
}

func (s *segment) addTable(t *chunkTable) {
	last := len(s.runs) - 1
	s.runs[last] = append(s.runs[last], t)
}

func (s *segment) takeBadSectors(from section) error {
	const headerSize = 520
	errList := errors.New("its list of unreadable sectors is damaged")
	header, err := device.Read(s.file, from.start, headerSize)
	if err != nil || !hasAdler(header) {
		return errList
	}
	count := int64(le.Uint32(header))
	if count+int64(len(s.badSectors)) > maxBadRanges {
		return fmt.Errorf("%w: it lists more than %d runs of unreadable sectors", disk.ErrLimit, maxBadRanges)
	}
	if count == 0 {
		return nil
	}
	list, err := device.Read(s.file, from.start+headerSize, 8*count+4)
	if err != nil || !hasAdler(list) {
		return errList
	}
	for entry := range slices.Chunk(list[:8*count], 8) {
		s.badSectors = append(s.badSectors, sectorRange{int64(le.Uint32(entry)), int64(le.Uint32(entry[4:]))})
	}
	return nil
}
