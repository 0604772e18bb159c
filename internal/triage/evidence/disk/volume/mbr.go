package volume

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	largeSector  = 4096
	firstLogical = 5
)

var mbrRoles = map[byte]role{0xef: efiSystem, 0x41: reserved}

// mbrEntry is one of the four entries of a boot record. It counts in sectors.
type mbrEntry struct {
	kind         byte
	first, count int64
}

func (e mbrEntry) isUsed() bool       { return e.count > 0 }
func (e mbrEntry) isProtective() bool { return e.kind == 0xee }
func (e mbrEntry) isExtended() bool {
	return e.isUsed() && (e.kind == 0x05 || e.kind == 0x0f || e.kind == 0x85)
}

func (e mbrEntry) holdsData() bool { return e.isUsed() && !e.isExtended() && !e.isProtective() }

var errNoBootRecord = errors.New("no boot record is there")

func readBootRecord(d disk.Device, offset int64) ([]mbrEntry, error) {
	record, err := device.Read(d, offset, sector)
	if err != nil {
		return nil, err
	}
	if string(record[510:]) != "\x55\xaa" {
		return nil, errNoBootRecord
	}
	var entries []mbrEntry
	for raw := range slices.Chunk(record[446:510], 16) {
		if bootFlag := raw[0]; bootFlag != 0 && bootFlag != 0x80 {
			return nil, errNoBootRecord
		}
		entries = append(entries, mbrEntry{raw[4], int64(le.Uint32(raw[8:])), int64(le.Uint32(raw[12:]))})
	}
	return entries, nil
}

// isOrderly reports whether the entries are as a partitioning tool leaves them.
func isOrderly(entries []mbrEntry) bool {
	used := slices.DeleteFunc(slices.Clone(entries), func(e mbrEntry) bool { return e == mbrEntry{} })
	slices.SortFunc(used, func(a, b mbrEntry) int { return cmp.Compare(a.first, b.first) })
	var end int64 = 1
	for _, e := range used {
		if e.kind == 0 || !e.isUsed() || e.first < end {
			return false
		}
		end = e.first + e.count
	}
	return used[0].startsAsUsual()
}

// startsAsUsual reports whether a first partition is after the first track, or aligned near the start.
func (e mbrEntry) startsAsUsual() bool {
	if e.isProtective() {
		return e.first == 1
	}
	return e.first == 63 || e.first%32 == 0 && e.first <= 1<<16
}

// leadsToContent reports whether any entry points at a known signature.
func leadsToContent(d disk.Device, entries []mbrEntry, sectorSize int64) bool {
	return slices.ContainsFunc(entries, func(e mbrEntry) bool {
		found, _ := probe(device.Slice(d, e.first*sectorSize, e.count*sectorSize))
		return found.kind != ""
	})
}

func readMBR(d disk.Device, entries []mbrEntry) *table {
	t := &table{sectorSize: sector}
	if hasLargeSectors(d, entries) {
		t.sectorSize = largeSector
	}
	t.own = []span{{0, t.sectorSize}}
	for i, e := range entries {
		if e.holdsData() {
			t.add(e, 0, i+1)
		}
	}
	next := firstLogical
	for _, e := range entries {
		if e.isExtended() && t.problem == nil {
			next, t.problem = t.followChain(d, e.first, next)
		}
	}
	if id, err := device.Read(d, 440, 4); err == nil && le.Uint32(id) != 0 {
		for i, p := range t.partitions {
			t.partitions[i].uuid = fmt.Sprintf("%08x-%02x", le.Uint32(id), p.number)
		}
	}
	return t
}

// hasLargeSectors guesses what an MBR does not say, from where its entries lead.
func hasLargeSectors(d disk.Device, entries []mbrEntry) bool {
	if leadsToContent(d, entries, sector) || hasChain(d, entries) {
		return false
	}
	overruns := slices.ContainsFunc(entries, func(e mbrEntry) bool { return (e.first+e.count)*largeSector > d.Size() })
	return !overruns && leadsToContent(d, entries, largeSector)
}

// hasChain reports whether an extended partition starts where sectors of 512 bytes would put it.
func hasChain(d disk.Device, entries []mbrEntry) bool {
	return slices.ContainsFunc(entries, func(e mbrEntry) bool {
		return e.isExtended() && device.Has(d, e.first*sector+510, "\x55\xaa")
	})
}

func (t *table) add(e mbrEntry, base int64, number int) {
	t.partitions = append(t.partitions, partition{
		span:   span{(base + e.first) * t.sectorSize, e.count * t.sectorSize},
		number: number,
		role:   mbrRoles[e.kind],
	})
}

// followChain adds the logical partitions of an extended one, and returns the next free number.
func (t *table) followChain(d disk.Device, first int64, number int) (int, error) {
	seen := map[int64]bool{0: true}
	for at := first; !seen[at]; {
		if len(seen) > maxPartitions || number > maxPartitions {
			return number, errManyPartitions
		}
		seen[at] = true
		entries, err := readBootRecord(d, at*t.sectorSize)
		if err != nil {
			return number, fmt.Errorf("its chain of logical partitions breaks at sector %d (%w); %s", at, err, recoverPartitions)
		}
		t.own = append(t.own, span{at * t.sectorSize, t.sectorSize})
		for _, e := range entries {
			if e.holdsData() {
				t.add(e, at, number)
				number++
			}
		}
		link := slices.IndexFunc(entries, mbrEntry.isExtended)
		if link < 0 {
			return number, nil
		}
		at = first + entries[link].first
	}
	return number, fmt.Errorf("its chain of logical partitions runs in a loop; %s", recoverPartitions)
}
