package archive

import (
	"encoding/binary"
	"hash/crc32"
	"math/bits"
)

// The limits of DEFLATE's copies, from RFC 1951. It allows three bytes, which rarely pay.
const (
	shortestCopy = 4
	longestCopy  = 257
	farthestCopy = 32 << 10

	endOfBlock = 256
	hashBits   = 13
)

// compress makes a gzip file of one block with DEFLATE's fixed codes. It is not the library's because
// the shell shows these bytes and their size, which must stay the same when Go's compressor changes.
func compress(text []byte) []byte {
	w := bitWriter{out: []byte{0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3}}
	w.write(0b011, 3) // the last block, with fixed codes
	// seen holds, one higher, where four bytes of each hash last began.
	var seen [1 << hashBits]int
	for at := 0; at < len(text); {
		length, from := 0, -1
		if at+shortestCopy <= len(text) {
			hash := binary.LittleEndian.Uint32(text[at:]) * 0x9e3779b1 >> (32 - hashBits)
			from, seen[hash] = seen[hash]-1, at+1
		}
		if from >= 0 && at-from <= farthestCopy {
			for length < longestCopy && at+length < len(text) && text[from+length] == text[at+length] {
				length++
			}
		}
		if length < shortestCopy {
			w.symbol(int(text[at]))
			at++
			continue
		}
		w.copy(length, at-from)
		at += length
	}
	w.symbol(endOfBlock)
	w.write(0, 7) // fills the last byte
	out := binary.LittleEndian.AppendUint32(w.out, crc32.ChecksumIEEE(text))
	return binary.LittleEndian.AppendUint32(out, uint32(len(text)))
}

type bitWriter struct {
	out            []byte
	pending, count int
}

func (w *bitWriter) write(value, width int) {
	w.pending |= value << w.count
	for w.count += width; w.count >= 8; w.count -= 8 {
		w.out = append(w.out, byte(w.pending))
		w.pending >>= 8
	}
}

// code writes a Huffman code, which unlike a number starts with its highest bit.
func (w *bitWriter) code(code, width int) {
	w.write(int(bits.Reverse16(uint16(code))>>(16-width)), width)
}

func (w *bitWriter) symbol(symbol int) {
	switch {
	case symbol < 144:
		w.code(0x30+symbol, 8)
	case symbol < 256:
		w.code(0x190+symbol-144, 9)
	case symbol < 280:
		w.code(symbol-256, 7)
	default:
		w.code(0xc0+symbol-280, 8)
	}
}

// copy writes a length and a distance. Each is a code for its highest bits, and then the rest.
func (w *bitWriter) copy(length, distance int) {
	length -= 3
	extra := max(bits.Len(uint(length))-3, 0)
	w.symbol(endOfBlock + 1 + 4*extra + length>>extra)
	w.write(length&(1<<extra-1), extra)

	distance--
	extra = max(bits.Len(uint(distance))-2, 0)
	w.code(2*extra+distance>>extra, 5)
	w.write(distance&(1<<extra-1), extra)
}
