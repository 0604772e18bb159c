package awk

import (
	"math"
	"slices"

	"github.com/benhoyt/goawk/lexer"

	"github.com/postmortem/postmortem/internal/shell/command"
)

type expression func() value

func constant(v value) expression { return func() value { return v } }

func (c *compiler) expressions(nodes []node) []expression {
	compiled := make([]expression, len(nodes))
	for i, each := range nodes {
		compiled[i] = c.expression(each)
	}
	return compiled
}

func (c *compiler) expression(n node) expression {
	defer c.nest()()
	c.nodes++
	m := c.m
	switch n.kind() {
	case "":
		return constant(value{})
	case "NumExpr":
		return constant(number(n.child("Value").value.Float()))
	case "StrExpr":
		return constant(str(c.word(n.child("Value"))))
	case "RegExpr":
		pattern := c.patternText(n)
		return func() value { return boolean(m.pattern(pattern().text).Match(m.field(0).text)) }
	case "GroupingExpr":
		return c.expression(n.child("Expr"))
	case "VarExpr", "IndexExpr", "FieldExpr":
		locate := c.place(n)
		return func() value { return m.get(locate()) }
	case "AssignExpr", "AugAssignExpr":
		return c.assignment(n)
	case "IncrExpr":
		return c.increment(n)
	case "UnaryExpr":
		return c.unary(n.token("Op"), c.expression(n.child("Value")))
	case "BinaryExpr":
		return c.binary(n)
	case "CondExpr":
		test, then, otherwise := c.expression(n.child("Cond")), c.expression(n.child("True")), c.expression(n.child("False"))
		return func() value {
			if m.truth(test()) {
				return then()
			}
			return otherwise()
		}
	case "InExpr":
		list, key := c.variable(c.word(n.child("Array"))), c.subscript(n)
		return func() value { return boolean(m.find(m.arrayIn(list()), key()) != nil) }
	case "CallExpr":
		return c.builtinCall(n.token("Func").String(), n.list("Args"))
	case "UserCallExpr":
		return c.call(c.word(n.child("Name")), n.list("Args"))
	case "GetlineExpr":
		return c.getline(n)
	}
	fail("@ is not supported")
	return nil
}

// patternText compiles an expression in a place where /x/ is a pattern, and not a test of $0.
func (c *compiler) patternText(n node) expression {
	if !isPatternLiteral(n) {
		return c.expression(n)
	}
	field := "Value"
	if n.kind() == "RegExpr" {
		field = "Regex"
	}
	text := c.word(n.child(field))
	// A mistake should show before any input is read.
	c.m.pattern(text)
	return constant(str(text))
}

func isPatternLiteral(n node) bool {
	return n.kind() == "RegExpr" || n.kind() == "StrExpr" && n.flag("Regex")
}

func (c *compiler) variable(name string) func() *cell {
	m := c.m
	if index := slices.Index(c.parameters, name); index >= 0 {
		return func() *cell { return &m.locals[index] }
	}
	global := m.global(name)
	return func() *cell { return global }
}

func (c *compiler) subscript(n node) func() string {
	m, indexes := c.m, c.expressions(n.list("Index"))
	if len(indexes) == 1 {
		return func() string { return m.text(indexes[0]()) }
	}
	return func() string { return m.join(m.texts(indexes), m.text(m.subscriptSeparator.value)) }
}

func (m *machine) texts(parts []expression) []string {
	m.allocate(len(parts) * valueBytes / 2)
	texts := make([]string, len(parts))
	for i, part := range parts {
		texts[i] = m.text(part())
	}
	return texts
}

// place is what can be assigned to: a cell, NF, or else a field.
type place struct {
	cell    *cell
	isCount bool
	field   int
}

func (c *compiler) place(n node) func() place {
	m := c.m
	switch n.kind() {
	case "":
		return func() place { return place{} }
	case "VarExpr":
		name := c.word(n.child("Name"))
		if name == "NF" {
			return func() place { return place{isCount: true} }
		}
		variable := c.variable(name)
		return func() place { return place{cell: variable()} }
	case "IndexExpr":
		list, key := c.variable(c.word(n.child("Array"))), c.subscript(n)
		return func() place { return place{cell: m.element(m.arrayIn(list()), key())} }
	case "FieldExpr":
		index := c.expression(n.child("Index"))
		return func() place { return place{field: m.whole(index())} }
	}
	// As in gawk, sub may change a value that is then lost.
	content := c.expression(n)
	return func() place { return place{cell: &cell{value: content()}} }
}

func (m *machine) get(p place) value {
	switch {
	case p.cell != nil:
		return m.load(p.cell)
	case p.isCount:
		return integer(m.fieldCount())
	}
	return m.field(p.field)
}

func (m *machine) set(p place, v value) value {
	switch {
	case p.cell != nil:
		m.store(p.cell, v)
	case p.isCount:
		m.setFieldCount(m.whole(v))
	default:
		m.setField(p.field, v)
	}
	return v
}

func (c *compiler) assignment(n node) expression {
	m, locate, right := c.m, c.place(n.child("Left")), c.expression(n.child("Right"))
	if n.kind() == "AssignExpr" {
		return func() value {
			v := right()
			return m.set(locate(), v)
		}
	}
	operator := n.token("Op")
	return func() value {
		operand, target := m.number(right()), locate()
		return m.set(target, number(m.arithmetic(operator, m.number(m.get(target)), operand)))
	}
}

func (c *compiler) increment(n node) expression {
	m, locate, givesNew := c.m, c.place(n.child("Expr")), n.flag("Pre")
	step := 1.0
	if n.token("Op") == lexer.DECR {
		step = -1
	}
	return func() value {
		target := locate()
		old := m.number(m.get(target))
		if changed := m.set(target, number(old+step)); givesNew {
			return changed
		}
		return number(old)
	}
}

func (c *compiler) unary(operator lexer.Token, operand expression) expression {
	m := c.m
	if operator == lexer.NOT {
		return func() value { return boolean(!m.truth(operand())) }
	}
	return func() value { return number(m.arithmetic(operator, 0, m.number(operand()))) }
}

// comparisons say what each operator gives for less, equal and greater.
var comparisons = map[lexer.Token][3]bool{
	lexer.LESS: {true, false, false}, lexer.LTE: {true, true, false}, lexer.EQUALS: {false, true, false},
	lexer.NOT_EQUALS: {true, false, true}, lexer.GTE: {false, true, true}, lexer.GREATER: {false, false, true},
}

func (c *compiler) binary(n node) expression {
	m, operator := c.m, n.token("Op")
	if operator == lexer.CONCAT {
		parts := c.expressions(concatenated(n))
		return func() value { return str(m.join(m.texts(parts), "")) }
	}
	left := c.expression(n.child("Left"))
	if operator == lexer.MATCH || operator == lexer.NOT_MATCH {
		pattern := c.patternText(n.child("Right"))
		return func() value {
			text := m.text(left())
			return boolean(m.pattern(m.text(pattern())).Match(text) == (operator == lexer.MATCH))
		}
	}
	right := c.expression(n.child("Right"))
	outcomes, compares := comparisons[operator]
	switch {
	case compares:
		return func() value { return boolean(outcomes[1+m.compare(left(), right())]) }
	case operator == lexer.AND:
		return func() value { return boolean(m.truth(left()) && m.truth(right())) }
	case operator == lexer.OR:
		return func() value { return boolean(m.truth(left()) || m.truth(right())) }
	}
	return func() value { return number(m.arithmetic(operator, m.number(left()), m.number(right()))) }
}

func concatenated(n node) []node {
	if n.kind() != "BinaryExpr" || n.token("Op") != lexer.CONCAT {
		return []node{n}
	}
	return append(concatenated(n.child("Left")), n.child("Right"))
}

func (m *machine) arithmetic(operator lexer.Token, a, b float64) float64 {
	if b == 0 && (operator == lexer.DIV || operator == lexer.MOD) {
		fail("division by zero attempted")
	}
	switch operator {
	case lexer.ADD:
		return a + b
	case lexer.SUB:
		return a - b
	case lexer.MUL:
		return a * b
	case lexer.DIV:
		return a / b
	case lexer.MOD:
		// It takes a step for each bit by which the two differ in size.
		_, high := math.Frexp(a)
		_, low := math.Frexp(b)
		m.Spend(20 + 10*max(high-low, 0))
		return math.Mod(a, b)
	default:
		m.Spend(100)
		return math.Pow(a, b)
	}
}

func (c *compiler) getline(n node) expression {
	if n.child("Command").kind() != "" {
		refuse("getline from a command would start a program; put the command before awk")
	}
	m, locate, name := c.m, c.place(n.child("Target")), c.expression(n.child("File"))
	fromFile, setsRecord := n.child("File").kind() != "", n.child("Target").kind() == ""
	return func() value {
		var line command.Line
		var found bool
		if !fromFile {
			citing := m.citing
			line, found = m.nextMainRecord()
			m.citing = citing
		} else if file := m.sourceNamed(m.text(name())); file != nil {
			line, found = m.nextRecord(file)
		} else {
			return number(-1)
		}
		if found {
			m.longest = contribution{line.Origin, len(line.Text)}
			m.set(locate(), input(line.Text))
		}
		if found && setsRecord {
			m.origin = line.Origin
		}
		return boolean(found)
	}
}
