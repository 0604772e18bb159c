package evidence

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	"github.com/klauspost/compress/zip"
)

// Sizes of a zip's parts, without their names and comments.
const (
	localHeaderSize     = 30
	directoryHeaderSize = 46
	zip64AndEndSize     = 56 + 20 + 22
)

// descriptorSizes are those of what may follow a member's data.
var descriptorSizes = []int64{0, 12, 16, 20, 24}

// strayInZip finds bytes that the directory does not account for, as when two archives are joined and only the last is listed.
func strayInZip(archive *zip.Reader, content *io.SectionReader, stub int64) error {
	type span struct{ from, to int64 }
	spans := make([]span, 0, len(archive.File))
	directory := int64(zip64AndEndSize + len(archive.Comment))
	for _, entry := range archive.File {
		from, err := entry.DataOffset()
		if err != nil {
			return fmt.Errorf("the archive is damaged at %s: %w", entry.Name, err)
		}
		spans = append(spans, span{from, from + int64(entry.CompressedSize64)})
		directory += int64(directoryHeaderSize + len(entry.Name) + len(entry.Extra) + len(entry.Comment))
	}
	slices.SortFunc(spans, func(a, b span) int { return cmp.Compare(a.from, b.from) })
	end := stub
	for _, member := range spans {
		leadsToMember := func(descriptor int64) bool { return dataAfterHeader(content, end+descriptor) == member.from }
		if !slices.ContainsFunc(descriptorSizes, leadsToMember) {
			return errStrayInZip(end)
		}
		end = member.to
	}
	end = min(end+slices.Max(descriptorSizes)+directory, content.Size())
	rest := make([]byte, min(content.Size()-end, 1<<20))
	if _, err := content.ReadAt(rest, end); len(rest) > 0 && (err != nil || !isZeros(rest)) {
		return errStrayInZip(end)
	}
	return nil
}

func errStrayInZip(offset int64) error {
	return fmt.Errorf("data near byte %d belongs to no member that the archive lists, and was not read; if archives were joined, name each one", offset)
}

// dataAfterHeader returns -1 if no local header starts at the offset.
func dataAfterHeader(content io.ReaderAt, offset int64) int64 {
	var header [localHeaderSize]byte
	if _, err := content.ReadAt(header[:], offset); err != nil || string(header[:4]) != zipMagic {
		return -1
	}
	return offset + localHeaderSize + int64(binary.LittleEndian.Uint16(header[26:])) + int64(binary.LittleEndian.Uint16(header[28:]))
}

// stubLength is that of the program before the first member of a zip that unpacks itself.
func stubLength(archive *zip.Reader, content *io.SectionReader) int64 {
	if dataAfterHeader(content, 0) >= 0 {
		return 0
	}
	first := content.Size()
	for _, entry := range archive.File {
		if from, err := entry.DataOffset(); err == nil {
			first = min(first, from)
		}
	}
	const longestHeader = localHeaderSize + 2*maxNameLength
	for start := first - localHeaderSize; start > max(0, first-longestHeader); start-- {
		if dataAfterHeader(content, start) == first {
			return start
		}
	}
	return 0
}
