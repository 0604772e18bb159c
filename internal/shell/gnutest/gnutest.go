//go:build linux

// Package gnutest runs command lines through real bash and the real GNU programs, with an exported host as the root folder.
// It is the reference that tests hold the built-in shell to.
//
// The host is mounted read-only and noexec, with no network. It is for the tests' own commands, and is no sandbox for hostile ones.
// Some facts are those of the unpacked copy: change and birth times, inode numbers, and the sizes and link counts of folders.
package gnutest

import (
	"context"
	_ "embed"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// sharedMemory is a tmpfs, which lists a folder in an order that follows from the order of creation.
const sharedMemory = "/dev/shm"

const commandTimeout = time.Minute

//go:embed enter.sh
var enterScript string

// Host is an unpacked archive on which commands run. Several may run at once.
type Host struct {
	// Root is the unpacked folder. It also holds .gnu, lib64 and a few names in dev, which no command sees in a listing.
	Root string

	t testing.TB
	// hidden holds the inode numbers of those additions.
	hidden []string
}

// Unpack unpacks a tar archive until the test ends. On a machine that cannot run it, the test is skipped, or fails if CI is true.
func Unpack(t testing.TB, archive io.Reader) *Host {
	t.Helper()
	if err := checkMachine(); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "cannot run the GNU programs on a host: %v", err)
		t.Skipf("cannot run the GNU programs on a host: %v", err)
	}
	// The outer folder keeps other users away from the host's setuid files.
	private, err := os.MkdirTemp(sharedMemory, "gnutest")
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, os.RemoveAll(private)) })

	host := &Host{Root: filepath.Join(private, "root"), t: t}
	require.NoError(t, os.Mkdir(host.Root, 0o755)) //nolint:gosec // The mode of a real root folder, which listings show.
	entries := readEntries(t, archive)
	host.create(entries)
	host.installPrograms()
	host.setTimes(entries)

	_, stderr, status := host.RunWithStderr("ls /")
	require.Zero(t, status, "cannot enter the host: %s", stderr)
	return host
}

// Run runs a command line in bash, starting in / with empty input, LC_ALL=C and TZ=UTC.
func (h *Host) Run(command string) (stdout string, status int) {
	stdout, _, status = h.RunWithStderr(command)
	return stdout, status
}

// RunWithStderr is Run, and also returns the error output. A command that could not finish has the status -1.
func (h *Host) RunWithStderr(command string) (stdout, stderr string, status int) {
	ctx, cancel := context.WithTimeout(context.Background(), commandTimeout)
	defer cancel()
	//nolint:gosec // Running the command of the test is the purpose.
	cmd := exec.CommandContext(ctx, "unshare", "--mount", "--net", "--pid", "--kill-child",
		"sh", "-c", enterScript, "enter", h.Root, strings.Join(h.hidden, " "), command)
	var out, errOut strings.Builder
	cmd.Stdout = &out
	cmd.Stderr = &errOut
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() < 0 {
		h.t.Errorf("%q did not finish: %v", command, err)
	}
	return out.String(), errOut.String(), cmd.ProcessState.ExitCode()
}

func checkMachine() error {
	if os.Geteuid() != 0 {
		return errors.New("it takes root")
	}
	if _, err := os.Stat(loader); err != nil {
		return errors.New("it takes x86-64 and glibc")
	}
	if _, err := exec.LookPath("cc"); err != nil {
		return err
	}
	for _, name := range programs {
		if _, err := findProgram(name); err != nil {
			return err
		}
	}
	if exec.Command("unshare", "--mount", "--net", "--pid", "--fork", "--mount-proc", "true").Run() != nil {
		return errors.New("unshare cannot make namespaces")
	}
	return nil
}
