package evidence

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"path"
	"regexp"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/image"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

var memoryName = regexp.MustCompile(`(?i)\.(lime|mem|vmem|dmp)$`)

var errPackedImage = errors.New("it is a compressed disk image, which cannot be read in place; unpack it first")

// diskImage is an image that has been opened.
type diskImage struct {
	file *File
	*image.Image
	// parts are the other files that it is made of.
	parts []*File
}

// imageFinder opens the disk images among some loose files.
type imageFinder struct {
	set    *Set
	byPath map[string]*File
}

// openImages returns the images, and every file that belongs to one, read or not.
func (s *Set) openImages(files []*File) (images []*diskImage, taken map[*File]bool) {
	finder := imageFinder{set: s, byPath: make(map[string]*File, len(files))}
	for _, file := range files {
		finder.byPath[file.Path] = file
	}
	problems := map[*File]error{}
	for _, file := range files {
		var found *diskImage
		err := s.Contain("opening "+file.Path, func() (err error) {
			found, err = finder.open(file)
			return err
		})
		if err != nil {
			problems[file] = err
		} else if found != nil {
			problems[file] = found.Problem
			images = append(images, found)
		}
	}
	images = dropParts(images, problems)
	taken = map[*File]bool{}
	for file, problem := range problems {
		taken[file] = true
		file.Problem = cmp.Or(file.Problem, problem)
	}
	return images, taken
}

// dropParts leaves the images that no other is made of. An extent or a backing file looks like an image of its own,
// or like a broken one, so it loses its problem, but only to an image that will be read.
func dropParts(images []*diskImage, problems map[*File]error) (whole []*diskImage) {
	isPart := map[*File]bool{}
	for _, found := range images {
		for _, part := range found.parts {
			isPart[part] = true
		}
	}
	for _, found := range images {
		if isPart[found.file] {
			problems[found.file] = errors.New("it is named as a part of itself")
		} else {
			whole = append(whole, found)
		}
	}
	for _, found := range whole {
		for _, part := range found.parts {
			problems[part] = nil
		}
	}
	return whole
}

// open returns nothing for a file that is no image.
func (f *imageFinder) open(file *File) (found *diskImage, err error) {
	if memoryName.MatchString(file.Name()) {
		return nil, nil
	}
	device, closer, inPlace := file.peekDevice()
	if device == nil {
		return nil, nil
	}
	defer func() {
		if found == nil {
			_ = closer.Close()
		} else {
			f.set.closeLater(closer)
		}
	}()
	if isArchive(device) {
		return nil, nil
	}
	if image.Format(file.Name(), device) == "" {
		if err := image.Unreadable(file.Name(), device); err != nil || !volume.Recognises(device) {
			return nil, err
		}
	}
	if !inPlace {
		return nil, errPackedImage
	}
	opened := &diskImage{file: file}
	if opened.Image, err = image.Open(file.Name(), device, f.siblingsOf(opened)); err != nil {
		return nil, err
	}
	return opened, nil
}

// isArchive keeps the signature of a disk within an archive from passing for the archive's own.
func isArchive(device disk.Device) bool {
	head := make([]byte, blockSize)
	n, _ := device.ReadAt(head, 0)
	return isTar(head[:n]) || bytes.HasPrefix(head, []byte(zipMagic))
}

// siblingsOf can only give what was listed as evidence, whatever an image names.
func (f *imageFinder) siblingsOf(found *diskImage) image.Siblings {
	return func(name string) (disk.Device, error) {
		file := f.byPath[path.Join(path.Dir(found.file.Path), name)]
		if file == nil {
			var err error
			if file, err = f.set.adopt(found.file, name); err != nil {
				return nil, err
			}
		}
		device, closer, inPlace := file.peekDevice()
		if device == nil {
			return nil, errors.New("it cannot be opened")
		}
		f.set.closeLater(closer)
		if !inPlace {
			return nil, errPackedImage
		}
		found.parts = append(found.parts, file)
		return device, nil
	}
}

// adopt lists a file that lies beside an image that the analyst named by itself, such as its second segment.
func (s *Set) adopt(named *File, name string) (*File, error) {
	place, onAnalystsDisk := named.content.(*onDisk)
	if !onAnalystsDisk || !isNamedAfter(name, place.relative) {
		return nil, fs.ErrNotExist
	}
	beside := &onDisk{view: place.view, relative: name}
	file := &File{Stat: Stat{Path: path.Join(path.Dir(named.Path), name)}, set: s, content: beside}
	if err := describe(beside, file); err != nil {
		return nil, cause(err)
	}
	if file.Mode&fs.ModeSymlink != 0 {
		return nil, errors.New(name + ", beside it, is a link, which could lead outside the evidence")
	} else if !file.Mode.IsRegular() {
		return nil, fs.ErrNotExist
	}
	s.grow(file.Size)
	s.adopted = append(s.adopted, file)
	return file, nil
}

// isNamedAfter keeps an image from claiming its neighbours, which the analyst did not name.
func isNamedAfter(part, first string) bool {
	if strings.ContainsAny(part+first, `/\`) {
		return false
	}
	stem := strings.TrimSuffix(first, path.Ext(first))
	if stem == first { // as split names them: diskaa, diskab
		return len(part) == len(first) && len(first) > 2 && part[:len(part)-2] == first[:len(first)-2]
	}
	return strings.HasPrefix(part, stem+".") || strings.HasPrefix(part, stem+"-")
}

// packedHead is enough of a compressed file to tell whether it is a disk.
const packedHead = 132 << 10

// peekDevice gives a file's bytes without hashing them. Of one that can only be read in order, it gives the start.
func (f *File) peekDevice() (_ disk.Device, _ io.Closer, inPlace bool) {
	content := f.content
	if member, ok := content.(zipMember); ok {
		content = member.inPlaceIfStored()
	}
	stored, err := content.open()
	if err != nil {
		return nil, nil, false
	}
	decoded, err := f.decode(stored)
	if err != nil {
		return nil, nil, false
	}
	if direct, ok := decoded.(io.ReaderAt); ok {
		return io.NewSectionReader(direct, 0, f.Size), decoded, true
	}
	head, _ := io.ReadAll(io.LimitReader(decoded, packedHead)) // an error is met again by whoever reads the file
	size := int64(len(head))
	if size == packedHead {
		size = maxSparseSize
	}
	return io.NewSectionReader(bytes.NewReader(head), 0, size), decoded, false
}
