package text

import (
	"github.com/postmortem/postmortem/internal/shell/command"
)

func tee(c *command.Call) error {
	if err := c.ParseFlags("-a,--append"); err != nil {
		return err
	}
	writers := []command.Writer{c.Stdout}
	for _, name := range c.Args {
		switch name {
		case "/dev/null":
		case "/dev/stderr":
			writers = append(writers, c.Stderr)
		default:
			return command.Refuse("it would write %s, and this shell only reads", name)
		}
	}
	for line := range c.Stdin.Lines() {
		for _, write := range writers {
			c.Spend(command.LineCost + len(line.Text)/8)
			write(line)
		}
	}
	return nil
}
