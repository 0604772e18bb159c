package shell

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/postmortem/postmortem/internal/shell/command"
	"github.com/postmortem/postmortem/internal/shell/regex"
)

// holds evaluates what stands between [[ and ]].
func (r *runner) holds(expression syntax.TestExpr) bool {
	operand := func(side syntax.TestExpr) *syntax.Word {
		word, isWord := side.(*syntax.Word)
		if !isWord {
			panic(statementError{errors.New("a test needs a word here")})
		}
		return word
	}
	switch node := expression.(type) {
	case *syntax.ParenTest:
		return r.holds(node.X)
	case *syntax.UnaryTest:
		if node.Op == syntax.TsNot {
			return !r.holds(node.X)
		}
		return check(r.testOne(node.Op.String(), r.literal(operand(node.X))))
	case *syntax.BinaryTest:
		switch node.Op {
		case syntax.AndTest:
			return r.holds(node.X) && r.holds(node.Y)
		case syntax.OrTest:
			return r.holds(node.X) || r.holds(node.Y)
		case syntax.TsMatch, syntax.TsMatchShort, syntax.TsNoMatch:
			return r.matchesGlob(r.literal(operand(node.X)), operand(node.Y)) == (node.Op != syntax.TsNoMatch)
		case syntax.TsReMatch:
			return r.matchesRegex(r.literal(operand(node.X)), operand(node.Y))
		}
		left, right := r.literal(operand(node.X)), r.literal(operand(node.Y))
		if _, numeric := orders[node.Op.String()]; numeric {
			left, right = cmp.Or(left, "0"), cmp.Or(right, "0")
		}
		return check(r.testTwo(left, node.Op.String(), right))
	}
	return r.literal(operand(expression)) != ""
}

// matchesRegex takes the quoted parts of the pattern literally, and sets BASH_REMATCH.
func (r *runner) matchesRegex(subject string, pattern *syntax.Word) bool {
	var expression strings.Builder
	for _, part := range pattern.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			expression.WriteString(part.Value)
		case *syntax.SglQuoted, *syntax.DblQuoted:
			expression.WriteString(regexp.QuoteMeta(r.literal(&syntax.Word{Parts: []syntax.WordPart{part}})))
		default:
			expression.WriteString(r.literal(&syntax.Word{Parts: []syntax.WordPart{part}}))
		}
		r.Room(expression.Len())
	}
	matches := check(regex.Compile(r.Meter, regex.Options{Syntax: regex.Extended}, expression.String())).FindAll(subject, 1)
	var groups []string
	for _, match := range matches {
		for span := range slices.Chunk(match, 2) {
			groups = append(groups, subject[max(span[0], 0):max(span[1], 0)])
		}
	}
	r.set("BASH_REMATCH", listValue(groups))
	return groups != nil
}

// modeTests are asked as root, who may read anything and here may write nothing.
var modeTests = map[string]func(fs.FileMode) bool{
	"-e": func(fs.FileMode) bool { return true },
	"-r": func(fs.FileMode) bool { return true },
	"-w": func(fs.FileMode) bool { return false },
	"-f": fs.FileMode.IsRegular,
	"-d": fs.FileMode.IsDir,
	"-x": hasBit(0o111), "-u": hasBit(fs.ModeSetuid), "-g": hasBit(fs.ModeSetgid), "-k": hasBit(fs.ModeSticky),
	"-L": hasBit(fs.ModeSymlink), "-h": hasBit(fs.ModeSymlink), "-p": hasBit(fs.ModeNamedPipe), "-S": hasBit(fs.ModeSocket),
	"-c": hasBit(fs.ModeCharDevice), "-b": func(mode fs.FileMode) bool { return mode.Type() == fs.ModeDevice },
}

func hasBit(bits fs.FileMode) func(fs.FileMode) bool {
	return func(mode fs.FileMode) bool { return mode&bits != 0 }
}

func (r *runner) testOne(operator, operand string) (bool, error) {
	switch operator {
	case "-z", "-n":
		return (operand == "") == (operator == "-z"), nil
	case "-v":
		return r.variables[operand].Set, nil
	case "-t":
		return false, nil
	}
	passes := modeTests[operator]
	if passes == nil && operator != "-s" {
		return false, fmt.Errorf("%s: unary operator expected", operator)
	}
	file, missing := r.Find(r.dir, operand, operator != "-L" && operator != "-h")
	if operator == "-s" {
		return missing == nil && file.Size() > 0, nil
	}
	return missing == nil && passes(file.Info().Mode), nil
}

// orders gives the results of a comparison for which each operator holds.
var orders = map[string][]int{"-eq": {0}, "-ne": {-1, 1}, "-lt": {-1}, "-le": {-1, 0}, "-gt": {1}, "-ge": {0, 1}}

var otherBinary = []string{"=", "==", "!=", "<", ">", "-nt", "-ot", "-ef"}

func (r *runner) testTwo(left, operator, right string) (bool, error) {
	switch operator {
	case "=", "==", "!=":
		return (left == right) == (operator != "!="), nil
	case "<":
		return left < right, nil
	case ">":
		return left > right, nil
	case "-ot":
		return r.testTwo(right, "-nt", left)
	case "-nt", "-ef":
		first, firstErr := r.Find(r.dir, left, true)
		second, secondErr := r.Find(r.dir, right, true)
		if operator == "-ef" {
			return firstErr == nil && first == second, nil
		}
		return firstErr == nil && (secondErr != nil || first.Info().Modified.After(second.Info().Modified)), nil
	}
	var numbers [2]int64
	for i, digits := range []string{left, right} {
		var err error
		if numbers[i], err = strconv.ParseInt(strings.TrimSpace(digits), 10, 64); err != nil {
			return false, fmt.Errorf("%.80s: integer expression expected", digits)
		}
	}
	return slices.Contains(orders[operator], cmp.Compare(numbers[0], numbers[1])), nil
}

func (r *runner) test(c *command.Call) error {
	args := c.Args
	if c.Name == "[" {
		if len(args) == 0 || args[len(args)-1] != "]" {
			return errors.New("missing ]")
		}
		args = args[:len(args)-1]
	}
	const maxWords = 256
	if len(args) > maxWords {
		return errors.New("too many arguments")
	}
	holds, err := r.testWords(args)
	if err == nil {
		c.Status = statusOf(holds)
	}
	return err
}

func (r *runner) testWords(words []string) (bool, error) {
	r.Spend(nodeCost * len(words))
	last := len(words) - 1
	switch {
	case len(words) < 2:
		return len(words) == 1 && words[0] != "", nil
	case len(words) == 3 && (orders[words[1]] != nil || slices.Contains(otherBinary, words[1])):
		return r.testTwo(words[0], words[1], words[2])
	}
	for _, joiner := range []string{"-o", "-a"} {
		if at := outsideParentheses(words, joiner); at > 0 {
			holds, err := r.testWords(words[:at])
			if err != nil || holds == (joiner == "-o") {
				return holds, err
			}
			return r.testWords(words[at+1:])
		}
	}
	switch {
	case words[0] == "!":
		holds, err := r.testWords(words[1:])
		return !holds, err
	case words[0] == "(" && words[last] == ")":
		return r.testWords(words[1:last])
	case len(words) == 2:
		return r.testOne(words[0], words[1])
	}
	return false, errors.New("too many arguments")
}

func outsideParentheses(words []string, wanted string) int {
	depth := 0
	for i, word := range words {
		switch {
		case word == "(":
			depth++
		case word == ")":
			depth--
		case word == wanted && depth == 0:
			return i
		}
	}
	return -1
}
