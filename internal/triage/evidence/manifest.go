package evidence

import (
	"fmt"
	"iter"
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

// HashImages hashes the files that disk images are made of, for the manifest. Reading an image does not wait for
// this, so that it can run beside the work.
func (s *Set) HashImages() {
	for _, file := range s.Containers {
		if file.ofImage {
			_, _ = file.SHA256() // what cannot be read is met, and reported, by whatever needs those bytes
		}
	}
}

// Recheck hashes again what was read from the analyst's disk, and describes each difference. An archive
// stands for the files in it. An image is too large to hash twice, so its size and times stand for it.
func (s *Set) Recheck() (changes []string) {
	for file, before := range s.Read() {
		if file.outermost != nil {
			continue
		}
		if file.ofImage {
			if !file.isAsListed() {
				changes = append(changes, file.Path+" changed while it was being examined")
			}
			continue
		}
		if after, err := file.hash(); s.ctx.Err() != nil {
			return append(changes, "the evidence was not all checked again, since the run was interrupted")
		} else if err != nil {
			changes = append(changes, fmt.Sprintf("%s: %v", file.Path, err))
		} else if after != before {
			changes = append(changes, file.Path+" changed while it was being examined")
		}
	}
	return changes
}

func (f *File) isAsListed() bool {
	place := *f.content.(*onDisk)
	now := &File{set: &Set{}}
	err := describe(&place, now)
	return err == nil && place.inode == f.content.(*onDisk).inode && now.Size == f.Size && now.Modified.Equal(f.Modified) && now.Changed.Equal(f.Changed)
}
