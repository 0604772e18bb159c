package text

import (
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func paste(c *command.Call) error {
	if err := c.ParseFlags("-d,--delimiters= -s,--serial"); err != nil {
		return err
	}
	delimiters := []string{"\t"}
	if c.Has("-d") {
		c.Hold(16 * len(c.Value("-d")))
		delimiters = parseDelimiters(c.Value("-d"))
	}
	if c.Has("-s") {
		for reader := range c.Inputs(c.Args) {
			pasteSerially(c, reader, delimiters)
		}
		return nil
	}
	// An open file has a buffer.
	const readerBytes = 64 << 10
	var readers []*command.Reader
	for _, name := range operands(c) {
		c.Hold(readerBytes)
		reader, err := open(c, name)
		if err != nil {
			return err
		}
		readers = append(readers, reader)
	}
	for {
		var row []byte
		var origin command.Origin
		anyLeft := false
		for i, reader := range readers {
			line, found := nextWhole(c, reader.Next)
			if origin == nil {
				origin = line.Origin
			}
			anyLeft = anyLeft || found
			c.Spend(command.LineCost)
			c.Room(len(row) + len(line.Text))
			if i > 0 {
				row = append(row, delimiters[(i-1)%len(delimiters)]...)
			}
			row = append(row, line.Body()...)
		}
		if !anyLeft {
			return nil
		}
		c.Write(command.Line{Text: string(row) + "\n", Origin: origin})
	}
}

func parseDelimiters(list string) (delimiters []string) {
	if list == "" {
		return []string{""}
	}
	for list != "" {
		if rest, isEmpty := strings.CutPrefix(list, `\0`); isEmpty {
			delimiters, list = append(delimiters, ""), rest
			continue
		}
		var b byte
		b, list = setByte(list)
		delimiters = append(delimiters, string([]byte{b}))
	}
	return delimiters
}

func pasteSerially(c *command.Call, reader *command.Reader, delimiters []string) {
	delimiter, count := "", 0
	for line := range wholeLines(c, reader.Next) {
		c.Write(rewritten(line, delimiter+line.Body()))
		delimiter = delimiters[count%len(delimiters)]
		count++
	}
	c.Print("\n")
}
