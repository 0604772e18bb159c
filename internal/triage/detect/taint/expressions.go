package taint

import (
	"slices"
	"strings"
)

func (s *scanner) peek(ahead int) token {
	if i := s.at + ahead; i >= 0 && i < s.end {
		return s.tokens[i]
	}
	return token{}
}

func (s *scanner) accept(text string) bool {
	found := s.peek(0).is(text)
	if found {
		s.at++
	}
	return found
}

// within reads the brackets that the next token opens, and goes past them.
func (s *scanner) within(read func()) {
	closer, end := min(int(s.peek(0).closer), s.end), s.end
	s.at++
	s.end = closer
	read()
	s.at, s.end = min(closer+1, end), end
}

// sequence reads statements or the items of a list, up to the end of the brackets.
func (s *scanner) sequence() (items []value) {
	for s.at < s.end {
		start := s.at
		item := s.expression()
		if s.accept("=>") || s.Language == Python && s.accept(":") {
			key := item
			if item = s.expression(); s.isSmall && s.Language == PHP && key.text == request {
				item = key // callbacks are given keys too
			}
		}
		if s.at == start {
			s.at++
		} else if len(items) < maxPattern {
			items = append(items, item)
		}
	}
	return items
}

func (s *scanner) bracketed() (items []value) {
	s.within(func() { items = s.sequence() })
	return items
}

// descend counts a level of nesting. Past the limit it gives up the rest of the brackets.
func (s *scanner) descend() bool {
	if s.depth == maxNesting {
		s.result.TooDeep = true
		s.at = s.end
		return false
	}
	s.depth++
	return true
}

// expression reads alternatives, of which it gives the worst.
func (s *scanner) expression() value {
	start := s.at
	v := s.comparison()
	for s.at > start {
		switch {
		case s.accept("??"), s.accept("||"), s.accept("or"), s.Language == Python && s.accept("else"):
			v = either(v, s.comparison())
		case s.accept("&&"), s.accept("and"):
			v = s.comparison()
		case s.Language == Python && s.accept("if"):
			s.comparison()
		case s.accept("?"):
			if !s.peek(0).is(":") {
				v = s.comparison()
			}
			if s.accept(":") {
				v = either(v, s.comparison())
			}
		default:
			return v
		}
	}
	return v
}

var comparisons = []string{"==", "===", "!=", "!==", "<", ">", "<=", ">=", "instanceof", "is", "in"}

func (s *scanner) comparison() value {
	first, start := s.peek(0), s.at
	v := s.sum()
	for s.at > start {
		if s.peek(0).is("not") && s.peek(1).is("in") {
			s.at++
		}
		next := s.peek(0)
		if next.kind == literal || !slices.Contains(comparisons, next.text) {
			break
		}
		s.at++
		if next.is("in") {
			s.check(first.text)
		}
		s.sum()
		v = value{}
	}
	return v
}

func (s *scanner) sum() value {
	start := s.at
	v := s.operand()
	for s.at > start && s.peek(0).kind == symbol {
		switch operator := s.peek(0).text; {
		case operator == "." && s.Language == PHP, operator == "+" && s.Language != PHP:
			s.at++
			v = concat(v, s.operand())
		case operator == "%" && s.Language == Python:
			s.at++
			v = format(v, s.operand().spread())
		case operator == "^":
			s.at++
			v = xor(v, s.operand())
			if !v.constant {
				s.noteDecoding(v)
			}
		case len(operator) == 1 && strings.ContainsAny(operator, "+-*/%&|"):
			s.at++
			s.operand()
			v = value{}
		default:
			return v
		}
	}
	return v
}

func (v value) spread() []value {
	if v.items != nil {
		return v.items
	}
	return []value{v}
}

// reference is an operand as far as it has been read.
type reference struct {
	value
	// name is a function's, with its module in Python. variable is what an assignment would set.
	name, variable string
	// method is set if name follows a value and a dot.
	method bool
	// receiver is the variable before that dot. container is the one that an assignment would add to.
	receiver, container string
}

// operand reads one term with its calls, indexes and members, and an assignment to it.
func (s *scanner) operand() value {
	if !s.descend() {
		return value{}
	}
	defer func() { s.depth-- }()
	first, before := s.peek(0), s.peek(-1)
	if v, done := s.statement(first); done {
		return v
	}
	ref, found := s.term(first)
	if !found {
		return value{}
	}
	for more := true; more; more = s.suffix(&ref, first) {
		// Each use of a long constant is paid for, or a page could use one again and again.
		if len(ref.text) > 2*maxPattern && !s.spend(len(ref.text)) {
			ref.value = value{}
		}
	}
	if ref.container != "" && (s.accept("=") || s.accept(".=")) {
		var v value
		if s.peek(-1).is("=") {
			v = s.expression()
		} else {
			v = concat(ref.value, s.expression())
		}
		s.store(ref.container, v)
		if ref.variable != "" {
			s.assign(ref.variable, v, s.mayNotRun(before))
		}
		return v
	}
	if ref.variable == "" {
		return ref.value
	}
	isKeywordArgument := s.Language == Python && s.end < len(s.tokens) && s.tokens[s.end].is(")")
	switch {
	case isKeywordArgument && s.accept("="):
		s.usesShell = s.usesShell || first.is("shell") && !s.peek(0).is("False")
		return s.expression()
	case s.accept("="), s.accept(":="):
		return s.assign(ref.variable, s.expression(), s.mayNotRun(before))
	case s.accept(".="), s.accept("+="):
		return s.assign(ref.variable, concat(ref.value, s.expression()), false)
	}
	return ref.value
}

func (s *scanner) mayNotRun(before token) bool {
	isIndented := before.is("\n") && before.closer > 0
	return s.conditional > 0 || isIndented || before.is("else") || before.is(")") || before.is(":")
}

func (s *scanner) term(t token) (ref reference, found bool) {
	switch {
	case t.kind == literal, t.kind == number:
		s.at++
		ref.value = constant(t.text)
		ref.disguised = t.disguised
	case t.kind == word:
		s.at++
		ref = s.named(t.text)
	case t.is("(") && s.isCast():
		isNumeric := slices.Contains(numericTypes, s.peek(1).text)
		s.at += 3
		if v := s.operand(); !isNumeric {
			ref.value = v
		}
	case t.is("("):
		if items := s.bracketed(); len(items) == 1 {
			ref.value = items[0]
		} else {
			ref.value = list(items)
		}
	case t.is("["):
		ref.value = list(s.bracketed())
	case t.is("$"):
		s.at++
		ref = s.variableVariable()
	case t.is("~"):
		s.at++
		ref.value = complement(s.operand())
	case t.is("@"), t.is("&"), t.is("\\"), t.is("*"), t.is("..."):
		s.at++
		ref.value = s.operand()
	case t.is("!"), t.is("-"):
		s.at++
		s.operand()
	default:
		return ref, false
	}
	return ref, true
}

var (
	numericTypes = []string{"int", "integer", "long", "float", "double", "bool", "boolean"}
	textTypes    = []string{"string", "String", "array", "byte", "char"}
)

func (s *scanner) isCast() bool {
	name := s.peek(1)
	isType := slices.Contains(numericTypes, name.text) || slices.Contains(textTypes, name.text)
	return s.Language != Python && name.kind == word && isType && s.peek(2).is(")")
}

// variableVariable reads what follows a dollar sign in ${'name'} and $$name.
func (s *scanner) variableVariable() reference {
	var name value
	if next := s.peek(0); next.is("{") {
		name = argument(s.bracketed(), 0)
	} else if next.kind == word {
		s.at++
		name = s.named(next.text).value
	}
	if name.text == request && s.isSmall {
		// The request may set any variable in this way, and read it back.
		return reference{value: s.variables[extracted], variable: extracted}
	}
	if !name.constant {
		return reference{}
	}
	return s.named("$" + name.text)
}

// maxName bounds a chain of members and indexes.
const maxName = 200

func (s *scanner) suffix(ref *reference, first token) bool {
	next := s.peek(0)
	switch {
	case next.is("("):
		*ref = reference{value: s.call(*ref, first)}
	case next.is("["):
		*ref = s.index(*ref, s.bracketed())
	case s.isMemberOperator(next) && s.peek(1).kind == word:
		member := s.peek(1).text
		s.at += 2
		*ref = s.member(*ref, member)
	default:
		return false
	}
	if len(ref.name)+len(ref.variable) > maxName {
		ref.name, ref.variable = "", ""
	}
	return true
}

func (s *scanner) isMemberOperator(t token) bool {
	if s.Language == PHP {
		return t.is("->") || t.is("?->") || t.is("::")
	}
	return t.is(".")
}
