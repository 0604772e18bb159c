package evidence

import (
	"cmp"
	"fmt"
	"io"
	"path"
	"sync"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/ext4"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/xfs"
)

// Volume is a part of a disk image: a partition, a logical volume, or space that belongs to none.
type Volume struct {
	// Path is that of the image, followed by the volume's name if it has one.
	Path  string
	Image *File
	// Type is what it holds, as blkid spells it.
	Type string
	// MountedAt is its place on the host that it is part of, if any.
	MountedAt string
	// Entries counts the files and folders that were found in it.
	Entries int
	// Unreplayed is set if its journal may hold changes that were not read.
	Unreplayed bool
	// Problem says why it was not read, in whole or in part. Without one, a volume with no entries holds no files.
	Problem error

	found  volume.Volume
	format string
	info   disk.Info
	// files have the paths that they have within it, until it is placed.
	files []*File
}

var fileSystems = map[string]func(disk.Device) (disk.FileSystem, error){"ext2": ext4.Open, "ext3": ext4.Open, "ext4": ext4.Open, "xfs": xfs.Open}

// readImages lists the files in some images. They are taken together, since a host may span several disks.
func (s *Set) readImages(images []*diskImage) ([]*File, error) {
	disks := make([]volume.Disk, len(images))
	byName := map[string]*diskImage{}
	for i, found := range images {
		disks[i] = volume.Disk{Name: found.file.Path, Device: found.Device}
		byName[found.file.Path] = found
		for _, note := range found.Notes {
			s.notes = append(s.notes, found.file.Path+": "+note)
		}
	}
	var volumes []*Volume
	err := s.Contain("finding the volumes of the disk images", func() error {
		for _, found := range volume.Find(disks) {
			on := byName[found.Disk]
			volumes = append(volumes, &Volume{Path: path.Join(found.Disk, found.Name), Image: on.file, Type: found.Type, Problem: found.Problem, found: found, format: on.Format})
		}
		return nil
	})
	for _, found := range images {
		found.file.Problem = cmp.Or(found.file.Problem, err)
	}
	for _, v := range volumes {
		if err := s.readVolume(v); err != nil {
			return nil, err
		}
	}
	s.Volumes = append(s.Volumes, volumes...)
	return s.assemble(volumes)
}

// readVolume returns only the errors that end the case.
func (s *Set) readVolume(v *Volume) error {
	open := fileSystems[v.Type]
	if open == nil || v.found.Device == nil {
		return nil
	}
	err := s.Contain("listing "+v.Path, func() error {
		system, err := open(v.found.Device)
		if err != nil {
			return err
		}
		v.info = system.Info()
		v.Unreplayed = v.info.Unreplayed
		return system.Walk(s.ctx, func(entry disk.Entry) error {
			v.files = append(v.files, s.fileOf(v.Image, entry))
			return s.countListed(entry.Path)
		})
	})
	if s.endsTheCase(err) {
		return fmt.Errorf("evidence %s: %w", v.Path, err)
	}
	v.Entries = len(v.files)
	v.Problem = cmp.Or(v.Problem, err)
	return nil
}

func (s *Set) fileOf(image *File, entry disk.Entry) *File {
	file := &File{
		Stat: Stat{
			Path: entry.Path, Mode: entry.Mode, UID: entry.UID, GID: entry.GID, Size: entry.Size, Link: entry.Link,
			Modified: known(entry.Modified), Accessed: known(entry.Accessed), Changed: known(entry.Changed), Born: known(entry.Born),
		},
		Capability: entry.Capability, Problem: entry.Problem, set: s, outermost: cmp.Or(image.outermost, image),
	}
	if entry.Open == nil {
		return file
	}
	if isMostlyHoles(entry.Size, entry.Allocated) {
		if err := s.countHoles(entry.Size); err != nil {
			file.Problem = err
			return file
		}
	}
	file.content = &inVolume{file: file, reopen: entry.Open}
	return file
}

// inVolume is the content of a file in a disk image.
type inVolume struct {
	file   *File
	reopen func() (disk.Device, error)

	once    sync.Once
	refused error
}

func (i *inVolume) open() (io.ReadCloser, error) {
	// Any number of files can claim the same blocks.
	i.once.Do(func() { i.refused = i.file.set.copies.spend(i.file.Size) })
	if i.refused != nil {
		return nil, i.refused
	}
	content := panicGuard{file: i.file}
	err := i.file.set.Contain(content.task(), func() (err error) {
		content.Device, err = i.reopen()
		return err
	})
	if err != nil {
		return nil, err
	}
	return &Random{io.NewSectionReader(content, 0, content.Size()), io.NopCloser(nil)}, nil
}

// panicGuard keeps a fault in any layer of an image to the one file.
type panicGuard struct {
	disk.Device
	file *File
}

func (c panicGuard) task() string { return "reading " + c.file.Path }

func (c panicGuard) ReadAt(p []byte, offset int64) (n int, err error) {
	err = c.file.set.Contain(c.task(), func() error {
		n, err = c.Device.ReadAt(p, offset)
		return err
	})
	return n, err
}
