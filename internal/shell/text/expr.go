package text

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

const (
	maxExprWords  = 1000
	maxExprDigits = 1000
)

// exprLevels lists the operators from the loosest to the tightest.
var exprLevels = [][]string{{"|"}, {"&"}, {"<", "<=", "=", "==", "!=", ">=", ">"}, {"+", "-"}, {"*", "/", "%"}, {":"}}

// calculator evaluates words as it reads them, and keeps the first mistake.
type calculator struct {
	*command.Call
	words []string
	err   error
}

func expr(c *command.Call) error {
	if len(c.Args) > maxExprWords {
		return fmt.Errorf("the expression is over %d words", maxExprWords)
	}
	calc := calculator{Call: c, words: c.Args}
	value := calc.binary(0)
	if len(calc.words) > 0 {
		calc.fail("syntax error: unexpected argument '" + calc.words[0] + "'")
	}
	if calc.err != nil {
		return calc.err
	}
	c.Print(value + "\n")
	if isNull(value) {
		c.Status = 1
	}
	return nil
}

func isNull(value string) bool { return value == "" || isZero(strings.TrimPrefix(value, "-")) }

func (c *calculator) fail(message string) string {
	if c.err == nil {
		c.err = errors.New(message)
	}
	return ""
}

func (c *calculator) next() (word string) {
	if len(c.words) == 0 {
		return c.fail("syntax error: missing argument")
	}
	word, c.words = c.words[0], c.words[1:]
	c.Spend(command.StepCost + 4*len(word))
	return word
}

func (c *calculator) binary(level int) string {
	if level == len(exprLevels) {
		return c.operand()
	}
	value := c.binary(level + 1)
	for len(c.words) > 0 && slices.Contains(exprLevels[level], c.words[0]) {
		operator := c.next()
		value = c.apply(operator, value, c.binary(level+1))
	}
	return value
}

func (c *calculator) operand() string {
	switch word := c.next(); word {
	case "(":
		value := c.binary(0)
		if c.next() != ")" {
			return c.fail("syntax error: expecting ')'")
		}
		return value
	case "+":
		return c.next()
	case "length":
		return strconv.Itoa(len(c.operand()))
	case "match":
		return c.apply(":", c.operand(), c.operand())
	case "index":
		text, wanted := c.operand(), setOf([]byte(c.operand()))
		return strconv.Itoa(1 + slices.IndexFunc([]byte(text), func(b byte) bool { return wanted[b] }))
	case "substr":
		text, start, length := c.operand(), parsePosition(c.operand(), 0), parsePosition(c.operand(), 0)
		if start < 1 || start > len(text) || length < 1 {
			return ""
		}
		return text[start-1:][:min(length, len(text)-start+1)]
	default:
		return word
	}
}

func (c *calculator) apply(operator, a, b string) string {
	c.Spend(20 * (len(a) + len(b)))
	switch {
	case operator == ":":
		return c.match(a, b)
	case operator == "|" && !isNull(a), operator == "&" && !isNull(a) && !isNull(b):
		return a
	case operator == "|" && !isNull(b):
		return b
	case operator == "|", operator == "&":
		return "0"
	}
	x, y := parseInteger(a), parseInteger(b)
	numeric := x != nil && y != nil
	if slices.Contains(exprLevels[2], operator) {
		if numeric {
			return holds(operator, x.Cmp(y))
		}
		return holds(operator, strings.Compare(a, b))
	}
	if !numeric {
		return c.fail("non-integer argument")
	}
	return c.arithmetic(operator, x, y)
}

func (c *calculator) arithmetic(operator string, x, y *big.Int) string {
	switch {
	case operator == "+":
		return x.Add(x, y).String()
	case operator == "-":
		return x.Sub(x, y).String()
	case operator == "*":
		return x.Mul(x, y).String()
	case y.Sign() == 0:
		return c.fail("division by zero")
	case operator == "/":
		return x.Quo(x, y).String()
	}
	return x.Rem(x, y).String()
}

// parseInteger gives nil for what is no integer.
func parseInteger(text string) *big.Int {
	if len(text) > maxExprDigits || strings.HasPrefix(text, "+") {
		return nil
	}
	number, _ := new(big.Int).SetString(text, 10)
	return number
}

// holds gives 1 if a comparison is true of an order of -1, 0 or 1.
func holds(operator string, order int) string {
	if operator == "!=" {
		operator = "<>"
	}
	if strings.IndexByte(operator, "<=>"[order+1]) >= 0 {
		return "1"
	}
	return "0"
}

// match gives the first group, or the length of the match if the pattern has no group.
func (c *calculator) match(text, pattern string) string {
	compiled, err := regex.Compile(c.Meter, regex.Options{}, pattern)
	if err != nil {
		return c.fail(err.Error())
	}
	matches := compiled.FindAll(text, 1)
	found := len(matches) > 0 && matches[0][0] == 0
	switch {
	case compiled.Groups() > 0 && found && matches[0][2] >= 0:
		return text[matches[0][2]:matches[0][3]]
	case compiled.Groups() > 0:
		return ""
	case found:
		return strconv.Itoa(matches[0][1])
	}
	return "0"
}
