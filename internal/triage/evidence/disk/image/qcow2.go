package image

import (
	"errors"
	"fmt"
	"math/bits"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// The format is described at https://www.qemu.org/docs/master/interop/qcow2.html.
const (
	qcowDirty = 1 << iota
	qcowCorrupt
	qcowExternalData
	qcowCompressionType
	qcowExtendedL2
	qcowKnownFeatures = 1<<iota - 1
)

const (
	qcowOffsetMask = 0x00ff_ffff_ffff_fe00
	qcowCompressed = 1 << 62
	qcowZero       = 1
	subclusters    = 32
	maxBackingName = 1023
)

func qcowFeatures(header []byte) uint64 {
	if be.Uint32(header[4:]) < 3 {
		return 0
	}
	return be.Uint64(header[72:])
}

func refuseQcow2(header []byte) error {
	features := qcowFeatures(header)
	switch {
	case be.Uint32(header[32:]) != 0:
		return notRead("an encrypted qcow2 image", "decrypt it with `qemu-img convert -O raw` and its passphrase, and name the result")
	case features&qcowExternalData != 0:
		return notRead("a qcow2 image with an external data file", convertWithQemu)
	case features&^qcowKnownFeatures != 0, features&qcowCompressionType != 0 && header[104] > 1:
		return notRead("a qcow2 image with an unknown feature", convertWithQemu)
	}
	return nil
}

type qcow2 struct {
	file, tables, backing disk.Device
	size, clusterSize     int64
	l1                    table
	// entrySize is 8, or 16 where an L2 entry has a bitmap of subclusters.
	entrySize  int64
	decompress func(stored []byte, size int64) ([]byte, error)
	clusters   *cached
}

func (o *opener) openQcow2(name string, file disk.Device) (disk.Device, error) {
	header, err := device.Read(file, 0, sector)
	if err != nil {
		return nil, err
	}
	features := qcowFeatures(header)
	clusterBits := be.Uint32(header[20:])
	if clusterBits < 9 || clusterBits > 21 {
		return nil, errHeader
	}
	q := &qcow2{
		file:        file,
		tables:      o.cache.paged(file),
		size:        device.Scale(be.Uint64(header[24:]), 1),
		clusterSize: 1 << clusterBits,
		l1:          table{device.Scale(be.Uint64(header[40:]), 1), int64(be.Uint32(header[36:])), 8},
		entrySize:   8,
		decompress:  inflate,
		clusters:    &cached{o.cache},
	}
	if q.size == device.MaxSize {
		return nil, errTooLarge
	}
	if features&qcowExtendedL2 != 0 {
		q.entrySize = 16
	}
	if features&qcowCompressionType != 0 && header[104] == 1 {
		q.decompress = unzstd
	}
	if !q.mapsWholeDisk() {
		return nil, errHeader
	}
	if features&qcowCorrupt != 0 {
		o.report(fmt.Errorf("QEMU marked %q as corrupt; repair a copy with `qemu-img check -r all`", name))
	}
	if snapshots := be.Uint32(header[60:]); snapshots > 0 {
		o.note("Only the current state of %q was read, and not its internal snapshots (%d).", name, snapshots)
	}
	if q.isCut(o) {
		o.reportCut(name)
	}
	q.backing, err = q.openBacking(o, header)
	return device.New(q.size, q.read), err
}

func (q *qcow2) openBacking(o *opener, header []byte) (disk.Device, error) {
	at := device.Scale(be.Uint64(header[8:]), 1)
	length := int64(be.Uint32(header[16:]))
	if at == 0 || length == 0 {
		return device.Zeros(q.size), nil
	}
	if length > maxBackingName {
		return nil, errHeader
	}
	path, err := device.Read(q.file, at, length)
	if err != nil {
		return nil, err
	}
	declared := q.backingFormat(header)
	return o.parent(string(path), q.size, func(name string, file disk.Device) (disk.Device, error) {
		content := file
		format := ""
		// A raw disk's first sector is the guest's, and may look like any container.
		if declared != formatRaw {
			if content, format, err = o.open(name, file); err != nil {
				return nil, err
			}
		}
		if format == "" && declared != "" && declared != formatRaw {
			return nil, errors.New("it is not in the format that the image expects")
		}
		if format == "" && content.Size() < q.size {
			o.note("%q is smaller than the disk, as when a disk was enlarged. The rest was read as blank.", name)
		}
		return content, nil
	}), nil
}

// backingFormat returns what a header extension says that the backing file is, or "".
func (q *qcow2) backingFormat(header []byte) string {
	const backingFormatExtension = 0xe2792aca
	at := int64(72)
	if be.Uint32(header[4:]) >= 3 {
		at = int64(be.Uint32(header[100:]))
	}
	for at < q.clusterSize {
		extension, err := device.Read(q.tables, at, 8)
		if err != nil || be.Uint32(extension) == 0 {
			break
		}
		length := int64(be.Uint32(extension[4:]))
		if be.Uint32(extension) == backingFormatExtension {
			format, _ := device.Read(q.tables, at+8, min(length, 16))
			return string(format)
		}
		at += 8 + divideUp(length, 8)*8
	}
	return ""
}

func (q *qcow2) entriesPerTable() int64 { return q.clusterSize / q.entrySize }

func (q *qcow2) mapsWholeDisk() bool {
	needed := divideUp(q.size, q.clusterSize*q.entriesPerTable())
	return needed == 0 || q.l1.start != 0 && q.l1.count >= needed
}

func (q *qcow2) l2(l1Entry []byte) table {
	return table{int64(be.Uint64(l1Entry) & qcowOffsetMask), q.entriesPerTable(), q.entrySize}
}

// cluster is an L2 entry. A bit of stored or zero stands for one of 32 equal parts.
type cluster struct {
	start int64
	// compressed is how many bytes it takes at most, or 0.
	compressed   int64
	stored, zero uint32
}

func (q *qcow2) parse(entry []byte) cluster {
	const all = 1<<subclusters - 1
	word := be.Uint64(entry)
	c := cluster{start: int64(word & qcowOffsetMask)}
	switch {
	case word&qcowCompressed != 0:
		offsetBits := 62 - (bits.TrailingZeros64(uint64(q.clusterSize)) - 8)
		word &= qcowCompressed - 1
		c.start = int64(word & (1<<offsetBits - 1))
		c.compressed = (int64(word>>offsetBits)+1)*sector - c.start%sector
	case q.entrySize == 16:
		c.zero = be.Uint32(entry[8:])
		c.stored = be.Uint32(entry[12:])
	case word&qcowZero != 0:
		c.zero = all
	case c.start != 0:
		c.stored = all
	}
	return c
}

func (q *qcow2) find(index int64) (cluster, error) {
	entry, err := q.l1.entry(q.tables, index/q.entriesPerTable())
	if err != nil {
		return cluster{}, err
	}
	l2 := q.l2(entry)
	if l2.start == 0 {
		return cluster{}, nil
	}
	if l2.start%q.clusterSize != 0 {
		return cluster{}, errTable
	}
	entry, err = l2.entry(q.tables, index%l2.count)
	if err != nil {
		return cluster{}, err
	}
	c := q.parse(entry)
	misplaced := c.start == 0 || c.start%q.clusterSize != 0
	if c.stored&c.zero != 0 || c.stored != 0 && misplaced {
		return cluster{}, errTable
	}
	return c, nil
}

func (q *qcow2) read(p []byte, offset int64) (int, error) {
	index := offset / q.clusterSize
	within := offset % q.clusterSize
	p = device.Clip(p, q.clusterSize-within)
	c, err := q.find(index)
	if err != nil {
		return 0, err
	}
	if c.compressed > 0 {
		return len(p), q.clusters.fill(p, index, within, func() ([]byte, error) { return q.load(c, offset-within) })
	}
	partSize := q.clusterSize / subclusters
	part := within / partSize
	if q.entrySize == 16 {
		p = device.Clip(p, partSize-within%partSize)
	}
	switch {
	case c.stored>>part&1 != 0:
		return len(p), device.Fill(q.file, p, c.start+within)
	case c.zero>>part&1 != 0:
		clear(p)
		return len(p), nil
	}
	return len(p), device.Fill(q.backing, p, offset)
}

func (q *qcow2) load(c cluster, offset int64) ([]byte, error) {
	stored, err := readUpTo(q.file, c.start, c.compressed)
	if err != nil {
		return nil, err
	}
	data, err := q.decompress(stored, q.clusterSize)
	if err != nil {
		return nil, damaged(offset, err)
	}
	return data, nil
}

func (q *qcow2) isCut(o *opener) bool {
	return o.anyEntry(q.file, q.l1, func(outer int64, entry []byte) bool {
		l2 := q.l2(entry)
		return l2.start != 0 && o.anyEntry(q.file, l2, func(inner int64, entry []byte) bool {
			c := q.parse(entry)
			if c.compressed > 0 {
				// Its last sector need not be full.
				return max(c.start, c.start+c.compressed-sector) >= q.file.Size()
			}
			left := q.size - (outer*l2.count+inner)*q.clusterSize
			length := min(int64(bits.Len32(c.stored))*q.clusterSize/subclusters, left)
			return length > 0 && c.start+length > q.file.Size()
		})
	})
}
