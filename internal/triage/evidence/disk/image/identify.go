package image

import (
	"fmt"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	convertWithQemu = "convert it with `qemu-img convert -O raw` and name the result"
	exportFiles     = "export its files with the tool that made it, and name the folder"
	mergeCheckpoint = "merge it with its parent on a copy, as Hyper-V's Merge-VHD does, and name the result"
)

// unread lists the containers that are only named.
var unread = []struct {
	offset                  int
	signature, what, remedy string
}{
	{0, "EVF2\r\n\x81\x00", "an Ex01 image", "convert it to E01 or raw with ewfexport and name the result"},
	{0, "LEF2\r\n\x81\x00", "an Lx01 file of logical evidence", exportFiles},
	{0, "LVF\t\r\n\xff\x00", "an L01 file of logical evidence", exportFiles},
	{0, "AFF10\r\n\x00", "an AFF image", "convert it with `affconvert -r` and name the result"},
	{0, "ADSEGMENTEDFILE\x00", "an AD1 file of logical evidence", exportFiles},
	{0, "ADCRYPT\x00", "an image that FTK Imager encrypted", "decrypt it with FTK Imager and name the result"},
	{64, "\x7f\x10\xda\xbe\x01\x00\x01\x00", "a VirtualBox VDI image", convertWithQemu},
	{0, "QFI\xfb\x00\x00\x00\x01", "a qcow image of version 1", convertWithQemu},
	{0, "QED\x00\x00", "a QED image", convertWithQemu},
	{0, "WithoutFreeSpace\x02\x00", "a Parallels image", convertWithQemu},
	{0, "WithouFreSpacExt\x02\x00", "a Parallels image", convertWithQemu},
	{0, "COWD\x01\x00\x00\x00", "the data of an ESXi snapshot", convertDescriptor},
	{0, "\xbe\xba\xfe\xca\x00\x00\x00\x00\x01\x00\x00\x00\x02\x00\x00\x00", "the data of an ESXi snapshot", convertDescriptor},
	{0, "VMA\x00\x00\x00\x00\x01", "a Proxmox backup", "unpack it with `vma extract` and name the disks"},
	{0, "partclone-image\x00", "a Partclone image", "restore it to a file with partclone.restore and name that"},
	{0, "encrcdsa\x00", "an encrypted DMG image", "decrypt it with hdiutil, convert it to raw and name the result"},
}

func notRead(what, remedy string) error {
	return fmt.Errorf("it is %s, which is not read; %s", what, remedy)
}

func has(b []byte, offset int, signature string) bool {
	return len(b) >= offset+len(signature) && string(b[offset:offset+len(signature)]) == signature
}

// identify returns a container's format, or why it is not read. For any other file it returns neither.
func identify(name string, file disk.Device) (string, error) {
	// What cannot be read stays zero, and matches nothing.
	first := make([]byte, sector)
	last := make([]byte, sector)
	_ = device.Fill(file, device.Clip(first, file.Size()), 0)
	_ = device.Fill(file, last, file.Size()-sector)
	switch {
	// The first sector of a fixed VHD is the guest's, so it must not decide.
	case isFixedVHD(last, file.Size()):
		return formatVHD, nil
	case has(first, 0, e01Signature):
		return formatE01, refuseE01(first)
	case has(first, 0, "QFI\xfb\x00\x00\x00\x02"), has(first, 0, "QFI\xfb\x00\x00\x00\x03"):
		return formatQcow2, refuseQcow2(first)
	case isSparseExtent(first), isDescriptor(first):
		return formatVMDK, refuseVMDK(file)
	case has(first, 0, "vhdxfile") && file.Size() >= sector && first[9] == 0: // Its creator follows, in UTF-16.
		return formatVHDX, refuseVHDX(file)
	case isVHDFooter(first):
		return formatVHD, refuseVHD(first)
	case isVHDFooter(last) && be.Uint32(last[60:]) != vhdFixed:
		return formatVHD, refuseVHD(last)
	case has(last, 0, "koly\x00\x00\x00\x04\x00\x00\x02\x00"):
		return "", notRead("a DMG image", convertWithQemu)
	case has(first, 0, "PK\x03\x04") && strings.HasSuffix(strings.ToLower(name), ".aff4"):
		return "", notRead("an AFF4 image", "export it as raw with the tool that made it, and name the result")
	}
	for _, kind := range unread {
		if has(first, kind.offset, kind.signature) {
			return "", notRead(kind.what, kind.remedy)
		}
	}
	return "", nil
}
