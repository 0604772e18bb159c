// Package blocks keeps many texts compressed, and gives back any one without decompressing the rest.
package blocks

import (
	"slices"
	"sort"
	"strings"
	"sync"
	"unsafe"

	"github.com/minio/minlz"
)

const (
	// Short texts share a block of about this size, since alone they would hardly shrink.
	sharedBlockBytes = 4 << 10
	maxBlockBytes    = 4 << 20
)

// Store holds texts end to end. It is immutable, and has nothing for the garbage collector to follow.
type Store struct {
	compressed []byte
	blocks     []block
}

// block says where a block ends, in the texts and in the compressed bytes.
type block struct{ textEnd, compressedEnd uint32 }

// Bytes counts the memory that the store holds.
func (s *Store) Bytes() int { return cap(s.compressed) + cap(s.blocks)*int(unsafe.Sizeof(block{})) }

// Writer builds a Store of at most 4 GiB of text.
type Writer struct {
	store   Store
	length  uint32
	pending []byte
	scratch []byte
}

var writers = sync.Pool{New: func() any { return new(Writer) }}

// NewWriter gives an empty writer.
func NewWriter() *Writer { return writers.Get().(*Writer) }

// Add appends a text, and gives the position at which it ends.
func (w *Writer) Add(text string) (end uint32) {
	if len(w.pending)+len(text) > sharedBlockBytes {
		w.flush()
	}
	if len(text) <= sharedBlockBytes {
		w.pending = append(w.pending, text...)
		return w.length + uint32(len(w.pending))
	}
	bytes := unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // only read
	for part := range slices.Chunk(bytes, maxBlockBytes) {
		w.compress(part)
	}
	return w.length
}

func (w *Writer) flush() {
	if len(w.pending) > 0 {
		w.compress(w.pending)
		w.pending = w.pending[:0]
	}
}

func (w *Writer) compress(text []byte) {
	var err error
	if w.scratch, err = minlz.Encode(w.scratch[:cap(w.scratch)], text, minlz.LevelFastest); err != nil {
		panic(err) // only a block that is too large fails
	}
	w.length += uint32(len(text))
	w.store.compressed = append(w.store.compressed, w.scratch...)
	w.store.blocks = append(w.store.blocks, block{w.length, uint32(len(w.store.compressed))})
}

// Finish gives the store. The writer must not be used again.
func (w *Writer) Finish() *Store {
	w.flush()
	finished := &Store{slices.Clone(w.store.compressed), slices.Clone(w.store.blocks)}
	w.store, w.length = Store{w.store.compressed[:0], w.store.blocks[:0]}, 0
	writers.Put(w)
	return finished
}

// Reader keeps each block that it has decompressed, so it should not be kept for long. It is safe for concurrent use.
type Reader struct {
	store *Store

	mu    sync.Mutex
	texts map[int]string
}

// NewReader gives a reader that has decompressed nothing yet.
func (s *Store) NewReader() *Reader { return &Reader{store: s, texts: map[int]string{}} }

// Text gives what lies between two positions.
func (r *Reader) Text(start, end uint32) string {
	if start == end {
		return ""
	}
	blocks := r.store.blocks
	parts := make([]string, 0, 1)
	for i := sort.Search(len(blocks), func(i int) bool { return blocks[i].textEnd > start }); start < end; i++ {
		text := r.decompress(i)
		textStart := blocks[i].textEnd - uint32(len(text))
		stop := min(end, blocks[i].textEnd)
		parts = append(parts, text[start-textStart:stop-textStart])
		start = stop
	}
	return strings.Join(parts, "")
}

func (r *Reader) decompress(i int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text, done := r.texts[i]; done {
		return text
	}
	var previous block
	if i > 0 {
		previous = r.store.blocks[i-1]
	}
	bytes, err := minlz.Decode(nil, r.store.compressed[previous.compressedEnd:r.store.blocks[i].compressedEnd])
	if err != nil {
		panic(err) // this process compressed it
	}
	r.texts[i] = unsafe.String(unsafe.SliceData(bytes), len(bytes)) //nolint:gosec // nothing else has the bytes
	return r.texts[i]
}
