package metadata

import (
	"errors"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
)

// ErrChecksum marks a structure that parses but was changed.
var ErrChecksum = errors.New("it fails its checksum")

// maxProblems keeps a message readable.
const maxProblems = 3

// Problems gathers the first few things that are wrong with one entry.
type Problems []error

// Add notes an error unless it is nil. There is always room for the first refusal.
func (p *Problems) Add(err error) {
	if err == nil {
		return
	}
	if len(*p) < maxProblems || isRefusal(err) && !slices.ContainsFunc(*p, isRefusal) {
		*p = append(*p, err)
	}
}

func isRefusal(err error) bool { return errors.Is(err, disk.ErrLimit) }

// Err returns them as one error of one line, or nil.
func (p Problems) Err() error {
	if len(p) == 0 {
		return nil
	}
	return joined(p)
}

type joined []error

func (j joined) Unwrap() []error { return j }

func (j joined) Error() string {
	texts := make([]string, len(j))
	for i, err := range j {
		texts[i] = err.Error()
	}
	return strings.Join(slices.Compact(texts), "; ")
}
