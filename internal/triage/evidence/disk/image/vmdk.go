package image

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

// The format is described in VMware's Virtual Disk Format 5.0.
const (
	maxDescriptor     = 2 * mib
	noParent          = "ffffffff"
	convertDescriptor = "convert the disk with `qemu-img convert -O raw` on its descriptor, and name the result"
)

var (
	descriptorStart = regexp.MustCompile(`(?i)^\x{feff}?\s*# ?Disk Descriptor ?File\s`)
	extentStart     = regexp.MustCompile(`^(RW|RDONLY|NOACCESS)\s`)
	extentLine      = regexp.MustCompile(`^\w+\s+(\d+)\s+(\w+)(?:\s+"(.*)"(?:\s+(\d+))?)?\s*(#.*)?$`)
)

// descriptor is the text that lists a disk's extents.
type descriptor struct {
	// settings has its keys in lower case.
	settings map[string]string
	extents  []extent
	// embedded is set if the text lies within a sparse extent.
	embedded bool
}

type extent struct {
	kind, path  string
	size, start int64
}

func isDescriptor(first []byte) bool { return descriptorStart.Match(first) }

func readDescriptor(file disk.Device) (*descriptor, error) {
	d := &descriptor{settings: map[string]string{}}
	start := int64(0)
	length := file.Size()
	if header, err := device.Read(file, 0, sector); err == nil && isSparseExtent(header) {
		d.embedded = true
		start = device.Scale(le.Uint64(header[28:]), sector)
		length = device.Scale(le.Uint64(header[36:]), sector)
	}
	if length > maxDescriptor {
		return nil, fmt.Errorf("%w: its descriptor is larger than %d MiB", disk.ErrLimit, maxDescriptor/mib)
	}
	text, err := device.Read(file, start, length)
	if err != nil {
		return nil, err
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	for line := range strings.Lines(string(text)) {
		if err := d.addLine(strings.TrimSpace(line)); err != nil {
			return nil, err
		}
	}
	return d, nil
}

func (d *descriptor) addLine(line string) error {
	if !extentStart.MatchString(line) {
		if key, value, ok := strings.Cut(line, "="); ok {
			d.settings[strings.ToLower(strings.TrimSpace(key))] = strings.Trim(value, " \t\"")
		}
		return nil
	}
	fields := extentLine.FindStringSubmatch(line)
	if fields == nil {
		return fmt.Errorf("its descriptor has a line that cannot be understood: %.100q", line)
	}
	if len(d.extents) == maxFiles {
		return errManyFiles
	}
	d.extents = append(d.extents, extent{strings.ToUpper(fields[2]), fields[3], sectorsToBytes(fields[1]), sectorsToBytes(fields[4])})
	return nil
}

// sectorsToBytes gives 0 for no digits, and device.MaxSize for too many.
func sectorsToBytes(digits string) int64 {
	n, _ := strconv.ParseUint(digits, 10, 64)
	return device.Scale(n, sector)
}

func refuseVMDK(file disk.Device) error {
	d, _ := readDescriptor(file)
	switch {
	case d == nil:
		// Open says what is wrong with it.
		return nil
	case d.settings["encryption.keysafe"] != "":
		return notRead("an encrypted VMDK", "decrypt it in VMware and name the result")
	case d.embedded && len(d.extents) == 0:
		return errors.New("it is one extent of a VMDK; put it in one folder with its descriptor, the small .vmdk file, and name the folder")
	}
	for _, e := range d.extents {
		switch e.kind {
		case "FLAT", "VMFS", "SPARSE", "ZERO":
		default:
			return notRead(fmt.Sprintf("a VMDK with an extent of the type %.20s", e.kind), convertWithQemu)
		}
	}
	return nil
}

func (o *opener) openVMDK(name string, file disk.Device) (disk.Device, error) {
	d, err := readDescriptor(file)
	if err != nil {
		return nil, err
	}
	if len(d.extents) == 0 {
		return nil, errors.New("its descriptor lists no extent")
	}
	var size int64
	for _, e := range d.extents {
		size += e.size
		if size >= device.MaxSize {
			return nil, errTooLarge
		}
	}
	parent := o.vmdkParent(d, size)
	if d.embedded && len(d.extents) == 1 {
		// The extent is this file, whatever it was called when it was made.
		return o.openSparse(name, file, device.Slice(parent, 0, size))
	}
	var parts []disk.Device
	var at int64
	for _, e := range d.extents {
		part, err := o.openExtent(e, device.Slice(parent, at, e.size))
		if err != nil {
			part = o.missing(e.size, absent("extent", e.path, err))
		}
		parts = append(parts, part)
		at += e.size
	}
	return device.Join(parts), nil
}

func (o *opener) vmdkParent(child *descriptor, size int64) disk.Device {
	path := child.settings["parentfilenamehint"]
	wanted := child.settings["parentcid"]
	if path == "" && (wanted == "" || sameID(wanted, noParent) || sameID(wanted, "0")) {
		return device.Zeros(size)
	}
	return o.parent(path, size, func(name string, file disk.Device) (disk.Device, error) {
		if Format(name, file) != formatVMDK {
			return nil, errors.New("it is not a VMDK that can be read")
		}
		if d, err := readDescriptor(file); err == nil && !sameID(d.settings["cid"], wanted) {
			return nil, errors.New("it is another disk, or was changed after the snapshot was taken")
		}
		content, _, err := o.open(name, file)
		return content, err
	})
}

// sameID compares two content ids, which are hexadecimal.
func sameID(a, b string) bool {
	return strings.EqualFold(strings.TrimLeft(a, "0"), strings.TrimLeft(b, "0"))
}

func (o *opener) openExtent(e extent, parent disk.Device) (disk.Device, error) {
	if e.kind == "ZERO" {
		return device.Zeros(e.size), nil
	}
	file, err := o.sibling(e.path)
	if err != nil {
		return nil, err
	}
	if e.kind == "SPARSE" {
		return o.openSparse(baseName(e.path), file, parent)
	}
	if e.start+e.size > file.Size() {
		o.reportCut(baseName(e.path))
	}
	return device.Slice(file, e.start, e.size), nil
}
