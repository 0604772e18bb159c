package command

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Flag is an option as it was given, under the first of its names.
type Flag struct{ Name, Value string }

// ParseFlags takes the options out of Args, wherever they stand, as GNU programs do.
//
// The options are parted by spaces in supported. Each is its names joined by commas, such as
// "-n,--lines", followed by = if it takes a value, by ? if one may be attached, or by ! if it makes
// the real program write a file or start another program, which is refused.
func (c *Call) ParseFlags(supported string) error { return c.parseFlags(supported, false) }

// ParseLeadingFlags is ParseFlags for a program whose options end at its first operand.
func (c *Call) ParseLeadingFlags(supported string) error { return c.parseFlags(supported, true) }

func (c *Call) parseFlags(supported string, leadingOnly bool) (mistake error) {
	words := c.Args
	c.Args = nil
	for len(words) > 0 {
		word := words[0]
		isOperand := len(word) < 2 || word[0] != '-'
		switch {
		case word == "--":
			c.Args = append(c.Args, words[1:]...)
			return mistake
		case isOperand && leadingOnly:
			c.Args = words
			return mistake
		case isOperand:
			c.Args = append(c.Args, word)
			words = words[1:]
			continue
		}
		var err error
		words, err = c.takeFlags(supported, word, words[1:])
		if _, refused := err.(*Refusal); refused { //nolint:errorlint // never wrapped here
			return err
		}
		// A later option may earn a refusal, which matters more.
		if mistake == nil {
			mistake = err
		}
	}
	return mistake
}

// takeFlags reads the options in one word, and gives the words that they leave.
func (c *Call) takeFlags(supported, word string, following []string) ([]string, error) {
	for rest := word[1:]; rest != ""; {
		c.Spend(len(supported))
		name, value, attached := "-"+rest[:1], rest[1:], len(rest) > 1
		rest = rest[1:]
		if word[1] == '-' {
			name, value, attached = strings.Cut(word, "=")
			rest = ""
		}
		key, kind := lookUpFlag(supported, name)
		switch {
		case key == "":
			return following, fmt.Errorf("%s is not supported; these are: %s", name, listFlags(supported))
		case kind == '!':
			return nil, Refuse("%s would write a file or start a program, and this shell only reads", name)
		case kind == 0:
			value = ""
		case attached || kind == '?':
			rest = ""
		case len(following) == 0:
			return nil, fmt.Errorf("%s needs a value", name)
		default:
			value, following = following[0], following[1:]
		}
		c.flags = append(c.flags, Flag{key, value})
	}
	return following, nil
}

// lookUpFlag also takes the start of a long name.
func lookUpFlag(supported, name string) (key string, kind byte) {
	for flag := range strings.FieldsSeq(supported) {
		spelt := strings.TrimRight(flag, "=?!")
		var itsKind byte
		if len(spelt) < len(flag) {
			itsKind = flag[len(spelt)]
		}
		first, _, _ := strings.Cut(spelt, ",")
		for candidate := range strings.SplitSeq(spelt, ",") {
			if candidate == name {
				return first, itsKind
			}
			if key == "" && len(name) > 2 && strings.HasPrefix(candidate, name) {
				key, kind = first, itsKind
			}
		}
	}
	return key, kind
}

func listFlags(supported string) string {
	var names []string
	for flag := range strings.FieldsSeq(supported) {
		if !strings.HasSuffix(flag, "!") {
			first, _, _ := strings.Cut(strings.TrimRight(flag, "=?"), ",")
			names = append(names, first)
		}
	}
	if names == nil {
		return "none"
	}
	return strings.Join(names, " ")
}

// Flags gives the options in the order in which they were given.
func (c *Call) Flags() []Flag { return c.flags }

// Has reports whether an option was given.
func (c *Call) Has(name string) bool {
	return slices.ContainsFunc(c.flags, func(flag Flag) bool { return flag.Name == name })
}

// Values gives each value that an option was given.
func (c *Call) Values(name string) (values []string) {
	for _, flag := range c.flags {
		if flag.Name == name {
			values = append(values, flag.Value)
		}
	}
	return values
}

// Value gives the last value that an option was given.
func (c *Call) Value(name string) string {
	for _, flag := range slices.Backward(c.flags) {
		if flag.Name == name {
			return flag.Value
		}
	}
	return ""
}

// Number gives an option's value as a count.
func (c *Call) Number(name string, otherwise int) (int, error) {
	if !c.Has(name) {
		return otherwise, nil
	}
	number, err := strconv.ParseUint(c.Value(name), 10, 40)
	if err != nil {
		return 0, fmt.Errorf("%s needs a whole number that is not negative", name)
	}
	return int(number), nil
}
