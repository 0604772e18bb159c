package evidence

import (
	"fmt"
	"iter"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
)

// Read yields every file that has been read so far, containers first, with its hash at that time.
func (s *Set) Read() iter.Seq2[*File, string] {
	return func(yield func(*File, string) bool) {
		lists := [][]*File{s.Containers}
		for _, host := range s.Hosts {
			lists = append(lists, host.files)
		}
		for _, files := range lists {
			for _, file := range files {
				if digest := file.digest.Load(); digest != nil && !yield(file, *digest) {
					return
				}
			}
		}
	}
}

// Images lists the files that the disk images are made of. Reading what they hold does not hash them.
func (s *Set) Images() []*File {
	return slices.DeleteFunc(slices.Clone(s.Containers), func(file *File) bool { return !file.ofImage })
}

// IsHashed reports whether the file's hash is in the manifest.
func (f *File) IsHashed() bool { return f.digest.Load() != nil }

// Recheck hashes again what was read from the analyst's disk, and describes each difference. An archive
// stands for the files in it. An image is too large to hash again, so its size and times stand for it.
func (s *Set) Recheck() (changes []string) {
	files := s.Images()
	for file := range s.Read() {
		if !file.ofImage {
			files = append(files, file)
		}
	}
	files = slices.DeleteFunc(files, func(file *File) bool { return file.outermost != nil })
	changes = make([]string, len(files))
	sideBySide(files, func(i int, file *File) { changes[i] = file.change() })
	if s.ctx.Err() != nil {
		return []string{"the evidence was not all checked again, since the analysis was stopped"}
	}
	return slices.DeleteFunc(changes, func(change string) bool { return change == "" })
}

// change is empty if the file is as it was.
func (f *File) change() string {
	same, err := f.isUnchanged()
	switch {
	case err != nil:
		return fmt.Sprintf("%s: %v", f.Path, err)
	case !same:
		return f.Path + " changed while it was being examined"
	}
	return ""
}

func (f *File) isUnchanged() (bool, error) {
	if f.ofImage {
		return f.isAsListed(), nil
	}
	after, err := f.hash()
	return after == *f.digest.Load(), err
}

// HashAhead hashes some files side by side, so that their first use need not. That use meets any error again.
func HashAhead(files []*File) {
	sideBySide(files, func(_ int, file *File) { _, _ = file.SHA256() })
}

func sideBySide(files []*File, each func(int, *File)) {
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i, file := range files {
		group.Go(func() error {
			each(i, file)
			return nil
		})
	}
	_ = group.Wait()
}

func (f *File) isAsListed() bool {
	listed := f.content.(*onDisk)
	place, now := *listed, &File{set: &Set{}}
	if describe(&place, now) != nil {
		return false
	}
	sameTimes := now.Modified.Equal(f.Modified) && now.Changed.Equal(f.Changed)
	return place.inode == listed.inode && now.Size == f.Size && sameTimes
}
