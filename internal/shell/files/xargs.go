package files

import (
	"cmp"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const (
	// maxBatchBytes is how long GNU's xargs lets a command grow.
	maxBatchBytes = 128 << 10

	statusSomeFailed = 123
	statusNotFound   = 127
)

func xargs(c *command.Call) error {
	if err := c.ParseLeadingFlags("-0,--null -d,--delimiter= -n,--max-args= -L,--max-lines= -I= -i,--replace? -r,--no-run-if-empty -P,--max-procs= -t"); err != nil {
		return err
	}
	words := c.Args
	if len(words) == 0 {
		words = []string{"echo"}
	}
	mostLines, linesErr := c.Number("-L", 0)
	mostItems, itemsErr := c.Number("-n", 0)
	if err := errors.Join(linesErr, itemsErr); err != nil {
		return err
	}
	ran := false
	run := func(args []string) {
		ran = true
		if c.Status == statusNotFound {
			return
		}
		if status := c.Shell.Exec(args, c.Stdout); status == statusNotFound {
			c.Status = status
		} else if status != 0 {
			c.Status = statusSomeFailed
		}
	}
	if c.Has("-I") || c.Has("-i") {
		for items := range xargsRecords(c, false) {
			run(substitute(c, words, cmp.Or(c.Value("-I"), c.Value("-i"), "{}"), items[0]))
		}
		return nil
	}

	var batch []string
	bytes, lines := 0, 0
	flush := func() {
		run(slices.Concat(words, batch))
		batch, bytes, lines = nil, 0, 0
	}
	for items := range xargsRecords(c, true) {
		for _, item := range items {
			batch = append(batch, item)
			bytes += len(item) + 1
			if len(batch) == mostItems || bytes > maxBatchBytes {
				flush()
			}
		}
		if lines++; lines == mostLines && batch != nil {
			flush()
		}
	}
	if batch != nil || !ran && !c.Has("-r") {
		flush()
	}
	return nil
}

// xargsRecords gives the items of each line of input that has any.
func xargsRecords(c *command.Call, splitsAtBlanks bool) iter.Seq[[]string] {
	delimiter, literal := byte('\n'), c.Has("-0") || c.Has("-d")
	if literal {
		delimiter = (escapes.Replace(c.Value("-d")) + "\x00")[0]
	}
	return func(yield func([]string) bool) {
		for more := true; more; {
			var record command.Line
			record, more = c.Record(c.Stdin, delimiter)
			items := []string{record.Text}
			if !literal {
				c.Fit(elementBytes * len(record.Text))
				items = unquote(strings.TrimLeft(record.Text, " \t"), splitsAtBlanks)
			}
			if len(items) > 0 && (more || record.Text != "") && !yield(items) {
				return
			}
		}
	}
}

// elementBytes is the most memory that a byte takes once its line is split into words.
const elementBytes = 8

// unquote takes the quotes and backslashes out of a line, as xargs does.
func unquote(line string, splitsAtBlanks bool) (items []string) {
	var item []byte
	var quote byte
	started := false
	for i := 0; i < len(line); i++ {
		switch char := line[i]; {
		case quote != 0 && char == quote:
			quote = 0
		case quote != 0:
			item = append(item, char)
		case char == '"' || char == '\'':
			quote, started = char, true
		case char == '\\' && i+1 < len(line):
			i++
			item, started = append(item, line[i]), true
		case splitsAtBlanks && (char == ' ' || char == '\t'):
			if started {
				items = append(items, string(item))
			}
			item, started = item[:0], false
		default:
			item, started = append(item, char), true
		}
	}
	if started {
		items = append(items, string(item))
	}
	return items
}
