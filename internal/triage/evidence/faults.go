package evidence

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"syscall"
)

// MachineError is a failure of the analyst's machine, such as a full scratch folder. It says nothing of the evidence.
type MachineError struct{ error }

func (e MachineError) Unwrap() error { return e.error }

// ErrPanic marks a fault in this program that some input brought out.
var ErrPanic = errors.New("a fault in postmortem")

// faults are our own failures. They are kept here because whoever meets one may only be able to blame a file.
type faults struct {
	mu      sync.Mutex
	machine error
	panics  map[string]bool
}

func (s *Set) machineFailed(err error) error {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	err = MachineError{err}
	if s.faults.machine == nil {
		s.faults.machine = err
	}
	return err
}

// blame makes a MachineError of a lack of descriptors or memory, and returns any other error as it is.
func (s *Set) blame(err error) error {
	if errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE) || errors.Is(err, syscall.ENOMEM) {
		return s.machineFailed(fmt.Errorf("this machine could not open a file: %w", err))
	}
	return err
}

// Failure returns the first MachineError. After one, nothing that was concluded from the set can be trusted.
func (s *Set) Failure() error {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return s.faults.machine
}

// Contain runs work on hostile input, and turns a panic into an ErrPanic. The task reads like "reading auth.log".
func (s *Set) Contain(task string, work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%w stopped it: %v", ErrPanic, cause)
			s.notePanic(task)
		}
	}()
	return work()
}

func (s *Set) notePanic(task string) {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	if s.faults.panics == nil {
		s.faults.panics = map[string]bool{}
	}
	s.faults.panics[task] = true
}

// Panics lists the tasks that Contain had to stop, in order.
func (s *Set) Panics() []string {
	s.faults.mu.Lock()
	defer s.faults.mu.Unlock()
	return slices.Sorted(maps.Keys(s.faults.panics))
}
