package text

import (
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// extent is how much head or tail is asked for.
type extent struct {
	count int
	// sign is the + or - before the count, or zero.
	sign    byte
	inBytes bool
}

func head(c *command.Call) error {
	size, err := parseExtent(c)
	if err != nil {
		return err
	}
	for reader := range withHeaders(c) {
		if size.sign == '-' {
			size.last(c, reader, c.Write)
		} else {
			size.first(reader, c.Write)
		}
	}
	return nil
}

func tail(c *command.Call) error {
	size, err := parseExtent(c)
	if err != nil {
		return err
	}
	if size.sign == '+' {
		size.count = max(0, size.count-1)
	} else if size.count == 0 {
		return nil
	}
	discard := func(command.Line) {}
	for reader := range withHeaders(c) {
		if size.sign == '+' {
			size.first(reader, discard)
			passOn(c, slices.Values([]*command.Reader{reader}))
			continue
		}
		for _, part := range size.last(c, reader, discard) {
			c.Write(part)
		}
	}
	return nil
}

var bareCount = regexp.MustCompile(`^([-+]\d+)([cl]?)$`)

func parseExtent(c *command.Call) (size extent, err error) {
	if len(c.Args) > 0 {
		if old := bareCount.FindStringSubmatch(c.Args[0]); old != nil {
			flag := "-n"
			if old[2] == "c" {
				flag = "-c"
			}
			c.Args[0] = flag + strings.TrimPrefix(old[1], "-")
		}
	}
	if err := c.ParseFlags("-n,--lines= -c,--bytes= -q,--quiet,--silent -v,--verbose"); err != nil {
		return size, err
	}
	value := "10"
	for _, flag := range c.Flags() {
		if flag.Name == "-n" || flag.Name == "-c" {
			value, size.inBytes = flag.Value, flag.Name == "-c"
		}
	}
	if strings.HasPrefix(value, "+") || strings.HasPrefix(value, "-") {
		size.sign, value = value[0], value[1:]
	}
	size.count, err = parseSize(value, 10)
	return size, err
}

var multipliers = map[string]int{
	"": 1, "b": 512, "k": 1 << 10, "K": 1 << 10, "KiB": 1 << 10, "kB": 1e3, "KB": 1e3,
	"m": 1 << 20, "M": 1 << 20, "MiB": 1 << 20, "MB": 1e6, "G": 1 << 30, "GiB": 1 << 30, "GB": 1e9,
}

// parseSize reads a count with a suffix such as K. Base 0 also takes 0x10 and 010.
func parseSize(text string, base int) (int, error) {
	const largest = 1 << 60
	digits, suffix := text, ""
	if !strings.HasPrefix(text, "0x") {
		length := span(text, isDigit)
		digits, suffix = text[:length], text[length:]
	}
	count, err := strconv.ParseUint(digits, base, 64)
	multiplier := multipliers[suffix]
	if err != nil || multiplier == 0 {
		return 0, fmt.Errorf("invalid number: '%s'", text)
	}
	return int(min(count, uint64(largest/multiplier))) * multiplier, nil
}

// withHeaders opens each operand, and prints its name first if there are several.
func withHeaders(c *command.Call) iter.Seq[*command.Reader] {
	named := c.Has("-v") || len(c.Args) > 1 && !c.Has("-q")
	return func(yield func(*command.Reader) bool) {
		gap := ""
		for _, name := range operands(c) {
			reader, err := c.Open(name)
			if err != nil && !errors.Is(err, command.ErrIsFolder) {
				c.Errorf("cannot open '%s' for reading: %v", name, err)
				continue
			}
			if name == "-" {
				name = "standard input"
			}
			if named {
				c.Print(gap + "==> " + name + " <==\n")
				gap = "\n"
			}
			if err != nil {
				c.Errorf("error reading '%s': %v", name, err)
				continue
			}
			if !yield(reader) {
				return
			}
			closeFile(c, reader)
		}
	}
}

// measure counts the extent's units in text.
func (e extent) measure(text string) int {
	if e.inBytes {
		return len(text)
	}
	return strings.Count(text, "\n")
}

// split parts text after so many units, which it must have.
func (e extent) split(text command.Line, units int) (front, back command.Line) {
	at := units
	if !e.inBytes {
		at = 0
		for range units {
			at += strings.IndexByte(text.Text[at:], '\n') + 1
		}
	}
	return rewritten(text, text.Text[:at]), rewritten(text, text.Text[at:])
}

// next reads whole blocks where it can. Counting bytes cuts lines, so these are masked first.
func (e extent) next(reader *command.Reader) (command.Line, bool) {
	if e.inBytes {
		return reader.Next()
	}
	return reader.Block()
}

// first hands over the start of the input, and leaves the rest unread.
func (e extent) first(reader *command.Reader, take command.Writer) {
	for left := e.count; left > 0; {
		part, found := e.next(reader)
		if !found {
			return
		}
		units := e.measure(part.Text)
		if units >= left {
			var rest command.Line
			part, rest = e.split(part, left)
			reader.Unread(rest)
		}
		left -= units
		take(part)
	}
}

// last gives the end of the input, and hands over all that comes before it.
func (e extent) last(c *command.Call, reader *command.Reader, before command.Writer) []command.Line {
	var window []command.Line
	units := 0
	for part, found := e.next(reader); found; part, found = e.next(reader) {
		c.Keep(part)
		window = append(window, part)
		units += e.measure(part.Text)
		for len(window) > 1 && units-e.measure(window[0].Text) > e.count {
			units -= e.measure(window[0].Text)
			c.Drop(window[0])
			before(window[0])
			window[0] = command.Line{}
			window = window[1:]
		}
		if len(window) > 1 {
			c.Spend(len(window[0].Text) / 16)
		}
	}
	for _, part := range window {
		c.Drop(part)
	}
	if !e.inBytes && len(window) > 0 && !endsLine(window[len(window)-1].Text) {
		units++
	}
	for excess := units - e.count; excess > 0 && len(window) > 0; {
		front := window[0]
		if size := e.measure(front.Text); size < excess {
			excess -= size
			window = window[1:]
		} else {
			front, window[0] = e.split(front, excess)
			excess = 0
		}
		before(front)
	}
	return window
}
