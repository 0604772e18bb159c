package shell

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// builtin finds one of the commands that need the shell's own state.
func (r *runner) builtin(name string) command.Program {
	switch name {
	case ":", "true", "wait", "sleep":
		return func(*command.Call) error { return nil }
	case "false":
		return func(c *command.Call) error { c.Status = 1; return nil }
	case "cd":
		return r.cd
	case "pwd":
		return func(c *command.Call) error { c.Print(r.dir + "\n"); return nil }
	case "test", "[":
		return r.test
	case "read":
		return r.read
	case "mapfile", "readarray":
		return r.mapfile
	case "printf":
		return r.printf
	case "break", "continue", "return", "exit":
		return r.leave
	case "set":
		return r.setOptions
	case "shopt":
		return r.shopt
	case "shift":
		return r.shift
	case "unset":
		return r.unset
	case "eval":
		return r.eval
	case "sh", "bash":
		return r.nestedShell
	case "env", "sudo", "timeout", "command":
		return r.wrapper
	case "which", "type":
		return r.which
	case "help":
		return help
	}
	return nil
}

func help(c *command.Call) error {
	c.Print("This shell is built in, and only reads. It takes bash's pipes, lists, loops, functions, variables, globs, $(...) and <(...).\n" +
		"Its programs: " + strings.Join(Programs(), " ") + "\n")
	return nil
}

func (r *runner) cd(c *command.Call) error {
	if err := c.ParseFlags("-L -P"); err != nil {
		return err
	}
	name := r.variables["HOME"].String()
	if len(c.Args) > 0 {
		name = c.Args[0]
	}
	if name == "-" {
		name = r.variables["OLDPWD"].String()
		if name == "" {
			c.Errorf("OLDPWD not set")
			return nil
		}
		c.Print(name + "\n")
	}
	dir := path.Clean(name)
	if !path.IsAbs(name) {
		dir = path.Join(r.dir, name)
	}
	if _, err := c.Stat(dir + "/"); err != nil {
		c.Errorf("%s: %v", name, err)
		return nil
	}
	r.setText("OLDPWD", r.dir)
	r.setText("PWD", dir)
	r.dir = dir
	return nil
}

func (r *runner) printf(c *command.Call) error {
	if len(c.Args) < 2 || c.Args[0] != "-v" {
		return programs["printf"](c)
	}
	var output strings.Builder
	c.Status = r.Exec(append([]string{"printf"}, c.Args[2:]...), func(line command.Line) {
		c.Hold(len(line.Text))
		output.WriteString(line.Text)
	})
	r.setText(c.Args[1], output.String())
	return nil
}

func (r *runner) leave(c *command.Call) (err error) {
	leavesLoop := c.Name == "break" || c.Name == "continue"
	number := r.status
	if leavesLoop {
		number = 1
	}
	if len(c.Args) > 0 {
		if number, err = strconv.Atoi(c.Args[0]); err != nil {
			return errors.New("numeric argument required")
		}
	}
	switch {
	case !leavesLoop:
		r.jump, c.Status = jump{kind: c.Name}, number&0xff
	case r.loops > 0:
		r.jump = jump{c.Name, min(number, r.loops)}
	}
	return nil
}

// setOptions follows -e and pipefail, and takes the other options without effect.
func (r *runner) setOptions(c *command.Call) error {
	args := c.Args
	for len(args) > 0 && strings.IndexAny(args[0], "-+") == 0 {
		word := args[0]
		args = args[1:]
		if word == "--" {
			r.setParameters(args)
			return nil
		}
		on := word[0] == '-'
		if strings.Contains(word, "e") {
			r.options["errexit"] = on
		}
		if strings.Contains(word, "u") {
			r.options["nounset"] = on
		}
		if strings.Contains(word, "o") && len(args) > 0 {
			r.setOption(args[0], on)
			args = args[1:]
		}
	}
	if len(args) > 0 {
		r.setParameters(args)
	}
	return nil
}

var followedOptions = []string{"errexit", "pipefail", "globstar", "nullglob", "dotglob", "nounset"}

func (r *runner) setOption(name string, on bool) {
	if slices.Contains(followedOptions, name) {
		r.options[name] = on
	}
}

func (r *runner) setParameters(values []string) {
	// A variable that no script can name makes their memory count.
	r.set(fmt.Sprintf("parameters at %d", r.depth), listValue(values))
	r.parameters = append([]string{r.parameters[0]}, values...)
}

func (r *runner) shopt(c *command.Call) error {
	err := c.ParseFlags("-s -u -q")
	for _, name := range c.Args {
		if strings.HasPrefix(name, "nocase") && c.Has("-s") {
			return fmt.Errorf("%s is not supported; use find -iname or grep -i", name)
		}
		r.setOption(name, c.Has("-s"))
	}
	return err
}

func (r *runner) shift(c *command.Call) (err error) {
	count := 1
	if len(c.Args) > 0 {
		count, err = strconv.Atoi(c.Args[0])
	}
	if err != nil || count < 0 || count >= len(r.parameters) {
		c.Status = 1
		return err
	}
	r.setParameters(r.parameters[1+count:])
	return nil
}

func (r *runner) unset(c *command.Call) error {
	err := c.ParseFlags("-v -f")
	for _, name := range c.Args {
		switch {
		case c.Has("-f"):
			delete(r.functions, name)
		case syntax.ValidName(name):
			r.set(name, expand.Variable{})
		default:
			c.Errorf("%s: only a whole variable can be unset", name)
		}
	}
	return err
}

func (r *runner) eval(c *command.Call) error {
	script, err := r.parse(strings.Join(c.Args, " "))
	if err != nil {
		return err
	}
	// A function that it declares keeps its syntax tree.
	r.Reserve(parsedBytes * int(script.End().Offset()))
	r.held += parsedBytes * int(script.End().Offset())
	r.descend()
	r.statements(script.Stmts)
	r.depth--
	c.Status = r.status
	return nil
}

// parsedBytes is the memory that a byte of a script takes once it is parsed.
const parsedBytes = 100

// nestedShell runs sh -c, which find and xargs are often given. It runs no script of the host's.
func (r *runner) nestedShell(c *command.Call) error {
	if err := c.ParseLeadingFlags("-c -e -l -u"); err != nil {
		return err
	}
	if !c.Has("-c") || len(c.Args) == 0 {
		return errors.New("only -c is supported; scripts are never run")
	}
	words := c.Args
	c.Args = words[:1]
	var err error
	status := r.subshell(func(sub *runner) {
		if sub.parameters = words[1:]; len(words) == 1 {
			sub.parameters = []string{c.Name}
		}
		err = sub.eval(c)
	})
	if err == nil {
		c.Status = status
	}
	return err
}

// wrapper runs the command that follows env, sudo and their like, which change nothing here.
func (r *runner) wrapper(c *command.Call) error {
	if err := c.ParseLeadingFlags("-v -n -i -u= -s= -k="); err != nil {
		return err
	}
	if c.Name == "command" && c.Has("-v") {
		return r.which(c)
	}
	args := c.Args
	if c.Name == "timeout" && len(args) > 0 {
		args = args[1:]
	}
	if c.Name == "env" && len(args) == 0 {
		for _, name := range r.variableNames() {
			if variable := r.variables[name]; variable.Exported {
				c.Print(name + "=" + variable.String() + "\n")
			}
		}
	}
	c.Status = r.subshell(func(sub *runner) {
		for ; len(args) > 0 && strings.Contains(args[0], "="); args = args[1:] {
			name, value, _ := strings.Cut(args[0], "=")
			sub.setText(name, value)
			sub.export(name)
		}
		if sub.status = 0; len(args) > 0 {
			sub.run(args)
		}
	})
	return nil
}

func (r *runner) which(c *command.Call) error {
	for _, name := range c.Args {
		if r.lookUp(name) != nil {
			c.Print("/usr/bin/" + path.Base(name) + "\n")
		} else if !strings.HasPrefix(name, "-") {
			c.Status = 1
		}
	}
	return nil
}
