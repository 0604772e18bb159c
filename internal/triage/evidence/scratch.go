package evidence

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
)

// Scratch makes a private folder outside the evidence. The caller removes it.
func (s *Set) Scratch() (string, error) {
	if err := s.checkScratch(); err != nil {
		return "", err
	}
	folder, err := os.MkdirTemp("", "postmortem-")
	return folder, s.ScratchFailed(err)
}

func (s *Set) checkScratch() error {
	if s.Inside(os.TempDir()) {
		return s.ScratchFailed(errors.New("it is inside the evidence"))
	}
	return nil
}

// ScratchFailed makes an error in the use of scratch space a MachineError that names the folder. Nil stays nil.
func (s *Set) ScratchFailed(err error) error {
	if err == nil {
		return nil
	}
	return s.machineFailed(fmt.Errorf("the folder for temporary files, %s, cannot be used: %w; set TMPDIR to another", os.TempDir(), cause(err)))
}

// spool is one scratch file that holds the content of many, so no name from an archive is ever
// used as a path.
type spool struct {
	set  *Set
	mu   sync.Mutex
	file *os.File
	size int64
}

func (s *Set) newSpool() (*spool, error) {
	if err := s.checkScratch(); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp("", "postmortem-")
	if err != nil {
		return nil, s.ScratchFailed(err)
	}
	_ = os.Remove(file.Name()) // where the system allows it, so that a crash leaves nothing behind
	return &spool{set: s, file: file}, nil
}

// keep copies a stream into scratch space that lasts as long as the set. Runs of zeros take no room
// there, and onZeros, which may be nil, is told of each.
func (s *Set) keep(r io.Reader, onZeros func(int64)) (section, error) {
	s.mu.Lock()
	if s.spool == nil {
		created, err := s.newSpool()
		if err != nil {
			s.mu.Unlock()
			return section{}, err
		}
		s.spool, s.closers = created, append(s.closers, created)
	}
	s.mu.Unlock()
	return s.spool.add(r, onZeros)
}

func (s *spool) add(r io.Reader, onZeros func(int64)) (section, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	buffer := copyBuffers.Get().(*[256 << 10]byte)
	defer copyBuffers.Put(buffer)
	kept := section{in: s.file, offset: s.size}
	for {
		n, readErr := readUpTo(r, buffer[:])
		var err error
		if n == len(buffer) && isZeros(buffer[:]) {
			err = s.file.Truncate(s.size + int64(n))
			if onZeros != nil {
				onZeros(int64(n))
			}
		} else {
			_, err = s.file.WriteAt(buffer[:n], s.size)
		}
		if err != nil {
			return kept, s.set.ScratchFailed(err)
		}
		s.size += int64(n)
		kept.size += int64(n)
		if errors.Is(readErr, io.EOF) {
			return kept, nil
		} else if readErr != nil {
			return kept, readErr
		}
	}
}

func (s *spool) Close() error {
	defer os.Remove(s.file.Name())
	return s.file.Close()
}

// section is content that lies in a larger file.
type section struct {
	in           io.ReaderAt
	offset, size int64
}

func (s section) reader() *io.SectionReader { return io.NewSectionReader(s.in, s.offset, s.size) }

func (s section) open() (io.ReadCloser, error) { return &Random{s.reader(), io.NopCloser(nil)}, nil }
