//go:build linux

package gnutest_test

import (
	"archive/tar"
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/shell/gnutest"
)

func smallHost(t *testing.T) *gnutest.Host {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, file := range [][2]string{
		{"etc/", ""},
		{"etc/passwd", "ada:x:1234:1234::/:/bin/sh\n"},
		{"etc/Z", "last\n"},
		{"etc/tool", "#!/.gnu/bin/sh\necho ran\n"},
		{"dev/", ""},
	} {
		header := &tar.Header{Name: file[0], Size: int64(len(file[1])), Mode: 0o755, Uid: 1234, ModTime: time.Unix(86400, 0)}
		require.NoError(t, writer.WriteHeader(header))
		_, err := writer.Write([]byte(file[1]))
		require.NoError(t, err)
	}
	require.NoError(t, writer.Close())
	return gnutest.Unpack(t, &archive)
}

func TestCommandsSeeOnlyTheHost(t *testing.T) {
	host := smallHost(t)
	for _, c := range []struct {
		name, command, stdout string
		status                int
	}{
		{"listings are sorted and hold no additions", "find /", "/\n/dev\n/etc\n/etc/Z\n/etc/passwd\n/etc/tool\n", 0},
		{"globs hold no additions", "shopt -s dotglob nullglob; echo * dev/*", "dev etc\n", 0},
		{"getcap walks no additions", "getcap -rv / | grep -c -e gnu -e passwd", "1\n", 0},
		{"owners and times are the archive's", "stat -c '%U %a %y' /dev", "ada 755 1970-01-02 00:00:00.000000000 +0000\n", 0},
		{"reading leaves access times", "cat etc/Z; stat -c %X etc/Z", "last\n86400\n", 0},
		{"process substitution", "cat <(echo a) /missing 2>/dev/null", "a\n", 1},
		{"programs that are scripts", "gzip -c etc/Z | zgrep -c last", "1\n", 0},
		{"awk is gawk", `awk 'BEGIN { print strftime("%F", 0) }'`, "1970-01-01\n", 0},
		{"the host's programs do not run", "/etc/tool", "", 126},
		{"the host is read-only", "echo x >/etc/Z; cat /etc/Z", "last\n", 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			stdout, stderr, status := host.RunWithStderr(c.command)
			assert.Equal(t, c.stdout, stdout, stderr)
			assert.Equal(t, c.status, status, stderr)
		})
	}
}
