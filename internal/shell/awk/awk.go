// Package awk is the shell's awk, with the additions of gawk that are in common use. Goawk parses the
// program. It is run here, because goawk's interpreter can neither count its work and memory nor
// keep an array in a fixed order. Strings are bytes, as in the C locale.
package awk

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/benhoyt/goawk/lexer"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// Programs are the package's, by name.
var Programs = map[string]command.Program{"awk": run, "gawk": run, "mawk": run}

const flags = "-F,--field-separator= -v,--assign= -f,--file= -e,--source= -b,--characters-as-bytes -r,--re-interval " +
	"-i,--include! -l,--load! -o,--pretty-print! -p,--profile! -d,--dump-variables! -D,--debug!"

// fatal is the panic that ends a program with an error.
type fatal struct{ error }

func fail(format string, args ...any) { panic(fatal{fmt.Errorf(format, args...)}) }

func run(c *command.Call) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case fatal:
			err = cause.error
		default:
			panic(cause)
		}
	}()
	if err := c.ParseLeadingFlags(flags); err != nil {
		return err
	}
	source, err := programText(c)
	if err != nil {
		return err
	}
	m := newMachine(c)
	program := compile(m, parse(c.Meter, source))
	m.setArguments()
	for _, flag := range c.Flags() {
		switch {
		case flag.Name == "-F":
			m.assignWord("FS=" + flag.Value)
		case flag.Name == "-v" && !m.assignWord(flag.Value):
			return errors.New("-v needs NAME=VALUE")
		}
	}
	m.run(program)
	c.Status = m.status
	return nil
}

func programText(c *command.Call) (string, error) {
	parts := c.Values("-e")
	for _, name := range c.Values("-f") {
		reader, err := c.Open(name)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		parts = append(parts, c.ReadAll(reader))
	}
	if parts == nil {
		if len(c.Args) == 0 {
			return "", errors.New("usage: awk [-F SEPARATOR] [-v NAME=VALUE] PROGRAM [FILE...]")
		}
		parts, c.Args = c.Args[:1], c.Args[1:]
	}
	return strings.Join(parts, "\n"), nil
}

func (m *machine) setArguments() {
	arguments := m.arrayIn(m.global("ARGV"))
	for i, word := range append([]string{m.Name}, m.Args...) {
		m.store(m.element(arguments, m.text(integer(i))), input(word))
	}
	m.store(m.global("ARGC"), integer(1+len(m.Args)))
	if variable := m.globals["ENVIRON"]; variable != nil {
		environment := m.Shell.Environment()
		for _, name := range slices.Sorted(maps.Keys(environment)) {
			m.store(m.element(m.arrayIn(variable), name), input(environment[name]))
		}
	}
}

var assignment = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// assignWord carries out a word of the form NAME=VALUE, and reports whether it was one.
func (m *machine) assignWord(word string) bool {
	m.Spend(command.StepCost + 30*len(word))
	if !assignment.MatchString(word) {
		return false
	}
	name, content, _ := strings.Cut(word, "=")
	if unescaped, err := lexer.Unescape(content); err == nil {
		content = unescaped
	}
	if variable := m.globals[name]; variable != nil {
		m.store(variable, input(content))
	}
	return true
}
