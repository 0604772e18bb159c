package eval

import (
	"bufio"
	"bytes"
	"io"
	"os"

	"github.com/postmortem/postmortem/internal/proving/dialect"
)

// maxLineBytes is above an episode that spends its whole budget on the largest replies.
const maxLineBytes = 256 << 20

// eachLine skips blank lines, and says whether each line had its line end.
func eachLine(path string, each func(number int, line []byte, ended bool) error) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines, ended := bufio.NewScanner(dialect.TextReader(file)), false
	lines.Buffer(nil, maxLineBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		ended = advance > len(line)
		return advance, line, err
	})
	for number := 1; lines.Scan(); number++ {
		if line := bytes.TrimSpace(lines.Bytes()); len(line) > 0 {
			if err := each(number, line, ended); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

// writeLine makes one write, so that a killed process leaves at most one line unfinished.
func writeLine(w io.Writer, value any) error {
	line, err := dialect.Marshal(value)
	if err == nil {
		_, err = w.Write(append(line, '\n'))
	}
	return err
}
