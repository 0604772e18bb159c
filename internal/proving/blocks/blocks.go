// Package blocks keeps many texts compressed, and gives back any one without decompressing the rest.
package blocks

import (
	"slices"
	"sync"
	"unsafe"

	"github.com/pierrec/lz4/v4"
)

// Short texts share a block of up to this size, since alone they would hardly shrink. A longer text has its own.
const sharedBlockBytes = 4 << 10

// Store holds texts end to end. It is immutable, and has nothing for the garbage collector to follow.
// The codec is LZ4, which decompresses two to four times as fast as those that compress better.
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
	store      Store
	length     uint32
	pending    []byte
	compressor lz4.Compressor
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
	w.compress(unsafe.Slice(unsafe.StringData(text), len(text))) //nolint:gosec // only read
	return w.length
}

func (w *Writer) flush() {
	if len(w.pending) > 0 {
		w.compress(w.pending)
		w.pending = w.pending[:0]
	}
}

func (w *Writer) compress(text []byte) {
	start, room := len(w.store.compressed), lz4.CompressBlockBound(len(text))
	compressed := slices.Grow(w.store.compressed, room)
	size, err := w.compressor.CompressBlock(text, compressed[start:start+room])
	if err != nil {
		panic(err) // it has the room that it asked for
	}
	w.length += uint32(len(text))
	w.store.compressed = compressed[:start+size]
	w.store.blocks = append(w.store.blocks, block{w.length, uint32(len(w.store.compressed))})
}

// Finish gives the store. The writer must not be used again.
func (w *Writer) Finish() *Store {
	w.flush()
	finished := &Store{slices.Clone(w.store.compressed), slices.Clone(w.store.blocks)}
	w.store, w.length = Store{compressed: w.store.compressed[:0], blocks: w.store.blocks[:0]}, 0
	writers.Put(w)
	return finished
}
