package volume

import (
	"errors"
	"fmt"
	"hash/crc32"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	lvmMember = "LVM2_member"
	// maxMetadata is the most text that describes one volume group. lvm2 leaves room for 1 MiB.
	maxMetadata = 8 * mib
	// maxMetadataAreas is as many as lvm2 puts on one physical volume.
	maxMetadataAreas = 2
)

var lvmID = regexp.MustCompile(`^[0-9A-Za-z!#]{32}$`)

// label is the sector that makes a volume an LVM physical volume.
type label struct {
	id            string
	dataStart     int64
	metadataAreas []span
}

func lvmChecksum(b []byte) uint32 {
	const seed uint32 = 0xf597a6cf
	return ^crc32.Update(^seed, crc32.IEEETable, b)
}

func probeLVM(h head) content {
	found, ok := readLabel(h)
	if !ok {
		return content{}
	}
	id := found.id
	return content{kind: lvmMember, uuid: strings.Join([]string{id[:6], id[6:10], id[10:14], id[14:18], id[18:22], id[22:26], id[26:]}, "-")}
}

// readLabel looks in the first four sectors.
func readLabel(h head) (label, bool) {
	for i := range 4 {
		raw := h[i*sector : (i+1)*sector]
		isLabel := raw.has(0, "LABELONE") && raw.has(24, "LVM2 001") && le.Uint64(raw[8:]) == uint64(i)
		if !isLabel || lvmChecksum(raw[20:]) != le.Uint32(raw[16:]) {
			continue
		}
		at := le.Uint32(raw[20:])
		if at > sector-40 || !lvmID.Match(raw[at:at+32]) {
			continue
		}
		found := label{id: string(raw[at : at+32])}
		data, rest := readAreas(raw[at+40:])
		if len(data) > 0 {
			found.dataStart = data[0].start
		}
		areas, _ := readAreas(rest)
		found.metadataAreas = areas[:min(len(areas), maxMetadataAreas)]
		return found, true
	}
	return label{}, false
}

// readAreas reads a list that ends with an empty entry.
func readAreas(b []byte) (areas []span, rest []byte) {
	for len(b) >= 16 {
		area := span{device.Scale(le.Uint64(b), 1), device.Scale(le.Uint64(b[8:]), 1)}
		b = b[16:]
		if area.start == 0 {
			break
		}
		areas = append(areas, area)
	}
	return areas, b
}

// readMetadata returns the current text of a metadata area, or "" if the area is not in use.
func readMetadata(d disk.Device, area span) (string, error) {
	header, err := device.Read(d, area.start, sector)
	if err != nil {
		return "", err
	}
	if !head(header).has(4, " LVM2 x[5A%r0N*>") || lvmChecksum(header[4:]) != le.Uint32(header) {
		return "", errors.New("its header is damaged")
	}
	ringSize := device.Scale(le.Uint64(header[32:]), 1)
	at := device.Scale(le.Uint64(header[40:]), 1)
	length := device.Scale(le.Uint64(header[48:]), 1)
	const ignored = 1
	if at == 0 || le.Uint32(header[60:])&ignored != 0 {
		return "", nil
	}
	if length > maxMetadata {
		return "", fmt.Errorf("%w: it is larger than %d MiB", disk.ErrLimit, maxMetadata/mib)
	}
	// The area is a ring: what does not fit at its end goes on after its header.
	text := make([]byte, length)
	first := device.Clip(text, max(ringSize-at, 0))
	err = errors.Join(device.Fill(d, first, area.start+at), device.Fill(d, text[len(first):], area.start+sector))
	if err != nil {
		return "", err
	}
	if lvmChecksum(text) != le.Uint32(header[56:]) {
		return "", errors.New("its checksum is wrong")
	}
	return strings.TrimRight(string(text), "\x00"), nil
}
