package text

import (
	"slices"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func tac(c *command.Call) error {
	if err := c.ParseFlags(""); err != nil {
		return err
	}
	for reader := range c.Inputs(c.Args) {
		var lines []command.Line
		for line := range wholeLines(c, reader.Raw) {
			lines = append(lines, keep(c, line))
		}
		for _, line := range slices.Backward(lines) {
			c.Write(line)
			c.Drop(line)
		}
	}
	return nil
}

func rev(c *command.Call) error {
	if err := c.ParseFlags(""); err != nil {
		return err
	}
	for line := range allLines(c) {
		c.Fit(2 * len(line.Text))
		text := []byte(line.Text)
		slices.Reverse(text[:len(line.Body())])
		c.Write(rewritten(line, string(text)))
	}
	return nil
}
