package evidence

import (
	"bytes"
	"fmt"
)

// foreignFormats may hold any evidence at all, and are not opened.
var foreignFormats = []struct {
	offset      int
	magic, name string
}{
	{0, "7z\xbc\xaf\x27\x1c", "a 7-Zip archive"},
	{0, "Rar!\x1a\x07", "a RAR archive"},
	{0, "07070", "a cpio archive"},
	{0, "\xc7\x71", "a cpio archive"},
	{0, "MSCF\x00\x00\x00\x00", "a cabinet archive"},
	{0, "xar!", "a xar archive"},
	{0, "\x1f\x9d", "packed with compress"},
	{0, "LZIP", "packed with lzip"},
	{0, "\x89LZO", "packed with lzop"},
	{0, "\x5d\x00\x00", "packed with lzma"},
	{0, "age-encryption.org/", "encrypted with age"},
	{0, "-----BEGIN AGE ENCRYPTED", "encrypted with age"},
	{0, "-----BEGIN PGP MESSAGE", "encrypted with OpenPGP"},
	{0, "\x8c\x0d\x04", "encrypted with OpenPGP"},
	{0, "\x85\x01\x0c\x03", "encrypted with OpenPGP"},
	{0, "\x85\x01\x8c\x03", "encrypted with OpenPGP"},
	{0, "\x85\x02\x0c\x03", "encrypted with OpenPGP"},
	{0, "\x84\x5e\x03", "encrypted with OpenPGP"},
	{0, "Salted__", "encrypted with OpenSSL"},
	{0, "PK\x07\x08PK", "a part of a split zip"},
	// These two are opened where they are loose, and stay closed on a host.
	{0, "PK\x03\x04", "a zip archive"},
	{257, "ustar", "a tar archive"},
}

// Unopened returns an error that names the archive or wrapping which some content starts with, or nil.
func Unopened(head []byte) error {
	for _, format := range foreignFormats {
		if len(head) > format.offset && bytes.HasPrefix(head[format.offset:], []byte(format.magic)) {
			return fmt.Errorf("it is %s, and was not opened; unpack it, and name what it holds as evidence too", format.name)
		}
	}
	return nil
}
