package evidence

import (
	"bytes"
	"fmt"
	"slices"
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

// IsWideText reports whether content is ASCII with one or three NULs to each character.
func IsWideText(head []byte) bool {
	const enough = 32
	text := bytes.ReplaceAll(head, []byte{0}, nil)
	isPrintable := func(b byte) bool { return b >= ' ' && b <= '~' || b == '\n' || b == '\r' || b == '\t' }
	isSpaced := len(text) == len(head)/2 || len(text) == len(head)/4
	return len(text) >= enough && isSpaced && !slices.ContainsFunc(text, func(b byte) bool { return !isPrintable(b) })
}

// media start with these, and are packed tightly without being archives.
var media = []string{"\x89PNG", "\xff\xd8\xff", "GIF8", "RIFF", "%PDF", "\x7fELF", "MZ", "ID3", "OggS", "\x1a\x45\xdf\xa3", "wOF"}

// IsScrambled reports whether content has the even spread of bytes that compression and encryption give.
func IsScrambled(head []byte) bool {
	isMedia := func(magic string) bool { return bytes.HasPrefix(head, []byte(magic)) }
	if len(head) < 256 || slices.ContainsFunc(media, isMedia) || string(head[4:8]) == "ftyp" {
		return false
	}
	var counts [256]int
	for _, b := range head {
		counts[b]++
	}
	// Two random bytes are equal once in 256 times, and two of text about once in 15.
	pairs := 0
	for _, n := range counts {
		pairs += n * (n - 1)
	}
	return pairs*150 < len(head)*(len(head)-1)
}
