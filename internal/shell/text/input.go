package text

import (
	"fmt"
	"iter"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// operands gives the files to read, which is standard input if none is named.
func operands(c *command.Call) []string {
	if len(c.Args) == 0 {
		return []string{"-"}
	}
	return c.Args
}

// open is Call.Open with the name in its error.
func open(c *command.Call, name string) (*command.Reader, error) {
	reader, err := c.Open(name)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return reader, nil
}

// openOnly opens the input of a program that reads one file at most.
func openOnly(c *command.Call) (*command.Reader, error) {
	if len(c.Args) > 1 {
		return nil, fmt.Errorf("extra operand '%s'", c.Args[1])
	}
	return open(c, operands(c)[0])
}

// closeFile frees a reader early. Standard input stays open for the commands that follow.
func closeFile(c *command.Call, reader *command.Reader) {
	if reader != c.Stdin {
		reader.Close()
	}
}

// nextWhole gives a line from Reader.Raw or Reader.Next, and joins the pieces of a very long one.
func nextWhole(c *command.Call, next func() (command.Line, bool)) (command.Line, bool) {
	line, found := next()
	if !found || endsLine(line.Text) {
		return line, found
	}
	var joined strings.Builder
	for piece := line; found; piece, found = next() {
		c.Room(joined.Len() + len(piece.Text))
		joined.WriteString(piece.Masked().Text)
		if endsLine(piece.Text) {
			break
		}
	}
	line.Text = joined.String()
	return line, true
}

// wholeLines ranges over nextWhole.
func wholeLines(c *command.Call, next func() (command.Line, bool)) iter.Seq[command.Line] {
	return func(yield func(command.Line) bool) {
		for {
			line, found := nextWhole(c, next)
			if !found || !yield(line) {
				return
			}
		}
	}
}

// allLines gives the masked lines of every operand.
func allLines(c *command.Call) iter.Seq[command.Line] {
	return func(yield func(command.Line) bool) {
		for reader := range c.Inputs(c.Args) {
			for line := range wholeLines(c, reader.Next) {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// terminator is what ends a record: a newline, or NUL after -z.
func terminator(c *command.Call) string {
	if c.Has("-z") {
		return "\x00"
	}
	return "\n"
}

// records gives each record with its terminator, which it adds to a last one that has none.
// Lines come unmasked, and so must be passed on whole.
func records(c *command.Call, reader *command.Reader) iter.Seq[command.Line] {
	end := terminator(c)
	return func(yield func(command.Line) bool) {
		for {
			var record command.Line
			var found bool
			if end == "\n" {
				record, found = nextWhole(c, reader.Raw)
			} else {
				record, found = c.Record(reader, end[0])
			}
			if !found && record.Text == "" {
				return
			}
			if !strings.HasSuffix(record.Text, end) {
				record.Text += end
			}
			if !yield(record) {
				return
			}
		}
	}
}

// keep holds a copy of a line, since the line itself would pin the whole block that it came from.
func keep(c *command.Call, line command.Line) command.Line {
	c.Keep(line)
	line.Text = strings.Clone(line.Text)
	return line
}

// rewritten gives a line of the same origin, and adds no newline.
func rewritten(line command.Line, text string) command.Line {
	return command.Line{Text: text, Origin: line.Origin}
}

func endsLine(text string) bool { return text != "" && text[len(text)-1] == '\n' }
