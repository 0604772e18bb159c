package text

import (
	"iter"
	"slices"
	"strconv"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func cat(c *command.Call) error {
	err := c.ParseFlags("-n,--number -b,--number-nonblank -s,--squeeze-blank -A,--show-all -v,--show-nonprinting -E,--show-ends -T,--show-tabs -e -t -u")
	if err != nil {
		return err
	}
	if len(c.Flags()) == 0 {
		passOn(c, c.Inputs(c.Args))
		return nil
	}
	style := catStyle{
		controls: hasAny(c, "-A", "-v", "-e", "-t"),
		ends:     hasAny(c, "-A", "-E", "-e"),
		tabs:     hasAny(c, "-A", "-T", "-t"),
	}
	numbersText, squeezes := hasAny(c, "-n", "-b"), c.Has("-s")
	numbersBlanks := numbersText && !c.Has("-b")
	number, atStart, afterBlank := 0, true, false
	for reader := range c.Inputs(c.Args) {
		for line := range reader.RawLines() {
			blank := atStart && line.Text == "\n"
			if blank && afterBlank && squeezes {
				continue
			}
			if style != (catStyle{}) {
				c.Fit(4 * len(line.Text))
				line.Text = style.show(line.Masked().Text)
			}
			if atStart && numbersText && (numbersBlanks || !blank) {
				number++
				line.Text = padLeft(strconv.Itoa(number), 6) + "\t" + line.Text
			}
			atStart, afterBlank = endsLine(line.Text), blank
			c.Write(line)
		}
	}
	return nil
}

func hasAny(c *command.Call, flags ...string) bool { return slices.ContainsFunc(flags, c.Has) }

func passOn(c *command.Call, inputs iter.Seq[*command.Reader]) {
	for reader := range inputs {
		for block := range reader.Blocks() {
			c.Write(block)
		}
	}
}

// catStyle says which invisible bytes are spelled out.
type catStyle struct{ controls, ends, tabs bool }

func (s catStyle) show(line string) string {
	shown := make([]byte, 0, len(line)+2)
	for i := range len(line) {
		switch b := line[i]; {
		case b == '\n' && s.ends:
			shown = append(shown, "$\n"...)
		case b == '\t' && s.tabs, s.ends && line[i:] == "\r\n", s.controls && b != '\t' && b != '\n':
			shown = appendVisible(shown, b)
		default:
			shown = append(shown, b)
		}
	}
	return string(shown)
}

// appendVisible spells a byte in the notation of ^ and M-.
func appendVisible(shown []byte, b byte) []byte {
	if b >= 0x80 {
		shown = append(shown, "M-"...)
		b -= 0x80
	}
	if isPrint(b) {
		return append(shown, b)
	}
	return append(shown, '^', b^0x40)
}
