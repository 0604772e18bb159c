package text

import (
	"encoding/base32"
	"encoding/base64"
	"errors"
	"math"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// encoding is base64 or base32. A group of letters, each of some bits, stands for whole bytes.
type encoding struct {
	alphabet    string
	bits, group int
	encode      func([]byte) string
}

var (
	base64Encoding = encoding{"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", 6, 4, base64.StdEncoding.EncodeToString}
	base32Encoding = encoding{"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567", 5, 8, base32.StdEncoding.EncodeToString}
)

func (e encoding) filter(c *command.Call) error {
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
		return e.decodeAll(c, reader)
	}
	e.encodeAll(c, reader, width)
	return nil
}

func (e encoding) encodeAll(c *command.Call, reader *command.Reader, width int) {
	// So many bytes are whole groups in either encoding.
	const rowBytes = 60
	input, column := byteReader{call: c, lines: reader, cost: 4}, 0
	for row := range input.rows(rowBytes, math.MaxInt) {
		text := e.encode([]byte(row.Text))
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

// decoder gives each byte as soon as it is known, so that all before a mistake is printed.
type decoder struct {
	encoding
	// pending ends with the count bits that no byte has taken yet.
	pending, count int
	// place is the position in a group.
	place  int
	padded bool
	output []byte
}

func (d *decoder) accept(letter byte) bool {
	value := strings.IndexByte(d.alphabet, letter)
	mayEnd := d.place >= 2 && d.count < d.bits
	switch {
	case letter == '=' && mayEnd:
		d.padded = true
	case value < 0 || d.padded:
		return false
	default:
		d.pending = d.pending<<d.bits | value
		if d.count += d.bits; d.count >= 8 {
			d.count -= 8
			d.output = append(d.output, byte(d.pending>>d.count))
		}
	}
	if d.place++; d.place == d.group {
		*d = decoder{encoding: d.encoding, output: d.output}
	}
	return true
}

func (e encoding) decodeAll(c *command.Call, reader *command.Reader) error {
	d := decoder{encoding: e}
	lenient, valid := c.Has("-i"), true
	for line := range reader.Lines() {
		c.Spend(12 * len(line.Text))
		d.output = d.output[:0]
		for _, letter := range []byte(line.Body()) {
			if isGarbage := letter != '=' && strings.IndexByte(e.alphabet, letter) < 0; !isGarbage || !lenient {
				valid = valid && d.accept(letter)
			}
		}
		c.Write(rewritten(line, string(d.output)))
		if !valid {
			break
		}
	}
	if !valid || d.place != 0 {
		return errors.New("invalid input")
	}
	return nil
}
