package volume

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// maxPartitions is as many as Linux takes from one disk.
const maxPartitions = 256

var errManyPartitions = fmt.Errorf("%w: it lists more than %d partitions", disk.ErrLimit, maxPartitions)

// role is what a partition's type says that it is for.
type role int

const (
	ordinary role = iota
	efiSystem
	biosBoot
	// reserved is PReP's boot partition or Microsoft's reserved one.
	reserved
)

// span is a range of bytes.
type span struct{ start, size int64 }

func (s span) end() int64 { return s.start + s.size }

type partition struct {
	span
	number      int
	uuid, label string
	role        role
}

// table is a partition table.
type table struct {
	sectorSize int64
	partitions []partition
	// own is where the table itself is kept.
	own []span
	// problem says why partitions may be missing from it.
	problem error
}

// readTable returns a disk's partition table, or nil. As in Linux, an ordinary MBR overrules a GPT.
func readTable(d disk.Device) *table {
	entries, _ := readBootRecord(d, 0)
	protective := slices.ContainsFunc(entries, mbrEntry.isProtective)
	if !protective && slices.ContainsFunc(entries, mbrEntry.isUsed) {
		return readMBR(d, entries)
	}
	gpt := readGPT(d)
	if gpt == nil && protective {
		damaged := readMBR(d, entries)
		damaged.problem = errDamagedGPT
		return damaged
	}
	if gpt != nil && protective {
		gpt.addHybrid(entries)
	}
	return gpt
}

// HasTable reports whether a device surely has a partition table. An MBR's signature is only two
// bytes long, so its entries must bear it out.
func HasTable(d disk.Device) bool {
	if len(gptHeaders(d)) > 0 {
		return true
	}
	entries, _ := readBootRecord(d, 0)
	if !slices.ContainsFunc(entries, mbrEntry.isUsed) {
		return false
	}
	return isOrderly(entries) || leadsToContent(d, entries, sector)
}

// divide splits a disk into its partitions and the gaps between them.
func divide(index int, d Disk) []region {
	whole := region{Volume: Volume{Device: d.Device, Disk: d.Name}, diskIndex: index, sectorSize: sector, present: d.Size()}
	whole.identify()
	t := readTable(d)
	if t == nil {
		return withoutTable(whole)
	}
	whole.sectorSize = t.sectorSize
	regions := whole.partitions(t)
	if whole.overrules(regions) {
		return []region{whole}
	}
	used := slices.Clone(t.own)
	for _, p := range t.partitions {
		used = append(used, p.span)
	}
	regions = append(regions, whole.gaps(span{0, d.Size()}, used)...)
	slices.SortStableFunc(regions, func(a, b region) int { return cmp.Compare(a.start, b.start) })
	problem := t.problem
	if problem == nil && len(t.partitions) == 0 && !isBlank(device.Slice(d, mib, max(d.Size()-2*mib, 0))) {
		problem = errEmptyTable
	}
	if problem != nil {
		regions = append(regions, region{Volume: Volume{Disk: d.Name, Name: "partition-table", Problem: problem}, diskIndex: index})
	}
	return regions
}

// overrules reports whether a whole disk's own signature counts for more than its partitions.
func (r region) overrules(partitions []region) bool {
	if m := r.content.member; m != nil && m.dataStart == 0 && m.level != 1 {
		// The table is the array's, unless the superblock at the disk's end is the last partition's.
		return !slices.ContainsFunc(partitions, func(p region) bool { return p.content.member != nil })
	}
	// A table that leads nowhere is left from before the whole disk was formatted.
	return r.isKnown() && !slices.ContainsFunc(partitions, region.isKnown)
}

var errEmptyTable = fmt.Errorf("it lists no partition although the disk holds data; %s", recoverPartitions)

const recoverPartitions = "look for lost partitions in a copy, with a tool such as testdisk"

// withoutTable returns a whole disk, and what can still be found on it if its table was wiped.
func withoutTable(whole region) []region {
	if whole.isKnown() {
		return []region{whole}
	}
	found := whole.gaps(span{0, whole.Size()}, nil)
	found = slices.DeleteFunc(found, func(r region) bool { return !r.isKnown() })
	if len(found) > 0 {
		whole.Problem = fmt.Errorf("its partition table is gone; %s", recoverPartitions)
	}
	return append([]region{whole}, found...)
}

func (r region) isKnown() bool { return r.content.kind != "" }

func (r region) partitions(t *table) []region {
	var regions []region
	for _, p := range t.partitions {
		part := r.part(p.span)
		part.Number = p.number
		part.PartUUID = p.uuid
		part.PartLabel = p.label
		part.role = p.role
		regions = append(regions, part)
	}
	return regions
}

// part returns a range of the region, named by where it starts on the disk.
func (r region) part(s span) region {
	start := r.start + s.start
	part := region{
		Volume: Volume{
			Device: device.Slice(r.Device, s.start, s.size),
			Disk:   r.Disk,
			Name:   fmt.Sprintf("sector-%d", start/r.sectorSize),
		},
		diskIndex:  r.diskIndex,
		start:      start,
		sectorSize: r.sectorSize,
		present:    max(0, min(s.size, r.present-s.start)),
	}
	part.identify()
	return part
}
