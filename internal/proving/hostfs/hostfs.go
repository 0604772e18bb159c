// Package hostfs shows a world's host to the shell.
package hostfs

import (
	"io"
	"io/fs"
	"path"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/worldgen"
)

// FS is a command.FS for one command line.
type FS struct {
	host *worldgen.Host
	// generated hosts are shown as an export has them. Of real evidence, filters get only the text
	// that Read shows, since the stored bytes hold the secrets that it masks.
	generated bool
	hostRoots []string
	now       worldgen.Time
	// compressed keeps the bytes of the gzip files that have been asked for.
	compressed map[worldgen.Entry]string
}

// New gives a world's files.
func New(world *worldgen.World) *FS {
	return &FS{host: world.Host, generated: world.Task.Generated(), hostRoots: archive.HostRoots(world), compressed: map[worldgen.Entry]string{}}
}

// HostRoots is part of command.Site.
func (f *FS) HostRoots() []string { return f.hostRoots }

// Now is the latest change to any file.
func (f *FS) Now() time.Time {
	if root, found := f.host.LstatEntry("/"); found && f.now == 0 {
		f.now = root.Info().CTime
		for entry := range root.Descendants() {
			f.now = max(f.now, entry.Info().CTime)
		}
	}
	return known(f.now)
}

func known(at worldgen.Time) time.Time {
	if at == 0 {
		return time.Time{}
	}
	return at.UTC()
}

// Stat is part of command.FS.
func (f *FS) Stat(name string) (command.File, error) { return f.found(f.host.StatEntry(f.clean(name))) }

// Lstat is part of command.FS.
func (f *FS) Lstat(name string) (command.File, error) {
	return f.found(f.host.LstatEntry(f.clean(name)))
}

func (*FS) clean(name string) string {
	if !path.IsAbs(name) {
		name = "/" + name
	}
	return path.Clean(name)
}

func (f *FS) found(entry worldgen.Entry, exists bool) (command.File, error) {
	if !exists {
		return nil, command.ErrMissing
	}
	return file{f, entry}, nil
}

type file struct {
	fs    *FS
	entry worldgen.Entry
}

var specialBits = [...]fs.FileMode{fs.ModeSticky, fs.ModeSetgid, fs.ModeSetuid}

func (f file) Info() command.Info {
	e := f.entry.Info()
	mode := fs.FileMode(e.Mode).Perm()
	for i, special := range specialBits {
		if e.Mode&(0o1000<<i) != 0 {
			mode |= special
		}
	}
	switch e.Mode.Kind() {
	case worldgen.Folder:
		mode |= fs.ModeDir
	case worldgen.Symlink:
		mode |= fs.ModeSymlink
	}
	return command.Info{
		Path: e.Path, Mode: mode, UID: int64(e.UID), GID: int64(e.GID),
		Modified: known(e.MTime), Accessed: known(e.ATime), Changed: known(e.CTime), Born: known(e.BirthTime),
		Link: e.LinkTarget, Capabilities: e.Capabilities, Compressed: e.Gzip,
	}
}

func (f file) Size() int64 {
	info := f.entry.Info()
	if info.Gzip {
		return int64(len(f.gzipped()))
	}
	return info.Size
}

func (f file) gzipped() string {
	if _, made := f.fs.compressed[f.entry]; !made {
		f.fs.compressed[f.entry] = string(archive.OnDisk(f.entry.File()))
	}
	return f.fs.compressed[f.entry]
}

func (f file) List() ([]command.File, error) {
	children := f.entry.Children()
	files := make([]command.File, len(children))
	for i, child := range children {
		files[i] = file{f.fs, child}
	}
	return files, nil
}

func (f file) Text(decompress bool) (command.Source, error) {
	var parts []string
	if f.fs.generated && (!decompress || !f.entry.Info().Gzip) {
		parts = f.stored()
	} else {
		parts = []string{f.entry.Text()}
	}
	blocks := make([]command.Line, len(parts))
	for i, part := range parts {
		blocks[i] = command.Line{Text: part, Origin: command.About{File: f}}
	}
	return command.TextSource(blocks...), nil
}

func (f file) Stored() (io.ReadCloser, error) {
	var parts []io.Reader
	for _, part := range f.stored() {
		parts = append(parts, strings.NewReader(part))
	}
	return io.NopCloser(io.MultiReader(parts...)), nil
}

var zeros = strings.Repeat("\x00", 64<<10)

// stored gives what archive.OnDisk does, in parts that need no copying.
func (f file) stored() (parts []string) {
	e := f.entry.File()
	addZeros := func(count int) {
		for ; count > 0; count -= len(zeros) {
			parts = append(parts, zeros[:min(count, len(zeros))])
		}
	}
	switch {
	case e.Gzip:
		return []string{f.gzipped()}
	case e.Binary != "":
		addZeros(int(e.Hole))
		return append(parts, e.Binary)
	}
	parts = []string{e.Text}
	if f.fs.generated {
		addZeros(int(e.Size) - len(e.Text))
	}
	return parts
}
