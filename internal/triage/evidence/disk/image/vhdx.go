package image

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// The format is described in Microsoft's [MS-VHDX].
const (
	vhdxSlot       = 64 << 10
	vhdxHeaderSize = 4096
	vhdxEntrySize  = 32

	vhdxBlockTable = "2dc27766-f623-4200-9d64-115e9bfd4a08"
	vhdxMetadata   = "8b7ca206-4790-4b9a-b8fe-575f050f886e"
	vhdxParameters = "caa16737-fa36-4d43-b3b6-33f0aa44e76b"
	vhdxDiskSize   = "2fa54224-cd1b-4876-b211-5dbed83bf4b8"
	vhdxSectorSize = "8141bf1d-a96f-4709-ba47-f233a8faab5f"

	// The states of a block up to vhdxUnmapped all read as zeros.
	vhdxUnmapped = 3
	vhdxPresent  = 6
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type vhdx struct {
	size, blockSize, sectorSize int64
	hasParent                   bool
	blocks                      table
}

func refuseVHDX(file disk.Device) error {
	// A file that cannot be read here is still a VHDX, and Open says what is wrong with it.
	if v, _ := readVHDX(file); v != nil && v.hasParent {
		return notRead("a differencing VHDX, such as a checkpoint", mergeCheckpoint)
	}
	return nil
}

// vhdxCopies returns the sound ones of the two copies of a structure.
func vhdxCopies(file disk.Device, firstSlot, length int64, signature string) [][]byte {
	var copies [][]byte
	for slot := firstSlot; slot < firstSlot+2; slot++ {
		b, err := device.Read(file, slot*vhdxSlot, length)
		if err != nil || !has(b, 0, signature) {
			continue
		}
		checksum := le.Uint32(b[4:])
		clear(b[4:8])
		if crc32.Checksum(b, castagnoli) == checksum {
			copies = append(copies, b)
		}
	}
	return copies
}

// byGUID returns what follows the identifier in each entry of a region or metadata table.
func byGUID(entries []byte, count int64) map[string][]byte {
	found := map[string][]byte{}
	for i := range min(count, int64(len(entries)/vhdxEntrySize)) {
		b := entries[i*vhdxEntrySize:]
		id := fmt.Sprintf("%08x-%04x-%04x-%x-%x", le.Uint32(b), le.Uint16(b[4:]), le.Uint16(b[6:]), b[8:10], b[10:16])
		found[id] = b[16:vhdxEntrySize]
	}
	return found
}

func readVHDX(file disk.Device) (*vhdx, error) {
	copies := vhdxCopies(file, 3, vhdxSlot, "regi")
	if len(copies) == 0 {
		return nil, errHeader
	}
	regions := byGUID(copies[0][16:], int64(le.Uint32(copies[0][8:])))
	blocks := regions[vhdxBlockTable]
	if blocks == nil || regions[vhdxMetadata] == nil {
		return nil, errHeader
	}
	start := device.Scale(le.Uint64(regions[vhdxMetadata]), 1)
	metadata, err := device.Read(file, start, vhdxSlot)
	if err != nil {
		return nil, err
	}
	items := byGUID(metadata[32:], int64(le.Uint16(metadata[10:])))
	item := func(id string, length int64) ([]byte, error) {
		if items[id] == nil {
			return nil, errHeader
		}
		return device.Read(file, start+int64(le.Uint32(items[id])), length)
	}
	parameters, parametersErr := item(vhdxParameters, 8)
	size, sizeErr := item(vhdxDiskSize, 8)
	sectorSize, sectorErr := item(vhdxSectorSize, 4)
	if errors.Join(parametersErr, sizeErr, sectorErr) != nil {
		return nil, errHeader
	}
	return &vhdx{
		size:       device.Scale(le.Uint64(size), 1),
		blockSize:  int64(le.Uint32(parameters)),
		sectorSize: int64(le.Uint32(sectorSize)),
		hasParent:  parameters[4]&2 != 0,
		blocks:     table{device.Scale(le.Uint64(blocks), 1), int64(le.Uint32(blocks[8:])) / 8, 8},
	}, nil
}

func (v *vhdx) isPlausible() bool {
	blockSizeFits := v.blockSize >= mib && v.blockSize <= 256*mib && bits.OnesCount64(uint64(v.blockSize)) == 1
	return blockSizeFits && (v.sectorSize == sector || v.sectorSize == 4096)
}

func (o *opener) openVHDX(name string, file disk.Device) (disk.Device, error) {
	v, err := readVHDX(file)
	if err != nil {
		return nil, err
	}
	headers := vhdxCopies(file, 1, vhdxHeaderSize, "head")
	if len(headers) == 0 || !v.isPlausible() {
		return nil, errHeader
	}
	if v.size == device.MaxSize {
		return nil, errTooLarge
	}
	current := headers[0]
	if other := headers[len(headers)-1]; le.Uint64(other[8:]) > le.Uint64(current[8:]) {
		current = other
	}
	if o.hasPendingLog(file, current) {
		o.report(fmt.Errorf("the log of %q was not replayed, so its last writes may be missing; replay it on a copy with `qemu-img check -r all`", name))
	}
	// After so many entries for blocks comes one for a bitmap.
	run := (1 << 23) * v.sectorSize / v.blockSize
	isCut := func(index int64, entry []byte) bool {
		state, start := vhdxBlock(entry)
		length := min(v.blockSize, v.size-(index-index/(run+1))*v.blockSize)
		return state == vhdxPresent && length > 0 && start+length > file.Size()
	}
	if o.anyEntry(file, v.blocks, isCut) {
		o.reportCut(name)
	}
	tables := o.cache.paged(file)
	return device.Blocks(v.size, v.blockSize, func(p []byte, block, within int64) error {
		entry, err := v.blocks.entry(tables, block+block/run)
		if err != nil {
			return err
		}
		state, start := vhdxBlock(entry)
		switch {
		case state <= vhdxUnmapped:
			clear(p)
			return nil
		case state != vhdxPresent || start == 0:
			return errTable
		}
		return device.Fill(file, p, start+within)
	}), nil
}

func vhdxBlock(entry []byte) (state byte, start int64) {
	return entry[0] & 7, device.Scale(le.Uint64(entry)>>20, mib)
}

// hasPendingLog reports whether the log has an entry that carries the identifier in the header.
func (o *opener) hasPendingLog(file disk.Device, header []byte) bool {
	const logSector = 4096
	id := header[48:64]
	if bytes.Equal(id, make([]byte, len(id))) {
		return false
	}
	log := table{device.Scale(le.Uint64(header[72:]), 1), int64(le.Uint32(header[68:])) / logSector, logSector}
	found := o.anyEntry(file, log, func(_ int64, entry []byte) bool {
		return has(entry, 0, "loge") && bytes.Equal(entry[32:48], id)
	})
	return found || o.scanLeft <= 0
}
