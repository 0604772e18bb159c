package evidence

import (
	"bufio"
	"errors"
	"io"

	"github.com/klauspost/compress/gzip"
)

const gzipMagic = "\x1f\x8b\x08"

var errTrailing = errors.New("data follows the end of the compressed stream, and was not read")

// newStrictGzipReader stops at padding, as FirstLayout did.
func newStrictGzipReader(r io.Reader) (io.Reader, error) { return gzip.NewReader(r) }

// gzipStreams reads joined streams with any padding between them, and tells padding from other data at the end.
type gzipStreams struct {
	stored  *bufio.Reader
	current *gzip.Reader
	err     error
}

func newGzipReader(r io.Reader) (io.Reader, error) {
	stored := bufio.NewReader(r)
	current, err := gzip.NewReader(stored)
	if err != nil {
		return nil, err
	}
	current.Multistream(false)
	return &gzipStreams{stored: stored, current: current}, nil
}

func (g *gzipStreams) Read(p []byte) (n int, _ error) {
	for n == 0 && len(p) > 0 && g.err == nil {
		n, g.err = g.current.Read(p)
		if errors.Is(g.err, io.EOF) {
			g.err = g.next()
		}
	}
	return n, g.err
}

func (g *gzipStreams) next() error {
	for {
		b, err := g.stored.ReadByte()
		if err != nil {
			return err
		}
		if b != 0 {
			break
		}
	}
	_ = g.stored.UnreadByte()
	if magic, _ := g.stored.Peek(len(gzipMagic)); string(magic) != gzipMagic {
		return errTrailing
	}
	err := g.current.Reset(g.stored)
	g.current.Multistream(false)
	return err
}
