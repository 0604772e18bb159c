package xfs

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

var errRealtime = errors.New("its content is on a realtime device: mount the two read-only and give the folder")

// node reads all that a walk tells of an inode.
func (r *reader) node(number uint64) (tree.Node, error) {
	in, err := r.readInode(number)
	if err != nil {
		return tree.Node{}, err
	}
	node := tree.Node{Links: in.links(), Entry: disk.Entry{
		Mode:      in.mode,
		UID:       int(be.Uint32(in.raw[8:])),
		GID:       int(be.Uint32(in.raw[12:])),
		Size:      in.size,
		Allocated: r.allocated(in),
		Accessed:  in.time(32),
		Modified:  in.time(40),
		Changed:   in.time(48),
		Born:      r.born(in),
	}}

	var problems metadata.Problems
	if number == r.root {
		problems.Add(r.problem)
	}
	if in.problem != nil {
		problems.Add(fmt.Errorf("inode %d: %w", number, in.problem))
	}
	if in.links() == 0 {
		problems.Add(fmt.Errorf("inode %d: %w", number, tree.ErrFree))
	}
	node.Capability, err = r.capability(in)
	if err != nil {
		problems.Add(fmt.Errorf("its attributes: %w", err))
	}
	switch {
	case in.mode.IsDir():
		node.List = func(listing *tree.Listing) error { return r.list(in, listing) }
	case in.mode.IsRegular() && in.isRealtime():
		problems.Add(errRealtime)
	case in.mode.IsRegular():
		content := r.content(in)
		problems.Add(content.Problem())
		node.Open = content.Opener(r.reloader(number))
	case in.mode&fs.ModeSymlink != 0:
		node.Link, err = tree.Target(r.link(in))
		if err != nil {
			problems.Add(fmt.Errorf("the link's target: %w", err))
		}
	}
	node.Problem = problems.Err()
	return node, nil
}

func (r *reader) content(in *inode) *extent.Content {
	return &extent.Content{Volume: r.device, Length: in.size, Map: r.blockMap(in, in.data)}
}

func (f *fileSystem) reloader(number uint64) func() (disk.Device, error) {
	return func() (disk.Device, error) {
		r := f.newReader(context.Background())
		in, err := r.readInode(number)
		if err != nil {
			return nil, fmt.Errorf("inode %d: %w", number, err)
		}
		return r.content(in), nil
	}
}
