//go:build linux

package gnutest

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

// loader is the path at which every program expects the dynamic loader.
const loader = "/lib64/ld-linux-x86-64.so.2"

// programs are all that a command can start.
var programs = strings.Fields(`
	ausearch awk base32 base64 basename bash cat cksum cmp column comm cut date diff dirname du echo egrep env expr false fgrep
	file find fold getcap getent grep gunzip gzip head hexdump id join jq last lastb ls md5sum nl numfmt od paste printf
	readelf readlink realpath rev sed seq sh sha1sum sha256sum sha512sum sort stat strings tac tail tar tee test tr true uniq
	utmpdump wc xargs xxd zcat zgrep`)

var shellShebang = regexp.MustCompile(`^#! ?(/usr)?/bin/(ba)?sh\b`)

//go:embed preload/hide.c
var hideSource string

// findProgram returns the program's file under /usr, with links resolved.
func findProgram(name string) (string, error) {
	if name == "awk" {
		name = "gawk"
	}
	for _, folder := range []string{"/usr/bin", "/usr/sbin"} {
		if file, err := filepath.EvalSymlinks(filepath.Join(folder, name)); err == nil {
			return file, nil
		}
	}
	return "", fmt.Errorf("%s is not installed", name)
}

// installPrograms adds .gnu, under which enter.sh mounts this machine's /usr, and the links into it.
func (h *Host) installPrograms() {
	for _, folder := range []string{"bin", "usr", "proc", "tmp"} {
		require.NoError(h.t, os.MkdirAll(filepath.Join(h.Root, ".gnu", folder), 0o700))
	}
	h.hide(".gnu")
	for _, name := range programs {
		h.installProgram(name)
	}

	//nolint:gosec // Only the temporary path varies.
	compile := exec.Command("cc", "-shared", "-fPIC", "-o", filepath.Join(h.Root, ".gnu/hide.so"), "-x", "c", "-")
	compile.Stdin = strings.NewReader(hideSource)
	output, err := compile.CombinedOutput()
	require.NoError(h.t, err, "%s", output)

	root := h.openRoot()
	if root.Mkdir("dev", 0o755) == nil {
		h.hide("dev")
	}
	require.NoError(h.t, root.WriteFile("dev/null", nil, 0o644))
	h.hide("dev/null")
	for name, target := range map[string]string{
		"lib64":      "/.gnu/usr/lib/x86_64-linux-gnu",
		"dev/fd":     "/.gnu/proc/self/fd",
		"dev/stdin":  "fd/0",
		"dev/stdout": "fd/1",
		"dev/stderr": "fd/2",
	} {
		require.NoError(h.t, root.Symlink(target, name), "the archive must not hold %s", name)
		h.hide(name)
	}
}

func (h *Host) installProgram(name string) {
	file, err := findProgram(name)
	require.NoError(h.t, err)
	content, err := os.ReadFile(file)
	require.NoError(h.t, err)
	installed := filepath.Join(h.Root, ".gnu/bin", name)
	if !bytes.HasPrefix(content, []byte("#!")) {
		require.NoError(h.t, os.Symlink("/.gnu"+file, installed))
		return
	}
	// A script such as zcat names /bin/sh, which here would be the host's.
	script := shellShebang.ReplaceAll(content, []byte("#!/.gnu/bin/${2}sh"))
	require.NoError(h.t, os.WriteFile(installed, script, 0o700)) //nolint:gosec // It is a program.
}

func (h *Host) hide(name string) {
	var stat unix.Stat_t
	require.NoError(h.t, unix.Lstat(filepath.Join(h.Root, name), &stat))
	h.hidden = append(h.hidden, strconv.FormatUint(stat.Ino, 10))
}
