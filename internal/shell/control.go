package shell

import (
	"slices"

	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func (r *runner) binary(node *syntax.BinaryCmd) {
	if node.Op == syntax.Pipe || node.Op == syntax.PipeAll {
		r.pipe(node)
		return
	}
	if r.succeeds(node.X) == (node.Op == syntax.AndStmt) && !r.jumping() {
		r.statement(node.Y)
	}
}

func (r *runner) ifClause(node *syntax.IfClause) {
	for ; node != nil; node = node.Else {
		// The condition of an else is empty.
		if r.succeeds(node.Cond...) {
			r.statements(node.Then)
			return
		}
		if r.jumping() {
			return
		}
	}
	r.status = 0
}

// loop runs the body for as long as another round is due.
func (r *runner) loop(due func() bool, body []*syntax.Stmt) {
	r.loops++
	defer func() { r.loops-- }()
	status := 0
	for due() || r.jumping() {
		r.Spend(command.StepCost)
		r.statements(body)
		status = r.status
		if r.leavesLoop() {
			break
		}
	}
	r.status = status
}

// leavesLoop uses up one level of a break or a continue.
func (r *runner) leavesLoop() bool {
	kind := r.jump.kind
	if kind != "break" && kind != "continue" {
		return r.jumping()
	}
	if r.jump.loops--; r.jump.loops > 0 {
		return true
	}
	r.jump = jump{}
	return kind == "break"
}

func (r *runner) forClause(node *syntax.ForClause) {
	switch header := node.Loop.(type) {
	case *syntax.WordIter:
		items := r.parameters[1:]
		if header.InPos.IsValid() {
			items = r.fields(header.Items...)
		}
		defer r.hold(items)()
		r.loop(func() bool {
			if len(items) == 0 {
				return false
			}
			r.setText(header.Name.Value, items[0])
			items = items[1:]
			return true
		}, node.Do)
	case *syntax.CStyleLoop:
		step := header.Init
		r.loop(func() bool {
			if step != nil {
				r.arithmetic(step)
			}
			step = header.Post
			return header.Cond == nil || r.arithmetic(header.Cond) != 0
		}, node.Do)
	}
}

func (r *runner) caseClause(node *syntax.CaseClause) {
	subject := r.literal(node.Word)
	fits := func(pattern *syntax.Word) bool { return r.matchesGlob(subject, pattern) }
	r.status = 0
	fallsIn := false
	for _, item := range node.Items {
		if !fallsIn && !slices.ContainsFunc(item.Patterns, fits) {
			continue
		}
		r.statements(item.Stmts)
		if item.Op == syntax.Break || r.jumping() {
			return
		}
		fallsIn = item.Op == syntax.Fallthrough
	}
}
