// Package volume finds the partitions and logical volumes of raw disks, and says what each holds.
package volume

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

const (
	sector = 512
	mib    = 1 << 20
)

// Disk is a raw disk.
type Disk struct {
	Name string
	disk.Device
}

// Volume is a whole disk, a partition, a logical volume, or space that belongs to none.
type Volume struct {
	// Device is nil if the volume cannot be assembled.
	disk.Device
	// Disk is the name of the disk that it starts on.
	Disk string
	// Name is "" for a whole disk, "sector-2048" for a partition or a gap, and "vg-lv" for a logical
	// volume. It is unique within its disk, and holds no slash.
	Name string
	// Number is the partition's number as Linux gives it, or 0.
	Number int
	// PartUUID and PartLabel are spelled as blkid spells them.
	PartUUID, PartLabel string
	// Paths are the names under /dev of a logical volume or a RAID array.
	Paths []string
	// Type is what it holds as blkid spells it, or "bios_boot", "empty" or "unallocated". It is "" if unknown.
	Type string
	// UUID and Label are those of the content.
	UUID, Label string
	// Unlisted is set for space that no partition or logical volume claims. A file system there was
	// deleted or moved, so the host did not have it mounted.
	Unlisted bool
	// HoldsNoFiles is set where not reading the volume leaves no doubt about the host.
	HoldsNoFiles bool
	// Problem says why it cannot be read, or, for ext and XFS, why a part of it cannot.
	Problem error
}

// Recognises reports whether a raw file starts with a partition table or a known signature.
func Recognises(device disk.Device) bool {
	found, _ := probe(device)
	return found.kind != "" || HasTable(device)
}

// Find lists the volumes of all the disks of a case, since a volume group may span several.
func Find(disks []Disk) []Volume {
	var regions []region
	for i, d := range disks {
		regions = append(regions, divide(i, d)...)
	}
	openMirrors(regions)
	regions = assembleLVM(regions)
	slices.SortStableFunc(regions, func(a, b region) int { return cmp.Compare(a.diskIndex, b.diskIndex) })
	volumes := make([]Volume, len(regions))
	for i, r := range regions {
		volumes[i] = r.describe()
	}
	renameRepeats(volumes)
	return volumes
}

// region is a volume, with what is needed to look inside it.
type region struct {
	Volume
	content content
	role    role
	// diskIndex tells apart disks of one name.
	diskIndex int
	// start is where it lies on its disk, and sectorSize is the unit that names count in.
	start, sectorSize int64
	// present is how many of its bytes the disk holds.
	present int64
	// cut is set for a logical volume that runs past the end of a disk.
	cut error
	// unreadable is why its first sectors could not be read.
	unreadable error
}

// identify looks at what the region holds.
func (r *region) identify() { r.content, r.unreadable = probe(r.Device) }

// isCandidate reports whether nothing has yet been decided about the region.
func (r region) isCandidate() bool { return r.Problem == nil && !r.HoldsNoFiles }

// describe decides what is to be said of a region.
func (r region) describe() Volume {
	v := r.Volume
	v.Type = cmp.Or(r.content.kind, v.Type)
	v.UUID = r.content.uuid
	v.Label = r.content.label
	switch {
	case v.Problem != nil || v.HoldsNoFiles:
	case r.content.isRead():
		v.Problem = cmp.Or(r.cut, r.cutShort())
	case r.content.isSwap(), r.role == efiSystem && v.Type == "vfat":
		v.HoldsNoFiles = true
	case v.Type != "":
		v.Problem = advice(v.Type)
	case r.unreadable != nil:
		v.Problem = fmt.Errorf("its start cannot be read: %w", r.unreadable)
	case HasTable(v.Device):
		v.Problem = fmt.Errorf("%w: it holds a partition table of its own, as a virtual machine's disk does; copy it to a file and name that", disk.ErrLimit)
	case r.role == biosBoot:
		v.Type = "bios_boot"
		v.HoldsNoFiles = true
	case r.role == reserved:
		v.HoldsNoFiles = true
	case v.Unlisted:
		v.Type = "unallocated"
		v.HoldsNoFiles = true
	case isBlank(v.Device):
		v.Type = "empty"
		v.HoldsNoFiles = true
	default:
		v.Problem = errors.New("it holds no known file system, so it may be encrypted, wiped or damaged; if it can be mounted read-only, name the mounted folder")
	}
	return v
}

// cutShort says how much of a file system is not there.
func (r region) cutShort() error {
	size := cmp.Or(r.content.size, r.Size())
	if r.present >= size {
		return nil
	}
	return fmt.Errorf("it is cut short: only %d of its %d bytes are there; acquire the whole disk again", r.present, size)
}

// renameRepeats numbers volumes that share a name, as those of two groups of one name do.
func renameRepeats(volumes []Volume) {
	seen := map[[2]string]int{}
	for i, v := range volumes {
		key := [2]string{v.Disk, v.Name}
		seen[key]++
		if seen[key] > 1 && v.Name != "" {
			volumes[i].Name = fmt.Sprintf("%s~%d", v.Name, seen[key])
		}
	}
}
