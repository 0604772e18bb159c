package worldgen

import (
	"strings"
	"unsafe"

	"github.com/postmortem/postmortem/internal/proving/blocks"
)

// fileTable lists a packed world's files, in path order. Its rows hold no pointer, so the garbage
// collector spends no time on them.
type fileTable struct {
	rows  []fileRow
	paths string
	// Many files have the same attributes, or the same times.
	attributes []fileAttributes
	times      []fileTimes
}

// fileRow gives where a file's path, text and bytes end. Each starts where the one before it ends.
type fileRow struct {
	pathEnd, textEnd, binaryEnd uint32
	attributes, times           uint32
	size                        uint32
	stockText, stockBinary      stockNumber
}

type fileAttributes struct {
	linkTarget, capabilities string
	mode                     Mode
	uid, gid, hole           uint32
	// highSize is what of the size does not fit the row.
	highSize uint32
	gzip     bool
}

type fileTimes struct{ modified, accessed, changed, born Time }

// distinct numbers values in the order in which they are first seen.
type distinct[T comparable] map[T]uint32

func (d distinct[T]) number(value T) uint32 {
	n, seen := d[value]
	if !seen {
		n = uint32(len(d))
		d[value] = n
	}
	return n
}

func (d distinct[T]) list() []T {
	values := make([]T, len(d))
	for value, n := range d {
		values[n] = value
	}
	return values
}

func newFileTable(files []File, texts *blocks.Writer) fileTable {
	rows := make([]fileRow, len(files))
	attributes, times := distinct[fileAttributes]{}, distinct[fileTimes]{}
	var paths []byte
	for i := range files {
		f, row := &files[i], &rows[i]
		paths = append(paths, f.Path...)
		row.pathEnd = uint32(len(paths))
		row.textEnd, row.stockText = addContent(texts, f.Text)
		row.binaryEnd, row.stockBinary = addContent(texts, f.Binary)
		row.size = uint32(f.Size)
		row.times = times.number(fileTimes{f.MTime, f.ATime, f.CTime, f.BirthTime})
		row.attributes = attributes.number(fileAttributes{
			linkTarget: strings.Clone(f.LinkTarget), capabilities: strings.Clone(f.Capabilities),
			mode: f.Mode, uid: f.UID, gid: f.GID, hole: f.Hole, highSize: uint32(f.Size >> 32), gzip: f.Gzip,
		})
	}
	return fileTable{rows, string(paths), attributes.list(), times.list()}
}

func (t *fileTable) rowBefore(i int) fileRow {
	if i == 0 {
		return fileRow{}
	}
	return t.rows[i-1]
}

func (t *fileTable) path(i int) string { return t.paths[t.rowBefore(i).pathEnd:t.rows[i].pathEnd] }

func (t *fileTable) info(i int) File {
	row := &t.rows[i]
	a, times := &t.attributes[row.attributes], &t.times[row.times]
	return File{
		Path: t.path(i), LinkTarget: a.linkTarget, Capabilities: a.capabilities, Size: int64(a.highSize)<<32 | int64(row.size),
		MTime: times.modified, ATime: times.accessed, CTime: times.changed, BirthTime: times.born,
		Mode: a.mode, UID: a.uid, GID: a.gid, Hole: a.hole, Gzip: a.gzip,
	}
}

func (t *fileTable) text(i int) content {
	return content{t.rowBefore(i).binaryEnd, t.rows[i].textEnd, t.rows[i].stockText}
}

func (t *fileTable) binary(i int) content {
	return content{t.rows[i].textEnd, t.rows[i].binaryEnd, t.rows[i].stockBinary}
}

func (t *fileTable) textsEnd() uint32 { return t.rowBefore(len(t.rows)).binaryEnd }

func (t *fileTable) bytes() int {
	return len(t.paths) + bytesOf(t.rows) + bytesOf(t.attributes) + bytesOf(t.times)
}

func bytesOf[T any](list []T) int {
	var item T
	return cap(list) * int(unsafe.Sizeof(item))
}
