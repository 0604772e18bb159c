package text

import (
	"errors"
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// printer is one run of printf.
type printer struct {
	*command.Call
	arguments []string
	output    strings.Builder
	// stopped is set by a \c in an argument of %b.
	stopped bool
}

func printf(c *command.Call) error {
	if err := c.ParseLeadingFlags(""); err != nil {
		return fmt.Errorf("%w. Put -- before a format that starts with a dash; for -v, use name=$(printf ...)", err)
	}
	if len(c.Args) == 0 {
		return errors.New("give a format")
	}
	p := printer{Call: c, arguments: c.Args[1:]}
	for {
		waiting := len(p.arguments)
		err := p.format(c.Args[0])
		c.Print(p.output.String())
		p.output.Reset()
		if err != nil {
			c.Status = 1
			return err
		}
		if p.stopped || len(p.arguments) == 0 || len(p.arguments) == waiting {
			return nil
		}
	}
}

// format goes once through the format.
func (p *printer) format(format string) error {
	p.Spend(10 * len(format))
	for !p.stopped {
		literal, rest, found := strings.Cut(format, "%")
		literal, _ = unescape(literal, inFormat)
		p.output.WriteString(literal)
		if !found {
			break
		}
		var spec conversion
		spec, format = parseConversion(rest, p.integer)
		p.Fit(spec.width + max(spec.precision, 0))
		text, err := p.convert(spec)
		if err != nil {
			return err
		}
		p.Spend(4*command.LineCost + len(text))
		p.Room(p.output.Len() + len(text))
		p.output.WriteString(text)
	}
	return nil
}

func (p *printer) convert(spec conversion) (string, error) {
	switch spec.verb {
	case '%':
		return "%", nil
	case 's':
		return spec.text(p.next()), nil
	case 'b':
		text := p.next()
		p.Spend(10 * len(text))
		text, p.stopped = unescape(text, inArgument)
		return spec.text(text), nil
	case 'q':
		text := p.next()
		p.Fit(8 * len(text))
		return spec.text(quote(text)), nil
	case 'c':
		return spec.pad("", (p.next() + "\x00")[:1], false), nil
	case 'd', 'i', 'u', 'o', 'x', 'X':
		return spec.integer(p.integer()), nil
	case 'e', 'E', 'f', 'F', 'g', 'G':
		return spec.float(p.Meter, p.float()), nil
	case 0:
		return "", errors.New("the format ends after a %")
	}
	return "", fmt.Errorf("%%%c is not supported; these are: %%s %%b %%q %%c %%d %%u %%o %%x %%e %%f %%g", spec.verb)
}

func (p *printer) next() (argument string) {
	if len(p.arguments) > 0 {
		argument, p.arguments = p.arguments[0], p.arguments[1:]
	}
	return argument
}

// number gives the next argument, where 'A stands for the code of A.
func (p *printer) number() string {
	argument := p.next()
	p.Spend(command.StepCost + 50*len(argument))
	switch {
	case argument == "":
		return "0"
	case argument[0] == '\'' || argument[0] == '"':
		return strconv.Itoa(int((argument + "\x00")[1]))
	}
	return argument[span(argument, isSpace):]
}

var leadingInteger = regexp.MustCompile(`^[-+]?(?:0[xX][[:xdigit:]]+|0[0-7]*|\d+)`)

func (p *printer) integer() int64 {
	argument := p.number()
	digits := leadingInteger.FindString(argument)
	if digits == "" || digits != argument {
		p.Errorf("%s: invalid number", argument)
	}
	// Past the range it gives the nearest that fits, as bash does.
	value, _ := strconv.ParseInt(digits, 0, 64)
	return value
}

func (p *printer) float() *big.Float {
	argument := p.number()
	value, length := parseLongDouble(argument)
	if length == 0 || length < len(argument) {
		p.Errorf("%s: invalid number", argument)
	}
	return value
}

// quote spells text so that bash would read it back as one word.
func quote(text string) string {
	if text == "" {
		return "''"
	}
	if span(text, isPrint) < len(text) {
		return quoteWithEscapes(text)
	}
	var quoted []byte
	for i, b := range []byte(text) {
		if strings.IndexByte(" !\"$&'()*,;<>?[\\]^`{|}", b) >= 0 || i == 0 && (b == '#' || b == '~') {
			quoted = append(quoted, '\\')
		}
		quoted = append(quoted, b)
	}
	return string(quoted)
}

func quoteWithEscapes(text string) string {
	quoted := []byte("$'")
	for _, b := range []byte(text) {
		switch control := strings.IndexByte(controlBytes, b); {
		case control >= 0:
			quoted = append(quoted, '\\', controlLetters[control])
		case b == 0x1b:
			quoted = append(quoted, `\E`...)
		case b == '\'' || b == '\\':
			quoted = append(quoted, '\\', b)
		case isPrint(b):
			quoted = append(quoted, b)
		default:
			quoted = append(quoted, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
		}
	}
	return string(quoted) + "'"
}
