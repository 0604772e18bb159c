package evidence

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"slices"
)

// settleNames keeps the last entry of each path under that path, as unpacking would. An earlier file that
// holds anything the last one lacks is kept too, under the name that tar --backup=numbered would give it.
func (s *Set) settleNames(members []*File) (kept []*File) {
	last := make(map[string]*File, len(members))
	var earlier []*File
	for _, file := range slices.Backward(members) {
		if later := last[file.Path]; later == nil {
			last[file.Path] = file
			kept = append(kept, file)
		} else if s.layout != FirstLayout && addsTo(file, later) {
			earlier = append(earlier, file)
		}
	}
	numbers := map[string]int{}
	for _, file := range slices.Backward(earlier) {
		name := file.Path
		for last[file.Path] != nil {
			numbers[name]++
			file.Path = fmt.Sprintf("%s.~%d~", name, numbers[name])
		}
		file.ReplacedBy = last[name]
		last[file.Path] = file
		kept = append(kept, file)
	}
	return kept
}

// addsTo reports whether an earlier entry tells anything that the later one of its name does not.
func addsTo(early, late *File) bool {
	if early.Mode&fs.ModeSymlink != 0 {
		return early.Link != late.Link
	}
	return early.Mode.IsRegular() && !isStartOf(early, late)
}

// isStartOf reports whether a file is a copy of another, or of a log that has grown since.
func isStartOf(early, late *File) bool {
	if early.Problem != nil || late.Problem != nil || early.Size > late.Size {
		return false
	}
	if early.Size == 0 {
		return true
	}
	first, err := early.open()
	if err != nil {
		return false
	}
	defer first.Close()
	second, err := late.open()
	if err != nil {
		return false
	}
	defer second.Close()
	a, b := make([]byte, min(early.Size, 64<<10)), make([]byte, min(early.Size, 64<<10))
	for left := early.Size; left > 0; left -= int64(len(a)) {
		a, b = a[:min(left, int64(len(a)))], b[:min(left, int64(len(b)))]
		_, errA := io.ReadFull(first, a)
		_, errB := io.ReadFull(second, b)
		if errA != nil || errB != nil || !bytes.Equal(a, b) {
			return false
		}
	}
	return true
}
