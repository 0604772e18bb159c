package image

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/triage/evidence/disk"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/internal/device"
	"github.com/postmortem/postmortem/internal/triage/evidence/disk/volume"
)

// maxMissing is how many files in a row may be missing before a series is taken to have ended.
const maxMissing = 32

var (
	firstPiece = regexp.MustCompile(`\.(0+[01]|aa+|AA+)$`)
	// widens matches where GNU split makes its suffix two characters longer: after yz comes zaaa.
	widens = regexp.MustCompile(`^(z+a+|9+0+)$`)
)

func isFirstPiece(name string) bool { return firstPiece.MatchString(name) }

// piece is one file of a split image. If it cannot be had, err says why.
type piece struct {
	name string
	file disk.Device
	err  error
}

// joinPieces returns the pieces end to end. All but the last are of one size, so that the rest stay
// in their places when one is missing or short.
func (o *opener) joinPieces(name string, first disk.Device) disk.Device {
	pieces := o.findPieces(name, first)
	last := len(pieces) - 1
	var size int64
	for _, p := range pieces[:last] {
		if p.err == nil {
			size = max(size, p.file.Size())
		}
	}
	var parts []disk.Device
	for i, p := range pieces {
		if p.err != nil {
			parts = append(parts, o.missing(size, absent("piece", p.name, p.err)))
			continue
		}
		if i > 0 && volume.HasTable(p.file) {
			o.report(fmt.Errorf("%q starts with a partition table, so it may be another disk; if so, rename it", p.name))
		}
		parts = append(parts, p.file)
		if lacking := size - p.file.Size(); lacking > 0 && i < last {
			cut := fmt.Errorf("%w: %q is %d bytes shorter than the other pieces; copy it again", device.ErrCutShort, p.name, lacking)
			parts = append(parts, o.missing(lacking, cut))
		}
	}
	return device.Join(parts)
}

func (o *opener) findPieces(name string, first disk.Device) []piece {
	suffix := path.Ext(name)[1:]
	stem := strings.TrimSuffix(name, suffix)
	pieces := []piece{{name: name, file: first}}
	found := 1
	for len(pieces)-found < maxMissing {
		suffix = increment(suffix)
		file, err := o.sibling(stem + suffix)
		if errors.Is(err, fs.ErrNotExist) && widens.MatchString(suffix) {
			wider := suffix + strings.Repeat(suffix[len(suffix)-1:], 2)
			if file, err = o.sibling(stem + wider); err == nil {
				suffix = wider
			}
		}
		pieces = append(pieces, piece{stem + suffix, file, err})
		if !errors.Is(err, fs.ErrNotExist) {
			found = len(pieces)
		}
		if errors.Is(err, errManyFiles) {
			break
		}
	}
	return pieces[:found]
}

// increment counts in digits or in letters.
func increment(suffix string) string {
	wraps := map[byte]byte{'9': '0', 'z': 'a', 'Z': 'A'}
	next := []byte(suffix)
	for i, character := range slices.Backward(next) {
		lowest, ok := wraps[character]
		if !ok {
			next[i]++
			return string(next)
		}
		next[i] = lowest
	}
	if next[0] == '0' {
		return "1" + string(next)
	}
	return string(next[:1]) + string(next)
}
