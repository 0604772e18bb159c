// Package xfs reads versions 4 and 5 of XFS, as "XFS Algorithms & Data Structures" describes them.
// It does not replay the log.
package xfs

import (
	"context"
	"encoding/binary"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/metadata"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/tree"
)

var be = binary.BigEndian

type fileSystem struct {
	device disk.Device
	superblock
}

// Open reads the superblock and the head of the log, and refuses a file system that would be misread.
func Open(device disk.Device) (disk.FileSystem, error) {
	super, err := readSuperblock(device)
	if err != nil {
		return nil, err
	}
	f := &fileSystem{device: device, superblock: super}
	f.info.Unreplayed = !f.wasUnmounted()
	return f, nil
}

func (f *fileSystem) Info() disk.Info { return f.info }

func (f *fileSystem) Walk(ctx context.Context, yield func(disk.Entry) error) error {
	r := f.newReader(ctx)
	return tree.Walk(ctx, r.meta, f.root, r.node, yield)
}

// reader holds the state of one walk, or of the opening of one file.
type reader struct {
	*fileSystem
	meta *metadata.Reader
}

func (f *fileSystem) newReader(ctx context.Context) *reader {
	return &reader{fileSystem: f, meta: metadata.NewReader(ctx, f.device)}
}
