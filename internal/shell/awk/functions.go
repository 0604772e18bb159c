package awk

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	// frameBytes is the Go stack that one level of the tree may take.
	frameBytes = 512
	// maxStackBytes is far below the size at which Go would end the process.
	maxStackBytes = 32 << 20
	panicCost     = 2000
)

type function struct {
	parameters []string
	body       statement
	// stackBytes is what a call takes, apart from the calls that it makes.
	stackBytes int
}

func (c *compiler) compileFunctions(definitions []node) {
	for _, definition := range definitions {
		name, f := c.word(definition.child("Name")), &function{}
		if c.functions[name] != nil {
			fail("function %s is defined twice", name)
		}
		for _, parameter := range definition.list("Params") {
			f.parameters = append(f.parameters, c.word(parameter))
		}
		c.functions[name] = f
	}
	for _, definition := range definitions {
		f := c.functions[c.word(definition.child("Name"))]
		c.parameters, c.deepest = f.parameters, 0
		f.body = c.block(definition.child("Body"))
		f.stackBytes = frameBytes*(1+c.deepest) + 2*valueBytes*len(f.parameters)
	}
	c.parameters = nil
}

func (c *compiler) call(name string, nodes []node) expression {
	m, f := c.m, c.functions[name]
	if f == nil {
		return c.builtinCall(name, nodes)
	}
	if len(nodes) > len(f.parameters) {
		fail("function %s is called with more arguments than it declares", name)
	}
	args := make([]argument, len(nodes))
	for i, each := range nodes {
		args[i] = c.argument(each, c.expression)
	}
	return func() value { return m.invoke(f, args) }
}

// argument can be read as a value, and as a variable if it is a bare name.
type argument struct {
	value     expression
	variable  func() *cell
	place     func() place
	isPattern bool
}

func (c *compiler) argument(n node, compile func(node) expression) argument {
	arg := argument{value: compile(n), isPattern: isPatternLiteral(n)}
	if name := c.soleName([]node{n}); name != "" && name != "NF" {
		arg.variable = c.variable(name)
	}
	return arg
}

func (m *machine) descend(bytes int) {
	m.stack += bytes
	if m.stack > maxStackBytes {
		panic(command.Abort{Err: errors.New("stopped: awk's functions call each other too deeply")})
	}
	m.use(bytes)
}

func (m *machine) ascend(bytes int) {
	m.stack -= bytes
	m.use(-bytes)
}

func (m *machine) invoke(f *function, args []argument) value {
	m.Spend(80 + 30*len(f.parameters))
	m.descend(f.stackBytes)
	locals, callers := make([]cell, len(f.parameters)), m.locals
	defer func() {
		m.locals = callers
		m.ascend(f.stackBytes)
		for _, local := range locals {
			m.use(-len(local.text))
			if local.array != nil && local.caller == nil {
				m.clear(local.array)
			}
		}
	}()
	for i, arg := range args {
		if arg.variable == nil || arg.variable().kind != unsetKind {
			m.store(&locals[i], arg.value())
			continue
		}
		passed := arg.variable()
		locals[i] = cell{array: passed.array, caller: passed}
		if passed.caller != nil {
			locals[i].caller = passed.caller
		}
	}
	m.locals = locals
	ended := f.body()
	if ended > returning {
		m.Spend(panicCost + m.stack/frameBytes*100)
		panic(ended)
	}
	result := m.returned
	m.returned = value{}
	m.allocate(len(result.text))
	result.text = strings.Clone(result.text)
	return result
}

func (c *compiler) builtinCall(name string, nodes []node) expression {
	if name == "system" {
		refuse("system() would start a program, and this shell only reads")
	}
	m, known := c.m, builtins[name]
	if known.call == nil {
		fail("function %.40s is not defined; these are built in: %s", name, strings.Join(slices.Sorted(maps.Keys(builtins)), " "))
	}
	required := strings.TrimRight(known.takes, "VPAT*")
	if len(nodes) < len(required) || len(nodes) > len(known.takes) && !strings.HasSuffix(known.takes, "*") {
		fail("%s does not take %d arguments", name, len(nodes))
	}
	call := builtinCall{m, make([]argument, len(nodes))}
	for i, each := range nodes {
		switch known.takes[min(i, len(known.takes)-1)] {
		case 'p', 'P':
			call.args[i] = c.argument(each, c.patternText)
		case 'T':
			call.args[i].place = c.place(each)
		default:
			call.args[i] = c.argument(each, c.expression)
		}
	}
	return func() value {
		m.Spend(30)
		return known.call(call)
	}
}
