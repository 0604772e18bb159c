package shell

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func (r *runner) read(c *command.Call) error {
	if err := c.ParseFlags("-r -a= -d= -s -p= -t="); err != nil {
		return err
	}
	record, complete := c.Record(c.Stdin, delimiterOf(c))
	c.Status = statusOf(complete)
	line := record.Text
	if !c.Has("-r") {
		line = withoutBackslashes(line)
	}
	separators := " \t\n"
	if ifs := r.variables["IFS"]; ifs.Set {
		separators = ifs.String()
	}
	c.Spend(len(line) * (1 + len(separators)))
	switch {
	case c.Has("-a"):
		c.Fit(elementBytes * len(line))
		r.set(c.Value("-a"), listValue(splitFields(strings.Clone(line), separators, len(line)+1)))
	case len(c.Args) == 0:
		r.setText("REPLY", line)
	default:
		fields := splitFields(line, separators, len(c.Args))
		fields = append(fields, make([]string, len(c.Args)-len(fields))...)
		for i, name := range c.Args {
			r.setText(name, fields[i])
		}
	}
	return nil
}

func delimiterOf(c *command.Call) byte {
	if !c.Has("-d") {
		return '\n'
	}
	return (c.Value("-d") + "\x00")[0]
}

func withoutBackslashes(line string) string {
	return strings.NewReplacer(`\\`, `\`, `\`, "").Replace(line)
}

// splitFields parts a line as read does. The last of at most limit fields takes the rest.
func splitFields(line, separators string, limit int) (fields []string) {
	spaces := strings.Map(func(char rune) rune {
		if char == ' ' || char == '\t' || char == '\n' {
			return char
		}
		return -1
	}, separators)
	for rest := strings.Trim(line, spaces); rest != ""; {
		end := strings.IndexAny(rest, separators)
		if end < 0 || len(fields) == limit-1 && end < len(rest)-1 {
			return append(fields, rest)
		}
		fields = append(fields, rest[:end])
		rest = strings.TrimLeft(rest[end:], spaces)
		if rest != "" && strings.IndexByte(separators, rest[0]) >= 0 {
			rest = strings.TrimLeft(rest[1:], spaces)
		}
	}
	return fields
}

func (r *runner) mapfile(c *command.Call) error {
	if err := c.ParseFlags("-t -d="); err != nil {
		return err
	}
	var elements []string
	for delimiter, more := delimiterOf(c), true; more; {
		var record command.Line
		if record, more = c.Record(c.Stdin, delimiter); !more && record.Text == "" {
			break
		}
		if more && !c.Has("-t") {
			record.Text += string(delimiter)
		}
		c.Keep(record)
		elements = append(elements, strings.Clone(record.Text))
	}
	r.set(append(c.Args, "MAPFILE")[0], listValue(elements))
	return nil
}
