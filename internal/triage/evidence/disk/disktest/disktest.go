// Package disktest helps tests to make disks without root or loop devices.
package disktest

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
)

// Run runs a shell script in a folder, and returns what it printed. If one of the tools is not
// installed, the test fails in CI and is skipped elsewhere.
func Run(t testing.TB, folder, script string, tools ...string) string {
	t.Helper()
	for _, tool := range tools {
		if _, err := exec.LookPath(tool); err != nil {
			require.Empty(t, os.Getenv("CI"), err)
			t.Skip(err)
		}
	}
	cmd := exec.Command("sh", "-ec", script) //nolint:gosec // The script is a test's own.
	cmd.Dir = folder
	output, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s\n%s", script, output)
	return string(output)
}

// Noise returns bytes that depend only on the seed, and do not compress.
func Noise(seed byte, size int) []byte {
	noise := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(noise)
	return noise
}
