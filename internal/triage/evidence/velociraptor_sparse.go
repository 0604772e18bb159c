package evidence

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
)

// maxIndexSize is room for some 200,000 ranges.
const maxIndexSize = 16 << 20

// maxRestoredSize holds a lastlog with a slot for uid 3,000,000. The holes have to be hashed.
const maxRestoredSize = 1 << 30

var errSparse = errors.New("was stored without its holes, which could not be put back; export it from Velociraptor with its sparse files expanded")

// storedRange is a run of a sparse file. Velociraptor stores the runs end to end, and lists them in NAME.idx.
type storedRange struct {
	Start  int64 `json:"original_offset"`
	Stored int64 `json:"file_length"`
	Length int64 `json:"length"`
}

// restoreHoles puts the bytes of sparse files back at their offsets, without which a lastlog names the wrong accounts.
func (t *hostTree) restoreHoles() {
	indexes := map[string]*File{}
	for _, file := range t.files {
		if name, ok := strings.CutSuffix(file.Path, ".idx"); ok {
			indexes[name] = file.File
		}
	}
	used := map[*File]bool{}
	for _, file := range t.files {
		if index := indexes[file.Path]; index != nil && file.Readable() {
			used[index] = file.restoreHoles(index)
		}
	}
	t.release(func(file placed) bool { return used[file.File] })
}

// restoreHoles reports whether the index is one of Velociraptor's.
func (f *File) restoreHoles(index *File) bool {
	var listed struct{ Ranges []storedRange }
	if !strings.Contains(string(peek(index, 32)), `"ranges"`) {
		return false
	}
	err := json.Unmarshal(peek(index, maxIndexSize), &listed)
	size, stored, valid := measure(listed.Ranges)
	switch {
	case err == nil && valid && f.Size == size: // it was expanded already
	case err == nil && valid && f.Size == stored && f.set.copies.spend(size) == nil:
		f.content = withHoles{f.content, listed.Ranges, size}
		f.Size = size
	default:
		f.content = nil
		f.Problem = errSparse
	}
	return true
}

// measure returns the size of a file with its holes and without, if its ranges are in order.
func measure(ranges []storedRange) (size, stored int64, valid bool) {
	for _, r := range ranges {
		inOrder := r.Start >= size && r.Stored >= 0 && r.Stored <= r.Length
		if !inOrder || r.Length > maxRestoredSize-r.Start {
			return 0, 0, false
		}
		size = r.Start + r.Length
		stored += r.Stored
	}
	return size, stored, true
}

type withHoles struct {
	stored content
	ranges []storedRange
	size   int64
}

func (w withHoles) open() (io.ReadCloser, error) {
	stored, err := w.stored.open()
	if err != nil {
		return nil, err
	}
	var runs []io.Reader
	var end int64
	for _, r := range w.ranges {
		runs = append(runs, io.LimitReader(hole{}, r.Start-end), io.LimitReader(stored, r.Stored))
		end = r.Start + r.Stored
	}
	runs = append(runs, io.LimitReader(hole{}, w.size-end))
	return readCloser{io.MultiReader(runs...), stored}, nil
}

type hole struct{}

func (hole) Read(p []byte) (int, error) {
	clear(p)
	return len(p), nil
}
