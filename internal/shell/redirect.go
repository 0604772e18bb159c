package shell

import (
	"errors"
	"fmt"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// redirect changes the shell's streams. It gives the reader that it opened, if any.
func (r *runner) redirect(redirect *syntax.Redirect) *command.Reader {
	// What could not be read must never look like what held nothing.
	if r.Guarded {
		return nil
	}
	switch redirect.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		r.readFromText(r.hereDocument(redirect))
	case syntax.WordHdoc:
		r.readFromText(r.literal(redirect.Word) + "\n")
	case syntax.RdrIn:
		return r.readFromFile(r.oneField(redirect.Word))
	case syntax.RdrAll, syntax.AppAll:
		r.stdout = r.writerFor(r.oneField(redirect.Word))
		r.stderr = r.stdout
	case syntax.RdrOut, syntax.AppOut, syntax.RdrClob, syntax.DplOut:
		r.writeTo(redirect)
	default:
		panic(statementError{fmt.Errorf("the redirect %s is not supported", redirect.Op)})
	}
	return nil
}

func (r *runner) oneField(word *syntax.Word) string {
	fields := r.fields(word)
	if len(fields) != 1 {
		panic(statementError{errors.New("ambiguous redirect")})
	}
	return fields[0]
}

func (r *runner) hereDocument(redirect *syntax.Redirect) string {
	if redirect.Hdoc == nil {
		return ""
	}
	body := redirect.Hdoc.Lit()
	if end := redirect.Word.Lit(); end != "" && !strings.Contains(end, `\`) {
		body = check(expand.Document(r.expansion(redirect.Hdoc), redirect.Hdoc))
	}
	if redirect.Op != syntax.DashHdoc {
		return body
	}
	var stripped strings.Builder
	for line := range strings.Lines(body) {
		stripped.WriteString(strings.TrimLeft(line, "\t"))
	}
	return stripped.String()
}

func (r *runner) readFromText(text string) {
	r.Fit(len(text))
	r.stdin = command.NewReader(command.TextSource(command.Line{Text: text}), r.Meter)
}

func (r *runner) readFromFile(name string) *command.Reader {
	file, err := r.Find(r.dir, name, true)
	var reader *command.Reader
	if err == nil {
		reader, err = r.NewFileReader("-", file, false)
	}
	if err != nil {
		panic(statementError{fmt.Errorf("%s: %w", name, err)})
	}
	r.Opened(file)
	r.stdin = reader
	return reader
}

func (r *runner) writeTo(redirect *syntax.Redirect) {
	target := r.oneField(redirect.Word)
	if redirect.Op == syntax.DplOut {
		switch target {
		case "1":
			target = "/dev/stdout"
		case "2":
			target = "/dev/stderr"
		case "-":
			target = "/dev/null"
		}
	}
	writer := r.writerFor(target)
	switch {
	case redirect.N == nil || redirect.N.Value == "1":
		r.stdout = writer
	case redirect.N.Value == "2":
		r.stderr = writer
	default:
		panic(statementError{errors.New("only the descriptors 1 and 2 can be redirected")})
	}
}

func (r *runner) writerFor(name string) command.Writer {
	switch name {
	case "/dev/null":
		return func(command.Line) {}
	case "/dev/stdout":
		return r.stdout
	case "/dev/stderr":
		return r.stderr
	}
	panic(statementError{fmt.Errorf("%s: Read-only file system; use a pipe, a variable or <(...)", name)})
}
