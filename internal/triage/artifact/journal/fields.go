package journal

import (
	"bytes"
	"errors"
	"io"
	"strconv"
	"strings"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"github.com/ulikunitz/xz/lzma"

	"github.com/postmortem/postmortem/internal/triage/artifact"
)

const (
	xzFlag, lz4Flag, zstdFlag = 1, 2, 4

	cacheBits, cacheBytes = 14, 16 << 20
	// maxLZ4 bounds a block, which unlike a stream can only be expanded whole.
	maxLZ4  = 64 << 20
	cutMark = " [cut at 1 MiB]"
)

// field is a data object, which all the entries that have that name and value share.
type field struct {
	name, value string
	extra       artifact.Field
}

type slot struct {
	offset int64
	field  *field
}

// fields decodes data objects, and remembers those in recent use.
type fields struct {
	*file
	cache  [1 << cacheBits]slot
	cached int
	zstd   *zstd.Decoder
	// work counts the bytes that were decoded or handed out.
	work int64
}

// at returns nil if there is no sound field at the offset.
func (c *fields) at(offset int64) *field {
	place := &c.cache[uint64(offset)*0x9e3779b97f4a7c15>>(64-cacheBits)] // Fibonacci hashing
	if place.offset == offset {
		return place.field
	}
	found := c.decode(offset)
	if found != nil {
		if c.cached += len(found.value); c.cached > cacheBytes {
			clear(c.cache[:])
			c.cached = 0
		}
		*place = slot{offset, found}
	}
	return found
}

func (c *fields) decode(offset int64) *field {
	kind, size := c.header(offset)
	if kind != dataObject {
		return nil
	}
	object := c.bytes(offset, min(size, maxObject))
	if object == nil {
		return nil
	}
	payload, err := c.expand(object[1], object[c.atPayload:])
	c.work += int64(len(object) + len(payload))
	cut := size > maxObject || len(payload) > maxObject
	name, value, ok := strings.Cut(string(payload[:min(len(payload), maxObject)]), "=")
	if err != nil && !cut || !ok || name == "" || len(name) > 64 {
		return nil
	}
	if cut {
		value += cutMark
	}
	return newField(name, value)
}

func newField(name, value string) *field {
	f := &field{name, value, artifact.Field{Name: strings.ToLower(strings.TrimLeft(name, "_")), Value: value}}
	if name == "_UID" || name == "_GID" {
		if id, err := strconv.ParseInt(value, 10, 64); err == nil {
			f.extra.Value = id
		}
	}
	return f
}

var errCompression = errors.New("bad compression")

func (c *fields) expand(flags byte, stored []byte) (_ []byte, err error) {
	var stream io.Reader
	switch {
	case flags == 0:
		return stored, nil
	case flags == lz4Flag && len(stored) > 8 && le.Uint64(stored) <= min(maxLZ4, 256*uint64(len(stored))):
		whole := make([]byte, le.Uint64(stored))
		_, err := lz4.UncompressBlock(stored[8:], whole)
		return whole, err
	case flags == zstdFlag:
		stream, err = c.zstd, c.zstd.Reset(bytes.NewReader(stored))
	case flags == xzFlag && len(stored) > 12:
		// Past the headers of the stream and its one block, so that they cannot choose the dictionary's size.
		block := stored[min(len(stored), 12+4*(int(stored[12])+1)):]
		stream, err = lzma.Reader2Config{DictCap: maxObject}.NewReader2(bytes.NewReader(block))
	default:
		err = errCompression
	}
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(stream, maxObject+1))
}
