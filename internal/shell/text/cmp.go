package text

import (
	"errors"
	"fmt"
	"math"
	"strconv"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// openBoth opens the two operands of a program that needs exactly two.
func openBoth(c *command.Call) (readers [2]*command.Reader, err error) {
	if len(c.Args) != 2 {
		return readers, errors.New("give two files")
	}
	for i, name := range c.Args {
		if readers[i], err = open(c, name); err != nil {
			break
		}
	}
	return readers, err
}

func compareBytes(c *command.Call) error {
	if err := c.ParseFlags("-s,--silent,--quiet -l,--verbose -n,--bytes="); err != nil {
		return err
	}
	limit, err := c.Number("-n", math.MaxInt)
	if err != nil {
		return err
	}
	if len(c.Args) == 1 {
		c.Args = append(c.Args, "-")
	}
	readers, err := openBoth(c)
	if err != nil {
		return err
	}
	const costPerByte = 3
	a, b := &byteReader{call: c, lines: readers[0], cost: costPerByte}, &byteReader{call: c, lines: readers[1], cost: costPerByte}
	silent, lists := c.Has("-s"), c.Has("-l")
	width := 0
	if lists {
		width = offsetWidth(readers, limit)
	}
	for offset, line := 0, 1; offset < limit; offset++ {
		x, firstErr := a.ReadByte()
		y, secondErr := b.ReadByte()
		switch {
		case firstErr != nil && secondErr != nil:
			if c.Status == 0 && differInSecrets(c, readers[0].File, readers[1].File) {
				return reportBytes(c, "only in masked secrets")
			}
			return nil
		case firstErr != nil:
			return reportShorter(c, c.Args[0], offset)
		case secondErr != nil:
			return reportShorter(c, c.Args[1], offset)
		case x != y && (silent || !lists):
			return reportBytes(c, fmt.Sprintf("char %d, line %d", offset+1, line))
		case x != y:
			c.Status = 1
			c.Spend(4 * command.LineCost)
			c.Write(b.rest.With(fmt.Sprintf("%*d %3o %3o", width, offset+1, x, y)))
		case x == '\n':
			line++
		}
	}
	return nil
}

// offsetWidth is enough for the last offset that cmp -l could print.
func offsetWidth(readers [2]*command.Reader, limit int) int {
	for _, reader := range readers {
		if reader.File != nil && reader.File.Info().Mode.IsRegular() {
			limit = min(limit, int(reader.File.Size()))
		}
	}
	return len(strconv.Itoa(limit))
}

func reportBytes(c *command.Call, where string) error {
	c.Status = 1
	if !c.Has("-s") {
		c.Print(c.Args[0] + " " + c.Args[1] + " differ: " + where + "\n")
	}
	return nil
}

func reportShorter(c *command.Call, name string, length int) error {
	c.Status = 1
	if c.Has("-s") {
		return nil
	}
	return fmt.Errorf("EOF on %s after byte %d", name, length)
}
