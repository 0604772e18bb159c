package evidence

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"context"
	"errors"
	"io"

	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
	"golang.org/x/text/encoding/unicode"
)

const magicLength = 10

// Content returns the bytes that offsets count: those of the file after gzip, bzip2, xz, zstd or
// lz4 is undone, and with UTF-16 that has a byte order mark turned into UTF-8.
func (f *File) Content() (io.ReadCloser, error) {
	stored, err := f.Open()
	if err != nil {
		return nil, err
	}
	return f.decode(stored)
}

func (f *File) decode(stored io.ReadCloser) (io.ReadCloser, error) {
	if direct, ok := stored.(io.ReaderAt); ok {
		magic := make([]byte, magicLength)
		if n, _ := direct.ReadAt(magic, 0); decoderFor(magic[:n]) == nil {
			return stored, nil
		}
	}
	reading := &meter{file: f, task: "unpacking " + f.Path}
	var stream io.Reader = meteredInput{stored, reading}
	for range maxNesting + 1 {
		buffered := bufio.NewReaderSize(cancellable{f.set.ctx, stream}, 32<<10)
		magic, err := buffered.Peek(magicLength)
		decode := decoderFor(magic)
		if decode == nil && (err == nil || errors.Is(err, io.EOF)) {
			return readCloser{buffered, stored}, nil
		}
		if decode != nil {
			if f.set.layout == FirstLayout && bytes.HasPrefix(magic, []byte(gzipMagic)) {
				decode = newStrictGzipReader
			}
			err = f.set.Contain(reading.task, func() (err error) {
				stream, err = decode(buffered)
				return err
			})
			stream = meteredOutput{stream, reading}
		}
		if err != nil {
			_ = stored.Close()
			return nil, err
		}
	}
	_ = stored.Close()
	return nil, errTooDeep
}

// allowance holds a file in an archive to that archive's, so that layers do not multiply.
func (f *File) allowance() int64 {
	if f.outermost != nil {
		return min(allowance(f.Size), allowance(f.outermost.Size))
	}
	return allowance(f.Size)
}

func decoderFor(magic []byte) func(io.Reader) (io.Reader, error) {
	starts := func(prefix string) bool { return bytes.HasPrefix(magic, []byte(prefix)) }
	switch {
	case starts(gzipMagic):
		return newGzipReader
	case starts("BZh") && bytes.HasSuffix(magic, []byte("1AY&SY")):
		return newBzip2Reader
	case starts("\xfd7zXZ\x00"):
		return newXZReader
	case starts("\x28\xb5\x2f\xfd"):
		return newZstdReader
	case starts("\x04\x22\x4d\x18"):
		return func(r io.Reader) (io.Reader, error) { return lz4.NewReader(r), nil }
	case len(magic) >= 4 && (starts("\xff\xfe") && magic[3] == 0 || starts("\xfe\xff") && magic[2] == 0):
		return func(r io.Reader) (io.Reader, error) {
			return unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().Reader(r), nil
		}
	}
	return nil
}

func newBzip2Reader(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil }

func newZstdReader(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxDictionary))
}

type readCloser struct {
	io.Reader
	io.Closer
}

type cancellable struct {
	ctx context.Context
	io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if err := c.ctx.Err(); err != nil {
		return 0, err
	}
	return c.Reader.Read(p)
}
