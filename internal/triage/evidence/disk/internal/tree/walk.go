// Package tree walks the folders of a file system that is made of inodes, whatever their format.
package tree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
)

// MaxCapability is the length past which security.capability is not read. Linux writes 24 bytes at most.
const MaxCapability = 1024

// Problems that file systems have in common.
var (
	ErrFree       = errors.New("it is not in use, so the file was deleted or the inode is damaged")
	ErrCapability = fmt.Errorf("%w: security.capability is too long to be one", disk.ErrLimit)
)

// Node is an inode that was read. Its entry lacks only the path and the inode's number.
type Node struct {
	disk.Entry
	Links uint32
	// List is set for a folder whose entries can be read. It adds those that it finds even if it fails.
	List func(*Listing) error
}

// ReadInode returns an error if nothing is known of an inode, and otherwise keeps damage in the node's Problem.
type ReadInode func(number uint64) (Node, error)

type walk struct {
	ctx    context.Context
	reader *metadata.Reader
	read   ReadInode
	yield  func(disk.Entry) error

	listed map[uint64]bool
	// claimants are the files that claimed blocks, which their other hard links cannot claim again.
	claimants map[uint64]Node
	heldNames int
}

// Walk implements disk.FileSystem's Walk. The reader is the one that read uses.
func Walk(ctx context.Context, reader *metadata.Reader, root uint64, read ReadInode, yield func(disk.Entry) error) error {
	w := walk{ctx: ctx, reader: reader, read: read, yield: yield, listed: map[uint64]bool{}, claimants: map[uint64]Node{}}
	return w.visit("/", child{inode: root, kind: Folder}, root)
}

func (w *walk) visit(path string, c child, parent uint64) error {
	node := w.node(c)
	node.Path = path
	node.Inode = c.inode

	var problems metadata.Problems
	problems.Add(node.Problem)
	if c.kind != Unknown && c.kind.mode() != node.Mode.Type() {
		problems.Add(errors.New("its inode is of another type than its folder says"))
	}
	var children []child
	var prefix string
	if node.List != nil {
		prefix = strings.TrimSuffix(path, "/") + "/"
		var err error
		children, err = w.list(node, parent, disk.MaxPath-len(prefix))
		problems.Add(err)
	}
	node.Problem = problems.Err()

	// This comes after the reading, so that the context's end is never yielded as damage.
	if err := w.ctx.Err(); err != nil {
		return err
	}
	if err := w.yield(node.Entry); err != nil {
		return err
	}
	w.heldNames += len(children)
	for _, inner := range children {
		if err := w.visit(prefix+inner.name, inner, c.inode); err != nil {
			return err
		}
	}
	w.heldNames -= len(children)
	return nil
}

func (w *walk) node(c child) Node {
	if node, known := w.claimants[c.inode]; known {
		return node
	}
	before := w.reader.Claims()
	node, err := w.read(c.inode)
	if err == nil && node.Mode&fs.ModeIrregular != 0 {
		err = errors.New("it is of no known type")
	}
	if err != nil {
		return Node{Entry: disk.Entry{Mode: c.kind.mode(), Problem: fmt.Errorf("inode %d: %w", c.inode, err)}}
	}
	if w.reader.Claims() > before {
		w.claimants[c.inode] = node
	}
	return node
}

func (w *walk) list(folder Node, parent uint64, maxName int) ([]child, error) {
	if w.listed[folder.Inode] {
		return nil, errors.New("it is a second name for a folder that was already listed, or a loop")
	}
	w.listed[folder.Inode] = true

	listing := Listing{self: folder.Inode, parent: parent, maxName: maxName, maxNames: MaxNames - w.heldNames}
	listing.problems.Add(folder.List(&listing))
	listing.finish(folder.Links)
	return listing.children, listing.problems.Err()
}
