package evidence

import (
	"bufio"
	"fmt"
	"io"

	"github.com/klauspost/compress/zip"
)

// The numbers of the methods of compression beyond deflate, from PKWARE's APPNOTE.
const zipBzip2, zipOldZstd, zipZstd, zipXZ = 12, 20, 93, 95

var zipMethods = map[uint16]func(io.Reader) (io.Reader, error){
	zipBzip2:   newBzip2Reader,
	zipOldZstd: newZstdReader,
	zipZstd:    newZstdReader,
	zipXZ:      func(r io.Reader) (io.Reader, error) { return newXZReader(bufio.NewReader(r)) },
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
