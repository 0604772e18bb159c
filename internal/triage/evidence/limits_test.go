package evidence

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/ulikunitz/xz"
)

// zeros is a gzip stream of so many MiB.
func zeros(mebibytes int) []byte { return bytes.Repeat(gz(make([]byte, 1<<20)), mebibytes) }

// tarOfZeros is a tar.gz with one member of so many MiB.
func tarOfZeros(t testing.TB, mebibytes int) []byte {
	var header bytes.Buffer
	require.NoError(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "huge", Size: int64(mebibytes) << 20}))
	return slices.Concat(gz(header.Bytes()), zeros(mebibytes))
}

func xzOf(t testing.TB, dictionaryCode byte) []byte {
	var out bytes.Buffer
	stream, err := xz.NewWriter(&out)
	require.NoError(t, err)
	_, err = io.WriteString(stream, "text")
	require.NoError(t, errors.Join(err, stream.Close()))
	header := out.Bytes()[12:24]
	header[4] = dictionaryCode
	binary.LittleEndian.PutUint32(header[8:], crc32.ChecksumIEEE(header[:8]))
	return out.Bytes()
}

func overlappingZip(t testing.TB) []byte {
	whole := zipOf(t, regular("a", noise(50_000)))
	directory, end := bytes.LastIndex(whole, []byte("PK\x01\x02")), len(whole)-22
	trailer := bytes.Clone(whole[end:])
	binary.LittleEndian.PutUint32(trailer[8:], 100<<16|100)
	binary.LittleEndian.PutUint32(trailer[12:], uint32(100*(end-directory)))
	return slices.Concat(whole[:directory], bytes.Repeat(whole[directory:end], 100), trailer)
}

func zipClaiming(t testing.TB, size uint64) []byte {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	_, err := archive.CreateRaw(&zip.FileHeader{Name: "huge", Method: zip.Deflate, UncompressedSize64: size})
	require.NoError(t, errors.Join(err, archive.Close()))
	return out.Bytes()
}

// firstProblem opens evidence and reads it until something is refused.
func firstProblem(t testing.TB, content []byte) error {
	set, err := Open(t.Context(), write(t, t.TempDir(), "input", content))
	if err != nil {
		require.NotErrorIs(t, err, ErrPanic)
		return err
	}
	defer set.Close()
	defer func() { require.Empty(t, set.Panics()) }()
	files := slices.Clone(set.Containers)
	for _, host := range set.Hosts {
		files = append(files, host.Files()...)
	}
	for _, file := range files {
		if file.Problem != nil {
			return file.Problem
		}
	}
	for _, file := range files[len(set.Containers):] {
		if err := drain(file); err != nil && file.Readable() {
			return err
		}
	}
	return nil
}

func drain(file *File) error {
	content, err := file.Content()
	if err != nil {
		return err
	}
	defer content.Close()
	_, err = io.Copy(io.Discard, content)
	return err
}

func many(n int, each func(name string) entry) (entries []entry) {
	for i := range n {
		entries = append(entries, each(fmt.Sprint(i)))
	}
	return entries
}

func TestBombsAreRefused(t *testing.T) {
	for name, bomb := range map[string]func() []byte{
		"gzip":         func() []byte { return zeros(300) },
		"gzip in gzip": func() []byte { return gz(zeros(4000)) },
		"gzip of empty blocks": func() []byte {
			return append(gz(gz(nil)[:10]), bytes.Repeat(gz(bytes.Repeat([]byte("\x00\x00\x00\xff\xff"), 1<<18)), 300)...)
		},
		"too many layers": func() []byte { return gz(gz(gz(gz(gz(gz([]byte("x"))))))) },
		"zstd": func() []byte {
			encoder, _ := zstd.NewWriter(nil)
			return bytes.Repeat(encoder.EncodeAll(make([]byte, 1<<20), nil), 300)
		},
		"zstd window":          func() []byte { return []byte("\x28\xb5\x2f\xfd\x00\xa0\x09\x00\x00x") },
		"xz dictionary":        func() []byte { return xzOf(t, 40) },
		"later xz dictionary":  func() []byte { return append(bytes.Repeat(xzOf(t, 0), 999), xzOf(t, 40)...) },
		"many xz dictionaries": func() []byte { return bytes.Repeat(xzOf(t, 28), 999) },
		"zip":                  func() []byte { return zipClaiming(t, 1<<40) },
		"zip past 63 bits":     func() []byte { return zipClaiming(t, 1<<63+1) },
		"overlapping zip":      func() []byte { return overlappingZip(t) },
		"huge member":          func() []byte { return tarOfZeros(t, 4000) },
		"zeros after a tar":    func() []byte { return append(gz(tarOf(t, regular("a", ""))), zeros(300)...) },
		"a million entries":    func() []byte { return bytes.Repeat(gz(bytes.Repeat(tarOf(t, regular("a", ""))[:512], 10_000)), 100) },
		"hard links": func() []byte {
			return tarOf(t, append([]entry{regular("a", noise(1<<20))}, many(5000, func(name string) entry { return hardLink(name, "a") })...)...)
		},
		"deep folders": func() []byte {
			return gz(tarOf(t, many(1000, func(name string) entry { return regular(name+strings.Repeat("/d", 2000), "") })...))
		},
		"nested too deep": func() []byte {
			content := []byte("x")
			for range maxNesting + 1 {
				content = zipOf(t, regular("a", string(content)))
			}
			return content
		},
		"many zips in a zip": func() []byte {
			inner := string(zipClaiming(t, 200<<20))
			return zipOf(t, many(100, func(name string) entry { return regular(name, inner) })...)
		},
		"many gzips in a zip": func() []byte {
			inner := string(zeros(200))
			return zipOf(t, many(20, func(name string) entry { return regular(name, inner) })...)
		},
	} {
		t.Run(name, func(t *testing.T) { assert.ErrorIs(t, firstProblem(t, bomb()), ErrLimit) })
	}
}

func TestTheLargestUsualXZDictionaryIsAccepted(t *testing.T) {
	assert.Equal(t, "text", read(t, only(t, openBytes(t, "a.xz", xzOf(t, 28))).Files()[0]))
}

func TestABombSpoilsNoOtherFileHoweverOftenItIsRead(t *testing.T) {
	host := only(t, openBytes(t, "a.tar", tarOf(t, regular("var/log/bomb.gz", string(zeros(300))), regular("var/log/fine.gz", string(gz([]byte("fine")))))))
	for range caseAllowances + 1 {
		require.ErrorIs(t, drain(host.Stat("/var/log/bomb.gz")), errBomb)
	}
	assert.Equal(t, "fine", read(t, host.Stat("/var/log/fine.gz")))
}

func FuzzOpen(f *testing.F) {
	entries := []entry{regular("[root]/etc/passwd", "root"), symlink("[root]/l", "/etc"), hardLink("h", "[root]/l"), regular("bodyfile", "0|/etc/passwd|1|-rw-r--r--|0|0|1|1|1|1|0\n")}
	f.Add(tarOf(f, entries...))
	f.Add(zipOf(f, entries...))
	f.Add(xzOf(f, 0))
	f.Fuzz(func(t *testing.T, content []byte) {
		_ = firstProblem(t, content)
	})
}
