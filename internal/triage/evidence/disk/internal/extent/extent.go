// Package extent maps the bytes of a file or folder to those of its volume.
package extent

import (
	"errors"
	"fmt"
	"sort"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// MaxExtents is how many pieces a file may be in.
const MaxExtents = 1 << 22

var (
	errOrder   = errors.New("its extents are empty, overlap or are out of order")
	errTooMany = fmt.Errorf("%w: it has more than %d extents", disk.ErrLimit, MaxExtents)
	// ErrOutside marks a block number that the file system does not have.
	ErrOutside = errors.New("it points outside the file system")
)

// Extent is a run of a file, in bytes.
type Extent struct {
	Logical, Physical, Length int64
	// Unwritten is set for space that is reserved, and reads as zeros.
	Unwritten bool
}

func (e Extent) end() int64 { return e.Logical + e.Length }

func (e Extent) continues(before Extent) bool {
	adjacent := e.Logical == before.end() && e.Physical == before.Physical+before.Length
	return adjacent && e.Unwritten == before.Unwritten
}

// Map is where a file's bytes are.
type Map struct {
	extents []Extent
	// Problems is what was wrong with the map. With any, a gap may be lost data and is no longer a hole.
	Problems metadata.Problems
	stopped  bool
}

// Add appends an extent, which must follow those before it.
func (m *Map) Add(e Extent) {
	var last Extent
	if len(m.extents) > 0 {
		last = m.extents[len(m.extents)-1]
	}
	switch {
	case e.Logical < last.end() || e.end() <= e.Logical:
		m.Problems.Add(errOrder)
	case len(m.extents) > 0 && e.continues(last):
		m.extents[len(m.extents)-1].Length += e.Length
	case len(m.extents) == MaxExtents:
		m.stop(errTooMany)
	default:
		m.extents = append(m.extents, e)
	}
}

// Skip notes a block of the map that gave nothing, and why if that is damage.
func (m *Map) Skip(reader *metadata.Reader, cause error) {
	m.Problems.Add(cause)
	if err := reader.Waste(); err != nil {
		m.stop(err)
	}
}

func (m *Map) stop(cause error) {
	m.Problems.Add(cause)
	m.stopped = true
}

// Stopped reports whether a limit was met, so that no more of the map should be read.
func (m *Map) Stopped() bool { return m.stopped }

// HasHoles reports whether any byte below size is in no extent.
func (m *Map) HasHoles(size int64) bool {
	var covered int64
	for _, e := range m.extents {
		if e.Logical > covered {
			break
		}
		covered = e.end()
	}
	return covered < size
}

// find returns the first extent that ends after the offset.
func (m *Map) find(offset int64) (Extent, bool) {
	i := sort.Search(len(m.extents), func(i int) bool { return m.extents[i].end() > offset })
	if i == len(m.extents) {
		return Extent{}, false
	}
	return m.extents[i], true
}

// RunLength is how many bytes follow the offset on the volume without a break.
func (m *Map) RunLength(offset int64) int64 {
	e, found := m.find(offset)
	if !found || e.Logical > offset {
		return 0
	}
	return e.end() - offset
}
