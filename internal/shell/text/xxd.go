package text

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	// dumpCost is the work of showing one byte as a number.
	dumpCost = 20
	// maxRowBytes bounds the rows of xxd and od.
	maxRowBytes = 1 << 16
)

// sizeFlag gives an option's value, which may be hexadecimal or have a suffix such as K.
func sizeFlag(c *command.Call, flag string, otherwise int) (int, error) {
	if !c.Has(flag) {
		return otherwise, nil
	}
	return parseSize(strings.TrimPrefix(c.Value(flag), "+"), 0)
}

// dotted shows bytes as text, with a dot for each that cannot be printed.
func dotted(text string) string {
	shown := []byte(text)
	for i, b := range shown {
		if !isPrint(b) {
			shown[i] = '.'
		}
	}
	return string(shown)
}

func padRight(text string, width int) string {
	return text + strings.Repeat(" ", max(0, width-len(text)))
}

// grouped spells bytes in hexadecimal, with a space after each group.
func grouped(text string, group int) string {
	var digits []byte
	for part := range slices.Chunk([]byte(text), group) {
		digits = append(hex.AppendEncode(digits, part), ' ')
	}
	return string(digits)
}

var xxdSpellings = map[string]string{"-ps": "-p", "-plain": "-p", "-revert": "-r", "-len": "-l", "-cols": "-c", "-seek": "-s"}

func xxd(c *command.Call) error {
	for i, word := range c.Args {
		c.Args[i] = cmp.Or(xxdSpellings[word], word)
	}
	if err := c.ParseFlags("-l= -s= -c= -g= -p -r -u"); err != nil {
		return err
	}
	if len(c.Args) > 1 {
		return command.Refuse("a second operand would be written to, and this shell only reads")
	}
	reader, err := openOnly(c)
	if err != nil {
		return err
	}
	if c.Has("-r") {
		return revertDump(c, reader)
	}
	plain, capitals, usual := c.Has("-p"), c.Has("-u"), 16
	if plain {
		usual = 30
	}
	start, startErr := xxdStart(c, reader.File)
	limit, limitErr := sizeFlag(c, "-l", math.MaxInt)
	width, widthErr := sizeFlag(c, "-c", usual)
	group, groupErr := sizeFlag(c, "-g", 2)
	if err := cmp.Or(startErr, limitErr, widthErr, groupErr); err != nil {
		return err
	}
	if width == 0 && plain {
		width = maxRowBytes
	}
	width = min(cmp.Or(width, usual), maxRowBytes)
	if plain || group == 0 {
		group = width
	}
	input := byteReader{call: c, lines: reader}
	offset := input.skip(start)
	for row := range input.rows(width, limit) {
		c.Spend(dumpCost * width)
		text := grouped(row.Text, group)
		if capitals {
			text = upper(text)
		}
		if plain {
			text = strings.TrimSuffix(text, " ")
		} else {
			text = fmt.Sprintf("%08x: %s %s", offset, padRight(text, 2*width+(width+group-1)/group), dotted(row.Text))
		}
		c.Write(row.With(text))
		offset += len(row.Text)
	}
	return nil
}

// xxdStart reads -s, which counts from the end of the file if it is negative.
func xxdStart(c *command.Call, file command.File) (int, error) {
	digits, fromEnd := strings.CutPrefix(c.Value("-s"), "-")
	if !fromEnd {
		return sizeFlag(c, "-s", 0)
	}
	if file == nil {
		return 0, errors.New("cannot seek in a pipe; use tail -c")
	}
	count, err := parseSize(digits, 0)
	return max(0, int(file.Size())-count), err
}

// revertDump is xxd -r. It takes the rows of a dump in order, whatever their offsets say.
func revertDump(c *command.Call, reader *command.Reader) error {
	plain := c.Has("-p")
	var digits []byte
	for line := range wholeLines(c, reader.Next) {
		c.Spend(6 * len(line.Text))
		text := line.Text
		if !plain {
			_, text, _ = strings.Cut(text, ":")
			text, _, _ = strings.Cut(text, "  ")
		}
		for _, b := range []byte(text) {
			if isHex(b) {
				digits = append(digits, b)
			} else if !isSpace(b) {
				digits = digits[:len(digits)&^1]
			}
		}
		paired := len(digits) &^ 1
		decoded, err := hex.AppendDecode(nil, digits[:paired])
		if err != nil {
			return err
		}
		c.Write(rewritten(line, string(decoded)))
		digits = digits[paired:]
	}
	return nil
}
