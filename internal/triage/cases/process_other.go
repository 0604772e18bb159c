//go:build !linux

package cases

import (
	"os"
	"os/exec"
)

func sameProgram(args []string) (*exec.Cmd, error) {
	path, err := os.Executable()
	return exec.Command(path, args...), err
}

func takeProgramName() {}

func killGroup(leader *os.Process) { _ = leader.Kill() }

// limitMemory does nothing, since only Linux enforces a limit on a process's data.
func limitMemory(int64) error { return nil }
