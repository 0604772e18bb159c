package evidence

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// Program is an outside program that reads evidence.
type Program struct {
	Name string
	// Install tells a user how to get it.
	Install string
	Limit   time.Duration
}

// UnavailableError says that a program is not installed.
type UnavailableError struct{ Program }

func (e *UnavailableError) Error() string {
	return fmt.Sprintf("%s is unavailable: %s", e.Name, e.Install)
}

// ProgramError is a program's failure, with the end of what it said.
type ProgramError struct {
	Name, Stderr string
	Err          error
}

func (e *ProgramError) Error() string { return fmt.Sprintf("%s: %v: %s", e.Name, e.Err, e.Stderr) }

func (e *ProgramError) Unwrap() error { return e.Err }

// Run runs a program in a scratch folder, with no secrets in its environment. Build the arguments
// from typed values and ProgramPath, never from free text.
func (s *Set) Run(ctx context.Context, program Program, stdout io.Writer, args ...string) error {
	path, err := exec.LookPath(program.Name)
	if err != nil {
		return &UnavailableError{program}
	}
	if s.Inside(path) {
		return fmt.Errorf("%s on PATH is inside the evidence, and was not run", program.Name)
	}
	scratch, err := s.Scratch()
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	cache, err := s.CacheFolder()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, program.Limit, fmt.Errorf("stopped at its time limit of %s", program.Limit))
	defer cancel()
	var stderr tail
	cmd := exec.CommandContext(ctx, path, args...) //nolint:gosec // the program is a constant, and callers build the arguments
	cmd.Dir, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = scratch, stdout, &stderr, time.Second
	cmd.Env = []string{"TZ=UTC", "LC_ALL=C.UTF-8", "TMPDIR=" + scratch, "XDG_CACHE_HOME=" + cache, "PATH=" + os.Getenv("PATH"), "HOME=" + os.Getenv("HOME")}
	if err := cmd.Run(); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx)
		}
		return &ProgramError{program.Name, strings.TrimSpace(stderr.String()), err}
	}
	return nil
}

type cacheFolder string

func (c cacheFolder) Close() error { return os.RemoveAll(string(c)) }

// CacheFolder is where programs keep what their next run can use. It lasts as long as the set.
func (s *Set) CacheFolder() (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cache == "" {
		folder, err := s.Scratch()
		if err != nil {
			return "", err
		}
		s.cache = cacheFolder(folder)
		s.closers = append(s.closers, s.cache)
	}
	return string(s.cache), nil
}

// ProgramPath is the absolute path by which an outside program can read the file.
func (f *File) ProgramPath() (string, error) {
	place, ok := f.content.(*onDisk)
	if !ok {
		return "", errors.New("it is inside an archive or image, where other programs cannot read it; unpack it first")
	}
	if !place.view.readOnly {
		f.set.atimesExposed.Store(true)
	}
	if f.ofImage {
		return place.path(), nil // only a citation of the whole image needs its hash
	}
	_, err := f.SHA256()
	return place.path(), err
}

// tail keeps the end of what is written to it.
type tail struct{ kept bytes.Buffer }

func (t *tail) Write(p []byte) (int, error) {
	t.kept.Write(p)
	t.kept.Next(max(0, t.kept.Len()-2000))
	return len(p), nil
}

func (t *tail) String() string { return t.kept.String() }
