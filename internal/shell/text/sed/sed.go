// Package sed is GNU sed, without the commands that write files or start programs.
package sed

import (
	"errors"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Run is the program.
func Run(c *command.Call) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case scriptError:
			c.Status, err = 1, cause.error
		default:
			panic(cause)
		}
	}()
	newMachine(c).run()
	return nil
}

func newMachine(c *command.Call) *machine {
	err := c.ParseFlags("-n,--quiet,--silent -e,--expression= -E,-r,--regexp-extended -s,--separate -z,--null-data -u,--unbuffered -i,--in-place!")
	if err != nil {
		panic(scriptError{err})
	}
	scripts, names := c.Values("-e"), c.Args
	if scripts == nil && len(names) == 0 {
		fail("give a script")
	}
	if scripts == nil {
		scripts, names = names[:1], names[1:]
	}
	if len(names) == 0 {
		names = []string{"-"}
	}
	script := parse(c, strings.Join(scripts, "\n"))
	m := &machine{Call: c, script: script, quiet: c.Has("-n"), separate: c.Has("-s"), end: "\n"}
	if c.Has("-z") {
		m.end = "\x00"
	}
	m.input = input{call: c, names: names, end: m.end[0]}
	return m
}

// record is a line of input, without its end.
type record struct {
	command.Line
	file           string
	unended, first bool
}

// input reads the operands as one stream, and looks ahead only when it is asked what follows.
type input struct {
	call   *command.Call
	names  []string
	end    byte
	reader *command.Reader
	ahead  record
	loaded bool
}

// peek reports whether there is another record, which it leaves in ahead.
func (in *input) peek() bool {
	for !in.loaded {
		first := in.reader == nil
		if first && !in.openNext() {
			return false
		}
		line, complete := in.call.Record(in.reader, in.end)
		in.ahead = record{Line: line, file: in.reader.Name, unended: !complete, first: first}
		in.loaded = complete || line.Text != ""
		if !in.loaded {
			in.reader = nil
		}
	}
	return true
}

func (in *input) openNext() bool {
	for in.reader == nil && len(in.names) > 0 {
		name := in.names[0]
		in.names = in.names[1:]
		var err error
		switch in.reader, err = in.call.Open(name); {
		case errors.Is(err, command.ErrIsFolder):
			in.call.Errorf("read error on %s: %v", name, err)
			in.call.Status, in.names = 4, nil
		case err != nil:
			in.call.Errorf("can't read %s: %v", name, err)
			in.call.Status = 2
		}
	}
	return in.reader != nil
}
