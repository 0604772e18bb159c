package blocks

import (
	"sort"
	"sync"
	"unsafe"

	"github.com/pierrec/lz4/v4"
)

// Reader keeps the blocks that it has decompressed, so it should not be kept for long. It is safe for concurrent use.
type Reader struct {
	store *Store

	mu sync.Mutex
	// texts has an empty entry for a block that has only been lent.
	texts map[int]string
}

// NewReader gives a reader that has decompressed nothing yet.
func (s *Store) NewReader() *Reader { return &Reader{store: s, texts: map[int]string{}} }

// Text gives a text that was added, by where it starts and ends.
func (r *Reader) Text(start, end uint32) string {
	if start == end {
		return ""
	}
	i := r.store.blockAt(start)
	return r.store.cut(i, r.kept(i), start, end)
}

var scratches = sync.Pool{New: func() any { return new([]byte) }}

// Lend is Text for a caller that keeps no part of the text once use has returned. It needs no new
// memory, which would cost about as much as decompressing does.
func (r *Reader) Lend(start, end uint32, use func(text string)) {
	i := r.store.blockAt(start)
	if start == end || r.wasAskedFor(i) {
		use(r.Text(start, end))
		return
	}
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = r.store.decompress(i, *scratch)
	use(r.store.cut(i, asString(*scratch), start, end))
}

// wasAskedFor is false only the first time. A block that is wanted again is worth keeping.
func (r *Reader) wasAskedFor(i int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	text, asked := r.texts[i]
	r.texts[i] = text
	return asked
}

func (r *Reader) kept(i int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.texts[i] == "" {
		r.texts[i] = asString(r.store.decompress(i, nil))
	}
	return r.texts[i]
}

func (s *Store) blockAt(position uint32) int {
	return sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].textEnd > position })
}

func (s *Store) before(i int) block {
	if i == 0 {
		return block{}
	}
	return s.blocks[i-1]
}

func (s *Store) cut(i int, blockText string, start, end uint32) string {
	offset := s.before(i).textEnd
	return blockText[start-offset : end-offset]
}

// decompress uses the buffer if it is large enough.
func (s *Store) decompress(i int, buffer []byte) []byte {
	before, this := s.before(i), s.blocks[i]
	size := int(this.textEnd - before.textEnd)
	if cap(buffer) < size {
		buffer = make([]byte, size)
	}
	if _, err := lz4.UncompressBlock(s.compressed[before.compressedEnd:this.compressedEnd], buffer[:size]); err != nil {
		panic(err) // this process compressed it
	}
	return buffer[:size]
}

func asString(bytes []byte) string {
	return unsafe.String(unsafe.SliceData(bytes), len(bytes)) //nolint:gosec // nothing changes them while it is in use
}
