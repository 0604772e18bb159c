package volume

import (
	"bytes"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
)

const (
	blankWindow  = 64 << 10
	blankSamples = 256
	// blankStart is how much of a volume is read without a break.
	blankStart = 32 * mib
	// extGroup is the usual size of an ext block group. Odd ones start with a spare superblock.
	extGroup = 128 * mib
)

// isBlank reports whether a volume holds only zeros. A large one is sampled, at even steps and where
// ext and XFS keep spare superblocks, so that a file system whose start was wiped is not called blank.
func isBlank(d disk.Device) bool {
	var offsets []int64
	for at := int64(0); at < min(d.Size(), blankStart); at += blankWindow {
		offsets = append(offsets, at)
	}
	if d.Size() > blankStart {
		offsets = append(offsets, extGroup, 3*extGroup, 5*extGroup, 7*extGroup, 9*extGroup, d.Size()-blankWindow)
		for i := range int64(blankSamples) {
			offsets = append(offsets, d.Size()*i/blankSamples/page*page)
		}
	}
	buffer := make([]byte, blankWindow)
	for _, at := range offsets {
		if at >= d.Size() {
			continue
		}
		window := device.Clip(buffer, d.Size()-at)
		if device.Fill(d, window, at) != nil || !isZero(window) {
			return false
		}
	}
	return true
}

func isZero(b []byte) bool { return bytes.Count(b, []byte{0}) == len(b) }
