package timeline

import (
	"fmt"
	"os"
	"slices"
)

const (
	maxHeld     = 128 << 20
	maxOpenRuns = 64
	blockSize   = 1 << 20
	bufferSize  = 256 << 10
	entrySize   = 2 * 40 // with its room in sorter.merged
)

type key struct {
	second, order int64
	nanosecond    int32
}

func (k key) before(other key) bool {
	switch {
	case k.second != other.second:
		return k.second < other.second
	case k.nanosecond != other.nanosecond:
		return k.nanosecond < other.nanosecond
	}
	return k.order < other.order
}

// entry holds no pointer, so the collector never scans the entries.
type entry struct {
	key
	block, start, end uint32
}

type visitor func(k key, line []byte) error

// sorter is a stable external sort of lines.
type sorter struct {
	scratch      func() (string, error)
	limit, fanIn int

	// merged is working room for sorting the entries.
	entries, merged []entry
	// blocks hold the lines; spare ones are left from before the last spill.
	blocks, spare [][]byte
	held          int
	folder        string
	// runs are sorted files, in the order of adding.
	runs []string
	err  error
}

func (s *sorter) add(k key, line []byte) error {
	if s.err != nil {
		return s.err
	}
	last := len(s.blocks) - 1
	if last < 0 || len(s.blocks[last])+len(line) > cap(s.blocks[last]) {
		s.blocks, last = append(s.blocks, s.newBlock(len(line))), last+1
		s.held += cap(s.blocks[last])
	}
	start := len(s.blocks[last])
	s.blocks[last] = append(s.blocks[last], line...)
	s.entries = append(s.entries, entry{k, uint32(last), uint32(start), uint32(start + len(line))})
	if s.held += entrySize; s.held > s.limit {
		s.spill()
	}
	return s.err
}

func (s *sorter) newBlock(atLeast int) []byte {
	if last := len(s.spare) - 1; last >= 0 {
		block := s.spare[last]
		if s.spare[last], s.spare = nil, s.spare[:last]; cap(block) >= atLeast {
			return block[:0]
		}
	}
	return make([]byte, 0, max(atLeast, min(blockSize, s.limit/2)))
}

// sort merges the stretches that are in order already, which in logs are long.
func (s *sorter) sort() {
	from, to := s.entries, slices.Grow(s.merged[:0], len(s.entries))[:len(s.entries)]
	runEnd := func(i int) int {
		for i+1 < len(from) && !from[i+1].before(from[i].key) {
			i++
		}
		return min(i+1, len(from))
	}
	for ; runEnd(0) < len(from); from, to = to, from {
		for start := 0; start < len(from); {
			middle := runEnd(start)
			end := runEnd(middle)
			for left, right := start, middle; start < end; start++ {
				if right == end || left < middle && !from[right].before(from[left].key) {
					to[start], left = from[left], left+1
				} else {
					to[start], right = from[right], right+1
				}
			}
		}
	}
	s.entries, s.merged = from, to
}

// heldCursor reads the lines that are in memory, in order.
func (s *sorter) heldCursor() *cursor {
	s.sort()
	rest := s.entries
	return &cursor{advance: func(c *cursor) (bool, error) {
		if len(rest) == 0 {
			return false, nil
		}
		c.key, c.line, rest = rest[0].key, s.blocks[rest[0].block][rest[0].start:rest[0].end], rest[1:]
		return true, nil
	}}
}

func (s *sorter) spill() {
	s.runs = append(s.runs, s.newRun(nil, s.heldCursor()))
	s.entries, s.blocks, s.spare, s.held = s.entries[:0], nil, s.blocks, 0
}

// newRun merges into a file, and leaves a failure in s.err.
func (s *sorter) newRun(runs []string, held *cursor) (name string) {
	if s.err != nil {
		return ""
	}
	var err error
	if s.folder == "" {
		s.folder, err = s.scratch()
	}
	if err == nil {
		name, err = writeRun(s.folder, runs, held)
	}
	if err != nil {
		s.err = fmt.Errorf("sorting the timeline on disk: %w", err)
	}
	return name
}

func (s *sorter) each(visit visitor) error {
	for s.err == nil && len(s.runs) > s.fanIn {
		var longer []string
		for group := range slices.Chunk(s.runs, s.fanIn) {
			longer = append(longer, s.newRun(group, nil))
			for _, name := range group {
				_ = os.Remove(name) // close removes what is left
			}
		}
		s.runs = longer
	}
	if s.err != nil {
		return s.err
	}
	return merge(s.runs, s.heldCursor(), visit)
}

func (s *sorter) close() {
	if s.folder != "" {
		_ = os.RemoveAll(s.folder)
	}
	*s = sorter{err: os.ErrClosed}
}
