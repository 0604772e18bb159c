package text

import (
	"encoding/base64"
	"errors"
	"math"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

const base64Alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

var isBase64 = setOf([]byte(base64Alphabet))

func base64Filter(c *command.Call) error {
	if err := c.ParseFlags("-d,--decode -i,--ignore-garbage -w,--wrap="); err != nil {
		return err
	}
	width, err := c.Number("-w", 76)
	if err != nil {
		return err
	}
	reader, err := openOnly(c)
	if err != nil {
		return err
	}
	if c.Has("-d") {
		return decodeBase64(c, reader)
	}
	encodeBase64(c, reader, width)
	return nil
}

func encodeBase64(c *command.Call, reader *command.Reader, width int) {
	// So many bytes fill a line of the usual width.
	const rowBytes = 57
	input, column := byteReader{call: c, lines: reader, cost: 4}, 0
	for row := range input.rows(rowBytes, math.MaxInt) {
		text := base64.StdEncoding.EncodeToString([]byte(row.Text))
		for width > 0 && column+len(text) >= width {
			c.Write(row.With(text[:width-column]))
			text, column = text[width-column:], 0
		}
		if text != "" {
			c.Write(rewritten(row, text))
			column += len(text)
		}
	}
	if width > 0 && column > 0 {
		c.Print("\n")
	}
}

// base64Decoder gives each byte as soon as it is known, so that all before a mistake is printed.
type base64Decoder struct {
	bits uint
	// place is the position in a group of four.
	place  int
	padded bool
	output []byte
}

func (d *base64Decoder) accept(b byte) bool {
	switch {
	case b == '=' && d.place >= 2:
		d.padded = d.place == 2
	case !isBase64[b] || d.padded:
		return false
	default:
		d.bits = d.bits<<6 | uint(strings.IndexByte(base64Alphabet, b))
		if d.place > 0 {
			d.output = append(d.output, byte(d.bits>>(6-2*d.place)))
		}
	}
	d.place = (d.place + 1) % 4
	return true
}

func decodeBase64(c *command.Call, reader *command.Reader) error {
	var decoder base64Decoder
	lenient, valid := c.Has("-i"), true
	for line := range reader.Lines() {
		c.Spend(8 * len(line.Text))
		decoder.output = decoder.output[:0]
		for _, b := range []byte(line.Body()) {
			if garbage := !isBase64[b] && b != '='; !garbage || !lenient {
				valid = valid && decoder.accept(b)
			}
		}
		c.Write(rewritten(line, string(decoder.output)))
		if !valid {
			break
		}
	}
	if !valid || decoder.place != 0 {
		return errors.New("invalid input")
	}
	return nil
}
