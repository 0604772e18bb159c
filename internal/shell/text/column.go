package text

import (
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/postmortem/postmortem/internal/shell/command"
)

func column(c *command.Call) error {
	if err := c.ParseFlags("-t,--table -s,--separator= -o,--output-separator="); err != nil {
		return err
	}
	if !c.Has("-t") {
		return errors.New("only tables are supported; give -t")
	}
	gap, separators := "  ", c.Value("-s")
	if c.Has("-o") {
		gap = c.Value("-o")
	}
	var rows []command.Line
	var widths []int
	for line := range allLines(c) {
		if span(line.Text, isSpace) == len(line.Text) {
			continue
		}
		rows = append(rows, keep(c, line))
		for i, cell := range splitCells(c, line.Body(), separators) {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	rowBytes := 0
	for _, width := range widths {
		rowBytes += 8 + width + len(gap)
	}
	for _, row := range rows {
		c.Fit(rowBytes)
		cells := splitCells(c, row.Body(), separators)
		var text strings.Builder
		for i, width := range widths {
			cell := fieldAt(cells, i)
			text.WriteString(cell)
			if i < len(widths)-1 {
				text.WriteString(strings.Repeat(" ", width-utf8.RuneCountInString(cell)) + gap)
			}
		}
		c.Write(row.With(text.String()))
	}
	return nil
}

// splitCells parts text at each of the separators, or at runs of blanks if there are none.
func splitCells(c *command.Call, text, separators string) (cells []string) {
	c.Fit(16 * len(text))
	if separators == "" {
		return strings.FieldsFunc(text, func(r rune) bool { return r == ' ' || r == '\t' })
	}
	c.Spend(len(separators))
	set, start := setOf([]byte(separators)), 0
	for i, b := range []byte(text) {
		if set[b] {
			cells = append(cells, text[start:i])
			start = i + 1
		}
	}
	return append(cells, text[start:])
}
