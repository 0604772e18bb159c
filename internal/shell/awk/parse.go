package awk

import (
	"errors"
	"reflect"
	"strconv"
	"strings"

	"github.com/benhoyt/goawk/lexer"
	"github.com/benhoyt/goawk/parser"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	maxProgramBytes = 16 << 10
	maxNesting      = 100
	// parseCost is the work of parsing and compiling one byte.
	parseCost = 600
)

// tree is a parsed program. Its names, strings and regular expressions are numbers into words.
type tree struct {
	root  node
	words []string
}

// parse gives goawk the program with a new number in place of each name and literal. So goawk compiles
// no regular expression, which it would not count, and infers no types, which it does in map order.
func parse(meter *command.Meter, source string) tree {
	if len(source) > maxProgramBytes {
		fail("the program is over %d KiB", maxProgramBytes>>10)
	}
	meter.Spend(parseCost * len(source))
	n := &numberer{called: map[string]any{}}
	for rest := strings.ReplaceAll(source, "\r", " "); rest != ""; {
		meter.Spend(len(rest))
		rest = n.copyThroughRegex(rest)
	}
	program, err := parser.ParseProgram([]byte(n.out.String()), &parser.ParserConfig{Funcs: n.called})
	if problem, ok := errors.AsType[*parser.ParseError](err); ok {
		fail("syntax error on line %d: %s", problem.Position.Line, problem.Message)
	}
	if err != nil {
		panic(fatal{err})
	}
	return tree{node{reflect.ValueOf(program.Program)}, n.words}
}

type numberer struct {
	out    strings.Builder
	words  []string
	called map[string]any
	last   lexer.Token
	// open holds, for each bracket that is open, the token before it.
	open []lexer.Token
	// afterOperand means that a slash would divide.
	afterOperand bool
}

func (n *numberer) number(word string) string {
	n.words = append(n.words, word)
	return strconv.Itoa(len(n.words) - 1)
}

// copyThroughRegex stops after a regular expression, and gives what is left.
func (n *numberer) copyThroughRegex(source string) string {
	scanner := lexer.NewLexer([]byte(source))
	for {
		position, token, word := scanner.Scan()
		switch {
		case token == lexer.EOF:
			return ""
		case token == lexer.ILLEGAL:
			fail("syntax error on line %d: %s", 1+strings.Count(n.out.String(), "\n"), word)
		case (token == lexer.DIV || token == lexer.DIV_ASSIGN) && !n.afterOperand:
			pattern, rest := cutRegex(source[offsetOf(source, position)+1:])
			n.write(lexer.REGEX, "/"+n.number(pattern)+"/")
			return rest
		case token == lexer.NUMBER && word == "0" && scanner.PeekByte() == 'x':
			_, _, digits := scanner.Scan()
			n.copyToken(token, word+digits, false)
		default:
			n.copyToken(token, word, scanner.PeekByte() == '(')
		}
	}
}

func (n *numberer) copyToken(token lexer.Token, word string, beforeParenthesis bool) {
	if token >= lexer.FIRST_FUNC && token <= lexer.LAST_FUNC && token != lexer.F_LENGTH {
		// As a plain call it may take gawk's further arguments.
		token, word, beforeParenthesis = lexer.NAME, token.String(), true
	}
	switch {
	case token == lexer.NAME && word == "func":
		n.write(lexer.FUNCTION, "function")
	case token == lexer.NAME && unsupportedNames[word]:
		fail("%s is not supported", word)
	case token == lexer.NAME && (beforeParenthesis || builtins[word].call != nil):
		name := "_" + n.number(word)
		n.called[name] = func(...string) {}
		n.out.WriteString(name)
		n.last, n.afterOperand = token, true
	case token == lexer.NAME:
		n.write(token, "_"+n.number(word))
	case token == lexer.STRING:
		n.write(token, `"`+n.number(word)+`"`)
	case token == lexer.NUMBER:
		if whole, err := strconv.ParseInt(word, 0, 64); err == nil {
			word = strconv.FormatInt(whole, 10)
		} else if strings.HasPrefix(word, "0x") {
			fail("syntax error: %s is not a number", word)
		}
		n.write(token, word)
	case token == lexer.NEWLINE:
		n.write(token, "\n")
	case token == lexer.LBRACKET && n.last == lexer.RBRACKET:
		fail("arrays of arrays are not supported; use a[i, j]")
	default:
		n.write(token, token.String())
	}
}

var unsupportedNames = map[string]bool{"switch": true, "FIELDWIDTHS": true, "SYMTAB": true, "FUNCTAB": true}

func (n *numberer) write(token lexer.Token, text string) {
	n.out.WriteString(text + " ")
	n.afterOperand = false
	switch token {
	case lexer.LPAREN, lexer.LBRACKET, lexer.LBRACE:
		n.open = append(n.open, n.last)
		if len(n.open) > maxNesting {
			fail("brackets nest over %d deep", maxNesting)
		}
	case lexer.RPAREN, lexer.RBRACKET, lexer.RBRACE:
		if top := len(n.open) - 1; top >= 0 {
			endsCondition := n.open[top] == lexer.IF || n.open[top] == lexer.WHILE || n.open[top] == lexer.FOR
			n.afterOperand = token != lexer.RBRACE && !endsCondition
			n.open = n.open[:top]
		}
	case lexer.NAME, lexer.NUMBER, lexer.STRING, lexer.REGEX, lexer.INCR, lexer.DECR, lexer.F_LENGTH:
		n.afterOperand = true
	default:
	}
	n.last = token
}

func offsetOf(source string, position lexer.Position) int {
	start := 0
	for range position.Line - 1 {
		start += strings.IndexByte(source[start:], '\n') + 1
	}
	return start + position.Column - 1
}

// cutRegex finds the closing slash. Unlike goawk's lexer, it passes over one in brackets.
func cutRegex(source string) (pattern, rest string) {
	for at := 0; at < len(source) && source[at] != '\n'; at++ {
		switch source[at] {
		case '\\':
			at++
		case '[':
			at += bracketLength(source[at:]) - 1
		case '/':
			return source[:at], source[at+1:]
		}
	}
	fail("syntax error: a regular expression has no end")
	return "", ""
}

// node is part of goawk's syntax tree, whose types are internal to it.
type node struct{ value reflect.Value }

func nodeOf(value reflect.Value) node {
	for value.Kind() == reflect.Interface || value.Kind() == reflect.Pointer {
		value = value.Elem()
	}
	return node{value}
}

// kind is the name of the node's type, or empty if it is absent.
func (n node) kind() string {
	if !n.value.IsValid() {
		return ""
	}
	return n.value.Type().Name()
}

func (n node) child(name string) node        { return nodeOf(n.value.FieldByName(name)) }
func (n node) list(name string) []node       { return n.child(name).items() }
func (n node) token(name string) lexer.Token { return lexer.Token(n.child(name).value.Int()) }
func (n node) flag(name string) bool         { return n.child(name).value.Bool() }

func (n node) items() []node {
	items := make([]node, n.value.Len())
	for i := range items {
		items[i] = nodeOf(n.value.Index(i))
	}
	return items
}

// word gives the name or literal that a node's number stands for.
func (t tree) word(n node) string {
	index, _ := strconv.Atoi(strings.TrimPrefix(n.value.String(), "_"))
	return t.words[index]
}
