// Package shell runs bash command lines over a read-only file system. Every program is built in, and
// nothing here can reach the machine's files, environment, network or clock. The same command on
// the same files always gives the same output, and stops at the same point if it passes a limit.
package shell

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	maxScriptBytes = 16 << 10
	// maxDepth bounds how deep functions, subshells and programs that run programs may nest.
	maxDepth = 64
	// parseCost is the work of parsing one byte.
	parseCost = 200
)

// Config says where a command line runs, and where its output goes.
type Config struct {
	FS command.FS
	// Dir is the working directory. Empty means the root.
	Dir    string
	Limits command.Limits
	// Guarded allows only programs joined by pipes, and ends the command at the first refusal.
	Guarded bool
	// Stdout and Stderr get masked text, as programs write it; a guarded Stdout gets a line at a time. False ends the command without an error.
	Stdout, Stderr func(command.Line) bool
	// OnOpen is told of each file that is read or described by name. It may be nil.
	OnOpen func(command.File)
	// Poll is called now and then, and ends the command with its error. It may be nil.
	Poll func() error
}

// Result is how a command line ended.
type Result struct {
	Status int
	// Dir is the working directory that it left.
	Dir string
	// Work is in the units of command.Limits.
	Work int64
	// Mistake is the first error that kept a program or a statement from doing its job, wherever its message went.
	Mistake error
}

// ErrFault marks a bug in the shell, which ends one command line and no more.
var ErrFault = errors.New("the shell failed")

// Run runs a command line. The error says why it was not run, or not to its end; it is a
// *command.Refusal only if the shell is guarded.
func Run(line string, config Config) (result Result, err error) {
	system := &command.System{
		Meter: command.NewMeter(config.Limits, config.Poll),
		FS:    config.FS, Guarded: config.Guarded, Typed: line, OnOpen: config.OnOpen,
	}
	r := newRunner(system, config)
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case command.Abort:
			err = cause.Err
		default:
			err = fmt.Errorf("%w: %v", ErrFault, cause)
		}
		if config.Guarded {
			err = cmp.Or(err, system.Mistake)
		}
		result = Result{Status: r.status, Dir: r.dir, Work: system.Spent(), Mistake: system.Mistake}
	}()
	script, err := r.parse(line)
	if config.Guarded {
		err = checkPipeline(script, err)
	}
	switch {
	case err != nil:
		return result, err
	case config.Guarded:
		r.runGuarded(script.Stmts[0])
	default:
		r.statements(script.Stmts)
	}
	return result, nil
}

func (r *runner) parse(text string) (*syntax.File, error) {
	if len(text) > maxScriptBytes {
		return nil, fmt.Errorf("the command is over %d KiB", maxScriptBytes>>10)
	}
	r.Spend(parseCost * len(text))
	script, err := syntax.NewParser().Parse(strings.NewReader(text), "")
	if err != nil {
		return nil, fmt.Errorf("the command cannot be parsed: %w", err)
	}
	return script, nil
}

func sink(deliver func(command.Line) bool) command.Writer {
	return func(line command.Line) {
		if !deliver(line.Masked()) {
			panic(command.Abort{})
		}
	}
}
