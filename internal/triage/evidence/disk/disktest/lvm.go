package disktest

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"strings"
)

const (
	sector = 512
	// ExtentSize is the size of an extent in what LVM returns.
	ExtentSize = 1 << 20
	// DataStart is where the first extent lies.
	DataStart = 1 << 20
	areaStart = 4096
)

// LogicalVolume is a name and what the volume holds.
type LogicalVolume struct {
	Name    string
	Content []byte
}

// LVM returns a physical volume that holds a whole volume group, to be used as a disk or a partition.
// Each volume's second half is laid before its first, so that it is read rightly only through LVM.
func LVM(group string, volumes ...LogicalVolume) []byte {
	var data []byte
	var text strings.Builder
	for _, lv := range volumes {
		extents := (len(lv.Content) + ExtentSize - 1) / ExtentSize
		content := make([]byte, extents*ExtentSize)
		copy(content, lv.Content)
		first := len(data) / ExtentSize
		half := (extents + 1) / 2
		data = append(data, content[half*ExtentSize:]...)
		data = append(data, content[:half*ExtentSize]...)
		segments := []string{Linear(1, 0, half, first+extents-half)}
		if extents > half {
			segments = append(segments, Linear(2, half, extents-half, first))
		}
		text.WriteString(Described(lv.Name, true, segments...))
	}
	return PhysicalVolume(group, text.String(), data)
}

// Linear returns the metadata of a segment on the only physical volume. It counts in extents.
func Linear(number, start, count, at int) string {
	const format = "segment%d {\nstart_extent = %d\nextent_count = %d\ntype = \"striped\"\nstripe_count = 1\nstripes = [\"pv0\", %d]\n}\n"
	return fmt.Sprintf(format, number, start, count, at)
}

// Described returns the metadata of a logical volume.
func Described(name string, visible bool, segments ...string) string {
	status := `"READ", "WRITE"`
	if visible {
		status += `, "VISIBLE"`
	}
	const format = "%s {\nid = %q\nstatus = [%s]\nflags = []\nsegment_count = %d\n%s}\n"
	return fmt.Sprintf(format, name, id("lv", name), status, len(segments), strings.Join(segments, ""))
}

const groupFormat = `%s {
id = %q
seqno = 1
format = "lvm2"
status = ["RESIZEABLE", "READ", "WRITE"]
flags = []
extent_size = %d
max_lv = 0
max_pv = 0
physical_volumes {
pv0 {
id = %q
status = ["ALLOCATABLE"]
flags = []
dev_size = %d
pe_start = %d
pe_count = %d
}
}
logical_volumes {
%s}
}
contents = "Text Format Volume Group"
version = 1
`

// PhysicalVolume returns one with the given metadata of logical volumes, and the given extents.
func PhysicalVolume(group, described string, data []byte) []byte {
	le := binary.LittleEndian
	pv := append(make([]byte, DataStart, DataStart+len(data)), data...)
	text := fmt.Sprintf(groupFormat, group, id("vg", group), ExtentSize/sector, id("pv", group),
		len(pv)/sector, DataStart/sector, len(data)/ExtentSize, described)

	label := pv[sector : 2*sector]
	copy(label, "LABELONE")
	le.PutUint64(label[8:], 1)
	le.PutUint32(label[20:], 32)
	copy(label[24:], "LVM2 001"+id("pv", group))
	le.PutUint64(label[64:], uint64(len(pv)))
	le.PutUint64(label[72:], DataStart)
	le.PutUint64(label[104:], areaStart)
	le.PutUint64(label[112:], DataStart-areaStart)
	le.PutUint32(label[16:], checksum(label[20:]))
	SetMetadata(pv, text)
	return pv
}

// SetMetadata replaces the whole text of a physical volume that this package made.
func SetMetadata(pv []byte, text string) {
	le := binary.LittleEndian
	text += "\x00"
	header := pv[areaStart : areaStart+sector]
	copy(header[4:], " LVM2 x[5A%r0N*>")
	le.PutUint32(header[20:], 1)
	le.PutUint64(header[24:], areaStart)
	le.PutUint64(header[32:], DataStart-areaStart)
	le.PutUint64(header[40:], sector)
	le.PutUint64(header[48:], uint64(len(text)))
	le.PutUint32(header[56:], checksum([]byte(text)))
	le.PutUint32(header, checksum(header[4:]))
	copy(pv[areaStart+sector:DataStart], text)
}

func id(kind, name string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(kind+name)))[:32] }

func checksum(b []byte) uint32 { return ^crc32.Update(^uint32(0xf597a6cf), crc32.IEEETable, b) }
