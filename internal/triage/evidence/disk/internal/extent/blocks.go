package extent

import (
	"errors"
	"fmt"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// MaxFolderSize is how many bytes of one folder are read.
const MaxFolderSize = 2 << 30

var (
	errMissing    = errors.New("it is missing")
	errFolderSize = fmt.Errorf("%w: the folder's listing is larger than %d GiB", disk.ErrLimit, MaxFolderSize>>30)
)

// Claim fills p with metadata that is stored as content, such as a block of a folder or a link's target.
func (m *Map) Claim(reader *metadata.Reader, p []byte, offset int64) error {
	for len(p) > 0 {
		e, found := m.find(offset)
		if !found || e.Logical > offset || e.Unwritten {
			return errMissing
		}
		n := min(int64(len(p)), e.end()-offset)
		if err := reader.Claim(p[:n], e.Physical+offset-e.Logical); err != nil {
			return err
		}
		p = p[n:]
		offset += n
	}
	return nil
}

// FolderBlocks parses each block that is mapped below size, and returns what was wrong with the
// map and the blocks. It goes on after damage, and stops at a refusal. The block is reused.
func (m *Map) FolderBlocks(reader *metadata.Reader, size, blockSize int64, parse func(block []byte, index int64) error) error {
	var problems metadata.Problems
	problems.Add(m.Problems.Err())
	block := make([]byte, blockSize)
	for index, total := int64(0), int64(0); ; index++ {
		e, found := m.find(index * blockSize)
		index = max(index, e.Logical/blockSize)
		if !found || index >= size/blockSize {
			return problems.Err()
		}
		total += blockSize
		if total > MaxFolderSize {
			problems.Add(errFolderSize)
			return problems.Err()
		}
		err := m.Claim(reader, block, index*blockSize)
		if err == nil {
			err = parse(block, index)
		}
		if err == nil {
			continue
		}
		if !errors.Is(err, disk.ErrLimit) {
			problems.Add(fmt.Errorf("block %d of the folder: %w", index, err))
			err = reader.Waste()
		}
		if err != nil {
			problems.Add(err)
			return problems.Err()
		}
	}
}
