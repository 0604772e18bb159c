package main

import (
	"bufio"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
)

// output is a file to write. An empty name asks for nothing, and - is stdout.
type output struct {
	name  string
	write func(io.Writer) error
}

func writeOutput(cmd *cobra.Command, name string, write func(io.Writer) error) error {
	return writeOutputs(cmd, []output{{name, write}})
}

// writeOutputs replaces no file until it has written them all.
func writeOutputs(cmd *cobra.Command, outputs []output) error {
	drafts := map[string]string{}
	defer func() {
		for draft := range drafts {
			_ = os.Remove(draft) // it is gone if it was moved into place
		}
	}()
	for _, out := range outputs {
		if out.name == "" {
			continue
		}
		if out.name == "-" {
			if err := writeBuffered(cmd.OutOrStdout(), out.write); err != nil {
				return err
			}
			continue
		}
		file, place, err := openDraft(out.name)
		if err != nil {
			return badInput(err)
		}
		if place != "" {
			drafts[file.Name()] = place
		}
		if err := errors.Join(writeBuffered(file, out.write), file.Close()); err != nil {
			return err
		}
	}
	for draft, place := range drafts {
		if err := os.Rename(draft, place); err != nil {
			return err
		}
	}
	return nil
}

func writeBuffered(w io.Writer, write func(io.Writer) error) error {
	buffered := bufio.NewWriter(w)
	return errors.Join(write(buffered), buffered.Flush())
}

// openDraft gives a new file, and the place to move it to. What cannot be replaced by a
// move, such as a pipe, is opened itself and has no place.
func openDraft(name string) (file *os.File, place string, err error) {
	place, mode, replaceable := placeOf(name)
	if replaceable {
		draft := filepath.Join(filepath.Dir(place), ".unfinished-"+rand.Text())
		file, err = os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
		if err == nil {
			return file, place, nil
		}
		// A file may be writable in a folder that is not.
		if !errors.Is(err, fs.ErrPermission) {
			return nil, "", fmt.Errorf("%s: %w", name, err)
		}
	}
	file, err = os.Create(name)
	return file, "", err
}

// placeOf follows links. A private file stays private, and a read-only one is not replaced.
func placeOf(name string) (place string, mode fs.FileMode, replaceable bool) {
	if _, err := os.Lstat(name); errors.Is(err, fs.ErrNotExist) {
		return name, 0o666, true
	}
	place, err := filepath.EvalSymlinks(name)
	if err != nil {
		return "", 0, false
	}
	info, err := os.Stat(place)
	if err != nil || !info.Mode().IsRegular() || isStdout(info) {
		return "", 0, false
	}
	const ownerWrites = 0o200
	return place, info.Mode().Perm(), info.Mode()&ownerWrites != 0
}

func isStdout(file fs.FileInfo) bool {
	stdout, err := os.Stdout.Stat()
	return err == nil && os.SameFile(file, stdout)
}
