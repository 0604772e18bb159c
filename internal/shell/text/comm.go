package text

import (
	"github.com/postmortem/postmortem/internal/shell/command"
)

// sortedInput is a file that should be in order, with its current line.
type sortedInput struct {
	call   *command.Call
	reader *command.Reader
	keyOf  func(body string) string

	line       command.Line
	key        string
	ended      bool
	disordered bool
}

// advance reads a line. Disorder counts only once a line has gone unpaired, as in GNU's programs.
func (s *sortedInput) advance(checksOrder bool) {
	line, found := nextWhole(s.call, s.reader.Next)
	if s.ended = !found; s.ended {
		return
	}
	key := s.keyOf(line.Body())
	if checksOrder && !s.disordered && key < s.key && !s.call.Has("--nocheck-order") {
		s.disordered = true
		s.call.Errorf("%s is not in sorted order", s.reader.Name)
	}
	s.line, s.key = line, key
}

// leader gives the input whose line comes first, and reports whether the other's key is the same.
func leader(inputs [2]*sortedInput) (index int, paired bool) {
	switch a, b := inputs[0], inputs[1]; {
	case a.ended:
		return 1, false
	case b.ended:
		return 0, false
	case b.key < a.key:
		return 1, false
	default:
		return 0, a.key == b.key
	}
}

func openSorted(c *command.Call, keys ...func(string) string) (inputs [2]*sortedInput, err error) {
	readers, err := openBoth(c)
	if err != nil {
		return inputs, err
	}
	for i, reader := range readers {
		inputs[i] = &sortedInput{call: c, reader: reader, keyOf: keys[i]}
		inputs[i].advance(false)
	}
	return inputs, nil
}

func comm(c *command.Call) error {
	if err := c.ParseFlags("-1 -2 -3 --nocheck-order --output-delimiter="); err != nil {
		return err
	}
	whole := func(body string) string { return body }
	inputs, err := openSorted(c, whole, whole)
	if err != nil {
		return err
	}
	var shown [3]bool
	var indents [3]string
	indent := ""
	for i, flag := range []string{"-1", "-2", "-3"} {
		shown[i], indents[i] = !c.Has(flag), indent
		if shown[i] {
			indent += delimiterOf(c, "--output-delimiter", "\t")
		}
	}
	for sawUnpaired := false; !inputs[0].ended || !inputs[1].ended; {
		index, paired := leader(inputs)
		line, column := inputs[index].line, index
		if paired {
			column = 2
		}
		if shown[column] {
			c.Write(line.With(indents[column] + line.Body()))
		}
		sawUnpaired = sawUnpaired || !paired
		inputs[index].advance(sawUnpaired)
		if paired {
			inputs[1].advance(sawUnpaired)
		}
	}
	return nil
}
