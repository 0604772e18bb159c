package sed

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const maxScriptBytes = 64 << 10

// instruction is one command with its addresses.
type instruction struct {
	selector
	name byte
	// text is what a, i and c print, or a label.
	text string
	// number is the status of q, or the width of l.
	number int
	// target is where b, t and T jump, and where a block that is not selected ends.
	target       int
	substitution *substitution
	mapping      *[256]byte
}

type parser struct {
	*command.Call
	rest string
}

// scriptError is the panic for a mistake in the script, which Run turns into an error.
type scriptError struct{ error }

func fail(format string, args ...any) { panic(scriptError{fmt.Errorf(format, args...)}) }

func refuse(name byte) {
	panic(scriptError{command.Refuse("%c would write a file or start a program, and this shell only reads", name)})
}

func parse(c *command.Call, text string) (script []*instruction) {
	if len(text) > maxScriptBytes {
		fail("the script is over %d KiB", maxScriptBytes>>10)
	}
	c.Hold(100 * len(text))
	p := parser{Call: c, rest: text}
	for p.skip(" \t\r\n;"); p.rest != ""; p.skip(" \t\r\n;") {
		if p.take('#') {
			p.until("\n")
		} else {
			script = append(script, p.instruction())
		}
	}
	link(script)
	return script
}

// link finds the ends of blocks and the targets of jumps.
func link(script []*instruction) {
	labels := map[string]int{"": len(script)}
	var blocks []*instruction
	for at, in := range script {
		switch in.name {
		case ':':
			labels[in.text] = at
		case '{':
			blocks = append(blocks, in)
		case '}':
			if len(blocks) == 0 {
				fail("unexpected `}'")
			}
			blocks[len(blocks)-1].target = at
			blocks = blocks[:len(blocks)-1]
		}
	}
	if len(blocks) > 0 {
		fail("unmatched `{'")
	}
	for _, in := range script {
		if in.name == 'b' || in.name == 't' || in.name == 'T' {
			target, found := labels[in.text]
			if !found {
				fail("can't find label for jump to `%s'", in.text)
			}
			in.target = target
		}
	}
}

func (p *parser) skip(set string) { p.rest = strings.TrimLeft(p.rest, set) }

func (p *parser) peek() byte {
	if p.rest == "" {
		return '\n'
	}
	return p.rest[0]
}

// next gives a newline at the end of the script.
func (p *parser) next() byte {
	b := p.peek()
	p.rest = p.rest[min(1, len(p.rest)):]
	return b
}

func (p *parser) take(b byte) bool {
	found := p.rest != "" && p.rest[0] == b
	if found {
		p.rest = p.rest[1:]
	}
	return found
}

func (p *parser) until(set string) (text string) {
	length := strings.IndexAny(p.rest, set)
	if length < 0 {
		length = len(p.rest)
	}
	text, p.rest = p.rest[:length], p.rest[length:]
	return text
}

func (p *parser) atDigit() bool { return '0' <= p.peek() && p.peek() <= '9' }

func (p *parser) number(otherwise int) int {
	if p.skip(" \t"); !p.atDigit() {
		return otherwise
	}
	number := 0
	for p.atDigit() {
		number = min(10*number+int(p.next()-'0'), 1<<50)
	}
	return number
}

func (p *parser) instruction() *instruction {
	in := &instruction{selector: p.selector()}
	in.name = p.next()
	switch in.name {
	case '{':
		return in
	case ':', 'b', 't', 'T':
		p.skip(" \t")
		in.text = p.until(" \t\n;}")
		if in.name == ':' && in.text == "" {
			fail(`":" lacks a label`)
		}
		return in
	case 'a', 'i', 'c':
		in.text = p.text()
		return in
	case 's':
		in.substitution = p.substitution()
	case 'y':
		in.mapping = p.mapping()
	case 'q', 'Q':
		in.number = p.number(0)
	case 'l':
		in.number = p.number(70)
	case '}', '=', 'd', 'D', 'F', 'g', 'G', 'h', 'H', 'n', 'N', 'p', 'P', 'x', 'z':
	case 'w', 'W', 'e':
		refuse(in.name)
	case 'r', 'R':
		fail("the command %c is not supported; use cat", in.name)
	case '\n':
		fail("missing command")
	default:
		fail("unknown command: `%c'", in.name)
	}
	if p.skip(" \t"); !p.atEndOfCommand() {
		fail("extra characters after command")
	}
	return in
}

func (p *parser) atEndOfCommand() bool { return strings.IndexByte("\n;}#", p.peek()) >= 0 }

// text reads what follows a, i or c, on the same line or after a backslash on the next.
func (p *parser) text() string {
	if p.skip(" \t"); p.rest == "" {
		fail(`expected \ after a, c or i`)
	}
	if p.take('\\') {
		p.take('\n')
	}
	var text []byte
	for b := p.next(); b != '\n'; b = p.next() {
		if b == '\\' {
			b = p.escape()
		}
		text = append(text, b)
	}
	return string(text) + "\n"
}

// escape reads what follows a backslash, outside a regular expression.
func (p *parser) escape() byte {
	letter := p.next()
	if at := strings.IndexByte("afnrtv", letter); at >= 0 {
		return "\a\f\n\r\t\v"[at]
	}
	base, most := 0, 3
	switch letter {
	case 'x':
		base, most = 16, 2
	case 'o':
		base = 8
	case 'd':
		base = 10
	default:
		return letter
	}
	for length := min(most, len(p.rest)); length > 0; length-- {
		if value, err := strconv.ParseUint(p.rest[:length], base, 16); err == nil {
			p.rest = p.rest[length:]
			return byte(value)
		}
	}
	return letter
}

var bracket = regexp.MustCompile(`^\^?\]?(?:\[:\w+:\]|[^\]\n])*\]`)

// delimited reads up to a delimiter. Escapes stay, but for that of the delimiter itself.
func (p *parser) delimited(delimiter byte, isRegex bool) string {
	var text []byte
	for !p.take(delimiter) {
		switch b := p.next(); {
		case b == '\n':
			fail("unterminated command: a closing %q is missing", delimiter)
		case b == '\\' && (isRegex || delimiter != '&') && p.take(delimiter):
			text = append(text, delimiter)
		case b == '\\':
			text = append(text, b, p.next())
		case b == '[' && isRegex:
			inside := bracket.FindString(p.rest)
			if inside == "" {
				fail("unterminated command: a [ has no ]")
			}
			text = append(append(text, b), inside...)
			p.rest = p.rest[len(inside):]
		default:
			text = append(text, b)
		}
	}
	return string(text)
}

// compile gives nil for the empty expression, which stands for the last one used.
func (p *parser) compile(pattern string, ignoreCase bool) *regex.Regex {
	if pattern == "" {
		return nil
	}
	options := regex.Options{IgnoreCase: ignoreCase, Escapes: true}
	if p.Has("-E") {
		options.Syntax = regex.Extended
	}
	compiled, err := regex.Compile(p.Meter, options, pattern)
	if err != nil {
		fail("%w", err)
	}
	return compiled
}

// mapping reads what follows y.
func (p *parser) mapping() *[256]byte {
	delimiter := p.next()
	from := unescape(p.delimited(delimiter, false))
	to := unescape(p.delimited(delimiter, false))
	if len(from) != len(to) {
		fail("strings for `y' command are different lengths")
	}
	var mapping [256]byte
	for b := range mapping {
		mapping[b] = byte(b)
	}
	for i, b := range from {
		mapping[b] = to[i]
	}
	return &mapping
}

func unescape(text string) (plain []byte) {
	for p := (parser{rest: text}); p.rest != ""; {
		b := p.next()
		if b == '\\' {
			b = p.escape()
		}
		plain = append(plain, b)
	}
	return plain
}
