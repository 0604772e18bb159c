package ext4

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/extent"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

var errEncrypted = errors.New("it is encrypted with fscrypt: unlock it on a copy and give the folder")

// node reads all that a walk tells of an inode.
func (r *reader) node(number uint64) (tree.Node, error) {
	in, err := r.readInode(uint32(number))
	if err != nil {
		return tree.Node{}, err
	}
	node := tree.Node{Links: in.links(), Entry: disk.Entry{
		Mode:      in.mode,
		UID:       in.split(0x02, 0x78),
		GID:       in.split(0x18, 0x7a),
		Size:      in.size,
		Allocated: r.allocated(in),
		Accessed:  in.time(0x08, 0x8c),
		Changed:   in.time(0x0c, 0x84),
		Modified:  in.time(0x10, 0x88),
		Born:      in.born(),
	}}

	var problems metadata.Problems
	if number == rootInode {
		problems.Add(r.problem)
	}
	if r.hasChecksums() && !in.passesChecksum() {
		problems.Add(fmt.Errorf("inode %d: %w", number, metadata.ErrChecksum))
	}
	node.Capability, err = r.capability(in)
	if err != nil {
		problems.Add(fmt.Errorf("its attributes: %w", err))
	}
	switch {
	case in.flags&flagEncrypted != 0:
		problems.Add(errEncrypted)
	case in.mode.IsDir():
		node.List = func(listing *tree.Listing) error { return r.list(in, listing) }
	case in.mode.IsRegular():
		content := r.content(in)
		problems.Add(content.Problem())
		node.Open = content.Opener(r.reloader(uint32(number)))
	case in.mode&fs.ModeSymlink != 0:
		node.Link, err = r.link(in)
		if err != nil {
			problems.Add(fmt.Errorf("the link's target: %w", err))
		}
	}
	node.Problem = problems.Err()
	return node, nil
}

func (f *fileSystem) reloader(number uint32) func() (disk.Device, error) {
	return func() (disk.Device, error) {
		r := f.newReader(context.Background())
		in, err := r.readInode(number)
		if err != nil {
			return nil, fmt.Errorf("inode %d: %w", number, err)
		}
		return r.content(in), nil
	}
}

func (r *reader) content(in *inode) *extent.Content {
	content := &extent.Content{Volume: r.device, Length: in.size}
	if in.flags&flagInlineData == 0 {
		content.Map = r.blockMap(in)
		return content
	}
	rest, err := in.inlineRest()
	content.Problems.Add(err)
	content.Inline = slices.Concat(in.blockField(), rest)
	return content
}

// readSmall reads content that is metadata. The caller has bounded its size.
func (r *reader) readSmall(in *inode) (string, error) {
	content := r.content(in)
	if in.size <= int64(len(content.Inline)) {
		return string(content.Inline[:in.size]), content.Problems.Err()
	}
	text := make([]byte, in.size)
	if err := content.Claim(r.meta, text, 0); err != nil {
		content.Problems.Add(err)
		text = nil
	}
	return string(text), content.Problems.Err()
}

func (r *reader) link(in *inode) (string, error) {
	if in.size > disk.MaxPath {
		return "", tree.ErrLinkTooLong
	}
	if r.isFastLink(in) {
		return tree.Target(string(in.blockField()[:in.size]), nil)
	}
	return tree.Target(r.readSmall(in))
}

// isFastLink reports whether the target is in the inode. Some tools give even a short one a block.
func (s *superblock) isFastLink(in *inode) bool {
	allocated, known := s.allocatedToContent(in)
	return in.size < int64(len(in.blockField())) && (!known || allocated <= 0)
}
