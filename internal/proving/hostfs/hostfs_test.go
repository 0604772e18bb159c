package hostfs_test

import (
	"archive/tar"
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/proving/archive"
	"github.com/postmortem/postmortem/internal/proving/hostfs"
	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/shelltest"
	"github.com/postmortem/postmortem/worldgen"
)

// tokyo is a zone file with no transitions, and one offset of nine hours.
var tokyo = "TZif" + strings.Repeat("\x00", 35) + "\x01\x00\x00\x00\x04" + "\x00\x00\x7e\x90\x00\x00" + "JST\x00"

// twoHosts gives the same numbers to different accounts. One host's name starts with the other's.
func twoHosts(t *testing.T) *worldgen.World {
	t.Helper()
	file := func(path string, owner uint32, text string) worldgen.File {
		f := worldgen.File{Path: path, Mode: worldgen.Regular | 0o644, UID: owner, GID: owner, Text: text, Size: int64(len(text))}
		if !utf8.ValidString(text) {
			f.Text, f.Binary = "", text
		}
		return f
	}
	host, err := worldgen.NewHost([]worldgen.File{
		file("/.case/brief.txt", 0, "The rules.\n"),
		file("/.case/notes.txt", 0, ""),
		file("/hosts/web-1/etc/passwd", 0, "root:x:0:0\nana:x:1000:1000\nbo:x:1001:1001\n"),
		file("/hosts/web-1/etc/group", 0, "root:x:0:\nstaff:x:1000:\n"),
		file("/hosts/web-1/srv/a", 1000, ""),
		file("/hosts/web-1/srv/b", 1001, ""),
		file("/hosts/web-12/etc/passwd", 0, "root:x:0:0\nbo:x:1000:1000\n"),
		file("/hosts/web-12/etc/group", 0, "root:x:0:\nops:x:1000:\n"),
		file("/hosts/web-12/srv/a", 1000, ""),
		file("/hosts/web-12/srv/b", 1001, ""),
		file("/hosts/web-12/usr/share/zoneinfo/Asia/Tokyo", 0, tokyo),
		file("/site/staff.csv", 0, ""),
	})
	require.NoError(t, err)
	truth := worldgen.Truth{Eviction: &worldgen.Eviction{Hosts: []string{"web-1", "web-12"}}}
	return &worldgen.World{Task: &worldgen.Task{}, Host: host, Truth: truth}
}

func TestOwnersAreNamedByTheHostThatHoldsTheFile(t *testing.T) {
	world := twoHosts(t)
	for line, want := range map[string]string{
		"stat -c %U:%G /hosts/*/srv/a /hosts/web-12/srv/b /site/staff.csv": "ana:staff\nbo:ops\nUNKNOWN:UNKNOWN\nroot:root\n",
		"cd /hosts/web-12/srv; ls -l a b | awk '{print $3, $4}'":           "bo ops\n1001 1001\n",
		"find /hosts -user bo":                       "/hosts/web-1/srv/b\n/hosts/web-12/srv/a\n",
		"find / -group ops":                          "/hosts/web-12/srv/a\n",
		"find / -nouser":                             "/hosts/web-12/srv/b\n",
		`find /hosts -uid 1000 -printf '%u %g\n'`:    "ana staff\nbo ops\n",
		"find /site /hosts/web-1 -prune -user root":  "/site\n/hosts/web-1\n",
		"find / -user nobody 2>&1 | grep -c nobody":  "1\n",
		"last 2>&1 | grep -o 'last -f .*'":           "last -f /hosts/web-1/var/log/wtmp\n",
		"lastb -n 3 2>&1 | grep -o 'lastb -f .*'":    "lastb -f /hosts/web-1/var/log/btmp\n",
		"last >/dev/null 2>&1 || echo it has failed": "it has failed\n",
	} {
		assert.Equal(t, want, shelltest.RunWith(line, shell.Config{FS: hostfs.New(world), Limits: shelltest.Limits}).Stdout, line)
	}
}

func TestAZoneIsFoundOnAnyHost(t *testing.T) {
	output := shelltest.RunWith("TZ=Asia/Tokyo date -d @0 '+%H %Z'", shell.Config{FS: hostfs.New(twoHosts(t)), Limits: shelltest.Limits})
	assert.Equal(t, "09 JST\n", output.Stdout, output.Stderr)
}

func TestASitesArchiveNamesOwnersAsTheShellDoesAndHoldsTheBrief(t *testing.T) {
	var packed bytes.Buffer
	require.NoError(t, archive.WriteWorld(&packed, twoHosts(t)))
	owners := map[string]string{}
	for reader := tar.NewReader(&packed); ; {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		owners[header.Name] = header.Uname + ":" + header.Gname
	}
	assert.Subset(t, owners, map[string]string{
		".case/brief.txt": "root:root", "site/staff.csv": "root:root",
		"hosts/web-1/srv/a": "ana:staff", "hosts/web-12/srv/a": "bo:ops", "hosts/web-12/srv/b": ":",
	})
	assert.NotContains(t, owners, ".case/notes.txt")
}
