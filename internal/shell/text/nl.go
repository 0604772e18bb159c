package text

import (
	"cmp"
	"errors"
	"slices"

	"github.com/postmortem/postmortem/internal/shell/command"
)

var nlFormats = map[string]string{"ln": "-", "rn": "", "rz": "0"}

func nl(c *command.Call) error {
	err := c.ParseFlags("-b,--body-numbering= -n,--number-format= -w,--number-width= -s,--number-separator= " +
		"-v,--starting-line-number= -i,--line-increment=")
	if err != nil {
		return err
	}
	width, widthErr := c.Number("-w", 6)
	number, numberErr := c.Number("-v", 1)
	step, stepErr := c.Number("-i", 1)
	if err := cmp.Or(widthErr, numberErr, stepErr); err != nil {
		return err
	}
	style, separator := cmp.Or(c.Value("-b"), "t"), "\t"
	if c.Has("-s") {
		separator = c.Value("-s")
	}
	flags, known := nlFormats[cmp.Or(c.Value("-n"), "rn")]
	if !known || !slices.Contains([]string{"a", "t", "n"}, style) {
		return errors.New("-b takes a, t or n, and -n takes ln, rn or rz")
	}
	format := conversion{flags: flags, width: width, precision: -1, verb: 'd'}
	for line := range allLines(c) {
		c.Fit(command.LineCost + width + len(separator))
		if style == "a" || style == "t" && line.Body() != "" {
			c.Write(line.With(format.integer(int64(number)) + separator + line.Body()))
			number += step
		} else {
			c.Write(line.With(padLeft("", width+len(separator)) + line.Body()))
		}
	}
	return nil
}
