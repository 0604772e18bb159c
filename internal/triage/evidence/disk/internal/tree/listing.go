package tree

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// MaxNames is how many names a folder and the folders above it may hold between them.
const MaxNames = 10_000_000

var (
	errTooManyNames = fmt.Errorf("%w: the folder holds more than %d names", disk.ErrLimit, MaxNames)
	errPathTooLong  = fmt.Errorf("%w: names were left out whose paths are longer than %d bytes", disk.ErrLimit, disk.MaxPath)
	errDots         = errors.New("its entries for itself and its parent are missing or wrong")
)

type child struct {
	name  string
	inode uint64
	kind  Kind
}

// Listing receives the entries of one folder, "." and ".." included.
type Listing struct {
	self, parent uint64
	// maxName and maxNames are what the folders above have left of the limits.
	maxName, maxNames int

	children      []child
	dots, dotDots int
	problems      metadata.Problems
}

// Add takes an entry. It returns an error when the listing is full.
func (l *Listing) Add(name []byte, inode uint64, kind Kind) error {
	switch {
	case string(name) == "." && inode == l.self:
		l.dots++
	case string(name) == ".." && inode == l.parent:
		l.dotDots++
	case string(name) == "." || string(name) == "..":
		l.problems.Add(errDots)
	case len(name) == 0 || bytes.ContainsAny(name, "/\x00"):
		l.problems.Add(fmt.Errorf("the impossible name %q was left out", name))
	case len(name) > l.maxName:
		l.problems.Add(errPathTooLong)
	case len(l.children) >= l.maxNames:
		return errTooManyNames
	default:
		l.children = append(l.children, child{string(name), inode, kind})
	}
	return nil
}

// finish checks the listing as a whole, and puts it in the order that is quickest to read.
func (l *Listing) finish(links uint32) {
	slices.SortStableFunc(l.children, func(a, b child) int { return cmp.Compare(a.name, b.name) })
	l.children = slices.CompactFunc(l.children, func(a, b child) bool {
		if a.name == b.name {
			l.problems.Add(fmt.Errorf("it holds the name %q twice, and only the first was read", a.name))
		}
		return a.name == b.name
	})
	slices.SortFunc(l.children, func(a, b child) int {
		if a.inode == b.inode {
			return cmp.Compare(a.name, b.name)
		}
		return cmp.Compare(a.inode, b.inode)
	})
	if len(l.problems) > 0 {
		return
	}
	if l.dots != 1 || l.dotDots != 1 {
		l.problems.Add(errDots)
	}
	if missing := int64(links) - l.mostLinks(); missing > 0 {
		l.problems.Add(fmt.Errorf("its link count shows %d more folders than it lists", missing))
	}
}

// mostLinks is the highest link count that the listing explains: each folder in it links back.
func (l *Listing) mostLinks() int64 {
	links := int64(2)
	for _, c := range l.children {
		if c.kind == Folder || c.kind == Unknown {
			links++
		}
	}
	return links
}

// AddDots stands for "." and ".." in a folder that stores only its parent's number.
func (l *Listing) AddDots(parent uint64) {
	l.dots++
	if parent == l.parent {
		l.dotDots++
	}
}
