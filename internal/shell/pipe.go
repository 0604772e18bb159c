package shell

import (
	"io"
	"iter"

	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// pipeBytes stands for the stack of a pipe's coroutine.
const pipeBytes = 32 << 10

func (r *runner) pipe(node *syntax.BinaryCmd) {
	r.connect(func(writer *runner) {
		if node.Op == syntax.PipeAll {
			writer.stderr = writer.stdout
		}
		writer.statement(node.X)
	}, func(reader *runner) { reader.statement(node.Y) })
}

// connect runs the writer as a coroutine, a write at a time as the reader reads. Only one side runs
// at any moment, so the order of all work is fixed.
func (r *runner) connect(writer, reader func(*runner)) {
	r.Reserve(pipeBytes)
	defer r.Free(pipeBytes)
	writerStatus := 0
	source := &pipeSource{}
	source.next, source.stop = iter.Pull(func(yield func(command.Line) bool) {
		defer source.absorbBreak()
		writerStatus = r.subshell(func(sub *runner) {
			// A long pipeline nests in the syntax tree alone.
			sub.depth = r.depth
			sub.stdout = func(line command.Line) {
				if !yield(line) {
					panic(source)
				}
			}
			writer(sub)
		})
	})
	defer source.stop()
	status := r.subshell(func(sub *runner) {
		sub.stdin = command.NewReader(command.WholeLines(source), r.Meter)
		reader(sub)
	})
	if !source.started {
		// Its mistakes and refusals should show, though nobody reads it.
		_, _ = source.Next()
	}
	if status == 0 && r.options["pipefail"] {
		status = writerStatus
	}
	r.status = status
}

// pipeSource is the reading end. It is also the panic that ends a writer whom nobody reads any more.
type pipeSource struct {
	next    func() (command.Line, bool)
	stop    func()
	started bool
}

func (p *pipeSource) Next() (command.Line, error) {
	p.started = true
	if line, ok := p.next(); ok {
		return line, nil
	}
	return command.Line{}, io.EOF
}

func (*pipeSource) Close() {}

func (p *pipeSource) absorbBreak() {
	if cause := recover(); cause != nil && cause != any(p) {
		panic(cause)
	}
}
