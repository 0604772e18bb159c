package image

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"sort"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// The format is described in libewf's "Expert Witness Compression Format (EWF)".
const (
	e01Signature  = "EVF\t\r\n\xff\x00"
	e01HeaderSize = 13
)

var firstSegment = regexp.MustCompile(`\.[A-Za-z]01$`)

func segmentNumber(header []byte) int { return int(le.Uint16(header[9:])) }

func refuseE01(header []byte) error {
	if number := segmentNumber(header); number != 1 {
		return fmt.Errorf("it is segment %d of an E01 image; put it in one folder with the .E01 file and the other segments, and name the folder", number)
	}
	return nil
}

// segmentName counts E01 to E99, then EAA to ZZZ. It returns "" past that.
func segmentName(first string, number int) string {
	const letters = 26
	stem := strings.TrimSuffix(first, path.Ext(first))
	initial := int(first[len(first)-3])
	if number < 100 {
		return fmt.Sprintf("%s.%c%02d", stem, initial, number)
	}
	a := int('A')
	if initial >= 'a' {
		a = 'a'
	}
	n := number - 100
	initial += n / letters / letters
	if initial >= a+letters {
		return ""
	}
	return fmt.Sprintf("%s.%c%c%c", stem, initial, a+n/letters%letters, a+n%letters)
}

// e01 is an image in one or more segment files.
type e01 struct {
	*opener
	media media
	// runs holds the tables in order. A new run starts wherever some are lost.
	runs [][]*chunkTable
	// done is set once the last section of the last segment was seen.
	done       bool
	sections   int
	badSectors []sectorRange
	chunks     *cached
}

// media is what the volume section says of the disk.
type media struct {
	size, chunkSize, sectorSize int64
	// set is the same in all the segments of one image, or empty.
	set string
	// smart is set for the oldest layout, whose tables have no checksum.
	smart bool
}

func (o *opener) openE01(name string, file disk.Device) (disk.Device, error) {
	e := &e01{opener: o, runs: [][]*chunkTable{nil}, chunks: &cached{o.cache}}
	err := e.readSegment(file, 1)
	if e.media.chunkSize == 0 || errors.Is(err, disk.ErrLimit) {
		return nil, cmp.Or(err, errHeader)
	}
	if err != nil {
		e.lose(incomplete(name, err))
	}
	e.readLaterSegments(name, err == nil)
	if e.media.size == 0 {
		return nil, errors.New("it does not say how large the disk is, as when an acquisition was interrupted; recover it with ewfrecover")
	}
	tables := e.placeTables()
	content := device.Blocks(e.media.size, e.media.chunkSize, func(p []byte, chunk, within int64) error {
		return e.chunks.fill(p, chunk, within, func() ([]byte, error) { return e.load(tables, chunk) })
	})
	return e.withoutBadSectors(content), nil
}

func incomplete(segment string, cause error) error {
	return fmt.Errorf("the segment %q was not read in full: %w", segment, cause)
}

// lose records that chunks are missing at this point, in an unknown number.
func (e *e01) lose(problem error) {
	e.report(problem)
	e.runs = append(e.runs, nil)
}

// readLaterSegments goes on to the last segment. expected says that the first surely has a successor.
func (e *e01) readLaterSegments(first string, expected bool) {
	if !e.done && !firstSegment.MatchString(first) {
		e.lose(errors.New("its later segments cannot be found, since its name does not end in .E01; give the files their first names"))
		return
	}
	var missing []error
	for number := 2; !e.done && len(missing) < maxMissing; number++ {
		name := segmentName(first, number)
		file, err := e.sibling(name)
		if errors.Is(err, fs.ErrNotExist) {
			missing = append(missing, absent("segment", name, err))
			continue
		}
		for _, problem := range missing {
			e.lose(problem)
		}
		missing = nil
		if err == nil {
			err = e.readSegment(file, number)
		}
		if err != nil {
			e.lose(incomplete(name, err))
		}
		if errors.Is(err, disk.ErrLimit) {
			return
		}
		expected = err == nil
	}
	if !e.done && expected {
		e.lose(fmt.Errorf("%w, with any that follow it", missing[0]))
	}
}

// placeTables numbers the chunks. Tables do not say where they belong, so the first run is counted
// from the disk's start and the last from its end. Runs between two losses cannot be placed.
func (e *e01) placeTables() []*chunkTable {
	total := divideUp(e.media.size, e.media.chunkSize)
	placed := e.runs[0]
	end := numberChunks(placed, 0)
	if len(e.runs) == 1 && end != total {
		e.report(fmt.Errorf("it holds %d chunks, and says that it holds %d; check it with ewfverify", end, total))
	}
	if len(e.runs) > 1 && e.done {
		last := e.runs[len(e.runs)-1]
		if start := total - numberChunks(last, 0); start >= end {
			numberChunks(last, start)
			placed = append(placed, last...)
		}
	}
	return placed
}

func numberChunks(tables []*chunkTable, next int64) int64 {
	for _, t := range tables {
		t.first = next
		next += t.count
	}
	return next
}

func (e *e01) load(tables []*chunkTable, chunk int64) ([]byte, error) {
	offset := chunk * e.media.chunkSize
	i := sort.Search(len(tables), func(i int) bool { return tables[i].first+tables[i].count > chunk })
	if i == len(tables) || tables[i].first > chunk {
		return nil, fmt.Errorf("byte %d of the disk is in a segment that is missing or damaged", offset)
	}
	data, err := tables[i].load(chunk-tables[i].first, min(e.media.chunkSize, e.media.size-offset), e.media.chunkSize)
	if err != nil {
		return nil, damaged(offset, err)
	}
	return data, nil
}

// sectorRange counts in the disk's own sectors.
type sectorRange struct{ first, count int64 }

// withoutBadSectors makes reads fail where the acquisition's did. The image holds zeros there.
func (e *e01) withoutBadSectors(content disk.Device) disk.Device {
	sort.Slice(e.badSectors, func(i, j int) bool { return e.badSectors[i].first < e.badSectors[j].first })
	cause := errors.New("these sectors could not be read when the disk was acquired")
	var parts []disk.Device
	var at, lost int64
	for _, bad := range e.badSectors {
		start := max(at, bad.first*e.media.sectorSize)
		end := min(content.Size(), (bad.first+bad.count)*e.media.sectorSize)
		if end > start {
			parts = append(parts, device.Slice(content, at, start-at), device.Missing(end-start, cause))
			lost += end - start
			at = end
		}
	}
	if lost == 0 {
		return content
	}
	const format = "%d sectors could not be read when the disk was acquired, the first at sector %d"
	e.report(fmt.Errorf(format, lost/e.media.sectorSize, e.badSectors[0].first))
	return device.Join(append(parts, device.Slice(content, at, content.Size()-at)))
}
