package volume

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math/bits"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

var (
	le = binary.LittleEndian
	be = binary.BigEndian
)

const (
	page = 4096
	// headSize reaches past the furthest superblock, which is btrfs's.
	headSize = 17 * page
)

// content is what a volume holds, by its signature.
type content struct {
	kind, uuid, label string
	// size is how large it says that it is, or 0.
	size int64
	// member is set for a part of a RAID array.
	member *member
}

func (c content) isRead() bool { return strings.HasPrefix(c.kind, "ext") || c.kind == "xfs" }
func (c content) isSwap() bool { return c.kind == "swap" || c.kind == "swsuspend" }

// head is the start of a volume, padded with zeros to headSize.
type head []byte

func (h head) has(offset int, signature string) bool {
	return string(h[offset:offset+len(signature)]) == signature
}

func (h head) text(offset, length int) string {
	text, _, _ := bytes.Cut(h[offset:offset+length], []byte{0})
	return string(text)
}

func (h head) uuid(offset int) string {
	b := h[offset : offset+16]
	if isZero(b) {
		return ""
	}
	return fmt.Sprintf("%x-%x-%x-%x-%x", []byte(b[:4]), []byte(b[4:6]), []byte(b[6:8]), []byte(b[8:10]), []byte(b[10:]))
}

// probes are tried in order. What wraps a file system comes first. Swap and FAT come last, so that
// a leftover signature of theirs cannot hide files.
var probes = []func(head) content{probeLVM, probeLUKS, probeXFS, probeExt, probeBtrfs, probeOthers, probeSwap, probeFAT}

// probe identifies a volume. The error is that of the first sector that could not be read.
func probe(d disk.Device) (content, error) {
	// A member of an array may start like a whole file system, and hold only a part of it.
	if m := readMember(d); m != nil {
		return content{kind: raidMember, uuid: m.uuid, label: m.name, member: m}, nil
	}
	return probeStart(d)
}

func probeStart(d disk.Device) (content, error) {
	h, err := readHead(d)
	for _, try := range probes {
		if found := try(h); found.kind != "" {
			return found, err
		}
	}
	return content{}, err
}

// readHead reads page by page after a failure, so that one bad sector does not hide a superblock.
func readHead(d disk.Device) (head, error) {
	h := make(head, headSize)
	wanted := device.Clip(h, d.Size())
	if len(wanted) == 0 {
		return h, nil
	}
	err := device.Fill(d, wanted, 0)
	if err == nil {
		return h, nil
	}
	for at := 0; at < len(wanted); at += page {
		part := device.Clip(wanted[at:], page)
		n, _ := d.ReadAt(part, int64(at))
		clear(part[n:])
	}
	return h, err
}

func probeLUKS(h head) content {
	// The second signature is that of LUKS2's spare header.
	if !h.has(0, "LUKS\xba\xbe") && !h.has(16384, "SKUL\xba\xbe") {
		return content{}
	}
	found := content{kind: "crypto_LUKS", uuid: h.text(168, 40)}
	if version := be.Uint16(h[6:]); version == 2 {
		found.label = h.text(24, 48)
	}
	return found
}

func probeXFS(h head) content {
	blockSize := be.Uint32(h[4:])
	if !h.has(0, "XFSB") || bits.OnesCount32(blockSize) != 1 {
		return content{}
	}
	return content{kind: "xfs", uuid: h.uuid(32), label: h.text(108, 12), size: device.Scale(be.Uint64(h[8:]), int64(blockSize))}
}

func probeExt(h head) content {
	const (
		hasJournal   = 0x4
		isJournal    = 0x8
		is64Bit      = 0x80
		ext3Incompat = 0x16
		ext3ReadOnly = 0x7
	)
	super := h[1024:]
	logBlockSize := le.Uint32(super[24:])
	revision := le.Uint32(super[76:])
	blocks := uint64(le.Uint32(super[4:]))
	blocksPerGroup := le.Uint32(super[32:])
	plausible := logBlockSize <= 6 && revision <= 1 && blocksPerGroup > 0
	isSpare := le.Uint16(super[90:]) != 0
	if !super.has(56, "\x53\xef") || !plausible || isSpare {
		return content{}
	}
	incompat := le.Uint32(super[96:])
	if incompat&is64Bit != 0 {
		blocks |= uint64(le.Uint32(super[336:])) << 32
	}
	found := content{kind: "ext2", uuid: super.uuid(104), label: super.text(120, 16), size: device.Scale(blocks, 1024<<logBlockSize)}
	switch {
	case incompat&isJournal != 0:
		found.kind = "jbd"
	case incompat&^ext3Incompat != 0, le.Uint32(super[100:])&^ext3ReadOnly != 0:
		found.kind = "ext4"
	case le.Uint32(super[92:])&hasJournal != 0:
		found.kind = "ext3"
	}
	return found
}

func probeBtrfs(h head) content {
	super := h[65536:]
	if !super.has(64, "_BHRfS_M") {
		return content{}
	}
	return content{kind: "btrfs", uuid: super.uuid(32), label: super.text(299, 256)}
}

func probeSwap(h head) content {
	for _, pageSize := range []int{4096, 8192, 16384, 65536} {
		found := content{uuid: h.uuid(1036), label: h.text(1052, 16)}
		found.size = (int64(le.Uint32(h[1028:])) + 1) * int64(pageSize)
		switch h.text(pageSize-10, 10) {
		case "SWAPSPACE2":
			found.kind = "swap"
			return found
		case "S1SUSPEND", "S2SUSPEND", "ULSUSPEND":
			found.kind = "swsuspend"
			return found
		}
	}
	return content{}
}

func probeFAT(h head) content {
	var serial int
	switch {
	case !h.has(510, "\x55\xaa"):
		return content{}
	case h.has(82, "FAT32   "):
		serial = 67
	case h.has(54, "FAT12   "), h.has(54, "FAT16   "):
		serial = 39
	default:
		return content{}
	}
	found := content{kind: "vfat", uuid: fatSerial(h[serial:])}
	if label := strings.TrimRight(h.text(serial+4, 11), " "); label != "NO NAME" {
		found.label = label
	}
	sectors := cmp.Or(int64(le.Uint16(h[19:])), int64(le.Uint32(h[32:])))
	found.size = sectors * int64(le.Uint16(h[11:]))
	return found
}

func fatSerial(b []byte) string { return fmt.Sprintf("%04X-%04X", le.Uint16(b[2:]), le.Uint16(b)) }

// probeOthers knows the kinds that are only ever named.
func probeOthers(h head) content {
	switch {
	case h.has(3, "-FVE-FS-"):
		return content{kind: "BitLocker"}
	case h.has(3, "NTFS    ") && h.has(510, "\x55\xaa"):
		return content{kind: "ntfs", uuid: fmt.Sprintf("%016X", le.Uint64(h[72:]))}
	case h.has(3, "EXFAT   ") && h.has(510, "\x55\xaa"):
		return content{kind: "exfat", uuid: fatSerial(h[100:])}
	case h.has(0, "hsqs") && h.has(28, "\x04\x00"):
		return content{kind: "squashfs"}
	case h.has(1024, "\x10\x20\xf5\xf2\x01\x00"):
		return content{kind: "f2fs", uuid: h.uuid(1132), label: utf16Text(h[1148:2172])}
	case h.has(1024, "\xe2\xe1\xf5\xe0") && h[1036] >= 9 && h[1036] <= 16:
		return content{kind: "erofs", uuid: h.uuid(1072)}
	case h.has(16384+20, "\x00\x00\x00\x07version\x00"):
		return content{kind: "zfs_member"}
	case h.has(4096+24, "\xc6\x85\x73\xf6\x4e\x1a\x45\xca"):
		return content{kind: "bcache"}
	case h.has(4096+24, "\xc6\x85\x73\xf6\x66\xce\x90\xa9"):
		return content{kind: "bcachefs"}
	case h.has(32768, "\x01CD001\x01"):
		return content{kind: "iso9660", label: strings.TrimRight(h.text(32808, 32), " ")}
	case h.has(32768, "JFS1\x01\x00\x00\x00"), h.has(32768, "JFS1\x02\x00\x00\x00"):
		return content{kind: "jfs"}
	case h.has(65536+52, "ReIsEr2Fs"), h.has(65536+52, "ReIsEr3Fs"):
		return content{kind: "reiserfs"}
	case h.has(32, "NXSB\x00\x10\x00\x00"):
		return content{kind: "apfs"}
	}
	return content{}
}

// advice says what to do about a kind of volume that is not read.
func advice(kind string) error {
	const then = "and name the mounted folder"
	switch kind {
	case "crypto_LUKS":
		return fmt.Errorf("it is encrypted with LUKS; unlock it read-only with cryptsetup %s", then)
	case "BitLocker":
		return fmt.Errorf("it is encrypted with BitLocker; unlock it read-only with cryptsetup %s", then)
	case "zfs_member":
		return fmt.Errorf("it is part of a ZFS pool, which is not read; import the pool with `zpool import -o readonly=on` %s", then)
	case raidMember:
		return fmt.Errorf("it is part of a RAID array, and not a whole copy of it; assemble the array with `mdadm --assemble --readonly` %s", then)
	case "btrfs":
		return fmt.Errorf("it holds btrfs, which is not read; mount it with `-o ro,rescue=nologreplay` %s", then)
	}
	return fmt.Errorf("it holds %s, which is not read; mount it read-only %s", kind, then)
}
