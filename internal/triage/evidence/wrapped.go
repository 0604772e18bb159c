package evidence

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"io"
	"regexp"
)

const (
	// archiveHead is enough of a file to tell whether it is an archive.
	archiveHead = 2048
	// maxBanner is the most text that is looked past for an archive.
	maxBanner = 16 << 10
)

// The names of the parts of a wrapped archive, below its own path.
const preambleName, payloadName = "preamble", "archive"

var containerName = regexp.MustCompile(`(?i)\.(tar|tar\.\w{1,4}|t[gx]z|tbz2?|tzst|zip|7z|rar|cpio|img|raw|dd|iso|ex?01|aff4?|ad1|vmdk|qcow2?|vhdx?|vdi|ova)` +
	`(\.(gz|bz2|xz|zst|lz4|b64|base64|enc|gpg|part|partial|crdownload|filepart|\d{3}|a[a-z]))?$`)

// IsNamedLikeContainer reports whether a name says that its file is an archive or a disk image.
func IsNamedLikeContainer(name string) bool { return containerName.MatchString(name) }

func startsArchive(head []byte) bool { return isTar(head) || bytes.HasPrefix(head, []byte(zipMagic)) }

// unwrapperFor knows the archives that do not start where their file does. It returns nil for any other file.
func (s *Set) unwrapperFor(file *File) func(*File) ([]*File, error) {
	head := peek(file, maxBanner+archiveHead)
	if isArchiveInBase64(head) {
		return s.readBase64
	}
	if kindOf(file, head) != 0 {
		return nil // a log or a capture is still one when it has an archive's bytes in it
	}
	if length := bannerLength(head); length > 0 {
		return func(file *File) ([]*File, error) { return s.readPastBanner(file, length) }
	}
	if endsAsZip(file) {
		return s.readZip
	}
	return nil
}

func isArchiveInBase64(head []byte) bool {
	decoded, err := io.ReadAll(io.LimitReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(head)), blockSize))
	if err != nil {
		return false
	}
	return startsArchive(decoded) || decoderFor(decoded[:min(len(decoded), magicLength)]) != nil
}

func (s *Set) readBase64(container *File) ([]*File, error) {
	text, err := container.Content()
	if err != nil {
		return nil, err
	}
	defer text.Close()
	decoded := s.partOf(container, payloadName)
	return []*File{decoded}, decoded.fillFrom(base64.NewDecoder(base64.StdEncoding, text), nil)
}

// bannerLength is that of the text before a tar or a compressed stream, as `ssh host tar cz` leaves it when a login prints something. It is 0 if there is none.
func bannerLength(head []byte) int64 {
	for start := 0; ; {
		line := bytes.IndexByte(head[start:], '\n') + 1
		if line == 0 || start+line > maxBanner || bytes.IndexByte(head[start:start+line], 0) >= 0 {
			return 0
		}
		start += line
		rest := head[start:]
		isPacked := decoderFor(rest[:min(len(rest), magicLength)]) != nil
		if isPacked || len(rest) >= blockSize && isTarHeader(rest[:blockSize]) {
			return int64(start)
		}
	}
}

// readPastBanner keeps the banner as a file, so that it is read too.
func (s *Set) readPastBanner(container *File, length int64) ([]*File, error) {
	content, err := container.Random()
	if err != nil {
		return nil, err
	}
	s.closeLater(content)
	return []*File{
		s.sectionOf(container, preambleName, section{content, 0, length}),
		s.sectionOf(container, payloadName, section{content, length, content.Size() - length}),
	}, nil
}

func (s *Set) partOf(container *File, name string) *File {
	return s.member(container, Stat{Path: name, Mode: 0o644, UID: Unknown, GID: Unknown, Modified: container.Modified})
}

func (s *Set) sectionOf(container *File, name string, content section) *File {
	file := s.partOf(container, name)
	file.content, file.Size = content, content.size
	return file
}

// endsAsZip finds a zip that follows a program which unpacks it.
func endsAsZip(file *File) bool {
	const endMagic, endSize, longestComment = "PK\x05\x06", 22, 1024
	tail := make([]byte, min(file.Size, endSize+longestComment))
	if fillAt(file.content, tail, file.Size-int64(len(tail))) != nil {
		return false
	}
	end := tail[max(0, bytes.LastIndex(tail, []byte(endMagic))):]
	if len(end) < endSize || !bytes.HasPrefix(end, []byte(endMagic)) {
		return false
	}
	entries, comment := binary.LittleEndian.Uint16(end[10:]), binary.LittleEndian.Uint16(end[20:])
	return entries > 0 && int(comment) == len(end)-endSize
}
