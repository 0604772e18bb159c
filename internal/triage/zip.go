package triage

import (
	"archive/zip"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// zip stages FOLDER.zip, which holds a folder of the workspace as the commit will leave it.
func (w *workspace) zip(folder string) error {
	staged, stagedErr := filesBelow(w.staged(""), folder)
	earlier, earlierErr := filesBelow(w.folder, folder)
	if err := errors.Join(stagedErr, earlierErr); err != nil {
		return err
	}
	replaced := append(agentNotes(), staged...)
	kept := slices.DeleteFunc(earlier, func(name string) bool { return slices.Contains(replaced, name) })

	file, err := os.OpenFile(w.staged(folder+".zip"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	archive := zip.NewWriter(file)
	add := func(root string, names []string) error {
		for _, name := range names {
			if err := addToZip(archive, strings.TrimPrefix(name, folder+"/"), filepath.Join(root, name)); err != nil {
				return err
			}
		}
		return nil
	}
	return errors.Join(add(w.staged(""), staged), add(w.folder, kept), archive.Close(), file.Close())
}

func addToZip(archive *zip.Writer, name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: info.ModTime()}
	header.SetMode(info.Mode())
	member, err := archive.CreateHeader(header)
	if err != nil {
		return err
	}
	_, err = io.Copy(member, file)
	return err
}
