package files

import (
	"errors"
	"path"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

var errNoOperand = errors.New("missing operand")

func basename(c *command.Call) error {
	if err := c.ParseLeadingFlags("-a,--multiple -s,--suffix="); err != nil {
		return err
	}
	names, suffix := c.Args, c.Value("-s")
	switch several := c.Has("-a") || c.Has("-s"); {
	case len(names) == 0:
		return errNoOperand
	case !several && len(names) > 2:
		return errors.New("extra operand; use -a for several names")
	case !several && len(names) == 2:
		names, suffix = names[:1], names[1]
	}
	for _, name := range names {
		if name != "" {
			name = path.Base(name)
		}
		if name != suffix {
			name = strings.TrimSuffix(name, suffix)
		}
		c.Print(name + "\n")
	}
	return nil
}

func dirname(c *command.Call) error {
	if len(c.Args) == 0 {
		return errNoOperand
	}
	for _, name := range c.Args {
		folder, _ := path.Split(strings.TrimRight(name, "/"))
		switch folder = strings.TrimRight(folder, "/"); {
		case folder != "":
			c.Print(folder + "\n")
		case path.IsAbs(name):
			c.Print("/\n")
		default:
			c.Print(".\n")
		}
	}
	return nil
}

// readlink is also realpath.
func readlink(c *command.Call) error {
	if err := c.ParseFlags("-f,--canonicalize -e -m -v"); err != nil {
		return err
	}
	resolves := c.Name == "realpath" || c.Has("-f") || c.Has("-e") || c.Has("-m")
	for _, name := range c.Args {
		file, err := c.Find(c.Dir, name, resolves)
		switch {
		case err != nil:
			c.Errorf("%s: %v", name, err)
		case resolves:
			c.Write(newEntry(name, file).saying(file.Info().Path + "\n"))
		case file.Info().Link != "":
			c.Write(newEntry(name, file).saying(file.Info().Link + "\n"))
		default:
			c.Status = 1
		}
	}
	return nil
}
