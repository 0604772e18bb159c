package text

import (
	"errors"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func fold(c *command.Call) error {
	spellOutCount(c, "-w")
	if err := c.ParseFlags("-w,--width= -s,--spaces -b,--bytes"); err != nil {
		return err
	}
	width, err := c.Number("-w", 80)
	if err != nil || width == 0 {
		return errors.New("-w needs a width of at least 1")
	}
	atBlanks, inBytes := c.Has("-s"), c.Has("-b")
	for line := range allLines(c) {
		for {
			body := line.Body()
			length := fitting(body, width, inBytes)
			c.Spend(4 * length)
			if length == len(body) {
				break
			}
			if blank := strings.LastIndexAny(body[:length], " \t"); atBlanks && blank >= 0 {
				length = blank + 1
			}
			c.Write(line.With(body[:length]))
			line.Text = line.Text[length:]
		}
		c.Write(line)
	}
	return nil
}

// fitting counts the bytes of text that fit in a width. The first always does.
func fitting(text string, width int, inBytes bool) int {
	column := 0
	for i := range len(text) {
		switch b := text[i]; {
		case inBytes || b != '\t' && b != '\b' && b != '\r':
			column++
		case b == '\t':
			column += 8 - column%8
		case b == '\b':
			column = max(0, column-1)
		default:
			column = 0
		}
		if column > width && i > 0 {
			return i
		}
	}
	return len(text)
}
