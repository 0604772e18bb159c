//go:build !unix

package bench

import (
	"errors"
	"time"
)

func processCPU() (time.Duration, error) {
	return 0, errors.New("bench reads CPU time with getrusage, so it needs Linux, macOS or a BSD")
}
