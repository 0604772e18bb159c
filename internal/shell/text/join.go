package text

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// joinField names a field of the first or second file, counted from 0. A file of -1 means the key.
type joinField struct{ file, field int }

type joiner struct {
	*command.Call
	// separator is empty if blanks part the fields.
	separator, filler string
	keys              [2]int
	format            []joinField
}

func join(c *command.Call) error {
	if err := c.ParseFlags("-t= -1= -2= -j= -a= -v= -o= -e= -i,--ignore-case --nocheck-order"); err != nil {
		return err
	}
	j := &joiner{Call: c, separator: c.Value("-t"), filler: c.Value("-e")}
	if err := j.parseFields(); err != nil {
		return err
	}
	inputs, err := openSorted(c, j.keyOf(0), j.keyOf(1))
	if err != nil {
		return err
	}
	unpairedFiles := append(c.Values("-a"), c.Values("-v")...)
	showsUnpaired := [2]bool{slices.Contains(unpairedFiles, "1"), slices.Contains(unpairedFiles, "2")}
	showsPairs := !c.Has("-v")
	for sawUnpaired := false; !inputs[0].ended || !inputs[1].ended; {
		index, paired := leader(inputs)
		if paired {
			j.pair(inputs, showsPairs, sawUnpaired)
			continue
		}
		if showsUnpaired[index] {
			var lines [2]*command.Line
			lines[index] = &inputs[index].line
			j.print(lines)
		}
		inputs[index].advance(sawUnpaired)
		sawUnpaired = sawUnpaired || !inputs[1-index].ended
	}
	return nil
}

func (j *joiner) parseFields() error {
	if len(j.separator) > 1 {
		return errors.New("the separator must be a single character")
	}
	for i, flag := range []string{"-1", "-2"} {
		j.keys[i] = parsePosition(cmp.Or(j.Value(flag), j.Value("-j")), 1) - 1
		if j.keys[i] < 0 {
			return errors.New("fields count from 1")
		}
	}
	for item := range strings.FieldsSeq(strings.ReplaceAll(strings.Join(j.Values("-o"), " "), ",", " ")) {
		j.Hold(command.LineBytes)
		file, field, _ := strings.Cut(item, ".")
		spec := joinField{parsePosition(file, 0) - 1, parsePosition(field, 0) - 1}
		if valid := item == "0" || (file == "1" || file == "2") && spec.field >= 0; !valid {
			return fmt.Errorf("-o takes a list such as 0,1.2,2.3, and not '%s'", item)
		}
		j.format = append(j.format, spec)
	}
	return nil
}

func (j *joiner) fields(body string) []string {
	if j.separator != "" && body != "" {
		j.Fit(len(body) + 16*strings.Count(body, j.separator))
		return strings.Split(body, j.separator)
	}
	j.Fit(10 * len(body))
	fields := strings.FieldsFunc(body, func(r rune) bool { return r == ' ' || r == '\t' })
	if len(fields) > 0 && isBlank(body[len(body)-1]) {
		fields = append(fields, "")
	}
	return fields
}

func fieldAt(fields []string, index int) string {
	if index < len(fields) {
		return fields[index]
	}
	return ""
}

func (j *joiner) keyOf(file int) func(string) string {
	foldsCase := j.Has("-i")
	return func(body string) string {
		key := fieldAt(j.fields(body), j.keys[file])
		if foldsCase {
			return upper(key)
		}
		return key
	}
}

// pair joins all the lines of both files that have the current key.
func (j *joiner) pair(inputs [2]*sortedInput, shown, checksOrder bool) {
	first, second := inputs[0], inputs[1]
	key := first.key
	var partners []command.Line
	for ; !second.ended && second.key == key; second.advance(checksOrder) {
		partners = append(partners, keep(j.Call, second.line))
	}
	for ; !first.ended && first.key == key; first.advance(checksOrder) {
		for i := 0; shown && i < len(partners); i++ {
			j.print([2]*command.Line{&first.line, &partners[i]})
		}
	}
	for _, line := range partners {
		j.Drop(line)
	}
}

// print writes a pair of lines, of which one may be missing.
func (j *joiner) print(lines [2]*command.Line) {
	var fields [2][]string
	var key string
	var output command.Line
	for file, line := range slices.Backward(lines[:]) {
		if line != nil {
			fields[file] = j.fields(line.Body())
			key, output = fieldAt(fields[file], j.keys[file]), *line
		}
	}
	var cells []string
	for _, spec := range j.format {
		if spec.file < 0 {
			cells = append(cells, key)
		} else {
			cells = append(cells, fieldAt(fields[spec.file], spec.field))
		}
	}
	if j.format == nil {
		cells = append(cells, key)
		for file, all := range fields {
			at := min(j.keys[file], len(all))
			cells = slices.Concat(cells, all[:at], all[min(at+1, len(all)):])
		}
	}
	size := 0
	for i := range cells {
		cells[i] = cmp.Or(cells[i], j.filler)
		size += 16 + len(cells[i])
	}
	j.Fit(size)
	j.Write(output.With(strings.Join(cells, cmp.Or(j.separator, " "))))
}
