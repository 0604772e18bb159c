package evidence

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zip"
	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func cut(archive []byte, pieces int, name func(int) string) (parts []entry) {
	for piece := range slices.Chunk(archive, len(archive)/pieces+1) {
		parts = append(parts, regular(name(len(parts)), string(piece)))
	}
	return parts
}

func lettered(prefix string) func(int) string {
	return func(i int) string { return fmt.Sprintf("%s%c%c", prefix, 'a'+i/26, 'a'+i%26) }
}

func counted(format string, from int) func(int) string {
	return func(i int) string { return fmt.Sprintf(format, from+i) }
}

func TestASplitArchiveIsReadAsOne(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := noise(60_000)
	members := []entry{regular("etc/passwd", "root"), regular("var/log/big", text)}
	for _, archive := range [][]byte{tarOf(t, members...), gz(tarOf(t, members...)), zipOf(t, members...)} {
		for _, name := range []func(int) string{
			lettered("a.tgz."), lettered("x"), lettered("a.tar.gz.part-"), lettered("a.tar"), lettered("web_"),
			counted("a.zip.%03d", 1), counted("a.tar.part%d", 1), counted("a.tgz.%02d", 0), counted("backup.%03d", 1),
		} {
			parts := cut(archive, 2+random.IntN(28), name)
			for _, set := range []*Set{open(t, unpack(t, parts...)), openBytes(t, "outer.zip", zipOf(t, parts...))} {
				assert.Equal(t, text, read(t, only(t, set).Stat("/var/log/big")), name(0))
				for _, container := range set.Containers {
					require.NoError(t, container.Problem, name(0))
				}
				assert.Empty(t, set.Recheck())
			}
		}
	}
}

func TestAMissingPartIsNamed(t *testing.T) {
	archive := gz(tarOf(t, regular("big", noise(60_000))))
	for _, name := range []func(int) string{lettered("a.tgz."), counted("a.tgz.%03d", 0), counted("a.tgz.part%d", 1)} {
		for missing := range 4 {
			set := open(t, unpack(t, slices.Delete(cut(archive, 4, name), missing, missing+1)...))
			var problems []error
			for _, file := range slices.Concat(set.Containers, only(t, set).Files()) {
				problems = append(problems, file.Problem)
			}
			assert.Contains(t, fmt.Sprint(problems), name(missing))
		}
	}
}

func TestNumberedArchivesAreNotParts(t *testing.T) {
	set := open(t, unpack(t, packed(t, "a.tgz.1", "etc/hostname=web1"), packed(t, "a.tgz.2", "etc/hostname=db1")))
	assert.Equal(t, []string{"db1", "web1"}, hostNames(set))
}

func TestAnArchiveIsFoundBehindWhatComesFirst(t *testing.T) {
	const banner = "Welcome to web1\r\n\nAuthorised use only\n"
	member := regular("etc/passwd", "root")
	encoded := base64.StdEncoding.EncodeToString(gz(tarOf(t, member)))
	for name, content := range map[string]string{
		"dump":      banner + string(gz(tarOf(t, member))),
		"a.tar":     banner + string(tarOf(t, member)),
		"a.run":     banner + string(zipOf(t, member)),
		"a.tgz.b64": encoded[:64] + "\r\n" + encoded[64:] + "\n",
	} {
		set := openBytes(t, name, []byte(content))
		host := only(t, set)
		assert.Equal(t, "root", read(t, host.Stat("/etc/passwd")), name)
		for _, container := range set.Containers {
			require.NoError(t, container.Problem, name)
		}
		if name != "a.tgz.b64" {
			assert.Contains(t, holdings(set)[host.Name], preambleName, name)
		}
	}
	assert.Empty(t, openBytes(t, "x.log", append([]byte(loginOn("web1")), gz(tarOf(t, member))...)).Containers, "a log stays a log")
}

func TestZipMethods(t *testing.T) {
	const ppmd = 98
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, method := range map[string]uint16{"zstd": zipZstd, "ppmd": ppmd} {
		archive.RegisterCompressor(method, func(w io.Writer) (io.WriteCloser, error) { return zstd.NewWriter(w) })
		member, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		require.NoError(t, err)
		_, err = io.WriteString(member, "text")
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	host := only(t, openBytes(t, "a.zip", out.Bytes()))
	assert.Equal(t, "text", read(t, host.Stat("a.zip/zstd")))
	require.ErrorContains(t, host.Stat("a.zip/ppmd").Problem, "unpack the archive")

	folder := t.TempDir()
	shell(t, folder, "python3", `python3 -c "import zipfile; z = zipfile.ZipFile('b.zip', 'w', zipfile.ZIP_BZIP2); z.writestr('x', 'text'); z.close()"`)
	assert.Equal(t, "text", read(t, only(t, open(t, folder+"/b.zip")).Stat("b.zip/x")))
}
