package jq

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// inputs reads the values of the files in turn. It is a gojq.Iter.
type inputs struct {
	call  *command.Call
	order *keyOrder
	files func() (*command.Reader, bool)
	stop  func()

	reader     *command.Reader
	decoder    *json.Decoder
	name       string
	lineNumber int
	// unread is what the decoder has not yet taken of the last line.
	unread  string
	slurped bool
	err     error

	// Since the last input was done: the bytes held, and the count and the last of the lines read.
	held, lines int
	last        command.Origin
}

func newInputs(c *command.Call, names []string, order *keyOrder) *inputs {
	in := &inputs{call: c, order: order, name: "<stdin>"}
	in.files, in.stop = iter.Pull(c.Inputs(names))
	return in
}

// Next gives the next input, which with -s is all of them.
func (in *inputs) Next() (any, bool) {
	if !in.call.Has("-s") {
		return in.nextValue()
	}
	if in.slurped {
		return nil, false
	}
	in.slurped = true
	var text strings.Builder
	values := []any{}
	for value, ok := in.nextValue(); ok; value, ok = in.nextValue() {
		if in.call.Has("-R") {
			text.WriteString(value.(string))
		} else {
			values = append(values, value)
		}
	}
	if in.call.Has("-R") {
		return text.String(), true
	}
	return values, in.err == nil
}

func (in *inputs) nextValue() (any, bool) {
	for in.err == nil && (in.reader != nil || in.openNext()) {
		value, err := in.readValue()
		switch {
		case err == nil:
			return value, true
		case errors.Is(err, io.EOF):
			in.reader = nil
		default:
			in.err = fmt.Errorf("%s is not JSON at line %d: %w", in.name, in.lineNumber, err)
		}
	}
	return nil, false
}

func (in *inputs) openNext() bool {
	reader, ok := in.files()
	if ok {
		in.reader, in.decoder, in.lineNumber = reader, newDecoder(in), 0
		if reader.Name != "-" {
			in.name = reader.Name
		}
	}
	return ok
}

func (in *inputs) readValue() (any, error) {
	if !in.call.Has("-R") {
		return decode(in, in.decoder, in.order, 0)
	}
	line, err := in.readLine()
	if !in.call.Has("-s") {
		line = strings.TrimSuffix(line, "\n")
	}
	return line, err
}

func (in *inputs) readLine() (string, error) {
	const decodeCost = 20
	line, ok := in.reader.Next()
	if !ok {
		return "", io.EOF
	}
	in.call.Spend(decodeCost * len(line.Text))
	in.Hold(command.LineBytes + len(line.Text))
	in.lineNumber++
	if strings.TrimSpace(line.Text) != "" {
		in.lines++
		in.last = line.Origin
	}
	return line.Text, nil
}

// Read gives the decoder a line at a time, so that it is known where each value came from.
func (in *inputs) Read(buffer []byte) (count int, err error) {
	if in.unread == "" {
		in.unread, err = in.readLine()
	}
	count = copy(buffer, in.unread)
	in.unread = in.unread[count:]
	return count, err
}

// Hold counts bytes until forget.
func (in *inputs) Hold(bytes int) {
	in.call.Hold(bytes)
	in.held += bytes
}

// forget is called when the filter is done with an input.
func (in *inputs) forget() {
	in.call.Release(in.held)
	in.held, in.lines = 0, 0
	in.order.forgetInputs()
}

// origin is the line that the present input came from. What came from several cannot be cited.
func (in *inputs) origin() command.Origin {
	if in.lines > 1 {
		return nil
	}
	return in.last
}

func newDecoder(source io.Reader) *json.Decoder {
	decoder := json.NewDecoder(source)
	decoder.UseNumber()
	return decoder
}

// decode reads one value, and tells order, if there is one, of each object's keys.
func decode(memory interface{ Hold(bytes int) }, decoder *json.Decoder, order *keyOrder, depth int) (any, error) {
	const tokenBytes = 96
	if depth > maxDepth {
		return nil, fmt.Errorf("it nests over %d deep", maxDepth)
	}
	memory.Hold(tokenBytes)
	token, err := decoder.Token()
	if depth > 0 && errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	opening, nests := token.(json.Delim)
	if !nests || err != nil {
		return token, err
	}
	// An object's keys and values come in turn.
	parts := []any{}
	for decoder.More() {
		part, err := decode(memory, decoder, order, depth+1)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	if _, err := decoder.Token(); err != nil {
		return nil, io.ErrUnexpectedEOF
	}
	if opening == '[' {
		return parts, nil
	}
	object := make(map[string]any, len(parts)/2)
	var keys []string
	for i := 0; i+1 < len(parts); i += 2 {
		key := parts[i].(string)
		if _, repeated := object[key]; !repeated {
			keys = append(keys, key)
		}
		object[key] = parts[i+1]
	}
	if order != nil {
		order.ofInputs[keySet(keys)] = keys
	}
	return object, nil
}
