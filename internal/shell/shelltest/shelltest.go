// Package shelltest runs the built-in shell on a folder of the machine, beside the real programs.
package shelltest

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/postmortem/postmortem/internal/shell"
	"github.com/postmortem/postmortem/internal/shell/command"
)

// Limits are of the size that an episode's are.
var Limits = command.Limits{Work: 200e6, WorkPerByte: 200, MaxWork: 4e9, Memory: 64 << 20}

// Tree writes files into a new folder. Content that starts with "-> " makes a link, and a name that
// ends in a slash makes a folder.
func Tree(t testing.TB, files map[string]string) string {
	t.Helper()
	root := t.TempDir()
	for name, content := range files {
		where := filepath.Join(root, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(where), 0o755)) //nolint:gosec // the modes of a real host
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			require.NoError(t, os.Symlink(target, where))
		} else if strings.HasSuffix(name, "/") {
			require.NoError(t, os.MkdirAll(where, 0o755)) //nolint:gosec // the modes of a real host
		} else {
			require.NoError(t, os.WriteFile(where, []byte(content), 0o644)) //nolint:gosec // as above
		}
	}
	return root
}

// Output is what a command line gave.
type Output struct {
	shell.Result
	Stdout, Stderr string
	// Lines is Stdout as it was written, with its origins.
	Lines []command.Line
	Err   error
}

// Run runs a command line with the folder as its root.
func Run(root, line string) Output {
	return RunWith(line, shell.Config{FS: Folder(root), Limits: Limits})
}

// RunWith runs a command line, and stops it after 4 MiB of output.
func RunWith(line string, config shell.Config) Output {
	const enough = 4 << 20
	var output Output
	var stdout, stderr strings.Builder
	config.Stdout = func(line command.Line) bool {
		stdout.WriteString(line.Text)
		output.Lines = append(output.Lines, line)
		return stdout.Len() < enough
	}
	config.Stderr = func(line command.Line) bool {
		stderr.WriteString(line.Text)
		return stderr.Len() < enough
	}
	output.Result, output.Err = shell.Run(line, config)
	output.Stdout, output.Stderr = stdout.String(), stderr.String()
	return output
}

// Compare runs each line of the text in both shells, from the folder, and wants the same output and
// exit status. Paths must be relative. It needs the GNU programs that are named.
func Compare(t *testing.T, root, lines string, needs ...string) {
	t.Helper()
	require.NotEmpty(t, strings.TrimSpace(lines))
	requireGNU(t, needs)
	for line := range strings.SplitSeq(strings.TrimSpace(lines), "\n") {
		bash := exec.Command("bash", "-c", line) //nolint:gosec // a test's own command
		bash.Dir, bash.Env = root, []string{"PATH=" + os.Getenv("PATH"), "LC_ALL=C", "TZ=UTC"}
		want, err := bash.Output()
		if _, exited := errors.AsType[*exec.ExitError](err); !exited {
			require.NoError(t, err)
		}
		got := Run(root, line)
		require.NoError(t, got.Err, line)
		assert.Equal(t, string(want), got.Stdout, "%s\n%s", line, got.Stderr)
		assert.Equal(t, bash.ProcessState.ExitCode(), got.Status, "the status of %s\n%s", line, got.Stderr)
	}
}

func requireGNU(t *testing.T, programs []string) {
	t.Helper()
	version, err := exec.Command("sort", "--version").Output()
	if err == nil && !bytes.Contains(version, []byte("GNU")) {
		err = errors.New("coreutils are not GNU's")
	}
	for _, name := range programs {
		_, missing := exec.LookPath(name)
		err = errors.Join(err, missing)
	}
	if err != nil && os.Getenv("CI") == "" {
		t.Skip(err)
	}
	require.NoError(t, err)
}
