// Package image reads the disk inside a container such as E01 or qcow2, in place.
package image

import "github.com/postmortem/postmortem/internal/triage/evidence/disk"

// Siblings opens another file of the image's own folder by its base name. It returns fs.ErrNotExist if there is none.
type Siblings func(name string) (disk.Device, error)

// Image is the disk that a container holds.
type Image struct {
	disk.Device
	Format string
	// Problem is what is known to be missing.
	Problem error
	Notes   []string
}

// Format names the container that a file is the entry point of, or returns "".
func Format(name string, file disk.Device) string { return "" }

// Open reads a container. It returns a plain raw disk as it is.
func Open(name string, file disk.Device, siblings Siblings) (*Image, error) {
	return &Image{Device: file, Format: "raw"}, nil
}

// Unreadable names a container that is recognised and not read, or returns nil.
func Unreadable(name string, file disk.Device) error { return nil }
