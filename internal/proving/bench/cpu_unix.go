//go:build unix

package bench

import (
	"syscall"
	"time"
)

// processCPU gives the user and system time of all of this process's threads.
func processCPU() (time.Duration, error) {
	var used syscall.Rusage
	err := syscall.Getrusage(syscall.RUSAGE_SELF, &used)
	return time.Duration(used.Utime.Nano() + used.Stime.Nano()), err
}
