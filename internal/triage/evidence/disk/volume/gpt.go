package volume

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode/utf16"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	gptHeaderSize = 92
	gptEntrySize  = 128
	maxGPTEntries = 4 * mib // bytes
	unusedGUID    = "00000000-0000-0000-0000-000000000000"
)

var errDamagedGPT = fmt.Errorf("both copies of the GPT are damaged or missing; %s", recoverPartitions)

var gptRoles = map[string]role{
	"c12a7328-f81f-11d2-ba4b-00a0c93ec93b": efiSystem,
	"21686148-6449-6e6f-744e-656564454649": biosBoot,
	"9e1a2d38-c612-4316-aa26-8b49521e5a8b": reserved,
	"e3c9e316-0b5c-4db8-817d-f92df00215ae": reserved,
}

type gptHeader struct {
	sectorSize int64
	// other is the sector of the other copy.
	other     int64
	entries   span
	entrySize int
	checksum  uint32
}

// gptHeaders returns the sound headers, the primary first.
func gptHeaders(d disk.Device) []gptHeader {
	var headers []gptHeader
	for _, size := range []int64{sector, largeSector} {
		backup := d.Size()/size - 1
		if primary, ok := readGPTHeader(d, 1, size); ok {
			headers = append(headers, primary)
			// A disk that was enlarged keeps its backup at the old end.
			backup = primary.other
		}
		if header, ok := readGPTHeader(d, backup, size); ok {
			headers = append(headers, header)
		}
	}
	return headers
}

func readGPTHeader(d disk.Device, at, sectorSize int64) (gptHeader, bool) {
	raw, err := device.Read(d, at*sectorSize, sector)
	if err != nil || string(raw[:8]) != "EFI PART" {
		return gptHeader{}, false
	}
	size := le.Uint32(raw[12:])
	if size < gptHeaderSize || size > sector || le.Uint64(raw[24:]) != uint64(at) {
		return gptHeader{}, false
	}
	checksum := le.Uint32(raw[16:])
	clear(raw[16:20])
	entrySize := le.Uint32(raw[84:])
	if crc32.ChecksumIEEE(raw[:size]) != checksum || entrySize < gptEntrySize || entrySize > largeSector {
		return gptHeader{}, false
	}
	return gptHeader{
		sectorSize: sectorSize,
		other:      device.Scale(le.Uint64(raw[32:]), sectorSize) / sectorSize,
		entries:    span{device.Scale(le.Uint64(raw[72:]), sectorSize), int64(le.Uint32(raw[80:])) * int64(entrySize)},
		entrySize:  int(entrySize),
		checksum:   le.Uint32(raw[88:]),
	}, true
}

// readGPT returns the first sound copy of the table, or nil.
func readGPT(d disk.Device) *table {
	for _, header := range gptHeaders(d) {
		t := &table{sectorSize: header.sectorSize, own: []span{{0, 2 * header.sectorSize}, header.entries}}
		if header.entries.size > maxGPTEntries {
			return &table{sectorSize: header.sectorSize, problem: errManyPartitions}
		}
		entries, err := device.Read(d, header.entries.start, header.entries.size)
		if err != nil || crc32.ChecksumIEEE(entries) != header.checksum {
			continue
		}
		t.addGPTEntries(entries, header.entrySize)
		return t
	}
	return nil
}

func (t *table) addGPTEntries(entries []byte, entrySize int) {
	for i := range len(entries) / entrySize {
		entry := entries[i*entrySize:]
		kind := guid(entry)
		if kind == unusedGUID {
			continue
		}
		if len(t.partitions) == maxPartitions {
			t.problem = errManyPartitions
			return
		}
		start := device.Scale(le.Uint64(entry[32:]), t.sectorSize)
		end := device.Scale(le.Uint64(entry[40:]), t.sectorSize) + t.sectorSize
		if end <= start {
			t.problem = fmt.Errorf("partition %d ends before it starts; %s", i+1, recoverPartitions)
			continue
		}
		t.partitions = append(t.partitions, partition{
			span:   span{start, end - start},
			number: i + 1,
			uuid:   guid(entry[16:]),
			label:  utf16Text(entry[56:gptEntrySize]),
			role:   gptRoles[kind],
		})
	}
}

// addHybrid adds the partitions that only a hybrid MBR lists. Linux gives them no number.
func (t *table) addHybrid(entries []mbrEntry) {
	for _, e := range entries {
		listed := slices.ContainsFunc(t.partitions, func(p partition) bool { return p.start == e.first*t.sectorSize })
		if e.holdsData() && e.kind != 0 && !listed {
			t.add(e, 0, 0)
		}
	}
}

// guid spells an identifier whose first three fields are little-endian.
func guid(b []byte) string {
	return fmt.Sprintf("%08x-%04x-%04x-%x-%x", le.Uint32(b), le.Uint16(b[4:]), le.Uint16(b[6:]), b[8:10], b[10:16])
}

func utf16Text(b []byte) string {
	units := make([]uint16, len(b)/2)
	for i := range units {
		units[i] = le.Uint16(b[2*i:])
	}
	text, _, _ := strings.Cut(string(utf16.Decode(units)), "\x00")
	return text
}
