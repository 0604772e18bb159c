package tests

import (
	"debug/elf"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// TestTheDockerfilesCommandsBuildAndServe needs no Docker engine: it runs the file's own commands
// on a copy of the build context, and binds its ports on a loopback address of its own.
func TestTheDockerfilesCommandsBuildAndServe(t *testing.T) {
	t.Parallel()
	instructions := map[string][]string{}
	for line := range strings.Lines(readFile(t, "../Dockerfile")) {
		name, arguments, _ := strings.Cut(strings.TrimSpace(line), " ")
		instructions[name] = append(instructions[name], arguments)
	}
	source := copyBuildContext(t)
	for _, script := range instructions["RUN"] {
		build := exec.Command("sh", "-c", script)
		build.Dir = source
		output, err := build.CombinedOutput()
		require.NoError(t, err, "%s", output)
	}

	image, err := os.MkdirTemp("", "image")
	require.NoError(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(image) })
	require.NoError(t, os.Chmod(image, 0o755))
	copied := strings.Fields(instructions["COPY"][len(instructions["COPY"])-1])
	program := filepath.Join(image, copied[2])
	built := readFile(t, filepath.Join(source, strings.TrimPrefix(copied[1], instructions["WORKDIR"][0])))
	require.NoError(t, os.WriteFile(program, []byte(built), 0o755))

	executable, err := elf.Open(program)
	require.NoError(t, err)
	defer executable.Close()
	assert.False(t, slices.ContainsFunc(executable.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }), "an empty image has no loader")

	var user syscall.Credential
	_, err = fmt.Sscanf(instructions["USER"][0], "%d:%d", &user.Uid, &user.Gid)
	require.NoError(t, err)
	require.NotZero(t, user.Uid)
	host := fmt.Sprintf("127.%d.%d.1", 1+rand.IntN(250), rand.IntN(250))
	inImage := func(lists ...string) *exec.Cmd {
		var args []string
		for _, list := range lists {
			var more []string
			_, items, _ := strings.Cut(list, "[")
			require.NoError(t, json.Unmarshal([]byte("["+items), &more))
			args = append(args, more...)
		}
		cmd := exec.Command(filepath.Join(image, args[0]), args[1:]...)
		cmd.Dir, cmd.Env = image, strings.Fields(strings.ReplaceAll(strings.Join(instructions["ENV"], " "), "0.0.0.0", host))
		if os.Geteuid() == 0 {
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &user}
		}
		return cmd
	}

	assert.Equal(t, 1, finish(t, inImage(instructions["HEALTHCHECK"][0])).code)
	listening(t, inImage(instructions["ENTRYPOINT"][0], instructions["CMD"][0]))
	assert.Zero(t, finish(t, inImage(instructions["HEALTHCHECK"][0])).code)
	for _, port := range []string{"7860", "8000"} {
		assert.Contains(t, newWeb(t, "http://"+host+":"+port).object("POST /reset", ""), "observation")
	}
	tasks, err := dial(t, host+":7861").Tasks(t.Context())
	require.NoError(t, err)
	assert.NotEmpty(t, tasks)
}

func copyBuildContext(t *testing.T) string {
	context, ignored := t.TempDir(), strings.Fields(readFile(t, "../.dockerignore"))
	entries, err := os.ReadDir("..")
	require.NoError(t, err)
	for _, entry := range entries {
		if !slices.ContainsFunc(ignored, func(pattern string) bool {
			matches, _ := filepath.Match(pattern, entry.Name())
			return matches
		}) {
			require.NoError(t, exec.Command("cp", "-R", filepath.Join("..", entry.Name()), context).Run())
		}
	}
	return context
}
