package text

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

type byteSet [256]bool

func setOf(members []byte) (set byteSet) {
	for _, b := range members {
		set[b] = true
	}
	return set
}

func membersOf(class func(byte) bool) (members []byte) {
	for b := range 256 {
		if class(byte(b)) {
			members = append(members, byte(b))
		}
	}
	return members
}

// translation is what tr does to each byte.
type translation struct {
	to                [256]byte
	deleted, squeezed byteSet
}

func tr(c *command.Call) error {
	if err := c.ParseLeadingFlags("-d,--delete -s,--squeeze-repeats -c,-C,--complement -t,--truncate-set1"); err != nil {
		return err
	}
	table, err := parseTranslation(c)
	if err != nil {
		return err
	}
	var output []byte
	previous := -1
	for line := range c.Stdin.Lines() {
		c.Spend(2 * len(line.Text))
		output = output[:0]
		for _, b := range []byte(line.Text) {
			to := table.to[b]
			if table.deleted[b] || table.squeezed[to] && int(to) == previous {
				continue
			}
			output = append(output, to)
			previous = int(to)
		}
		c.Write(rewritten(line, string(output)))
	}
	return nil
}

func parseTranslation(c *command.Call) (*translation, error) {
	deletes, squeezes := c.Has("-d"), c.Has("-s")
	fewest, most := 2, 2
	if deletes != squeezes {
		fewest = 1
	}
	if deletes && !squeezes {
		most = 1
	}
	if len(c.Args) < fewest || len(c.Args) > most {
		return nil, errors.New("give two sets, or one with -d or -s; it reads standard input only")
	}
	from, err := expandSet(c, c.Args[0], 0)
	if err != nil {
		return nil, err
	}
	if given := setOf(from); c.Has("-c") {
		from = membersOf(func(b byte) bool { return !given[b] })
	}
	to := from
	if len(c.Args) == 2 {
		if to, err = expandSet(c, c.Args[1], len(from)); err != nil {
			return nil, err
		}
	}
	table := &translation{}
	for b := range table.to {
		table.to[b] = byte(b)
	}
	if squeezes {
		table.squeezed = setOf(to)
	}
	if deletes {
		table.deleted = setOf(from)
		return table, nil
	}
	if c.Has("-t") {
		from = from[:min(len(from), len(to))]
	}
	if len(to) == 0 && len(from) > 0 {
		return nil, errors.New("the second set must not be empty")
	}
	for i, b := range from {
		table.to[b] = to[min(i, len(to)-1)]
	}
	return table, nil
}

var classes = map[string]func(byte) bool{
	"alnum": isAlnum, "alpha": isLetter, "blank": isBlank, "digit": isDigit, "graph": isGraph,
	"lower": isLower, "print": isPrint, "space": isSpace, "upper": isUpper, "xdigit": isHex,
	"cntrl": func(b byte) bool { return b < 0x80 && !isPrint(b) },
	"punct": func(b byte) bool { return isGraph(b) && !isAlnum(b) },
}

// bracketed matches [:class:], [=c=] and [c*count].
var bracketed = regexp.MustCompile(`^(?s)\[(?::(\w{1,16}):|=(.)=|(\\[0-7]{1,3}|\\.|[^\\])\*(\d{0,18}))\]`)

// expandSet lists a set's bytes. A [c*] fills it up to the given length.
func expandSet(c *command.Call, spec string, length int) ([]byte, error) {
	var set, filler []byte
	fillAt := 0
	for spec != "" {
		c.Spend(command.StepCost)
		c.Room(len(set))
		parts := bracketed.FindStringSubmatch(spec)
		if parts == nil {
			var err error
			if set, spec, err = appendRange(set, spec); err != nil {
				return nil, err
			}
			continue
		}
		spec = spec[len(parts[0]):]
		switch class, single, repeated := parts[1], parts[2], parts[3]; {
		case classes[class] != nil:
			set = append(set, membersOf(classes[class])...)
		case class != "":
			return nil, fmt.Errorf("invalid character class '%s'", class)
		case single != "":
			set = append(set, single...)
		default:
			b, _ := setByte(repeated)
			count, _ := strconv.ParseInt(parts[4], 0, 64)
			if count == 0 {
				filler, fillAt = []byte{b}, len(set)
			}
			c.Fit(int(count))
			set = append(set, bytes.Repeat([]byte{b}, int(count))...)
		}
	}
	return slices.Insert(set, fillAt, bytes.Repeat(filler, max(0, length-len(set)))...), nil
}

// appendRange takes one byte, or a range such as a-z, from the front of spec.
func appendRange(set []byte, spec string) (longer []byte, rest string, err error) {
	first, rest := setByte(spec)
	last := first
	if len(rest) > 1 && rest[0] == '-' {
		last, rest = setByte(rest[1:])
	}
	if last < first {
		return nil, "", fmt.Errorf("the range '%c-%c' is in reverse order", first, last)
	}
	for b := int(first); b <= int(last); b++ {
		set = append(set, byte(b))
	}
	return set, rest, nil
}

func setByte(spec string) (b byte, rest string) {
	if spec[0] != '\\' || len(spec) == 1 {
		return spec[0], spec[1:]
	}
	if value, length := leadingDigits(spec[1:], 8, 3); length > 0 {
		return byte(value), spec[1+length:]
	}
	if at := strings.IndexByte(controlLetters, spec[1]); at >= 0 {
		return controlBytes[at], spec[2:]
	}
	return spec[1], spec[2:]
}
