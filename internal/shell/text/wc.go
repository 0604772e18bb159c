package text

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/postmortem/postmortem/internal/shell/command"
)

// The columns of wc, in the order in which it prints them.
const (
	wcLines = iota
	wcWords
	wcCharacters
	wcBytes
	wcLongest
)

var wcFlags = [...]string{"-l", "-w", "-m", "-c", "-L"}

type wcCounts [len(wcFlags)]int

func wc(c *command.Call) error {
	if err := c.ParseFlags("-l,--lines -w,--words -m,--chars -c,--bytes -L,--max-line-length"); err != nil {
		return err
	}
	var columns []int
	for column, flag := range wcFlags {
		if c.Has(flag) {
			columns = append(columns, column)
		}
	}
	if columns == nil {
		columns = []int{wcLines, wcWords, wcBytes}
	}
	width := 1
	if len(columns) > 1 || len(c.Args) > 1 {
		width = wcWidth(c)
	}
	report := func(counts wcCounts, name string) {
		var cells []string
		for _, column := range columns {
			cells = append(cells, padLeft(strconv.Itoa(counts[column]), width))
		}
		if len(c.Args) > 0 {
			cells = append(cells, name)
		}
		c.Print(strings.Join(cells, " ") + "\n")
	}
	var total wcCounts
	for _, name := range operands(c) {
		reader, err := open(c, name)
		if err != nil {
			c.Errorf("%v", err)
			if errors.Is(err, command.ErrIsFolder) {
				report(wcCounts{}, name)
			}
			continue
		}
		counts := countText(c, reader, slices.Contains(columns, wcWords) || c.Has("-L"))
		closeFile(c, reader)
		report(counts, name)
		for column := range wcLongest {
			total[column] += counts[column]
		}
		total[wcLongest] = max(total[wcLongest], counts[wcLongest])
	}
	if len(c.Args) > 1 {
		report(total, "total")
	}
	return nil
}

// wcWidth is enough for the sum of the files' sizes, and at least 7 if one of them is not known.
func wcWidth(c *command.Call) int {
	width, total := 1, int64(0)
	for _, name := range operands(c) {
		file := c.Stdin.File
		if name != "-" {
			var err error
			if file, err = c.Stat(name); err != nil {
				continue
			}
		}
		if file != nil && file.Info().Mode.IsRegular() {
			total += file.Size()
		} else {
			width = 7
		}
	}
	return max(width, len(strconv.FormatInt(total, 10)))
}

func countText(c *command.Call, reader *command.Reader, byteByByte bool) (counts wcCounts) {
	inWord, column := false, 0
	for block := range reader.Blocks() {
		counts[wcLines] += strings.Count(block.Text, "\n")
		counts[wcBytes] += len(block.Text)
		if !byteByByte {
			continue
		}
		c.Spend(3 * len(block.Text))
		for _, b := range []byte(block.Text) {
			if isGraph(b) && !inWord {
				counts[wcWords]++
			}
			inWord = isGraph(b) || inWord && !isSpace(b)
			switch {
			case isPrint(b):
				column++
			case b == '\t':
				column += 8 - column%8
			case b == '\n', b == '\r', b == '\f':
				column = 0
			}
			counts[wcLongest] = max(counts[wcLongest], column)
		}
	}
	counts[wcCharacters] = counts[wcBytes]
	return counts
}
