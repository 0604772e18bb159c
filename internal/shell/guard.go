package shell

import (
	"cmp"
	"errors"
	"io"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// checkPipeline refuses all but known programs with literal words, joined by pipes. Text that has
// been through a variable has lost its origin, so it could be neither cited nor masked.
func checkPipeline(script *syntax.File, parseErr error) error {
	switch {
	case parseErr != nil:
		return command.Refuse("%v", parseErr)
	case len(script.Stmts) == 0:
		return command.Refuse("the command is empty")
	case len(script.Stmts) > 1:
		return command.Refuse("a list of commands is not allowed; make one call for each")
	}
	return checkStatement(script.Stmts[0])
}

func checkStatement(statement *syntax.Stmt) error {
	for _, redirect := range statement.Redirs {
		if !silencesErrors(redirect) {
			return command.Refuse("the redirect %s is not allowed", redirect.Op)
		}
	}
	plain := !statement.Background && !statement.Negated
	if pipe, ok := statement.Cmd.(*syntax.BinaryCmd); ok && plain && pipe.Op == syntax.Pipe {
		if err := checkStatement(pipe.X); err != nil {
			return err
		}
		return checkStatement(pipe.Y)
	}
	call, ok := statement.Cmd.(*syntax.CallExpr)
	if !ok || !plain || len(call.Assigns) > 0 {
		return command.Refuse("only simple commands joined by | are allowed: no lists, assignments, loops or background jobs")
	}
	for _, word := range call.Args {
		if strings.HasPrefix(firstLiteral(word), "of=") {
			return command.Refuse("of= asks for output to be written; to search for it, put it in quotes")
		}
		if strings.HasPrefix(firstLiteral(word), "~") || !isLiteral(word.Parts) {
			return command.Refuse("variables and substitution are not allowed; put a literal $ or ~ in single quotes")
		}
	}
	if name, _ := expand.Literal(&expand.Config{}, call.Args[0]); programs[name] == nil {
		return unknownProgram(name)
	}
	return nil
}

// silencesErrors picks out 2>/dev/null, which models write from habit.
func silencesErrors(redirect *syntax.Redirect) bool {
	return redirect.Op == syntax.RdrOut && redirect.N != nil && redirect.N.Value == "2" && redirect.Word.Lit() == "/dev/null"
}

func firstLiteral(word *syntax.Word) string {
	if literal, ok := word.Parts[0].(*syntax.Lit); ok {
		return literal.Value
	}
	return ""
}

func isLiteral(parts []syntax.WordPart) bool {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit, *syntax.SglQuoted:
		case *syntax.DblQuoted:
			if !isLiteral(part.Parts) {
				return false
			}
		default:
			return false
		}
	}
	return true
}

func unknownProgram(name string) error {
	return command.Refuse("%.80q is not one of the built-in programs (%s), and no other is ever run", name, strings.Join(Programs(), " "))
}

// runGuarded gives the output a line at a time, since each is cited by itself.
func (r *runner) runGuarded(pipeline *syntax.Stmt) {
	r.stdin = command.NewReader(noInput{r.System}, r.Meter)
	r.connect(func(writer *runner) { writer.statement(pipeline) }, func(reader *runner) {
		for line := range reader.stdin.RawLines() {
			reader.stdout(line)
		}
	})
}

// noInput makes it a mistake to read no file, which would look like finding nothing.
type noInput struct{ *command.System }

func (n noInput) Next() (command.Line, error) {
	n.Mistake = cmp.Or(n.Mistake, errors.New("name a file to read"))
	return command.Line{}, io.EOF
}

func (noInput) Close() {}
