package awk

import (
	"github.com/benhoyt/goawk/lexer"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// nodeCost is the work of running one node of the tree, apart from what depends on its values.
const nodeCost = 12

type statement func() flow

// compiler turns the tree into closures over one machine.
type compiler struct {
	tree
	m         *machine
	functions map[string]*function
	// parameters are those of the function that is being compiled.
	parameters []string
	// nodes counts the expressions that no statement has been charged for yet.
	nodes          int
	depth, deepest int
}

func compile(m *machine, parsed tree) *program {
	c := &compiler{tree: parsed, m: m, functions: map[string]*function{}}
	c.compileFunctions(c.root.list("Functions"))
	p := &program{}
	for _, block := range c.root.list("Begin") {
		p.begin = append(p.begin, c.block(block))
	}
	for _, action := range c.root.list("Actions") {
		switch c.soleName(action.list("Pattern")) {
		case "BEGINFILE":
			p.beginFile = append(p.beginFile, c.block(action.child("Stmts")))
		case "ENDFILE":
			p.endFile = append(p.endFile, c.block(action.child("Stmts")))
		default:
			p.rules = append(p.rules, c.rule(action))
		}
	}
	for _, block := range c.root.list("End") {
		p.end = append(p.end, c.block(block))
	}
	return p
}

// soleName gives the variable's name if the nodes are just one variable.
func (c *compiler) soleName(nodes []node) string {
	if len(nodes) != 1 || nodes[0].kind() != "VarExpr" {
		return ""
	}
	return c.word(nodes[0].child("Name"))
}

func (c *compiler) rule(action node) statement {
	m, patterns := c.m, action.list("Pattern")
	body := c.block(action.child("Stmts"))
	if action.child("Stmts").value.IsNil() {
		body = c.printValues(nil, false)
	}
	if len(patterns) == 0 {
		return body
	}
	matches := c.condition(patterns[0])
	if len(patterns) == 2 {
		starts, ends, within := matches, c.condition(patterns[1]), false
		matches = func() bool {
			matched := within || starts()
			within = matched && !ends()
			return matched
		}
	}
	return func() flow {
		m.Spend(nodeCost)
		if matches() {
			return body()
		}
		return onward
	}
}

// condition pays for itself each time. One that is absent holds.
func (c *compiler) condition(n node) func() bool {
	m, before := c.m, c.nodes
	test := constant(number(1))
	if n.kind() != "" {
		test = c.expression(n)
	}
	cost := nodeCost * (1 + c.nodes - before)
	c.nodes = before
	return func() bool {
		m.Spend(cost)
		mark := m.pinned
		holds := m.truth(test())
		m.unpin(mark)
		return holds
	}
}

func (c *compiler) block(list node) statement {
	var statements []statement
	for _, each := range list.items() {
		statements = append(statements, c.statement(each))
	}
	m := c.m
	return func() flow {
		m.Spend(nodeCost / 2)
		return runAll(statements)
	}
}

// statement pays for itself, and frees its temporary values.
func (c *compiler) statement(n node) statement {
	defer c.nest()()
	m, before := c.m, c.nodes
	run := c.bareStatement(n)
	cost := nodeCost * (1 + c.nodes - before)
	c.nodes = before
	return func() flow {
		m.Spend(cost)
		mark := m.pinned
		m.longest = contribution{}
		ended := run()
		m.unpin(mark)
		return ended
	}
}

func (c *compiler) nest() (undo func()) {
	c.depth++
	c.deepest = max(c.deepest, c.depth)
	return func() { c.depth-- }
}

var jumps = map[string]flow{
	"": onward, "BreakStmt": breaking, "ContinueStmt": continuing, "NextStmt": nextRecord, "NextfileStmt": nextFile,
}

func (c *compiler) bareStatement(n node) statement {
	if jump, isJump := jumps[n.kind()]; isJump {
		return func() flow { return jump }
	}
	m := c.m
	switch n.kind() {
	case "ExprStmt":
		return effect(c.expression(n.child("Expr")), func(value) {}, onward)
	case "PrintStmt":
		return c.printValues(c.expressions(n.list("Args")), c.printsToStderr(n))
	case "PrintfStmt":
		toStderr := c.printsToStderr(n)
		return effect(c.builtinCall("sprintf", n.list("Args")), func(v value) { m.write(v.text, toStderr) }, onward)
	case "BlockStmt":
		return c.block(n.child("Body"))
	case "IfStmt":
		holds, then, otherwise := c.condition(n.child("Cond")), c.block(n.child("Body")), c.block(n.child("Else"))
		return func() flow {
			if holds() {
				return then()
			}
			return otherwise()
		}
	case "ForStmt", "WhileStmt", "DoWhileStmt":
		return c.loop(n)
	case "ForInStmt":
		return c.forIn(n)
	case "DeleteStmt":
		return c.deletion(n)
	case "ReturnStmt":
		return effect(c.expression(n.child("Value")), func(v value) { m.returned = v }, returning)
	case "ExitStmt":
		if n.child("Status").kind() == "" {
			return func() flow { return exiting }
		}
		return effect(c.expression(n.child("Status")), func(v value) { m.status = m.whole(v) & 0xff }, exiting)
	}
	fail("%s is not supported", n.kind())
	return nil
}

func effect(e expression, use func(value), then flow) statement {
	return func() flow {
		use(e())
		return then
	}
}

func (c *compiler) loop(n node) statement {
	first, step := c.statement(n.child("Pre")), c.statement(n.child("Post"))
	holds, body := c.condition(n.child("Cond")), c.block(n.child("Body"))
	runsOnce := n.kind() == "DoWhileStmt"
	return func() flow {
		first()
		for again := runsOnce || holds(); again; again = holds() {
			if ended, leaves := leavesLoop(body()); leaves {
				return ended
			}
			step()
		}
		return onward
	}
}

func leavesLoop(body flow) (loop flow, leaves bool) {
	if body == breaking {
		return onward, true
	}
	return body, body != onward && body != continuing
}

func (c *compiler) forIn(n node) statement {
	m, body := c.m, c.block(n.child("Body"))
	key, list := c.variable(c.word(n.child("Var"))), c.variable(c.word(n.child("Array")))
	settings := m.global("PROCINFO")
	return func() flow {
		order := ""
		if setting := m.find(m.arrayIn(settings), "sorted_in"); setting != nil {
			order = setting.text
		}
		elements := m.ordered(m.arrayIn(list()), order)
		keys := make([]string, len(elements))
		for i, each := range elements {
			keys[i] = each.key
		}
		for _, each := range keys {
			m.store(key(), str(each))
			if ended, leaves := leavesLoop(body()); leaves {
				return ended
			}
		}
		return onward
	}
}

func (c *compiler) deletion(n node) statement {
	m, list := c.m, c.variable(c.word(n.child("Array")))
	if len(n.list("Index")) == 0 {
		return func() flow {
			m.clear(m.arrayIn(list()))
			return onward
		}
	}
	key := c.subscript(n)
	return func() flow {
		m.remove(m.arrayIn(list()), key())
		return onward
	}
}

func (c *compiler) printsToStderr(n node) bool {
	target := n.child("Dest")
	if target.kind() == "" {
		return false
	}
	if n.token("Redirect") == lexer.PIPE {
		refuse("printing to a command would start a program; put the pipe after awk")
	}
	name := ""
	if target.kind() == "StrExpr" {
		name = c.word(target.child("Value"))
	}
	if name != "/dev/stderr" && name != "/dev/stdout" {
		refuse("printing with > would write a file, and this shell only reads")
	}
	return name == "/dev/stderr"
}

func refuse(reason string) { panic(fatal{command.Refuse("%s", reason)}) }

func (c *compiler) printValues(args []expression, toStderr bool) statement {
	m := c.m
	if len(args) == 0 {
		args = []expression{func() value { return m.field(0) }}
	}
	return func() flow {
		parts := make([]string, 0, 16)
		for _, arg := range args {
			parts = append(parts, m.textBy(m.outputFormat, arg()), m.text(m.outputFieldSeparator.value))
		}
		parts[len(parts)-1] = m.text(m.outputRecordSeparator.value)
		m.write(m.join(parts, ""), toStderr)
		return onward
	}
}
