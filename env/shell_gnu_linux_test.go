package env_test

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/internal/shell/gnutest"
	w "github.com/postmortem/postmortem/worldgen"
)

// A model wrote the commands while it investigated each host with the real programs. A record that
// starts with this mark gives the reason why its output cannot be the same.
const differs = "# differs: "

func TestTheShellAgreesWithTheGNUPrograms(t *testing.T) {
	agreed, printed, excused := 0, 0, 0
	for _, recording := range recordings(t) {
		var tar bytes.Buffer
		require.NoError(t, archive.Write(&tar, recording.world.Host))
		gnu := gnutest.Unpack(t, &tar)
		world := asUnpacked(t, recording.world, gnu.Root)
		for _, line := range recording.commands {
			want, status := gnu.Run(line)
			got := wholeOutput(t, world, line)
			gotStatus := firstLine(runShell(world, "(\n"+line+"\n) &>/dev/null; echo $?").View)
			if strings.HasPrefix(line, differs) {
				excused++
				assert.False(t, want == got && strconv.Itoa(status) == gotStatus, "it agrees, so take its mark away:\n%s", line)
				continue
			}
			if assert.Equal(t, want, got, "%s\n%.400s", line, runShell(world, "(\n"+line+"\n) >/dev/null").View) &&
				assert.Equal(t, strconv.Itoa(status), gotStatus, "the status of\n%s", line) {
				agreed++
				printed += min(len(want), 1)
			}
		}
	}
	t.Logf("%d commands agree, of which %d print something; %d are marked as different", agreed, printed, excused)
	assert.GreaterOrEqual(t, printed, 200)
}

// wholeOutput gets the standard output through as many views as it takes, byte for byte.
func wholeOutput(t *testing.T, world *w.World, line string) string {
	const page = 7000
	var encoded string
	for {
		result := runShell(world, fmt.Sprintf("(\n%s\n) 2>/dev/null | base64 -w0 | tail -c +%d | head -c %d; echo", line, len(encoded)+1, page))
		if !assert.Empty(t, result.Error, line) {
			return ""
		}
		part := firstLine(result.View)
		if encoded += part; len(part) < page {
			output, err := base64.StdEncoding.DecodeString(encoded)
			require.NoError(t, err, line)
			return string(output)
		}
	}
}

// firstLine leaves out the notes that end a view.
func firstLine(view string) string {
	line, _, _ := strings.Cut(view, "\n")
	return line
}

// asUnpacked gives the world what no unpacking can set: its copy's change and birth times, and the
// sizes of its folders. It leaves out the workstation's files, as an export does.
func asUnpacked(t *testing.T, world *w.World, root string) *w.World {
	files := slices.DeleteFunc(slices.Clone(world.Host.Files()), func(f w.File) bool { return strings.HasPrefix(f.Path, w.Workstation) })
	for i := range files {
		f := &files[i]
		var stat unix.Statx_t
		require.NoError(t, unix.Statx(unix.AT_FDCWD, filepath.Join(root, f.Path), unix.AT_SYMLINK_NOFOLLOW, unix.STATX_ALL, &stat))
		nanoseconds := func(at unix.StatxTimestamp) w.Time { return w.Time(at.Sec*1e9 + int64(at.Nsec)) }
		f.CTime, f.BirthTime = nanoseconds(stat.Ctime), nanoseconds(stat.Btime)
		if f.Mode.Kind() == w.Folder {
			f.Size = int64(stat.Size)
		}
		if f.Path == "/" {
			f.MTime, f.ATime = nanoseconds(stat.Mtime), nanoseconds(stat.Atime)
		}
	}
	unpacked := *world
	var err error
	unpacked.Host, err = w.NewHost(files)
	require.NoError(t, err)
	return &unpacked
}
