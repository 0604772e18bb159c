package text

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// dump prints the rows of od or hexdump, with a * for those that repeat, and gives the last offset.
func dump(c *command.Call, width int, skipFlag, limitFlag string, show func(offset int, row string) string) (int, error) {
	start, startErr := sizeFlag(c, skipFlag, 0)
	limit, limitErr := sizeFlag(c, limitFlag, math.MaxInt)
	reader, openErr := openOnly(c)
	if err := cmp.Or(startErr, limitErr, openErr); err != nil {
		return 0, err
	}
	input := byteReader{call: c, lines: reader, cost: 2}
	offset := input.skip(start)
	previous, starred, showsAll := "", false, c.Has("-v")
	for row := range input.rows(width, limit) {
		repeats := row.Text == previous && !showsAll
		if !repeats {
			c.Spend(dumpCost * width)
			c.Write(row.With(show(offset, row.Text)))
		} else if !starred {
			c.Print("*\n")
		}
		previous, starred = row.Text, repeats
		offset += len(row.Text)
	}
	return offset, nil
}

func hexdump(c *command.Call) error {
	if err := c.ParseFlags("-C,--canonical -n,--length= -s,--skip= -v,--no-squeezing"); err != nil {
		return err
	}
	lastLine, show := "%07x\n", func(offset int, row string) string {
		return fmt.Sprintf("%07x%-40s", offset, odType{letter: 'x', size: 2, width: 4}.cells(row, 8, 0))
	}
	if c.Has("-C") {
		lastLine, show = "%08x\n", func(offset int, row string) string {
			half := min(8, len(row))
			return fmt.Sprintf("%08x  %-25s%-25s|%s|", offset, grouped(row[:half], 1), grouped(row[half:], 1), dotted(row))
		}
	}
	end, err := dump(c, 16, "-s", "-n", show)
	if end > 0 {
		c.Print(fmt.Sprintf(lastLine, end))
	}
	return err
}

// odType is one way to show a row, such as x1.
type odType struct {
	letter byte
	// size is in bytes of input, and width in characters of output.
	size, width int
	// withText is the suffix z.
	withText bool
}

var (
	odShorthands = map[string]string{"-b": "o1", "-c": "c", "-d": "u2", "-o": "o2", "-x": "x2"}
	odOffsets    = map[string]string{"o": "%07o", "d": "%07d", "x": "%06x", "n": ""}
	odTypeSyntax = regexp.MustCompile(`^(?:c|[doux]([1248])?)(z?)`)
)

func od(c *command.Call) error {
	err := c.ParseFlags("-A,--address-radix= -t,--format= -j,--skip-bytes= -N,--read-bytes= -w,--width? -v,--output-duplicates -b -c -d -o -x")
	if err != nil {
		return err
	}
	types, err := parseOdTypes(c)
	if err != nil {
		return err
	}
	offsetFormat, known := odOffsets[cmp.Or(c.Value("-A"), "o")]
	if !known {
		return errors.New("-A takes d, o, x or n")
	}
	width, err := sizeFlag(c, "-w", 16)
	widest := 0
	for _, kind := range types {
		if err != nil || width == 0 || width > maxRowBytes || width%kind.size != 0 {
			return errors.New("-w needs a multiple of the size of each type, such as -w16")
		}
		widest = max(widest, kind.rowWidth(width))
	}
	address := func(offset int) string {
		if offsetFormat == "" {
			return ""
		}
		return fmt.Sprintf(offsetFormat, offset)
	}
	end, err := dump(c, width, "-j", "-N", func(offset int, row string) string {
		c.Fit(2 * dumpCost * width * len(types))
		var lines []string
		for _, kind := range types {
			line := kind.cells(row, width/kind.size, widest-kind.rowWidth(width))
			if kind.withText {
				line = padRight(line, widest) + "  >" + dotted(row) + "<"
			}
			lines = append(lines, line)
		}
		margin := address(offset)
		return margin + strings.Join(lines, "\n"+padLeft("", len(margin)))
	})
	if err == nil && offsetFormat != "" {
		c.Print(address(end) + "\n")
	}
	return err
}

func parseOdTypes(c *command.Call) (types []odType, err error) {
	var specs strings.Builder
	for _, flag := range c.Flags() {
		specs.WriteString(odShorthands[flag.Name])
		if flag.Name == "-t" {
			specs.WriteString(flag.Value)
		}
	}
	for rest := cmp.Or(specs.String(), "o2"); rest != ""; {
		c.Hold(command.StepCost)
		parts := odTypeSyntax.FindStringSubmatch(rest)
		if parts == nil {
			return nil, errors.New("-t takes c, or d, o, u or x with a size of 1, 2, 4 or 8")
		}
		kind := odType{letter: rest[0], size: parsePosition(parts[1], 4), withText: parts[2] != ""}
		if kind.letter == 'c' {
			kind.size = 1
		}
		// The number furthest from zero sets the width.
		extreme := uint64(math.MaxUint64) >> (64 - 8*kind.size)
		if kind.letter == 'd' {
			extreme = extreme/2 + 1
		}
		kind.width = len(kind.spell(extreme))
		types = append(types, kind)
		rest = rest[len(parts[0]):]
	}
	return types, nil
}

func (t odType) rowWidth(bytes int) int { return (1 + t.width) * (bytes / t.size) }

// cells shows a row, and spreads padding over the cells of a full one so that all types line up.
func (t odType) cells(row string, count, padding int) string {
	var line strings.Builder
	for ; row != ""; count-- {
		var number [8]byte
		row = row[copy(number[:t.size], row):]
		share := padding - padding*(count-1)/count
		padding -= share
		line.WriteString(padLeft(t.spell(binary.LittleEndian.Uint64(number[:])), 1+t.width+share))
	}
	return line.String()
}

func (t odType) spell(value uint64) string {
	zeroPadded := func(base, width int) string {
		digits := strconv.FormatUint(value, base)
		return strings.Repeat("0", max(0, width-len(digits))) + digits
	}
	switch t.letter {
	case 'x':
		return zeroPadded(16, t.width)
	case 'o':
		return zeroPadded(8, t.width)
	case 'u':
		return strconv.FormatUint(value, 10)
	case 'd':
		unused := 64 - 8*t.size
		return strconv.FormatInt(int64(value<<unused)>>unused, 10)
	}
	if at := strings.IndexByte(controlBytes+"\x00", byte(value)); at >= 0 {
		return `\` + (controlLetters + "0")[at:at+1]
	}
	if isPrint(byte(value)) {
		return string(rune(value))
	}
	return zeroPadded(8, 3)
}
