package shell

import (
	"cmp"
	"path"
	"regexp"
	"slices"
	"strings"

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
	// targets are the files that it writes content to, as the command names them.
	targets []string
	// input is its here-document or here-string.
	input string
	// encoded is set if it was hidden in encoded text that is run.
	encoded bool
	// onHost is set if it is run in a host that was entered from a container.
	onHost bool
	// alias is the name that "exec -a" gives it.
	alias string
	// asUser is the account that sudo is asked to run it as.
	asUser string
	// elsewhere is what is wrong with the command that it runs on another machine.
	elsewhere *Behaviour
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
	if strings.Contains(command, "IFS") {
		command = fieldSeparator.ReplaceAllString(command, " ")
	}
	if isLong(command) {
		calls = p.parseInPieces(command)
	} else {
		calls = p.parseWhole(command, 0)
	}
	hidden := p.parseEncoded(command, calls, depth+1)
	for _, c := range calls {
		c.targets = c.written()
		c.elsewhere = p.weighRemote(c, depth+1)
		calls = append(calls, p.parseInner(c.inner(), depth+1)...)
		for _, started := range c.started() {
			inner := p.parseInner(started, depth+1)
			for _, child := range inner {
				child.onHost = child.onHost || c.entersHost()
			}
			calls = append(calls, inner...)
		}
	}
	return append(calls, hidden...)
}

// fieldSeparator stands for a space in a command that was injected where spaces are not allowed.
var fieldSeparator = regexp.MustCompile(`\$\{IFS\}|\$IFS(\$9|\b)`)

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
		calls = splitRoughly(command, into)
		// A program in another language has semicolons of its own.
		if whole := newCall(strings.Fields(command), into); isScriptLanguage(whole.name) {
			calls = append(calls, whole)
		}
		return calls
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
		if len(words) == 1 && isBraceList(words[0]) {
			words = strings.Split(strings.Trim(words[0], "{}"), ",")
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
		case syntax.RdrIn:
			own.reads = append(own.reads, target)
		case syntax.WordHdoc:
			own.reads, own.input = append(own.reads, target), target
		case syntax.Hdoc, syntax.DashHdoc:
			own.input = quotedText(redirect.Hdoc)
		case syntax.RdrOut, syntax.RdrAll:
			own.writes, own.truncates = append(own.writes, target), append(own.truncates, target)
		default:
			own.writes = append(own.writes, target)
		}
	}
	if own.is(shells...) && own.hasScript() {
		into = 0 // what is substituted is only an argument of the script
	} else if own.name != "" {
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

// isBraceList knows "{echo,hello}", another way to do without spaces.
func isBraceList(word string) bool {
	return strings.HasPrefix(word, "{") && strings.HasSuffix(word, "}") && strings.Contains(word, ",")
}

// lookedUp is the program that "$(which python || which python3)" stands for, or empty.
func lookedUp(substitution *syntax.CmdSubst) string {
	if len(substitution.Stmts) == 0 {
		return ""
	}
	first := substitution.Stmts[0].Cmd
	for list, ok := first.(*syntax.BinaryCmd); ok; list, ok = first.(*syntax.BinaryCmd) {
		first = list.X.Cmd
	}
	lookup, ok := first.(*syntax.CallExpr)
	if !ok || len(lookup.Args) < 2 || !slices.Contains([]string{"which", "command", "type"}, lookup.Args[0].Lit()) {
		return ""
	}
	return lookup.Args[len(lookup.Args)-1].Lit()
}

func quotedText(word *syntax.Word) string {
	if word == nil {
		return ""
	}
	return text(&syntax.Word{Parts: []syntax.WordPart{&syntax.DblQuoted{Parts: word.Parts}}})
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
			case *syntax.CmdSubst:
				out.WriteString(lookedUp(part))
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
	"nice": "n", "ionice": "cn", "timeout": "sk", "stdbuf": "", "time": "", "xargs": "nIPadLs", "systemd-run": "upEM",
	"proxychains": "f", "proxychains4": "f", "torsocks": "",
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
			if c.name == "sudo" {
				c.asUser = cmp.Or(userOption(words), c.asUser)
			}
			if len(words) > 1 && len(words[0]) == 2 && words[0][0] == '-' && strings.Contains(valued, words[0][1:]) {
				if c.name == "exec" {
					c.alias = words[1]
				}
				words = words[1:]
			}
			words = words[1:]
		}
	}
	return c
}

// userOption is the account that the first of sudo's remaining words asks for, if it does.
func userOption(words []string) string {
	if words[0] == "-u" && len(words) > 1 {
		return words[1]
	}
	for _, option := range []string{"-u", "--user="} {
		if user, found := strings.CutPrefix(words[0], option); found {
			return user
		}
	}
	return ""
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
	if (c.feeds(shells...) || c.feeds("at", "batch")) && !c.feeds("base64") {
		return c.printed()
	}
	if c.is(shells...) || c.is("at", "batch") {
		return c.input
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
