package command

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strconv"
	"strings"
)

const maxPathBytes = 4096

// System is what all the programs of one command line share.
type System struct {
	*Meter
	FS FS
	// Guarded makes a refusal end the command line. Otherwise it is one more error message.
	Guarded bool
	// Mistake is the first error that ended a program or a statement. The others go on, since one may earn a refusal.
	Mistake error
	// Typed is the command line. A name that leads out of the FS is a refusal only if it stands
	// here or holds a "..", and not if a glob or a listing came upon it.
	Typed string
	// OnOpen is told of each file that is read or described by name. It may be nil.
	OnOpen func(File)

	read        map[File]bool
	substitutes []File
	accounts    map[string]*accountNames
}

// StopIfRefused aborts a guarded command line for a refusal.
func (s *System) StopIfRefused(err error, subject string) {
	if refusal, refused := errors.AsType[*Refusal](err); refused && s.Guarded {
		panic(Abort{&Refusal{subject + ": " + refusal.Reason}})
	}
}

// NoteMistake keeps the first.
func (s *System) NoteMistake(program string, err error) {
	if s.Mistake == nil {
		s.Mistake = fmt.Errorf("%s: %w", program, err)
	}
}

// Opened records that the agent has looked at a file.
func (s *System) Opened(file File) {
	if _, isStream := file.(*stream); s.OnOpen != nil && !isStream {
		s.OnOpen(file)
	}
}

// Find looks a name up from a working directory.
func (s *System) Find(dir, name string, follow bool) (File, error) {
	s.Spend(FileCost + 8*len(name))
	if special := s.special(name); special != nil {
		return special, nil
	}
	whole := name
	switch {
	case name == "":
		return nil, ErrMissing
	case len(name) > maxPathBytes:
		return nil, errors.New("File name too long") // as libc spells it
	case dir != "/" && !path.IsAbs(name):
		whole = dir + "/" + name
	}
	look := s.FS.Lstat
	if follow || strings.HasSuffix(name, "/") {
		look = s.FS.Stat
	}
	file, err := look(whole)
	if refusal, refused := errors.AsType[*Refusal](err); refused {
		if climbs := slices.Contains(strings.Split(name, "/"), ".."); climbs || strings.Contains(s.Typed, name) {
			s.StopIfRefused(err, name)
		}
		return nil, errors.New(refusal.Reason)
	}
	if err == nil && strings.HasSuffix(name, "/") && !file.Info().Mode.IsDir() {
		return nil, ErrNotFolder
	}
	return file, err
}

// List gives a folder's entries, and counts the work.
func (s *System) List(folder File) ([]File, error) {
	entries, err := folder.List()
	s.Spend(FileCost * (1 + len(entries)))
	return entries, err
}

// Stored opens a file's bytes on disk, and counts the work of reading them all.
func (s *System) Stored(file File) (io.ReadCloser, error) {
	if file.Info().Mode.IsDir() {
		return nil, ErrIsFolder
	}
	content, err := file.Stored()
	if err != nil {
		return nil, err
	}
	s.Opened(file)
	return &meteredBytes{content, s.Meter, s.firstReading(file)}, nil
}

type meteredBytes struct {
	io.ReadCloser
	meter *Meter
	earns bool
}

func (m *meteredBytes) Read(buffer []byte) (int, error) {
	const costPerByte = 4
	count, err := m.ReadCloser.Read(buffer)
	if m.earns {
		m.meter.earn(count)
	}
	m.meter.Spend(LineCost + costPerByte*count)
	return count, err
}

func (s *System) firstReading(file File) bool {
	if _, isStream := file.(*stream); isStream || s.read[file] {
		return false
	}
	if s.read == nil {
		s.read = map[File]bool{}
	}
	s.read[file] = true
	return true
}

// NewFileReader opens a file that has been found. The caller closes it.
func (s *System) NewFileReader(name string, file File, decompress bool) (*Reader, error) {
	if file.Info().Mode.IsDir() {
		return nil, ErrIsFolder
	}
	source, err := file.Text(decompress)
	if err != nil {
		return nil, err
	}
	return &Reader{Name: name, File: file, source: source, meter: s.Meter, earns: s.firstReading(file)}, nil
}

// firstDescriptor is the number that bash gives to the first <(...).
const firstDescriptor = 63

// Substitute gives a name under which programs can read the output of a <(...).
func (s *System) Substitute(output []Line) string {
	name := fmt.Sprintf("/dev/fd/%d", firstDescriptor+len(s.substitutes))
	s.substitutes = append(s.substitutes, &stream{name, output})
	return name
}

// Substitutes counts those that are open.
func (s *System) Substitutes() int { return len(s.substitutes) }

// CloseSubstitutes forgets all but the first few, and frees what Capture reserved for them.
func (s *System) CloseSubstitutes(keep int) {
	for _, file := range s.substitutes[keep:] {
		for _, line := range file.(*stream).lines {
			s.Free(LineBytes + len(line.Text))
		}
	}
	s.substitutes = s.substitutes[:keep]
}

func (s *System) special(name string) File {
	if name == "/dev/null" {
		return &stream{name: name}
	}
	if digits, isDescriptor := strings.CutPrefix(name, "/dev/fd/"); isDescriptor {
		number, _ := strconv.Atoi(digits)
		if index := number - firstDescriptor; index >= 0 && index < len(s.substitutes) {
			return s.substitutes[index]
		}
	}
	return nil
}
