package shell

import (
	"encoding/base64"
	"encoding/hex"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"
)

const (
	// maxDepth bounds how often one command is followed into another, as by "sh -c".
	maxDepth = 16
	// The inner commands may come to this many times the length of the whole, and this many bytes more.
	innerTimes, innerBytes = 4, 16 << 10
)

// call is one program in a command line, without wrappers such as sudo and nohup.
type call struct {
	// name is the last part of program.
	program, name string
	args          []string
	// assigned are the NAME=value words before it; writes and reads are its redirects.
	assigned, writes, reads []string
	truncates               []string
	// into has the programs after it in its pipeline, and those that take it as $(...) or <(...).
	into readers
}

// parser reads one command, and those within it.
type parser struct {
	syntax *syntax.Parser
	// room is what is left for inner commands, in bytes.
	room int
	// inPieces is set if a command was too long to parse whole, and tooDeep if one was not read.
	inPieces, tooDeep bool
}

func newParser(command string) *parser {
	return &parser{syntax: syntax.NewParser(syntax.RecoverErrors(8)), room: innerTimes*len(command) + innerBytes}
}

func (p *parser) parse(command string, depth int) (calls []*call) {
	if isLong(command) {
		calls = p.parseInPieces(command)
	} else {
		calls = p.parseWhole(command, 0)
	}
	for _, c := range calls {
		calls = append(calls, p.parseInner(c.inner(), depth+1)...)
	}
	if slices.ContainsFunc(calls, decodes) {
		calls = append(calls, p.parseInner(Decoded(command), depth+1)...)
	}
	return calls
}

func (p *parser) parseInner(command string, depth int) []*call {
	if command == "" {
		return nil
	}
	if depth > maxDepth || len(command) > p.room {
		p.tooDeep = true
		return nil
	}
	p.room -= len(command)
	return p.parse(command, depth)
}

func (p *parser) parseWhole(command string, into readers) (calls []*call) {
	file, err := p.syntax.Parse(strings.NewReader(withoutKeyword(command)), "")
	if err != nil {
		return splitRoughly(command, into)
	}
	for _, statement := range file.Stmts {
		calls = append(calls, callsOf(statement, into)...)
	}
	return calls
}

// A script is read line by line, so a line may start in the middle of a compound command.
var keyword = regexp.MustCompile(`^(?:then|do|else|elif)\s+`)

func withoutKeyword(command string) string { return keyword.ReplaceAllString(command, "") }

func callsOf(statement *syntax.Stmt, into readers) (calls []*call) {
	switch cmd := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		right := callsOf(cmd.Y, into)
		if cmd.Op == syntax.Pipe || cmd.Op == syntax.PipeAll {
			into |= readersOf(right...)
		}
		return append(callsOf(cmd.X, into), right...)
	case *syntax.CallExpr:
		var words []string
		for _, assignment := range cmd.Assigns {
			words = append(words, assignmentText(assignment))
		}
		for _, word := range cmd.Args {
			words = append(words, text(word))
		}
		calls = []*call{newCall(words, into)}
	case *syntax.DeclClause:
		calls = []*call{{name: cmd.Variant.Value}}
		for _, assignment := range cmd.Args {
			calls[0].assigned = append(calls[0].assigned, assignmentText(assignment))
		}
	default:
		calls = []*call{{}}
	}
	own := calls[0]
	for _, redirect := range statement.Redirs {
		switch target := text(redirect.Word); redirect.Op {
		case syntax.RdrIn, syntax.WordHdoc:
			own.reads = append(own.reads, target)
		case syntax.RdrOut, syntax.RdrAll:
			own.writes, own.truncates = append(own.writes, target), append(own.truncates, target)
		default:
			own.writes = append(own.writes, target)
		}
	}
	if own.name != "" {
		into = readerCalled(own.name)
	}
	syntax.Walk(statement, func(node syntax.Node) bool {
		nested, ok := node.(*syntax.Stmt)
		if ok && nested != statement {
			calls = append(calls, callsOf(nested, into)...)
		}
		return !ok || nested == statement
	})
	return calls
}

func assignmentText(a *syntax.Assign) string {
	if a.Name == nil {
		return text(a.Value)
	}
	return a.Name.Value + "=" + text(a.Value)
}

// text is a word without its quotes. A variable keeps its name, and a substitution is left out.
func text(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	var out strings.Builder
	var write func(parts []syntax.WordPart, quoted bool)
	write = func(parts []syntax.WordPart, quoted bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				out.WriteString(unescaped(part.Value, quoted))
			case *syntax.SglQuoted:
				out.WriteString(part.Value)
			case *syntax.DblQuoted:
				write(part.Parts, true)
			case *syntax.ParamExp:
				if part.Param != nil {
					out.WriteString("$" + part.Param.Value)
				}
			}
		}
	}
	write(word.Parts, false)
	return out.String()
}

var escaped = regexp.MustCompile(`\\(.)`)

func unescaped(literal string, quoted bool) string {
	if quoted || !strings.Contains(literal, `\`) {
		return strings.ReplaceAll(literal, `\"`, `"`)
	}
	return escaped.ReplaceAllString(literal, "$1")
}

// splitRoughly is for what no shell would take: sudo logs its commands without their quotes.
func splitRoughly(command string, after readers) (calls []*call) {
	for statement := range strings.FieldsFuncSeq(command, func(r rune) bool { return r == ';' || r == '\n' }) {
		into := after
		for _, stage := range slices.Backward(strings.Split(statement, "|")) {
			c := newCall(roughWords(stage), into)
			calls = append(calls, c)
			into |= readersOf(c)
		}
	}
	return calls
}

func roughWords(stage string) []string {
	return strings.FieldsFunc(stage, func(r rune) bool { return strings.ContainsRune(" \t\"'()", r) })
}

// wrappers run the rest of their line. The letters are their options that take a value.
var wrappers = map[string]string{
	"sudo": "ugChpD", "doas": "u", "nohup": "", "env": "u", "setsid": "", "exec": "a", "command": "", "busybox": "",
	"nice": "n", "ionice": "cn", "timeout": "sk", "stdbuf": "", "time": "", "xargs": "nIP", "systemd-run": "",
}

var assignment = regexp.MustCompile(`^\w+=`)

func newCall(words []string, into readers) *call {
	c := &call{into: into}
	for len(words) > 0 {
		if assignment.MatchString(words[0]) {
			c.assigned, words = append(c.assigned, words[0]), words[1:]
			continue
		}
		c.program, c.name, c.args = words[0], path.Base(words[0]), words[1:]
		valued, wraps := wrappers[c.name]
		if words = words[1:]; !wraps {
			break
		}
		for len(words) > 0 && words[0] != "" && (words[0][0] == '-' || words[0][0] >= '0' && words[0][0] <= '9') {
			if len(words) > 1 && len(words[0]) == 2 && words[0][0] == '-' && strings.Contains(valued, words[0][1:]) {
				words = words[1:]
			}
			words = words[1:]
		}
	}
	return c
}

// inner is the command that a call hands to another shell.
func (c *call) inner() string {
	if c.name == "eval" {
		return strings.Join(c.args, " ")
	}
	if slices.Contains(shells, c.name) || c.name == "su" || c.name == "runuser" {
		for i, arg := range c.args {
			if strings.HasPrefix(arg, "-") && !strings.HasPrefix(arg, "--") && strings.HasSuffix(arg, "c") {
				return strings.Join(c.args[i+1:], " ")
			}
		}
	}
	if c.is("echo", "printf") && (c.feeds(shells...) || c.feeds("at", "batch")) && !c.feeds("base64") {
		return strings.Join(c.operands(), " ")
	}
	return ""
}

// runsScript reports whether an interpreter was given its program, so that its input is only data.
func (c *call) runsScript() bool {
	if !isInterpreter(c.name) || len(c.args) == 0 || c.args[0] == "-" || c.args[0] == "-s" {
		return false
	}
	return len(c.operands()) > 0
}

var encodedText = regexp.MustCompile(`[A-Za-z0-9+/]{12,}={0,2}`)

// Decoded returns the first base64 or hexadecimal text in a command that decodes to printable text.
func Decoded(command string) string {
	for _, candidate := range encodedText.FindAllString(command, 16) {
		plain, err := hex.DecodeString(candidate)
		if err != nil {
			plain, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(candidate, "="))
		}
		if err == nil && utf8.Valid(plain) && !strings.ContainsFunc(string(plain), func(r rune) bool { return r < '\t' || r > '~' }) {
			return string(plain)
		}
	}
	return ""
}
