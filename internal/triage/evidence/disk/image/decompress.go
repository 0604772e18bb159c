package image

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

var zlibReaders, flateReaders, zstdReaders sync.Pool

// damaged describes a chunk that cannot be decompressed. It does not wrap the cause, which may be io.EOF.
func damaged(offset int64, cause error) error {
	return fmt.Errorf("the image is damaged or cut short at byte %d of the disk (%s)", offset, cause.Error())
}

// storedLimit is more than a chunk of a size can take when it does not compress.
func storedLimit(size int64) int64 { return size + size/8 + 1024 }

// readUpTo reads a compressed chunk whose length is only bounded, so that the file may end sooner.
func readUpTo(file disk.Device, offset, length int64) ([]byte, error) {
	return device.Read(file, offset, max(min(length, file.Size()-offset), 1))
}

// unzlib decompresses at most limit bytes and verifies their checksum. It says how much input that took.
func unzlib(stored []byte, limit int64) (data []byte, used int, err error) {
	input := bytes.NewReader(stored)
	reader, ok := zlibReaders.Get().(io.ReadCloser)
	if ok {
		err = reader.(zlib.Resetter).Reset(input, nil)
	} else {
		reader, err = zlib.NewReader(input)
	}
	if err != nil {
		return nil, 0, err
	}
	defer zlibReaders.Put(reader)
	data = make([]byte, limit)
	var spare [1]byte
	for done := 0; ; {
		into := data[done:]
		if len(into) == 0 {
			into = spare[:]
		}
		n, err := reader.Read(into)
		done += n
		switch {
		case done > len(data):
			return nil, 0, errors.New("a chunk is too long")
		case errors.Is(err, io.EOF):
			return data[:done], len(stored) - input.Len(), nil
		case err != nil:
			return nil, 0, err
		}
	}
}

// inflate decompresses exactly size bytes of raw deflate.
func inflate(stored []byte, size int64) ([]byte, error) {
	input := bytes.NewReader(stored)
	reader, ok := flateReaders.Get().(io.ReadCloser)
	if !ok {
		reader = flate.NewReader(input)
	} else if err := reader.(flate.Resetter).Reset(input, nil); err != nil {
		return nil, err
	}
	defer flateReaders.Put(reader)
	return readExactly(reader, size)
}

// unzstd decompresses exactly size bytes, and ignores what follows them.
func unzstd(stored []byte, size int64) ([]byte, error) {
	reader, ok := zstdReaders.Get().(*zstd.Decoder)
	if !ok {
		var err error
		// With a concurrency of 1 it starts no goroutine, so it need not be closed.
		reader, err = zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxMemory(maxChunk))
		if err != nil {
			return nil, err
		}
	}
	defer zstdReaders.Put(reader)
	if err := reader.Reset(bytes.NewReader(stored)); err != nil {
		return nil, err
	}
	return readExactly(reader, size)
}

func readExactly(reader io.Reader, size int64) ([]byte, error) {
	data := make([]byte, size)
	_, err := io.ReadFull(reader, data)
	return data, err
}
