package text

import (
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// zcat is also gunzip -c and gzip -dc.
func zcat(c *command.Call) error {
	if err := c.ParseFlags("-c,--stdout,--to-stdout -d,--decompress,--uncompress -f,--force -q,--quiet -k,--keep"); err != nil {
		return err
	}
	namesFile := slices.ContainsFunc(c.Args, func(name string) bool { return name != "-" })
	switch {
	case c.Name != "zcat" && !c.Has("-c") && namesFile:
		return command.Refuse("without -c it would write a file, and this shell only reads; use zcat")
	case c.Name == "gzip" && !c.Has("-d"):
		return errors.New("compressing is not supported; use zcat or gzip -dc to decompress")
	}
	if namesFile {
		passOn(c, c.DecompressedInputs(c.Args))
		return nil
	}
	return inflateInput(c)
}

// inflateInput decompresses standard input, or passes it on if it is not gzip's.
func inflateInput(c *command.Call) error {
	const costPerByte = 10
	first, _ := c.Stdin.Raw()
	c.Stdin.Unread(first)
	if !strings.HasPrefix(first.Text, "\x1f\x8b") {
		passOn(c, c.Inputs(nil))
		return nil
	}
	// Text that is decompressed here would have no origin to mask its secrets.
	if c.Guarded && first.Origin != nil {
		return errors.New("name the compressed file, as in zcat FILE")
	}
	packed := &byteReader{call: c, lines: c.Stdin, cost: command.InflateCost}
	unpacked, err := gzip.NewReader(packed)
	for buffer := make([]byte, 4<<10); err == nil; {
		var count int
		count, err = unpacked.Read(buffer)
		c.Spend(costPerByte * count)
		c.Print(string(buffer[:count]))
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// less is any pager. With no terminal, it copies its input.
func less(c *command.Call) error {
	if err := c.ParseFlags("-R -r -S -N -F -X -n -i -f -o,-O,--log-file!"); err != nil {
		return err
	}
	if strings.HasPrefix(c.Name, "z") {
		passOn(c, c.DecompressedInputs(c.Args))
	} else {
		passOn(c, c.Inputs(c.Args))
	}
	return nil
}
