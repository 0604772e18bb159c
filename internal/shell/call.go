package shell

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const statusNotFound = 127

func (r *runner) simpleCommand(node *syntax.CallExpr) {
	r.substituted = false
	args := r.fields(node.Args...)
	if len(args) == 0 {
		for _, assignment := range node.Assigns {
			r.assign(assignment)
		}
		if !r.substituted {
			r.status = 0
		}
		return
	}
	defer r.hold(args)()
	saved := map[string]expand.Variable{}
	for _, assignment := range node.Assigns {
		r.shadow(saved, assignment.Name.Value)
		r.assign(assignment)
		r.export(assignment.Name.Value)
	}
	if body := r.functions[args[0]]; body != nil {
		r.callFunction(body, args)
	} else {
		r.run(args)
	}
	r.restore(saved)
}

func (r *runner) callFunction(body *syntax.Stmt, args []string) {
	parameters, shadowed, loops := r.parameters, r.shadowed, r.loops
	r.parameters = append([]string{parameters[0]}, args[1:]...)
	r.shadowed, r.loops = map[string]expand.Variable{}, 0
	r.descend()
	r.statement(body)
	r.depth--
	r.restore(r.shadowed)
	r.parameters, r.shadowed, r.loops = parameters, shadowed, loops
	if r.jump.kind == "return" {
		r.jump = jump{}
	}
}

var programFolders = []string{"/bin", "/sbin", "/usr/bin", "/usr/sbin"}

// lookUp finds a program or a builtin. /usr/bin/grep is ours too, and never the host's own.
func (r *runner) lookUp(name string) command.Program {
	if r.Guarded {
		return programs[name]
	}
	if slices.Contains(programFolders, path.Dir(name)) {
		name = path.Base(name)
	}
	if builtin := r.builtin(name); builtin != nil {
		return builtin
	}
	return programs[name]
}

// run runs a program or a builtin.
func (r *runner) run(args []string) {
	program := r.lookUp(args[0])
	if program == nil {
		r.notFound(args[0])
		return
	}
	call := &command.Call{
		System: r.System, Shell: r, Dir: r.dir, Name: path.Base(args[0]), Args: slices.Clone(args[1:]),
		Stdin: r.stdin, Stdout: r.stdout, Stderr: r.stderr,
	}
	r.status = call.Run(program)
}

func (r *runner) notFound(name string) {
	if r.Guarded {
		panic(command.Abort{Err: unknownProgram(name)})
	}
	err := fmt.Errorf("%.80s: command not found", name)
	r.NoteMistake("bash", err)
	if *r.listedPrograms {
		r.fail("%v", err)
	} else {
		r.fail("%v. This shell only reads, and has: %s", err, strings.Join(Programs(), " "))
	}
	*r.listedPrograms, r.status = true, statusNotFound
}

// Exec is part of command.Shell.
func (r *runner) Exec(args []string, stdout command.Writer) int {
	return r.subshell(func(sub *runner) {
		sub.stdin, sub.stdout = command.NewReader(command.TextSource(), r.Meter), stdout
		sub.run(args)
	})
}
