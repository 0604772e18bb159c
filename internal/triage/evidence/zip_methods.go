package evidence

import (
	"bufio"
	"compress/bzip2"
	"fmt"
	"io"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
)

// The numbers of the methods of compression beyond deflate, from PKWARE's APPNOTE.
const zipBzip2, zipOldZstd, zipZstd, zipXZ = 12, 20, 93, 95

var zipMethods = map[uint16]func(io.Reader) (io.Reader, error){
	zipBzip2:   func(r io.Reader) (io.Reader, error) { return bzip2.NewReader(r), nil },
	zipOldZstd: newZstdMember,
	zipZstd:    newZstdMember,
	zipXZ:      func(r io.Reader) (io.Reader, error) { return newXZReader(bufio.NewReader(r)) },
}

func newZstdMember(r io.Reader) (io.Reader, error) {
	return zstd.NewReader(r, zstd.WithDecoderConcurrency(1), zstd.WithDecoderMaxWindow(maxDictionary))
}

func addZipMethods(archive *zip.Reader) {
	for method, decode := range zipMethods {
		archive.RegisterDecompressor(method, func(r io.Reader) io.ReadCloser {
			decoded, err := decode(r)
			if err != nil {
				decoded = failingReader{err}
			}
			return io.NopCloser(decoded)
		})
	}
}

type failingReader struct{ err error }

func (f failingReader) Read([]byte) (int, error) { return 0, f.err }

func hasKnownMethod(entry *zip.File) bool {
	return entry.Method == zip.Store || entry.Method == zip.Deflate || zipMethods[entry.Method] != nil
}

func errZipMethod(method uint16) error {
	return fmt.Errorf("is compressed by the zip method %d, which is not read; unpack the archive with 7-Zip, and name the folder", method)
}
