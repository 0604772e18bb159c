package cases

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

// sameProgram runs this process's own code, even if an upgrade has replaced its file. The child
// leads a process group, which the programs that it starts join.
func sameProgram(args []string) (*exec.Cmd, error) {
	cmd := exec.Command("/proc/self/exe", args...) //nolint:gosec // the arguments are constants
	cmd.Args[0] = os.Args[0]
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	return cmd, nil
}

// takeProgramName replaces "exe", which is what ps would call a child.
func takeProgramName() { _ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0) }

func killGroup(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }

// limitMemory binds this process, and each program that it starts.
func limitMemory(bytes int64) error {
	// If the machine or container runs out first, the kernel picks this process and not the server.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)

	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_DATA, &limit); err != nil {
		return err
	}
	lower := min(uint64(bytes), limit.Cur)
	return syscall.Setrlimit(syscall.RLIMIT_DATA, &syscall.Rlimit{Cur: lower, Max: lower})
}
