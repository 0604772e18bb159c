package shell

import (
	"cmp"
	"errors"
	"fmt"
	"maps"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// runner is one shell or subshell.
type runner struct {
	*command.System
	streams
	dir       string
	variables map[string]expand.Variable
	functions map[string]*syntax.Stmt
	// parameters starts with $0.
	parameters []string
	options    map[string]bool
	// shadowed holds, in a function, what its local variables replaced.
	shadowed map[string]expand.Variable

	status int
	jump   jump
	// substituted is set once a $(...) has given the status of the running command.
	substituted bool
	// depth counts what encloses the running command, loops the loops among that, and tested the
	// conditions, in which set -e does not apply.
	depth, loops, tested int
	// nesting counts the statements that enclose the running one.
	nesting int
	// held is the memory reserved for its variables.
	held int
	// listedPrograms keeps a second unknown program from repeating the list.
	listedPrograms *bool
}

type streams struct {
	stdin          *command.Reader
	stdout, stderr command.Writer
}

// jump is a break, continue, return or exit on its way out.
type jump struct {
	kind  string
	loops int
}

func newRunner(system *command.System, config Config) *runner {
	r := &runner{
		System:  system,
		streams: streams{command.NewReader(command.TextSource(), system.Meter), sink(config.Stdout), sink(config.Stderr)},
		dir:     cmp.Or(config.Dir, "/"), parameters: []string{"bash"},
		variables: map[string]expand.Variable{}, functions: map[string]*syntax.Stmt{}, options: map[string]bool{},
		listedPrograms: new(bool),
	}
	// Without PWD a glob keeps a relative name relative, as loose evidence needs.
	if !config.Guarded {
		for name, value := range map[string]string{"PWD": r.dir, "HOME": "/root", "USER": "root", "PATH": "/usr/sbin:/usr/bin", "LC_ALL": "C", "TZ": "UTC"} {
			r.variables[name] = expand.Variable{Set: true, Exported: true, Kind: expand.String, Str: value}
		}
	}
	return r
}

// subshell runs body in a copy of the shell, and gives the status that it ends with.
func (r *runner) subshell(body func(sub *runner)) int {
	r.Spend(command.StepCost + command.LineCost*(len(r.variables)+len(r.functions)))
	sub := *r
	sub.variables, sub.functions, sub.options = maps.Clone(r.variables), maps.Clone(r.functions), maps.Clone(r.options)
	sub.shadowed, sub.loops, sub.held = nil, 0, 0
	sub.descend()
	defer func() { sub.Free(sub.held) }()
	body(&sub)
	return sub.status
}

func (r *runner) descend() {
	if r.depth++; r.depth > maxDepth {
		panic(command.Abort{Err: fmt.Errorf("stopped: the command nests over %d deep", maxDepth)})
	}
}

func (r *runner) fail(format string, args ...any) {
	message := "bash: " + fmt.Sprintf(format, args...) + "\n"
	r.Spend(command.LineCost + len(message))
	r.stderr(command.Line{Text: message})
	r.status = 1
}

func (r *runner) jumping() bool { return r.jump.kind != "" }

func (r *runner) statements(list []*syntax.Stmt) {
	if len(list) == 0 {
		r.status = 0
	}
	for _, statement := range list {
		if r.jumping() {
			return
		}
		r.statement(statement)
	}
}

// succeeds runs a condition.
func (r *runner) succeeds(list ...*syntax.Stmt) bool {
	r.tested++
	r.statements(list)
	r.tested--
	return r.status == 0
}

// statementError is the panic by which a bad expansion or redirect ends its statement.
type statementError struct{ error }

func check[T any](value T, err error) T {
	if err != nil {
		panic(statementError{err})
	}
	return value
}

func (r *runner) statement(statement *syntax.Stmt) {
	r.enterStatement()
	defer func() { r.nesting-- }()
	if statement.Negated {
		r.tested++
	}
	if statement.Background {
		r.subshell(func(sub *runner) { sub.redirected(statement) })
		r.status = 0
	} else {
		r.redirected(statement)
	}
	switch {
	case statement.Negated:
		r.tested--
		r.status = statusOf(r.status != 0)
	case r.exitsOnError(statement):
		r.jump.kind = "exit"
	}
}

// enterStatement charges for depth, since a panic takes quadratic time to pass through many statements.
func (r *runner) enterStatement() {
	const maxNesting, freeNesting, levelCost = 500, 16, 200
	if r.nesting++; r.nesting > maxNesting {
		panic(command.Abort{Err: fmt.Errorf("stopped: the command nests over %d statements deep", maxNesting)})
	}
	r.Spend(command.StepCost + levelCost*max(0, r.nesting-freeNesting))
}

// exitsOnError reports whether set -e ends the shell after a statement.
func (r *runner) exitsOnError(statement *syntax.Stmt) bool {
	failed := r.status != 0 && !r.jumping()
	isTested := r.tested != 0 || isList(statement)
	return r.options["errexit"] && failed && !isTested
}

func isList(statement *syntax.Stmt) bool {
	binary, ok := statement.Cmd.(*syntax.BinaryCmd)
	return ok && (binary.Op == syntax.AndStmt || binary.Op == syntax.OrStmt)
}

func statusOf(success bool) int {
	if success {
		return 0
	}
	return 1
}

func (r *runner) redirected(statement *syntax.Stmt) {
	outer, substitutes := r.streams, r.Substitutes()
	var opened []*command.Reader
	err := catchMistake(func() {
		defer func() {
			for _, reader := range opened {
				reader.Close()
			}
			r.CloseSubstitutes(substitutes)
		}()
		for _, redirect := range statement.Redirs {
			if reader := r.redirect(redirect); reader != nil {
				opened = append(opened, reader)
			}
		}
		r.command(statement.Cmd)
	})
	if err != nil {
		r.fail("%v", err)
		if !errors.Is(err, command.ErrMissing) {
			r.NoteMistake("bash", err)
		}
	}
	if _, isUnset := errors.AsType[expand.UnsetParameterError](err); isUnset {
		r.jump.kind = "exit"
	}
	r.streams = outer
}

func catchMistake(body func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case statementError:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	body()
	return nil
}

func (r *runner) command(node syntax.Command) {
	switch node := node.(type) {
	case nil:
		r.status = 0
	case *syntax.CallExpr:
		r.simpleCommand(node)
	case *syntax.BinaryCmd:
		r.binary(node)
	case *syntax.Block:
		r.statements(node.Stmts)
	case *syntax.Subshell:
		r.status = r.subshell(func(sub *runner) { sub.statements(node.Stmts) })
	case *syntax.IfClause:
		r.ifClause(node)
	case *syntax.WhileClause:
		r.loop(func() bool { return r.succeeds(node.Cond...) != node.Until }, node.Do)
	case *syntax.ForClause:
		r.forClause(node)
	case *syntax.CaseClause:
		r.caseClause(node)
	case *syntax.TestClause:
		r.status = statusOf(r.holds(node.X))
	case *syntax.ArithmCmd:
		r.status = statusOf(r.arithmetic(node.X) != 0)
	case *syntax.LetClause:
		for _, expression := range node.Exprs {
			r.status = statusOf(r.arithmetic(expression) != 0)
		}
	case *syntax.DeclClause:
		r.declare(node)
	case *syntax.FuncDecl:
		if node.Name == nil {
			panic(statementError{errors.New("a function needs a name")})
		}
		r.functions[node.Name.Value], r.status = node.Body, 0
	case *syntax.TimeClause:
		if node.Stmt != nil {
			r.statement(node.Stmt)
		}
	default:
		panic(statementError{errors.New("this kind of command is not supported")})
	}
}
