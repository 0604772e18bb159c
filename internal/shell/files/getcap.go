package files

import "github.com/postmortem/postmortem/internal/shell/command"

func getcap(c *command.Call) error {
	if err := c.ParseFlags("-r"); err != nil {
		return err
	}
	tree := &walker{Call: c, visit: func(e entry) bool {
		if e.info.Capabilities != "" {
			c.Write(e.saying(e.name + " " + e.info.Capabilities + "\n"))
		}
		return c.Has("-r")
	}}
	for _, name := range c.Args {
		if start, found := look(c, name, false, "%s"); found {
			tree.walk(start)
		}
	}
	return nil
}
