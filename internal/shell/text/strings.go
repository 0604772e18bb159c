package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// stringFinder gathers runs of printable characters.
type stringFinder struct {
	*command.Call
	shortest int
	// encoding is s or S for bytes, and l or b for 16 bits in either order.
	encoding             byte
	prefix, offsetFormat string

	run []byte
	// start is the run's offset in the file. It began in line, whose offset is lineStart.
	start, lineStart int
	line             command.Line
}

var stringsOffsets = map[string]string{"": "", "d": "%7d ", "o": "%7o ", "x": "%7x "}

func printableStrings(c *command.Call) error {
	spellOutCount(c, "-n")
	if err := c.ParseFlags("-n,--bytes= -a,--all -t,--radix= -e,--encoding= -f,--print-file-name"); err != nil {
		return err
	}
	shortest, err := c.Number("-n", 4)
	offsetFormat, knownRadix := stringsOffsets[c.Value("-t")]
	encoding := cmp.Or(c.Value("-e"), "s")
	switch {
	case err != nil || shortest == 0:
		return errors.New("-n needs a length of at least 1")
	case !knownRadix:
		return errors.New("-t takes d, o or x")
	case !slices.Contains([]string{"s", "S", "l", "b"}, encoding):
		return errors.New("-e takes s, S, l or b")
	}
	for reader := range c.Inputs(c.Args) {
		finder := stringFinder{Call: c, shortest: shortest, encoding: encoding[0], offsetFormat: offsetFormat}
		if c.Has("-f") {
			finder.prefix = reader.Name + ": "
		}
		finder.scan(reader)
	}
	return nil
}

// spellOutCount turns a word such as -8 into the option that it is short for.
func spellOutCount(c *command.Call, flag string) {
	for i, word := range c.Args {
		if digits, isFlag := strings.CutPrefix(word, "-"); isFlag && digits != "" && span(digits, isDigit) == len(digits) {
			c.Args[i] = flag + digits
		}
	}
}

func (f *stringFinder) accepts(b byte) bool {
	return isPrint(b) || b == '\t' || b >= 0x80 && f.encoding == 'S'
}

func (f *stringFinder) scan(reader *command.Reader) {
	wide := f.encoding == 'l' || f.encoding == 'b'
	offset, halfRead := 0, false
	var previous byte
	for line := range reader.Lines() {
		f.Spend(4 * len(line.Text))
		f.Room(len(f.run) + len(line.Text))
		for i, b := range []byte(line.Text) {
			low, high, start := b, byte(0), offset+i
			if wide {
				low, high, start = previous, b, start-1
				previous = b
				if halfRead = !halfRead; halfRead {
					continue
				}
			}
			if f.encoding == 'b' {
				low, high = high, low
			}
			if high != 0 || !f.accepts(low) {
				f.endRun()
				// The next character may start at this one's second byte.
				halfRead = true
				continue
			}
			if len(f.run) == 0 {
				f.start, f.line, f.lineStart = start, line, offset
			}
			f.run = append(f.run, low)
		}
		offset += len(line.Text)
	}
	f.endRun()
}

func (f *stringFinder) endRun() {
	if len(f.run) >= f.shortest {
		text := f.prefix
		if f.offsetFormat != "" {
			text += fmt.Sprintf(f.offsetFormat, f.start)
		}
		f.Write(command.Line{Text: text + string(f.run) + "\n", Origin: f.origin()})
	}
	f.run = f.run[:0]
}

// origin cites only the run, since a line of a binary file can be very long.
func (f *stringFinder) origin() command.Origin {
	narrower, narrows := f.line.Origin.(command.Narrower)
	if !narrows {
		return f.line.Origin
	}
	start, length := f.start-f.lineStart, len(f.run)
	if f.encoding == 'l' || f.encoding == 'b' {
		length *= 2
	}
	return narrower.Narrow(f.line.Text, max(start, 0), min(start+length, len(f.line.Text)))
}
