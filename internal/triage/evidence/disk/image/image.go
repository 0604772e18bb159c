// Package image reads the disk inside a container such as E01 or qcow2, in place.
//
// Bytes that an image should hold and does not are an error to read, and never zeros.
package image

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

const (
	sector = 512
	mib    = 1 << 20
	// maxChain is the most images that may rest on one another.
	maxChain = 64
	// maxFiles is the most files that one image may ask for.
	maxFiles = 32768
	// maxChunk is the most that is decompressed as one piece.
	maxChunk = 16 * mib
	// maxProblems is how many are spelled out.
	maxProblems = 8
)

const (
	formatRaw   = "raw"
	formatSplit = "split raw"
	formatE01   = "E01"
	formatQcow2 = "qcow2"
	formatVMDK  = "VMDK"
	formatVHD   = "VHD"
	formatVHDX  = "VHDX"
)

var (
	le = binary.LittleEndian
	be = binary.BigEndian

	errHeader    = errors.New("its header is damaged")
	errTable     = errors.New("a table of the image is damaged")
	errTooLarge  = fmt.Errorf("%w: it claims to hold 1 PiB or more", disk.ErrLimit)
	errManyFiles = fmt.Errorf("%w: the image is in more than %d files", disk.ErrLimit, maxFiles)
)

// Siblings opens another file of the image's own folder by its base name. It returns fs.ErrNotExist
// if there is none. It is called only while Open runs.
type Siblings func(name string) (disk.Device, error)

// Image is the disk that a container holds.
type Image struct {
	disk.Device
	// Format is what Format says of it, or "raw".
	Format string
	// Problem is what is known to be missing. A read may still find other damage.
	Problem error
	// Notes are facts for the report that leave the disk whole.
	Notes []string
}

// Format names the container that a file is the entry point of. It returns "" for any other file,
// which includes a plain raw disk and all that Unreadable names.
func Format(name string, file disk.Device) string {
	format, err := identify(name, file)
	switch {
	case err != nil:
		return ""
	case format == "" && isFirstPiece(name) && volume.Recognises(file):
		return formatSplit
	}
	return format
}

// Unreadable names a container that is recognised and not read, with what to do. Otherwise it returns nil.
func Unreadable(name string, file disk.Device) error {
	_, err := identify(name, file)
	return err
}

// Open reads a container. It returns a plain raw disk as it is.
func Open(name string, file disk.Device, siblings Siblings) (*Image, error) {
	o := &opener{siblings: siblings, cache: newCache(), scanLeft: maxScan, salvageLeft: maxSalvage}
	name = baseName(name)
	plain := formatRaw
	if isFirstPiece(name) && Format(name, file) != "" {
		file = o.joinPieces(name, file)
		plain = formatSplit
	}
	content, format, err := o.open(name, file)
	if err != nil {
		return nil, err
	}
	if format == "" {
		format = plain
	}
	return &Image{Device: content, Format: format, Problem: o.problem(), Notes: o.notes}, nil
}

// opener holds what the files of one image share.
type opener struct {
	siblings Siblings
	cache    *cache
	// chain names the images that are being opened, each resting on the next.
	chain    []string
	files    int
	problems []error
	notes    []string
	// scanLeft and salvageLeft are what remains of maxScan and maxSalvage.
	scanLeft, salvageLeft int64
}

// open returns the disk in a file, and its format. That is "" for a raw one.
func (o *opener) open(name string, file disk.Device) (disk.Device, string, error) {
	format, err := identify(name, file)
	if err != nil {
		return nil, "", err
	}
	o.chain = append(o.chain, name)
	content := file
	switch format {
	case formatE01:
		content, err = o.openE01(name, file)
	case formatQcow2:
		content, err = o.openQcow2(name, file)
	case formatVMDK:
		content, err = o.openVMDK(name, file)
	case formatVHD:
		content, err = o.openVHD(name, file)
	case formatVHDX:
		content, err = o.openVHDX(name, file)
	}
	if err != nil {
		return nil, "", fmt.Errorf("the %s image cannot be opened: %w", format, err)
	}
	return content, format, nil
}

// baseName drops the folders of a Unix or a Windows path.
func baseName(path string) string { return path[strings.LastIndexAny(path, `/\`)+1:] }

// sibling opens a file that the image names. Whatever the path, only the image's own folder is looked in.
func (o *opener) sibling(path string) (disk.Device, error) {
	name := baseName(path)
	o.files++
	if o.files > maxFiles {
		return nil, errManyFiles
	}
	isName := name != "" && name != "." && name != ".." && !strings.Contains(name, "\x00")
	if !isName || o.siblings == nil {
		return nil, fs.ErrNotExist
	}
	return o.siblings(name)
}

// absent explains why a file that the image needs cannot be used.
func absent(role, path string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("the %s %.200q is missing; put it in the image's folder", role, baseName(path))
	}
	return fmt.Errorf("the %s %.200q cannot be used: %w", role, baseName(path), err)
}

// parent returns the disk that shows through where an image holds nothing. If there is none to be
// had, that is a problem, and every read of it fails.
func (o *opener) parent(path string, size int64, open func(name string, file disk.Device) (disk.Device, error)) disk.Device {
	content, err := o.openParent(baseName(path), open)
	if err != nil {
		return o.missing(size, absent("backing file", path, err))
	}
	o.note("It holds changes to %q, which was read with it.", baseName(path))
	// An image may be made larger than its parent.
	return device.Join([]disk.Device{content, device.Zeros(max(size-content.Size(), 0))})
}

func (o *opener) openParent(name string, open func(string, disk.Device) (disk.Device, error)) (disk.Device, error) {
	if slices.Contains(o.chain, name) {
		return nil, errors.New("the chain of backing files leads back to that name")
	}
	if len(o.chain) >= maxChain {
		return nil, fmt.Errorf("%w: the chain of backing files is longer than %d", disk.ErrLimit, maxChain)
	}
	file, err := o.sibling(name)
	if err != nil {
		return nil, err
	}
	return open(name, file)
}

func (o *opener) report(problem error) { o.problems = append(o.problems, problem) }

// missing reports a problem, and returns a device whose reads fail with it.
func (o *opener) missing(size int64, problem error) disk.Device {
	o.report(problem)
	return device.Missing(size, problem)
}

func (o *opener) reportCut(name string) {
	o.report(fmt.Errorf("%w: %q lacks data that its tables list; copy it again", device.ErrCutShort, name))
}

func (o *opener) note(format string, args ...any) {
	o.notes = append(o.notes, fmt.Sprintf(format, args...))
}

// problem returns all the problems as one line.
func (o *opener) problem() error {
	if len(o.problems) == 0 {
		return nil
	}
	all := o.problems[0]
	for _, next := range o.problems[1:min(len(o.problems), maxProblems)] {
		all = fmt.Errorf("%w; %w", all, next)
	}
	if more := len(o.problems) - maxProblems; more > 0 {
		all = fmt.Errorf("%w; and %d more", all, more)
	}
	return all
}
