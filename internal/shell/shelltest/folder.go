package shelltest

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"time"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Folder is a command.FS over a test's own folder, whose links must be relative and stay inside.
type Folder string

// Now is part of command.FS.
func (Folder) Now() time.Time { return time.Now().UTC() }

// Stat is part of command.FS.
func (f Folder) Stat(name string) (command.File, error) {
	resolved, err := filepath.EvalSymlinks(string(f) + path.Join("/", name))
	if err != nil {
		return nil, command.ErrMissing
	}
	return file{f, path.Join("/", strings.TrimPrefix(resolved, string(f)))}, nil
}

// Lstat is part of command.FS.
func (f Folder) Lstat(name string) (command.File, error) {
	name = path.Join("/", name)
	if _, err := os.Lstat(string(f) + name); err != nil {
		return nil, command.ErrMissing
	}
	return file{f, name}, nil
}

type file struct {
	root Folder
	path string
}

func (f file) onDisk() string { return string(f.root) + f.path }

func (f file) Info() command.Info {
	stat, _ := os.Lstat(f.onDisk())
	link, _ := os.Readlink(f.onDisk())
	return command.Info{
		Path: f.path, Mode: stat.Mode(), UID: int64(os.Getuid()), GID: int64(os.Getgid()),
		Modified: stat.ModTime().UTC(), Link: link, Compressed: strings.HasSuffix(f.path, ".gz"),
	}
}

func (f file) Size() int64 {
	stat, _ := os.Lstat(f.onDisk())
	return stat.Size()
}

func (f file) List() (files []command.File, err error) {
	entries, err := os.ReadDir(f.onDisk())
	for _, entry := range entries {
		files = append(files, file{f.root, path.Join(f.path, entry.Name())})
	}
	return files, err
}

func (f file) Stored() (io.ReadCloser, error) { return os.Open(f.onDisk()) }

func (f file) Text(decompress bool) (command.Source, error) {
	content, err := os.ReadFile(f.onDisk())
	if err == nil && decompress && f.Info().Compressed {
		var unpacked *gzip.Reader
		if unpacked, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(unpacked)
		}
	}
	return command.TextSource(command.Line{Text: string(content), Origin: command.About{File: f}}), err
}
