package tests

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

// binary gives the path of the real program, built from the sources as they are now.
func binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	require.NoError(t, err)
	return path
}

// linkFolder is outside the module, and lasts as long as the tests.
var linkFolder string

// buildOnce does what `make build` does, so after that it has nothing to compile or link.
var buildOnce = sync.OnceValues(func() (string, error) {
	if err := dependOnSources(); err != nil {
		return "", err
	}
	build := exec.Command("go", "build", "-trimpath", "-o", "../bin/postmortem", "../cmd/postmortem")
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	built, err := filepath.Abs("../bin/postmortem")
	if err != nil {
		return "", err
	}
	// Every build dates the file anew, so `go test` would reuse no pass that ran it by its own path.
	link := filepath.Join(linkFolder, "postmortem")
	return link, os.Symlink(built, link)
})

// dependOnSources keeps `go test` from reusing a pass after a change to a package that these tests
// run but do not import. It reuses none once anything in a folder that a test has listed changes.
// That holds only while tests run, so this cannot be done in TestMain.
var dependOnSources = sync.OnceValue(func() error {
	for _, name := range []string{"../go.mod", "../go.sum"} {
		if _, err := os.Stat(name); err != nil {
			return err
		}
	}
	listing, err := exec.Command("go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.Dir}}\n{{end}}", "../cmd/postmortem").Output()
	if err != nil {
		return err
	}
	for folder := range strings.Lines(string(listing)) {
		// The folders below a package may hold its embedded files.
		if err := filepath.WalkDir(strings.TrimSpace(folder), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			return err
		}
	}
	return nil
})
