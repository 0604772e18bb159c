package text

import (
	"errors"
	"math"
	"strconv"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func uniq(c *command.Call) error {
	err := c.ParseFlags("-c,--count -d,--repeated -D,--all-repeated -u,--unique -i,--ignore-case " +
		"-f,--skip-fields= -s,--skip-chars= -w,--check-chars= -z,--zero-terminated")
	if err != nil {
		return err
	}
	if len(c.Args) > 1 && c.Args[1] != "-" {
		return command.Refuse("a second operand would be written to, and this shell only reads")
	}
	keyOf, err := uniqKey(c)
	if err != nil {
		return err
	}
	counts, showsAll := c.Has("-c"), c.Has("-D")
	if counts && showsAll {
		return errors.New("-c and -D cannot be given together")
	}
	reader, err := open(c, operands(c)[0])
	if err != nil {
		return err
	}
	showsSingle, showsRepeated := !hasAny(c, "-d", "-D"), !c.Has("-u")
	var shown command.Line
	key, count := "", 0
	endGroup := func() {
		if wanted := count == 1 && showsSingle || count > 1 && showsRepeated; !wanted {
			return
		}
		if counts {
			shown.Text = padLeft(strconv.Itoa(count), 7) + " " + shown.Text
		}
		c.Write(shown)
	}
	for record := range records(c, reader) {
		next := keyOf(record)
		if count == 0 || next != key {
			endGroup()
			shown, key, count = record, next, 0
		} else if showsAll {
			c.Write(shown)
			shown = record
		}
		count++
	}
	endGroup()
	return nil
}

// uniqKey gives the function that picks the part of a record to compare.
func uniqKey(c *command.Call) (func(command.Line) string, error) {
	fields, fieldsErr := c.Number("-f", 0)
	skipped, skippedErr := c.Number("-s", 0)
	width, widthErr := c.Number("-w", math.MaxInt)
	partial, foldsCase := hasAny(c, "-f", "-s", "-w"), c.Has("-i")
	return func(record command.Line) string {
		if partial {
			record = record.Masked()
		}
		c.Spend(len(record.Text))
		text, at := record.Text[:len(record.Text)-1], 0
		for field := 0; field < fields && at < len(text); field++ {
			at = skipField(text, at)
		}
		text = text[min(at+skipped, len(text)):]
		text = text[:min(width, len(text))]
		if foldsCase {
			return upper(text)
		}
		return text
	}, errors.Join(fieldsErr, skippedErr, widthErr)
}
