package command

import (
	"errors"
	"fmt"
)

// Costs, in units of work. A unit is about a nanosecond: one byte through a simple loop.
const (
	// LineCost is for passing a line on, whatever its length.
	LineCost = 60
	// FileCost is for finding or listing one file.
	FileCost = 400
	// StepCost is for one statement, or one start of a program.
	StepCost = 1000
	// InflateCost is for one byte of gzip, since a few can make the decoder build its tables anew.
	InflateCost = 200
	// LineBytes is the memory that a kept line takes besides its text.
	LineBytes = 64
)

const pollEvery = 1 << 20

// Limits bound one command line. They count, and never time, so a replay fails at the same point.
type Limits struct {
	// Work is what any command may spend.
	Work int64
	// Each byte of a file that is read for the first time adds WorkPerByte, up to MaxWork in all,
	// so that large evidence can be searched and an endless loop still ends soon.
	WorkPerByte, MaxWork int64
	// Memory is how many bytes may be held at once.
	Memory int64
}

// Abort is the panic that ends a whole command line. Programs must let it pass.
type Abort struct{ Err error }

// Meter counts work and memory. Past a limit it panics with an Abort, so callers check nothing.
type Meter struct {
	limits               Limits
	spent, allowed, held int64
	nextPoll             int64
	poll                 func() error
}

// NewMeter makes a meter that calls poll now and then, and aborts with its error. Poll may be nil.
func NewMeter(limits Limits, poll func() error) *Meter {
	return &Meter{limits: limits, allowed: limits.Work, poll: poll}
}

// Spend counts work. Call it before the work is done, if that could be large.
func (m *Meter) Spend(units int) {
	m.spent += int64(units)
	if m.spent > m.nextPoll || units < 0 {
		m.check(units)
	}
}

func (m *Meter) check(units int) {
	// A negative amount is a product that overflowed.
	if m.spent > m.allowed || m.spent < 0 || units < 0 {
		panic(Abort{errors.New("stopped: the command went past its limit of work; look for an endless loop, or read less at once")})
	}
	m.nextPoll = min(m.spent+pollEvery, m.allowed)
	if m.poll == nil {
		return
	}
	if err := m.poll(); err != nil {
		panic(Abort{err})
	}
}

func (m *Meter) earn(bytes int) {
	m.allowed = max(m.allowed, min(m.allowed+int64(bytes)*m.limits.WorkPerByte, m.limits.MaxWork))
}

// Room aborts unless so many more bytes could be held.
func (m *Meter) Room(bytes int) {
	if bytes < 0 || int64(bytes) > m.limits.Memory-m.held {
		panic(Abort{fmt.Errorf("stopped: the command would hold over %d MiB; narrow the input with grep first", m.limits.Memory>>20)})
	}
}

// Fit is Room, and counts the work of making the bytes. Call it before building a value that will not be kept.
func (m *Meter) Fit(bytes int) {
	m.Room(bytes)
	m.Spend(bytes)
}

// Reserve is Fit for bytes that are kept until they are freed.
func (m *Meter) Reserve(bytes int) {
	m.Fit(bytes)
	m.held += int64(bytes)
}

// Free undoes Reserve.
func (m *Meter) Free(bytes int) { m.held -= int64(bytes) }

// Spent gives the work done so far.
func (m *Meter) Spent() int64 { return m.spent }
